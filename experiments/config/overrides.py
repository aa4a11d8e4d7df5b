"""Hydra's override syntax, read into plain values."""

import functools
import itertools
import math
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import (
    ChoiceSweep,
    IntervalSweep,
    Override,
    Quote,
    QuotedString,
    RangeSweep,
)
from hydra.errors import HydraException

from goodnoise.experiments.config.search import Interval
from goodnoise.experiments.errors import UserError

LARGEST_SWEEP = 100_000

_ALWAYS_TEXT = ("data_dir", "runs_dir", "results_dir", "name")


def parse(arguments: Sequence[str], loader: ConfigLoader) -> dict[str, list[Any]]:
    """Each key, with its `+` or `~`, and its values: one, those of a sweep, or an `Interval`.

    As in Hydra, a key's last mention counts, and mappings are merged.
    """
    parser = OverridesParser.create(loader)
    functions = parser.functions.functions
    functions["sort"] = functools.partial(_sort_by_values, functions["sort"])
    values: dict[str, list[Any]] = {}
    for argument in map(quoted, arguments):
        try:
            override = parser.parse_overrides([argument])[0]
        except HydraException as error:
            raise UserError(
                f"cannot read {argument!r} as key=value: {str(error).splitlines()[0]}. "
                """Text with odd characters needs two pairs of quotes, as in "key='some text'"."""
            ) from None
        key = override.get_key_element()
        later = _values_of(override, parser)
        if key in values and all(isinstance(value, dict) for value in values[key] + later):
            if inner := [other for other in values if other.lstrip("+").startswith(f"{key.lstrip('+')}.")]:
                raise UserError(f"{key} is given twice, beside {inner[0]}. Put them into one mapping.")
            later = [_merged(first, second) for first in values[key] for second in later]
        values.pop(key, None)  # overrides are applied in the order of their last mentions
        values[key] = later
    return values


def _values_of(override: Override, parser: OverridesParser) -> list[Any]:
    if isinstance(sweep := override.value(), IntervalSweep):
        return [_interval(sweep, str(override.input_line))]
    if not override.is_sweep_override():
        return [override.value()]
    items = list(itertools.islice(override.sweep_string_iterator(), LARGEST_SWEEP + 1))
    check_size(len(items))
    if not items:
        raise UserError(f"{override.input_line} gives no values")
    return [
        int(item) if re.fullmatch(r"[1-9]\d*", item) else parser.parse_override(f"x={item}").value()
        for item in items
    ]


def _interval(sweep: IntervalSweep, typed: str) -> Interval:
    low, high = sweep.start, sweep.end
    assert low is not None
    assert high is not None
    if unknown := sweep.tags - {"log"}:
        raise UserError(f"{typed}: the tag {min(unknown)} would have no effect. The only tag is log.")
    if not -math.inf < low < high < math.inf:
        raise UserError(f"{typed}: an interval goes from a finite number to a larger one")
    if sweep.tags and low <= 0:
        raise UserError(f"{typed}: an interval on the log scale must start above 0")
    return Interval(low, high, log=bool(sweep.tags), whole=isinstance(sweep.end, int))


def _sort_by_values(hydras_sort: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
    """Hydra turns a range round by its ends, which gives other values unless the step divides its length.

    See https://github.com/facebookresearch/hydra/issues/3228.
    """

    def listed(value: object) -> object:
        if not isinstance(value, RangeSweep):
            return value
        return ChoiceSweep(list=list(itertools.islice(value.range(), LARGEST_SWEEP + 1)))

    return hydras_sort(*map(listed, arguments), **{name: listed(value) for name, value in named.items()})


def _merged(first: Any, second: Any) -> Any:
    if not (isinstance(first, dict) and isinstance(second, dict)):
        return second
    return first | {key: _merged(first.get(key), value) for key, value in second.items()}


def flattened(tree: Any, prefix: str = "") -> dict[str, Any]:
    """Nested settings by their dotted keys."""
    if not isinstance(tree, dict):
        return {prefix: tree}
    branches = (flattened(branch, f"{prefix}.{key}".lstrip(".")) for key, branch in tree.items())
    return {key: leaf for branch in branches for key, leaf in branch.items()}


def check_size(runs: int) -> None:
    if runs > LARGEST_SWEEP:
        raise UserError(f"this sweep has more than {LARGEST_SWEEP:,} runs, which is the limit. Split it.")


def quoted(argument: str) -> str:
    """Quote a folder or a name, which Hydra would refuse if it has an accent, a comma or a bracket."""
    key, _, value = argument.partition("=")
    is_text = key in _ALWAYS_TEXT or (key == "dataset.path" and ("," not in value or Path(value).exists()))
    if is_text and value and value != "null" and value[0] not in "'\"":
        return f"{key}={as_text(value, quote=True)}"
    return argument


def as_text(value: object, quote: bool = False) -> str:
    """A value as it is typed in an override, and shown on a table's axis."""
    if isinstance(value, str):
        return QuotedString(value, Quote.single).with_quotes() if quote else value
    if isinstance(value, list):
        return f"[{','.join(as_text(item, quote) for item in value)}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{as_text(item, quote)}" for key, item in value.items()) + "}"
    if isinstance(value, float):
        return f"{value:.12g}"
    return "null" if value is None else str(value).lower()


def for_hydra(settings: Mapping[str, Any]) -> list[str]:
    return [
        key if key.startswith("~") else f"{key}={as_text(value, quote=True)}"
        for key, value in settings.items()
    ]


def for_display(key: str, *values: object) -> str:
    """Values as results show them: a folder by its name alone, since its path can hold the user's name."""
    return ",".join(
        Path(value).name
        if isinstance(value, str) and (key.endswith("path") or value[:1] in ("/", "~"))
        else as_text(value)
        for value in values
    )


def command_line(settings: Mapping[str, Sequence[Any]]) -> str:
    return shlex.join(f"{key}={for_display(key, *values)}" for key, values in settings.items())

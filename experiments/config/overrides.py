"""Hydra's override syntax, read into plain values."""

import itertools
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException

from goodnoise.experiments.errors import UserError

LARGEST_SWEEP = 100_000

_ALWAYS_TEXT = ("data_dir", "runs_dir", "results_dir", "name")


def parse(arguments: Sequence[str], loader: ConfigLoader) -> dict[str, list[Any]]:
    """Each key, with its `+` or `~`, and its values: one, or those of a sweep. The last mention counts."""
    parser = OverridesParser.create(loader)
    values = {}
    for argument in map(quoted, arguments):
        try:
            override = parser.parse_overrides([argument])[0]
        except HydraException as error:
            raise UserError(
                f"cannot read {argument!r} as key=value: {str(error).splitlines()[0]}. "
                """Text with odd characters needs two pairs of quotes, as in "key='some text'"."""
            ) from None
        key = override.get_key_element()
        if override.is_interval_sweep():
            raise UserError(f"{argument}: a sweep needs a list of values or range(), not an interval")
        if not override.is_sweep_override():
            values[key] = [override.value()]
            continue
        items = list(itertools.islice(override.sweep_string_iterator(), LARGEST_SWEEP + 1))
        check_size(len(items))
        if not items:
            raise UserError(f"{argument} gives no values")
        values[key] = [
            int(item) if re.fullmatch(r"[1-9]\d*", item) else parser.parse_override(f"x={item}").value()
            for item in items
        ]
    return values


def check_size(runs: int) -> None:
    if runs > LARGEST_SWEEP:
        raise UserError(f"this sweep has more than {LARGEST_SWEEP:,} runs, which is the limit. Split it.")


def quoted(argument: str) -> str:
    """Quote a folder or a name, which Hydra would refuse if it has an accent, a comma or a bracket."""
    key, _, value = argument.partition("=")
    is_text = key in _ALWAYS_TEXT or (key == "dataset.path" and ("," not in value or Path(value).exists()))
    if is_text and value and value != "null" and value[0] not in "'\"":
        return f"{key}={spelled(value, quote=True)}"
    return argument


def spelled(value: object, quote: bool = False) -> str:
    """A value as it is typed in an override, and shown on a table's axis."""
    if isinstance(value, str):
        return QuotedString(value, Quote.single).with_quotes() if quote else value
    if isinstance(value, list):
        return f"[{','.join(spelled(item, quote) for item in value)}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{spelled(item, quote)}" for key, item in value.items()) + "}"
    if isinstance(value, float):
        return f"{value:.12g}"
    return "null" if value is None else str(value).lower()


def for_hydra(settings: Mapping[str, Any]) -> list[str]:
    return [
        key if key.startswith("~") else f"{key}={spelled(value, quote=True)}"
        for key, value in settings.items()
    ]


def shown(key: str, *values: object) -> str:
    """Values as results show them: a folder by its name alone, since its path can hold the user's name."""
    return ",".join(
        Path(value).name
        if isinstance(value, str) and (key.endswith("path") or value[:1] in ("/", "~"))
        else spelled(value)
        for value in values
    )


def command_line(settings: Mapping[str, Sequence[Any]]) -> str:
    return shlex.join(f"{key}={shown(key, *values)}" for key, values in settings.items())

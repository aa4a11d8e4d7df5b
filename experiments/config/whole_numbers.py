"""Hydra's `interval(16,128)` is one of floats, but a batch size or a block's side must be a whole number."""

import inspect
import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from hydra.utils import get_object

from goodnoise.experiments.config.composer import Composer
from goodnoise.experiments.config.experiment import GROUPS
from goodnoise.experiments.config.overrides import flattened
from goodnoise.experiments.config.search import Interval, intervals_in
from goodnoise.experiments.errors import UserError, blamed_on

_FRACTION = 0.318309886  # which no other setting has


def fitted_to_setting(
    key: str, interval: Interval, settings: Mapping[str, Sequence[Any]], composer: Composer
) -> Interval:
    """The interval, in whole numbers if `key` needs them under any choice of groups among `settings`."""
    if interval.whole or interval.low % 1 or interval.high % 1:
        return interval
    left_out = {key, *intervals_in(settings)}
    choices = {
        other: values if other.lstrip("+") in GROUPS else values[:1]
        for other, values in settings.items()
        if other not in left_out
    }
    runs = (dict(zip(choices, values, strict=True)) for values in itertools.product(*choices.values()))
    if any(_needs_whole_numbers(key, interval.low + _FRACTION, run, composer) for run in runs):
        return replace(interval, low=int(interval.low), high=int(interval.high), whole=True)
    return interval


def _needs_whole_numbers(key: str, fraction: float, settings: Mapping[str, Any], composer: Composer) -> bool:
    """The schema says so for its own fields. For a class's argument, its annotation or usual value does."""

    def leaves(settings: Mapping[str, Any]) -> dict[str, Any]:
        return flattened(composer.experiment(settings).experiment.model_dump(by_alias=True))

    try:
        with_fraction = leaves({**settings, key: fraction})
    except UserError:  # if the fault is another, it comes again with the whole numbers
        return True
    for leaf in (leaf for leaf, value in with_fraction.items() if value == fraction):
        owner, _, argument = leaf.rpartition(".")
        annotated = _annotated_types(with_fraction.get(f"{owner}._target_"), argument)
        if annotated == {"int"} or (not annotated and type(leaves(settings).get(leaf)) is int):
            return True
    return False


def _annotated_types(target: str | None, argument: str) -> set[str]:
    if not target:
        return set()
    with blamed_on(f"_target_ {target!r}"):
        parameter = inspect.signature(get_object(target)).parameters.get(argument)
    return set(re.findall(r"\b(?:int|float)\b", str(parameter and parameter.annotation)))

"""Refuse overrides that would be accepted and then have no effect, because of another."""

import itertools
import re
from collections.abc import Collection, Mapping
from typing import Any

from omegaconf import DictConfig, OmegaConf

from goodnoise.experiments.config.overrides import as_text, flattened
from goodnoise.experiments.errors import UserError

# These reach the regularizer's layer only through an interpolation, as in `p: ${..epsilon}`.
_SHORTHANDS = ("epsilon", "patch")


def refuse_overwritten(values: Mapping[str, Any], replaceable: Collection[str]) -> None:
    """Two spellings can reach one setting: `recipe.lr` and `++recipe.lr`, or a mapping and one of its keys.

    The later one wins, so the earlier one would label a run that it does not describe.
    """
    leaves = {key: flattened(value, key.lstrip("+")) for key, value in values.items()}
    for earlier, later in itertools.combinations(values, 2):
        if earlier in replaceable:
            continue
        for first, second in itertools.product(leaves[earlier].items(), leaves[later].items()):
            if _overlap(first[0], second[0]) and first != second:
                raise UserError(
                    f"{later}={as_text(values[later])} would overwrite {earlier}={as_text(values[earlier])}. "
                    f"Give it once, as {earlier}=..."
                )


def refuse_overruled_augmentation(values: Mapping[str, Any], replaceable: Collection[str]) -> None:
    """The recipe's `pad` and `flip` are the ones that act."""
    given = {key.lstrip("+"): value for key, value in values.items()}
    # A fixed `dataset.flip=true` still has a use: it allows a sweep over `recipe.flip`.
    flip_is_fixed = any(key.lstrip("+") == "dataset.flip" for key in replaceable)
    for name in ("pad",) if flip_is_fixed else ("pad", "flip"):
        asked, acting = given.get(f"dataset.{name}"), given.get(f"recipe.{name}")
        if None not in (asked, acting) and asked != acting:
            raise UserError(
                f"recipe.{name}={as_text(acting)} would overrule dataset.{name}={as_text(asked)}. "
                "Give one of them."
            )


def refuse_unread_shorthands(values: Mapping[str, Any], without: DictConfig, with_values: DictConfig) -> None:
    """Takes the config without and with `values`, its interpolations unresolved."""
    given = {key.lstrip("+"): value for key, value in values.items()}
    for key, value in given.items():
        owner, _, name = key.rpartition(".")
        if name not in _SHORTHANDS or value is None or not owner.startswith("regularizer"):
            continue
        before, after = (OmegaConf.select(config, owner) for config in (without, with_values))
        if "layer" not in list(after or ()):  # a class's own argument, or one of the layer's
            continue
        reference = re.compile(rf"\$\{{[^}}]*\b{name}\b")
        if reference.search(str(after)):
            continue
        if reference.search(str(before)):
            raise UserError(
                f"{key} has no effect, since regularizer.layer is given a value of its own for it"
            )
        if value != 0:  # ε = 0 turns any regularizer off
            raise UserError(
                f"{key} has no effect, since this regularizer's layer does not take it. "
                f"In its YAML file, give one of the layer's arguments the value ${{..{name}}}."
            )


def _overlap(first: str, second: str) -> bool:
    return f"{first}.".startswith(f"{second}.") or f"{second}.".startswith(f"{first}.")

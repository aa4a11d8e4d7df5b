"""`regularizer=patchshuffle+mixup`: one config with each part under its name."""

from collections.abc import Callable

from omegaconf import DictConfig, OmegaConf, open_dict

from goodnoise.experiments.errors import UserError


def joined(name: str, compose: Callable[[str], DictConfig]) -> DictConfig:
    """`compose` gives the whole config for one regularizer's name."""
    names = name.split("+")
    if "none" in names or "" in names or len(set(names)) < len(names):
        raise UserError(
            f"regularizer={name} should join different regularizers, as in patchshuffle+dropblock"
        )
    config, parts = compose("none"), {part: compose(part) for part in names}
    for part, own in parts.items():
        if _without_regularizer(own) != _without_regularizer(config):
            raise UserError(f"regularizer={part} sets other groups too, so it cannot be joined with `+`")
    config = config.copy()
    with open_dict(config):
        config.regularizer = {"name": name, **{part: own.regularizer for part, own in parts.items()}}
    return config


def addressed(key: str, regularizer: DictConfig | None) -> str:
    """`regularizer.alpha` and `regularizer.mixup.alpha` both reach MixUp, whether it is alone or joined."""
    prefix, dot, path = key.partition("regularizer.")
    if not (dot and regularizer) or prefix.strip("+"):
        return key
    first, _, rest = path.partition(".")
    if first in list(regularizer):
        return key
    if first == regularizer.name and rest:
        return f"{prefix}regularizer.{rest}"
    parts = [part for part in regularizer.name.split("+") if part in list(regularizer)]
    owners = [f"{prefix}regularizer.{part}.{path}" for part in parts if first in list(regularizer[part])]
    if len(owners) > 1:
        raise UserError(f"{key} could be {' or '.join(owners)}. Name the one that you mean.")
    return owners[0] if owners else key


def _without_regularizer(config: DictConfig) -> object:
    return OmegaConf.to_container(
        OmegaConf.masked_copy(config, [str(k) for k in config if k != "regularizer"])
    )

"""The settings that `model=timm` leaves as `auto`, filled in from what timm knows of the architecture."""

import statistics
from collections.abc import Mapping
from typing import Any

from goodnoise.experiments.errors import UserError, blamed_on

TIMM = "goodnoise.models.pretrained.timm_model"
_OUR_ARGUMENTS = ("arch", "pretrained", "scale_to", "checksum")


def for_timm(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a model's arguments that are passed on to `timm.create_model`."""
    return {name: value for name, value in arguments.items() if name not in _OUR_ARGUMENTS}


def filled_in(values: Mapping[str, Any], arguments: Mapping[str, Any]) -> dict[str, Any]:
    """An experiment's plain values, with the model's stages, size and normalisation."""
    from goodnoise.models.pretrained import outline  # other models' settings are read without PyTorch

    model, dataset, recipe = (dict(values[group]) for group in ("model", "dataset", "recipe"))
    scale_to = arguments.get("scale_to", "auto")
    if scale_to != "auto" and not (type(scale_to) is int and scale_to > 0):
        raise UserError(f"model.scale_to={scale_to} should be auto, or a number of pixels")
    if not isinstance(arguments.get("pretrained", True), bool | str):
        raise UserError(f"model.pretrained={arguments['pretrained']} should be true, false or a file")
    with blamed_on(f"model.arch={arguments.get('arch')}"):
        own = outline(str(arguments.get("arch")), for_timm(arguments))

    def in_pixels(shares: tuple[float, ...]) -> list[float]:
        has_each = len(shares) == dataset.get("channels")
        return [round(255 * share, 6) for share in (shares if has_each else [statistics.mean(shares)])]

    recipe["preprocessing"] = preprocessing = dict(recipe.get("preprocessing") or {})
    for settings, key, value in [
        (model, "stages", own.stages),
        (dataset, "size", own.size),
        (preprocessing, "subtract", in_pixels(own.mean)),
        (preprocessing, "divide", in_pixels(own.std)),
    ]:
        if settings.get(key) == "auto":
            settings[key] = value
    return {**values, "model": model, "dataset": dataset, "recipe": recipe}

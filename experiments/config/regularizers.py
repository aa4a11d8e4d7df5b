"""The settings of a regularizer: a layer at some sites, a `Regularizer` class, or several joined by `+`."""

import re
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Field, SerializeAsAny, field_validator

from goodnoise.experiments.config.schema import Incidental, Settings, Share, Target, Text

# What `goodnoise compare` tunes: a regularizer's own settings, each with a sweep in Hydra's syntax.
SearchRanges = dict[str, Text]


class LayerSettings(Settings):
    """A `layer` at the sites that `layers` names, with the arguments `on_input` changed for the images."""

    name: Incidental[str]
    layer: Target
    layers: Text = "input"
    epsilon: Share | None = None
    patch: Text | None = None
    on_input: dict[str, Any] = {}
    search: Incidental[SearchRanges] = {}

    @field_validator("patch")
    @classmethod
    def _height_by_width(cls, patch: str | None) -> str | None:
        if patch is not None and not re.fullmatch(r"[1-9]\d*x[1-9]\d*", patch):
            raise ValueError("it should be height x width, such as 2x2")
        return patch

    def bitmask(self, stages: Sequence[str]) -> str:
        if self.layers == "stages" and not stages:
            raise ValueError(
                f"regularizer={self.name} acts after the model's stages, and this model names none. "
                "List them in model.stages, or set regularizer.layers=input."
            )
        none, every = "0" * len(stages), "1" * len(stages)
        return {"input": "1" + none, "stages": "0" + every, "all": "1" + every}.get(self.layers, self.layers)

    def sites(self, stages: Sequence[str]) -> dict[int, str]:
        """Where the layer acts: `input` or a stage's pattern, by its place in the bitmask."""
        places = enumerate(zip(["input", *stages], self.bitmask(stages), strict=True))
        return {place: site for place, (site, digit) in places if digit == "1" and self.epsilon != 0}

    def key_parts(self, stages: Sequence[str]) -> dict[str, Any]:
        sites = self.sites(stages)
        parts = {
            # The layer's arguments have ε and the patch.
            "regularizer": self.decisive("layer", "layers", "on_input", "epsilon", "patch"),
            "sites": sites,
            "layer": self.layer.identity(),
            "on_input": 0 in sites and self.on_input,
        }
        return {name: part for name, part in parts.items() if part}


class ClassSettings(Target):
    """A subclass of `goodnoise.regularizers.Regularizer` or a library's transform, and its arguments."""

    name: Incidental[str]
    search: Incidental[SearchRanges] = {}

    def key_parts(self, stages: Sequence[str]) -> dict[str, Any]:
        return {"regularizer": self.identity(), "stages": list(stages)}


RegularizerSettings = LayerSettings | ClassSettings


def read_regularizer(values: Any) -> Any:
    """Its kind is chosen here, so that a refusal speaks of one kind and not of all three."""
    if not isinstance(values, dict):
        return values
    if "_target_" in values:
        return ClassSettings.model_validate(values)
    is_joined = "+" in values.get("name", "") and "layer" not in values
    return (Joined if is_joined else LayerSettings).model_validate(values)


class Joined(Settings):
    """Each part stands under its own name. They act in their order."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Annotated[RegularizerSettings, BeforeValidator(read_regularizer)]] = Field(
        init=False
    )

    name: Incidental[str]

    @property
    def parts(self) -> list[RegularizerSettings]:
        return list(self.__pydantic_extra__.values())


AnyRegularizer = Annotated[SerializeAsAny[RegularizerSettings | Joined], BeforeValidator(read_regularizer)]


def parts_of(regularizer: RegularizerSettings | Joined | None) -> list[RegularizerSettings]:
    return regularizer.parts if isinstance(regularizer, Joined) else [regularizer] if regularizer else []


def acting(
    regularizer: RegularizerSettings | Joined | None, stages: Sequence[str]
) -> list[RegularizerSettings]:
    """The parts, in their order, without the layers that have no site or ε = 0."""
    return [part for part in parts_of(regularizer) if isinstance(part, ClassSettings) or part.sites(stages)]

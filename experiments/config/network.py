"""The settings of a network's training."""

import itertools
import re
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from goodnoise.experiments.config.datasets import ImageDataset
from goodnoise.experiments.config.experiment import Experiment, Metric
from goodnoise.experiments.config.schema import (
    Count,
    Incidental,
    Measured,
    NonNegative,
    Positive,
    Settings,
    Share,
    Target,
    Text,
    Whole,
)
from goodnoise.experiments.config.versions import raised_versions


class Network(Target):
    """A model's class and arguments.

    Attributes:
        stages: for each digit of the bitmask after the first, the pattern that `attach` gets.
        compile_after: the number of steps from which compiling pays on a CPU; None if it never does.
        compile_parts: patterns of modules to compile one by one, instead of the whole model.
        cuda_graph: whether a GPU may record one step and replay it. By default only if the model's
            class sets `cuda_graph = True`, since whatever Python decides in a step would be frozen.
        memory_gb: what `jobs=auto` allows for one run.
    """

    name: Incidental[str]
    stages: list[Text] = []
    compile_after: Incidental[Count | None] = None
    compile_parts: Incidental[list[Text]] = []
    cuda_graph: Incidental[bool | None] = None
    memory_gb: Incidental[Positive] = 4

    def identity(self) -> dict[str, Any]:
        # The stages count where a regularizer acts on them, as the experiment's `sites`.
        return self._call_identity() | self.decisive("target", "stages")

    @property
    def replayable(self) -> bool:
        if self.cuda_graph is not None:
            return self.cuda_graph
        # A subclass may have another `forward`, so it does not inherit the declaration.
        return vars(self.partial().func).get("cuda_graph") is True  # type: ignore[attr-defined]


class Schedule(Settings):
    """The rate at step t of `length` is lr · factor · (1 + gamma · t)^-power.

    Attributes:
        factors: (step, factor) pairs; a factor holds from its step until the next pair's.
    """

    length: Count
    factors: list[tuple[Whole, Positive]] = []
    gamma: NonNegative = 0
    power: NonNegative = 0

    @field_validator("factors")
    @classmethod
    def _in_order(cls, factors: list[tuple[int, float]]) -> list[tuple[int, float]]:
        if any(a[0] >= b[0] for a, b in itertools.pairwise(factors)):
            raise ValueError("its steps should rise")
        return factors


class Multiplier(Settings):
    """Caffe's `lr_mult` and `decay_mult` for the parameters whose names match. The last match counts."""

    parameters: str
    rate: Positive = 1
    decay: NonNegative = 1


class Preprocessing(Settings):
    """From pixels on the scale 0 to 255 to the network's input. `mean` is the training set's mean image."""

    subtract: float | Literal["mean"] = 0.0
    divide: Positive = 1
    whiten: bool = False


class Recipe(Settings):
    """`steps` stretches the schedule, whose own steps are counted out of `schedule.length`."""

    name: Incidental[str]
    steps: Count
    batch_size: Count
    lr: Positive
    momentum: Annotated[float, Field(ge=0, lt=1, strict=True)] = 0
    weight_decay: NonNegative = 0
    schedule: Schedule
    multipliers: list[Multiplier] = []
    preprocessing: Preprocessing = Preprocessing()
    pad: Whole = 0
    flip: bool = False


class Regularizer(Settings):
    """A `layer` at the sites that `layers` names, with the arguments `on_input` changed for the images."""

    name: Incidental[str]
    layer: Target
    layers: Text = "input"
    epsilon: Share | None = None
    patch: Text | None = None
    on_input: dict[str, Any] = {}

    @field_validator("patch")
    @classmethod
    def _height_by_width(cls, patch: str | None) -> str | None:
        if patch is not None and not re.fullmatch(r"[1-9]\d*x[1-9]\d*", patch):
            raise ValueError("it should be height x width, such as 2x2")
        return patch

    def identity(self) -> dict[str, Any]:
        # The experiment has these as its `layer`, `sites` and `on_input`. The layer takes ε and the patch.
        return self.decisive("layer", "layers", "on_input", "epsilon", "patch")


class Noise(Target):
    """A function of `image_noise`, applied once to the share `ratio` of a split's images."""

    name: Incidental[str]
    ratio: Share = 1

    def identity(self) -> dict[str, Any]:
        return {**super().identity(), "ratio": self.ratio}


class NetworkExperiment(Experiment):
    runner: ClassVar = "goodnoise.experiments.studies.network.runner"
    measures: ClassVar = {
        "error": Metric("error", "Test error (%)", "lower"),
        "accuracy": Metric("accuracy", "Test accuracy (%)", "higher"),
        **{
            f"entropy_{which}": Metric("entropy", "Entropy of the prediction (nats)")
            for which in ("busiest", "plainest", "busy_tenth", "plain_tenth")
        },
    }

    dataset: ImageDataset
    model: Network
    recipe: Recipe
    regularizer: Regularizer | None = None
    noise: Noise | None = None
    test_noise: Measured[Noise | None] = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.recipe.flip and not self.dataset.flip:
            raise ValueError(
                f"recipe.flip=true, but mirroring can change the class of an image of {self.dataset.name}. "
                "Set dataset.flip=true if it cannot."
            )
        stages = self.model.stages
        if not re.fullmatch(f"[01]{{{1 + len(stages)}}}", self._bitmask):
            raise ValueError(
                f"regularizer.layers={self._bitmask} should be input, all, or {1 + len(stages)} digits, "
                f"each 0 or 1: the input, then the stages of {self.model.name} ({', '.join(stages)}). "
                "In a YAML file, quote it: an unquoted 0 in front makes it an octal number."
            )
        return self

    @property
    def _bitmask(self) -> str:
        layers = self.regularizer.layers if self.regularizer else "input"
        zeros = "0" * len(self.model.stages)
        return {"input": "1" + zeros, "all": "1" + zeros.replace("0", "1")}.get(layers, layers)

    @property
    def sites(self) -> dict[int, str]:
        """Where the regularizer acts: `input` or a stage's pattern, by its place in the bitmask."""
        if not self.regularizer or self.regularizer.epsilon == 0:
            return {}
        places = enumerate(["input", *self.model.stages])
        return {place: site for place, site in places if self._bitmask[place] == "1"}

    @property
    def result_name(self) -> str:
        return self.measure + self.condition

    @property
    def condition(self) -> str:
        """The test noise, as a suffix for the names of results."""
        if not (self.test_noise and self.test_noise.ratio):
            return ""
        settings = self.test_noise.identity() | raised_versions([self.test_noise.target])
        function = settings.pop("_target_")
        values = {name: f"{v:.12g}" if isinstance(v, float) else v for name, v in sorted(settings.items())}
        return f" under {function} " + " ".join(f"{name}={value}" for name, value in values.items())

    @property
    def idle_groups(self) -> set[str]:
        acts = {"regularizer": self.sites, "noise": self.noise and self.noise.ratio, "test_noise": False}
        return {group for group, acting in acts.items() if not acting}

    @property
    def unused_modules(self) -> frozenset[str]:
        for_folders = (
            f"goodnoise.experiments.data.{name}" for name in ("folder", "layout", "overview", "pixels")
        )
        return frozenset(() if self.dataset.path else for_folders)

    def identity(self) -> dict[str, Any]:
        regularizer = self.regularizer if self.sites else None
        parts = {
            **self.dataset.identity(),
            "study": self.study.identity(),
            "regularizer": regularizer and regularizer.identity(),
            "sites": self.sites,
            "layer": regularizer and regularizer.layer.identity(),
            "on_input": regularizer and 0 in self.sites and regularizer.on_input,
        }
        others = self.decisive("dataset", "study", "regularizer", *self.idle_groups)
        return others | {name: part for name, part in parts.items() if part}

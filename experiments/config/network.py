"""The settings of a network's training."""

import itertools
import re
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from goodnoise.experiments.config.datasets import ImageDataset
from goodnoise.experiments.config.experiment import Experiment
from goodnoise.experiments.config.noise import Noise
from goodnoise.experiments.config.pretrained import TIMM, filled_in
from goodnoise.experiments.config.regularizers import (
    AnyRegularizer,
    LayerSettings,
    RegularizerSettings,
    acting,
    parts_of,
)
from goodnoise.experiments.config.schema import (
    Count,
    Incidental,
    Measured,
    NonNegative,
    Positive,
    Settings,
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
        # The stages count where a regularizer acts on them, in that regularizer's `key_parts`.
        identity = self._call_identity() | self.decisive("target", "stages")
        if self.target == TIMM and "checksum" in identity:  # it stands for the weights, wherever they lie
            identity["pretrained"] = True
        return identity

    def without_pretraining(self) -> Self:
        """For a model that is about to be given a run's own weights, and needs no download."""
        return self.model_copy(update={"pretrained": False}) if self.target == TIMM else self

    @property
    def replayable(self) -> bool:
        if self.cuda_graph is not None:
            return self.cuda_graph
        # A subclass may have another `forward`, so it does not inherit the declaration.
        return vars(self.partial().func).get("cuda_graph") is True  # type: ignore[attr-defined]


class Schedule(Settings):
    """The learning rate at step t of `length` is lr · factor · (1 + gamma · t)^-power · shape.

    Attributes:
        factors: (step, factor) pairs; a factor holds from its step until the next pair's.
        shape: any positive function of the step and the run's number of steps.
    """

    length: Count
    factors: list[tuple[Whole, Positive]] = []
    gamma: NonNegative = 0
    power: NonNegative = 0
    shape: Target | None = None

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
    """From pixels on the scale 0 to 255 to the network's input.

    A list has a number for each channel. `mean` is the training set's mean image.
    """

    subtract: float | list[float] | Literal["mean"] = 0.0
    divide: Positive | list[Positive] = 1.0
    whiten: bool = False


class Recipe(Settings):
    """`steps` stretches the schedule, whose own steps are counted out of `schedule.length`.

    If there are `epochs`, planning turns them into `steps`, since only it knows the training set's size.
    `optimizer` is any of `torch.optim`; by default SGD with Caffe's momentum rule.
    """

    name: Incidental[str]
    steps: Count
    epochs: Positive | None = None
    batch_size: Count
    lr: Positive
    optimizer: Target | None = None
    momentum: Annotated[float, Field(ge=0, lt=1, strict=True)] = 0
    weight_decay: NonNegative = 0
    schedule: Schedule
    multipliers: list[Multiplier] = []
    preprocessing: Preprocessing = Preprocessing()
    pad: Whole = 0
    flip: bool = False

    @field_validator("optimizer")
    @classmethod
    def _leaves_the_rates_to_the_recipe(cls, optimizer: Target | None) -> Target | None:
        for name in ("lr", "weight_decay", "momentum"):
            if optimizer and name in optimizer.model_dump():
                raise ValueError(f"its {name} comes from the recipe, so set recipe.{name} instead")
        return optimizer

    @model_validator(mode="before")
    @classmethod
    def _as_long_as_its_schedule(cls, values: Any) -> Any:
        if not (
            isinstance(values, dict) and values.get("steps") is None and values.get("epochs") is not None
        ):
            return values
        schedule = values.get("schedule")
        return {**values, "steps": schedule.get("length", 1) if isinstance(schedule, dict) else 1}


class NetworkExperiment(Experiment):
    runner: ClassVar = "goodnoise.experiments.studies.network.runner"

    dataset: ImageDataset
    model: Network
    recipe: Recipe
    regularizer: AnyRegularizer | None = None
    noise: Noise | None = None
    test_noise: Measured[Noise | None] = None
    scored_on: Literal["test", "validation"] = "test"  # a tuning run never sees the test images

    @model_validator(mode="before")
    @classmethod
    def _suits_a_model_of_timm(cls, values: dict[str, Any]) -> dict[str, Any]:
        model = values.get("model")
        if not (isinstance(model, dict) and model.get("_target_") == TIMM and "recipe" in values):
            return values
        fields = {"_target_", *Network.model_fields}
        return filled_in(values, {name: value for name, value in model.items() if name not in fields})

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for key in ("subtract", "divide"):
            numbers = getattr(self.recipe.preprocessing, key)
            if isinstance(numbers, list) and len(numbers) != self.dataset.channels:
                raise ValueError(
                    f"recipe.preprocessing.{key} should be one number, or a list with one for each of the "
                    f"{self.dataset.channels} channels"
                )
        if self.recipe.flip and not self.dataset.flip:
            raise ValueError(
                f"recipe.flip=true, but mirroring can change the class of an image of {self.dataset.name}. "
                "Set dataset.flip=true if it cannot."
            )
        stages = self.model.stages
        for part in parts_of(self.regularizer):
            digits = f"[01]{{{1 + len(stages)}}}"
            if isinstance(part, LayerSettings) and not re.fullmatch(digits, part.bitmask(stages)):
                raise ValueError(
                    f"regularizer.layers={part.layers} should be input, stages, all, or {1 + len(stages)} "
                    f"digits, each 0 or 1: the input, then the stages of {self.model.name} "
                    f"({', '.join(stages)}). In a YAML file, quote it: an unquoted 0 in front makes it an "
                    "octal number."
                )
        return self

    @property
    def regularizers(self) -> list[RegularizerSettings]:
        return acting(self.regularizer, self.model.stages)

    @property
    def result_name(self) -> str:
        return "validation " * (self.scored_on == "validation") + super().result_name + self.condition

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
        acts = {
            "regularizer": self.regularizers,
            "noise": self.noise and self.noise.ratio,
            "test_noise": False,
        }
        return {group for group, acting in acts.items() if not acting}

    @property
    def unused_modules(self) -> frozenset[str]:
        names = ("folder", "folder_cache", "layout", "overview", "pixels")
        for_folders = (f"goodnoise.experiments.data.{name}" for name in names)
        return frozenset(() if self.dataset.path else for_folders)

    def identity(self) -> dict[str, Any]:
        each = [regularizer.key_parts(self.model.stages) for regularizer in self.regularizers]
        regularizers = each[0] if len(each) == 1 else {"regularizers": each}
        parts = {**self.dataset.identity(), "study": self.study.identity(), **regularizers}
        others = self.decisive("dataset", "study", "regularizer", *self.idle_groups)
        return others | {name: part for name, part in parts.items() if part}

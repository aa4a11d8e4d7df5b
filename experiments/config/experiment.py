"""What every study's settings have in common."""

from typing import Any, ClassVar, Literal

from pydantic import Field, model_validator

from goodnoise.experiments.config.datasets import Dataset
from goodnoise.experiments.config.schema import Incidental, Measured, Settings, Target, digest, targets_in

GROUPS = ("study", "dataset", "model", "recipe", "regularizer", "noise", "test_noise", "points")


class Metric(Settings):
    """What kind of number a result is. Only results with the same `name` may be subtracted.

    Attributes:
        function: for a network, from logits and labels to the number. Other studies compute their own.
    """

    name: str
    unit: str
    better: Literal["lower", "higher"] | None = None
    function: Target | None = None


class Study(Settings):
    name: Incidental[str]
    target: str = Field(alias="_target_")

    def identity(self) -> dict[str, Any]:
        return self.decisive("target")


class Experiment(Settings):
    """All that one cell of a table stands for, but the seed.

    Attributes:
        runner: the module that checks and runs it; see `runs.runner.Runner`.
        measures: what a run can be asked for, the default first. If empty, the files in `metric/` say that.
        measure, metric: the one that this cell shows, by name and as a value.
    """

    runner: ClassVar[str]
    measures: ClassVar[dict[str, Metric]] = {}

    study: Study
    dataset: Dataset
    precision: Literal["auto", "fp32", "bf16"]
    measure: Measured[str]
    metric: Measured[Metric]

    @model_validator(mode="before")
    @classmethod
    def _fits_the_study(cls, values: dict[str, Any]) -> dict[str, Any]:
        study = values["study"]["name"]
        for group in GROUPS:
            field = cls.model_fields.get(group)
            if group in values and not field:
                raise ValueError(f"the study {study} has no use for {group}={values[group]['name']}")
            if group not in values and field and field.is_required():
                raise ValueError(f"the study {study} needs a choice of {group}; add {group}=<name>")
        if not cls.measures:
            return values
        measure = values.get("measure") or next(iter(cls.measures))
        if not isinstance(measure, str) or measure not in cls.measures:
            raise ValueError(f"measure={measure!r} should be one of {', '.join(cls.measures)}")
        return {**values, "measure": measure, "metric": cls.measures[measure]}

    @property
    def result_name(self) -> str:
        """The name under which a run stores this cell's result. A user's metric adds a digest of its code."""
        function = self.metric.function
        packaged = f"goodnoise.experiments.evaluation.metrics.{self.measure}"
        if not function or (function.target == packaged and not function.arguments):
            return self.measure
        return f"{self.measure}#{digest(function.identity())[:6]}"

    @property
    def idle_groups(self) -> set[str]:
        """The groups whose choice has no effect on the run, such as a regularizer with ε = 0."""
        return set()

    @property
    def unused_modules(self) -> frozenset[str]:
        """Modules that the runner imports for other runs than this. Editing them leaves its key alone."""
        return frozenset()

    def targets(self) -> list[str]:
        """The classes and functions that the run's result depends on."""
        return list(targets_in(self.model_dump(by_alias=True, exclude=self.idle_groups)))

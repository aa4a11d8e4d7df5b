"""What every study's settings have in common."""

from typing import Any, ClassVar, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from goodnoise.experiments.config.datasets import Dataset
from goodnoise.experiments.config.schema import Incidental, Measured, Settings, targets_in

GROUPS = ("study", "dataset", "model", "recipe", "regularizer", "noise", "test_noise", "points")


class Metric(NamedTuple):
    """What kind of number a result is. Only results with the same `name` may be subtracted."""

    name: str
    unit: str
    better: Literal["lower", "higher"] | None = None


class Study(Settings):
    name: Incidental[str]
    target: str = Field(alias="_target_")

    def identity(self) -> dict[str, Any]:
        return self.decisive("target")


class Experiment(Settings):
    """All that one cell of a table stands for, but the seed.

    Attributes:
        runner: the module that checks and runs it; see `runs.job.Runner`.
        measures: what a run can be asked for. The first is the default.
        measure: the one that this cell shows.
    """

    runner: ClassVar[str]
    measures: ClassVar[dict[str, Metric]]

    study: Study
    dataset: Dataset
    precision: Literal["auto", "fp32", "bf16"]
    measure: Measured[str]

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
        return {**values, "measure": values.get("measure") or next(iter(cls.measures))}

    @model_validator(mode="after")
    def _known_measure(self) -> Self:
        if self.measure not in self.measures:
            raise ValueError(f"measure={self.measure!r} should be one of {', '.join(self.measures)}")
        return self

    @property
    def result_name(self) -> str:
        """The name under which a run stores this cell's result."""
        return self.measure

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

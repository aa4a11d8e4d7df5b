"""The settings of the studies of Positive-incentive Noise that train no network."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from goodnoise.experiments.config.datasets import Signal, TabularDataset
from goodnoise.experiments.config.experiment import Experiment, Metric, Study
from goodnoise.experiments.config.schema import Count, Incidental, Positive, Settings, Target, Whole

# Each identity has the study's settings under its own name, and these studies always work in float64.
_RESTATED = ("study", "precision")


class Classifier(Target):
    """A scikit-learn classifier."""

    name: Incidental[str]

    @model_validator(mode="after")
    def _no_network(self) -> Self:
        if "stages" in self.arguments:
            raise ValueError(f"{self.name} is a network for images; a table of numbers needs one like svm")
        return self


class TabularExperiment(Experiment):
    """These studies share a runner, which hands each to the module `calculation`."""

    runner: ClassVar = "goodnoise.experiments.studies.tabular.runner"
    calculation: ClassVar[str] = ""

    @property
    def unused_modules(self) -> frozenset[str]:
        return frozenset(study.calculation for study in TabularExperiment.__subclasses__()) - {
            self.calculation
        }


class DescribeExperiment(TabularExperiment):
    measures: ClassVar = {
        "samples": Metric(name="samples", unit="Samples"),
        "features": Metric(name="features", unit="Features"),
        "classes": Metric(name="classes", unit="Classes"),
    }

    dataset: TabularDataset

    def identity(self) -> dict[str, Any]:
        return {"describe": self.dataset.identity(), **self.decisive("dataset", *_RESTATED)}


class DimensionNoiseStudy(Study):
    m: Annotated[list[Count], Field(min_length=1)]
    low: float
    high: float
    folds: Annotated[int, Field(ge=2, strict=True)]

    @field_validator("m", mode="before")
    @classmethod
    def _listed(cls, m: object) -> object:
        return m if isinstance(m, list) else [m]

    @field_validator("m")
    @classmethod
    def _rising(cls, m: list[int]) -> list[int]:
        return sorted(set(m))

    @model_validator(mode="after")
    def _a_range(self) -> Self:
        if self.low >= self.high:
            raise ValueError(f"low={self.low} should be below high={self.high}")
        return self


class DimensionNoiseExperiment(TabularExperiment):
    calculation: ClassVar = "goodnoise.experiments.studies.tabular.dimension"
    measures: ClassVar = {
        "cv_picked": Metric(name="accuracy", unit="Test accuracy (%)", better="higher"),
        "clean": Metric(name="accuracy", unit="Test accuracy (%)", better="higher"),
        "test_picked": Metric(
            name="accuracy", unit="Test accuracy (%), best m on the test set", better="higher"
        ),
        "placebo": Metric(
            name="accuracy",
            unit="Test accuracy (%), best number of random columns on the test set",
            better="higher",
        ),
        "m_test_picked": Metric(name="m", unit="m"),
        "m_cv_picked": Metric(name="m", unit="m"),
    }

    study: DimensionNoiseStudy
    dataset: TabularDataset
    model: Classifier

    def identity(self) -> dict[str, Any]:
        return {"dimension_noise": self.study.identity(), **self.decisive(*_RESTATED)}


class Cluster(Settings):
    count: Whole
    label: Whole
    mean: tuple[float, float]
    variance: tuple[Positive, Positive]


class Points(Settings):
    """`excessive` is how many rectifying points there are in all in that panel."""

    name: Incidental[str]
    noise: Cluster
    rectifying: Cluster
    excessive: Whole


class RectifyStudy(Study):
    panel: Literal["clean", "noisy", "rectified", "excessive", "searched"]
    spread: Literal["variance", "sd"]


class RectifyExperiment(TabularExperiment):
    calculation: ClassVar = "goodnoise.experiments.studies.tabular.rectify"
    measures: ClassVar = {
        "original_points": Metric(
            name="accuracy", unit="Accuracy on the original points (%)", better="higher"
        ),
        "all_points": Metric(name="accuracy", unit="Accuracy on all points (%)", better="higher"),
        "frozen": Metric(
            name="accuracy", unit="Accuracy on all points without refitting (%)", better="higher"
        ),
        "angle": Metric(name="angle", unit="Angle of the first boundary's normal (degrees)"),
        "tilt": Metric(name="tilt", unit="Angle away from the clean fit (degrees)"),
    }

    study: RectifyStudy
    dataset: TabularDataset
    model: Classifier
    points: Points

    def identity(self) -> dict[str, Any]:
        return {"rectify": self.study.identity(), **self.decisive(*_RESTATED)}


class ResonanceStudy(Study):
    sigma: Positive
    bins: Count
    samples: Count


class ResonanceExperiment(TabularExperiment):
    calculation: ClassVar = "goodnoise.experiments.studies.tabular.resonance"
    measures: ClassVar = {
        "two_levels": Metric(name="information", unit="Information (nats)"),
        "simulated": Metric(name="information", unit="Information (nats)"),
        "straddling": Metric(name="information", unit="Information (nats)"),
        "paper_model": Metric(name="information", unit="Information (nats)"),
        "correlation": Metric(name="correlation", unit="Correlation"),
    }

    study: ResonanceStudy
    dataset: Signal

    def identity(self) -> dict[str, Any]:
        return {
            "resonance": self.study.identity(),
            "signal": self.dataset.identity(),
            **self.decisive("dataset", *_RESTATED),
        }

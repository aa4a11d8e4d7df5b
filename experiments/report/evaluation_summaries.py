"""Evaluated runs, gathered into settings over seeds, and each setting paired with its baseline."""

import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from goodnoise.experiments.config.experiment import Metric
from goodnoise.experiments.evaluation.conditions import CLEAN, MEANS, Condition
from goodnoise.experiments.evaluation.evaluated import EvaluatedRun
from goodnoise.experiments.report.evaluation_labels import setting_labels
from goodnoise.experiments.report.statistics import Estimate, estimate
from goodnoise.regularizers.corruptions import SEVERITIES

_TREATMENTS = {"regularizer", "noise"}


@dataclass(eq=False)
class Setting:
    """The runs that differ only in their seed.

    A `score` is a condition's name, or one of `MEANS`. Without a severity, it is the mean over all five.
    """

    fingerprint: str
    label: str
    runs: dict[int, EvaluatedRun]
    baseline: "Setting | None" = None

    @property
    def first(self) -> EvaluatedRun:
        return self.runs[min(self.runs)]

    @cached_property
    def confusion(self) -> Tensor:
        """Summed over the seeds."""
        return torch.stack([run.confusion for run in self.runs.values()]).sum(0)

    @property
    def paired_seeds(self) -> list[int]:
        return sorted(self.runs.keys() & self.baseline.runs.keys()) if self.baseline else []

    def result(self, score: str, metric: str, severity: int | None = None) -> Estimate:
        return estimate(_value(run, score, metric, severity) for run in self.runs.values())

    def difference(self, score: str, metric: str) -> Estimate:
        """This setting minus its baseline, seed by seed."""
        others = self.baseline.runs if self.baseline else {}
        return estimate(
            _value(self.runs[seed], score, metric) - _value(others[seed], score, metric)
            for seed in self.paired_seeds
        )


@dataclass(frozen=True)
class Evaluation:
    """All that one `evaluate` reports.

    Attributes:
        test_sets: the settings, in a list for each set of test images.
        shown: the name of the metric that the plots and the differences show.
        left_out: a sentence for each run that was chosen but not evaluated.
    """

    test_sets: list[list[Setting]]
    conditions: Sequence[Condition]
    metrics: Mapping[str, Metric]
    shown: str
    left_out: Sequence[str]

    @property
    def settings(self) -> list[Setting]:
        return [setting for settings in self.test_sets for setting in settings]

    @property
    def runs(self) -> list[EvaluatedRun]:
        return [run for setting in self.settings for run in setting.runs.values()]

    @property
    def corruptions(self) -> list[str]:
        return list(dict.fromkeys(condition.name for condition in self.conditions if condition != CLEAN))

    @property
    def means(self) -> list[str]:
        return list(MEANS) if self.corruptions else []


def gathered(runs: Sequence[EvaluatedRun]) -> list[list[Setting]]:
    """The settings of each test set, untreated ones first."""
    labels = setting_labels({run.fingerprint: run.experiment for run in runs})
    test_sets: dict[object, dict[str, Setting]] = defaultdict(dict)
    for run in sorted(runs, key=lambda run: (_treatments(run), labels[run.fingerprint], run.record.seed)):
        new = Setting(run.fingerprint, labels[run.fingerprint], {})
        test_sets[run.test_set].setdefault(run.fingerprint, new).runs[run.record.seed] = run
    for settings in test_sets.values():
        _choose_baselines(list(settings.values()))
    return [list(settings.values()) for settings in test_sets.values()]


def in_words(score: str) -> str:
    return score.replace("_", " ").capitalize().replace("Jpeg", "JPEG")


def _choose_baselines(settings: Sequence[Setting]) -> None:
    """As in a sweep: the first that differs only in its regularizer, or in its noise too, or at all."""
    for number, setting in enumerate(settings[1:], 1):
        alike = (
            other
            for groups in ({"regularizer"}, _TREATMENTS)
            for other in settings[:number]
            if _same_but_for(groups, setting.first, other.first)
        )
        setting.baseline = next(alike, settings[0])


def _treatments(run: EvaluatedRun) -> int:
    return len(_TREATMENTS - run.experiment.idle_groups)


def _same_but_for(groups: set[str], run: EvaluatedRun, other: EvaluatedRun) -> bool:
    first, second = (each.experiment.model_dump(exclude=groups) for each in (run, other))
    return first == second


def _value(run: EvaluatedRun, score: str, metric: str, severity: int | None = None) -> float:
    if score == CLEAN.name or severity == CLEAN.severity:
        return run.values[CLEAN.name, CLEAN.severity, metric]
    severities = SEVERITIES if severity is None else [severity]
    return statistics.fmean(
        run.values[name, each, metric] for name in MEANS.get(score, [score]) for each in severities
    )

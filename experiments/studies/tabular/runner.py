"""The runner of every study that trains no network: each gives a function from a seed to its results."""

import functools
import time
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import sklearn
from threadpoolctl import ThreadpoolController

from goodnoise.experiments import machine
from goodnoise.experiments.config.datasets import TabularDataset
from goodnoise.experiments.config.options import Options
from goodnoise.experiments.data.tabular import load_table
from goodnoise.experiments.errors import MissingDataError, UserError, blamed_on
from goodnoise.experiments.runs.runner import RunContext, RunResult
from goodnoise.experiments.studies.tabular import dimension, rectify, resonance
from goodnoise.experiments.studies.tabular import schema as tabular
from goodnoise.regularizers.rectifying_points import Points

_BYTES_A_JOB = 5e8
_TRIED_A_CLASS = 200
_SECONDS_A_SAMPLE = 3e-8


def estimate(experiments: Sequence[Any], options: Options, jobs: int, threads: int) -> list[float]:
    """By trying each model once in each kind of run."""
    kinds = [
        repr((e.study.name, getattr(e.study, "panel", ""), getattr(e, "model", ""))) for e in experiments
    ]
    groups = defaultdict(list)
    for kind, experiment in zip(kinds, experiments, strict=True):
        groups[kind].append(experiment)
    seconds = {
        kind: _tried(group, options.model_copy(update={"download": False})) for kind, group in groups.items()
    }
    return [seconds[kind] for kind in kinds]


def _tried(experiments: Sequence[Any], options: Options) -> float:
    """On a few rows of each class, or on stand-in data if the real data is not here yet."""
    experiment = experiments[0]
    if isinstance(experiment, tabular.ResonanceExperiment):
        return experiment.study.samples * _SECONDS_A_SAMPLE
    try:
        x, y = load_table(experiment.dataset, options, 0)
    except MissingDataError:
        x, y = load_table(experiment.dataset.model_copy(update={"generated": True}), options, 0)
    rows = np.concatenate([np.flatnonzero(y == label)[:_TRIED_A_CLASS] for label in np.unique(y)])
    start = time.perf_counter()
    with blamed_on(f"model={experiment.model.name}" if hasattr(experiment, "model") else "study"):
        _results(experiments, Points(x[rows], y[rows]), 0)
    return (time.perf_counter() - start) * len(y) / len(rows)


def prepare(experiments: Sequence[Any], options: Options) -> None:
    if isinstance(experiments[0].dataset, TabularDataset):
        data = load_table(experiments[0].dataset, options, 0)
        for experiment in experiments:
            if isinstance(experiment, tabular.RectifyExperiment):
                rectify.check(experiment, data)


def most_jobs(experiment: Any, options: Options) -> int:
    return int(machine.memory() // _BYTES_A_JOB)


def run(context: RunContext, experiments: Sequence[Any]) -> RunResult:
    experiment = experiments[0]
    if isinstance(experiment, tabular.ResonanceExperiment):
        return RunResult(resonance.results(experiment, context.seed), {})
    return RunResult(
        _results(experiments, load_table(experiment.dataset, context.options, context.seed), context.seed), {}
    )


def _results(experiments: Sequence[Any], data: Points, seed: int) -> dict[str, float]:
    experiment = experiments[0]
    # These fits are too small to gain from threads, and the data has been checked once already.
    with _thread_pools().limit(limits=1), sklearn.config_context(assume_finite=True):
        if isinstance(experiment, tabular.DimensionNoiseExperiment):
            results = dimension.results(experiment, data, seed)
        elif isinstance(experiment, tabular.RectifyExperiment):
            results = rectify.results(experiment, data, seed)
        else:
            results = {"samples": len(data.y), "features": data.x.shape[1], "classes": int(data.y.max()) + 1}
    if absent := [each.measure for each in experiments if each.measure not in results]:
        raise UserError(f"measure={absent[0]} needs a linear model")
    return results


@functools.cache
def _thread_pools() -> Any:
    return ThreadpoolController()

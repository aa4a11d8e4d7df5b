"""The runner of every study that trains no network: each gives a function from a seed to its results."""

import functools
import time
from collections.abc import Sequence
from typing import Any

import sklearn
from threadpoolctl import ThreadpoolController

from goodnoise.experiments import machine
from goodnoise.experiments.config import tabular
from goodnoise.experiments.config.datasets import TabularDataset
from goodnoise.experiments.config.experiment import Experiment
from goodnoise.experiments.config.options import Options
from goodnoise.experiments.data.tabular import load_table
from goodnoise.experiments.errors import MissingDataError, UserError, blamed_on
from goodnoise.experiments.pinoise import dimension, rectify, resonance
from goodnoise.experiments.runs.job import Job, Outcome

_BYTES_A_JOB = 5e8


def estimate(experiments: Sequence[Any], options: Options, threads: int) -> list[float]:
    """By trying one seed of each model in each kind of run, on stand-in data if the real data is not here."""
    options, timed, seconds = options.model_copy(update={"download": False}), {}, []
    for experiment in experiments:
        model = getattr(experiment, "model", None)
        kind = repr(
            (experiment.study.name, getattr(experiment.study, "panel", ""), model, experiment.measure)
        )
        if kind not in timed:
            with blamed_on(f"model={model.name}" if model else f"study={experiment.study.name}"):
                timed[kind] = _tried(experiment, options)
        seconds.append(timed[kind])
    return seconds


def _tried(experiment: Experiment, options: Options) -> float:
    start = time.perf_counter()
    try:
        _results([experiment], options, 0)
    except MissingDataError:
        stand_in = experiment.dataset.model_copy(update={"generated": True})
        _results([experiment.model_copy(update={"dataset": stand_in})], options, 0)
    return time.perf_counter() - start


def prepare(experiments: Sequence[Any], options: Options) -> None:
    if isinstance(experiments[0].dataset, TabularDataset):
        data = load_table(experiments[0].dataset, options, 0)
        for experiment in experiments:
            if isinstance(experiment, tabular.RectifyExperiment):
                rectify.check(experiment, data)


def most_jobs(experiment: Any, options: Options) -> int:
    return int(machine.memory() // _BYTES_A_JOB)


def run(job: Job, experiments: Sequence[Any]) -> Outcome:
    return Outcome(_results(experiments, job.options, job.seed), {})


def _results(experiments: Sequence[Any], options: Options, seed: int) -> dict[str, float]:
    experiment = experiments[0]
    if isinstance(experiment, tabular.ResonanceExperiment):
        return resonance.results(experiment, seed)
    data = load_table(experiment.dataset, options, seed)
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

"""Clocks, and the things that several benchmarks time."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import torch

from goodnoise.experiments.config.composer import composing
from goodnoise.experiments.config.network import NetworkExperiment
from goodnoise.experiments.config.options import Options
from goodnoise.experiments.data.images import load_images
from goodnoise.experiments.data.preprocessing import fit_preprocessor
from goodnoise.experiments.data.splits import split
from goodnoise.experiments.store.records import Record, stored_runs
from goodnoise.experiments.training.fast.hardware import choose_tuning
from goodnoise.experiments.training.setup import build_trainer
from goodnoise.experiments.training.train import Trainer

K = TypeVar("K")
CPU, GPU = torch.device("cpu"), torch.device("cuda", 0)


def seconds(action: Callable[[], object]) -> float:
    start = now()
    action()
    return now() - start


def in_turns(actions: Mapping[K, Callable[[], object]], rounds: int) -> dict[K, list[float]]:
    """Taking turns gives each action the same share of a busy machine's moods. One round is to warm up."""
    times = [[seconds(action) for action in actions.values()] for _ in range(1 + rounds)]
    return {name: [line[i] for line in times[1:]] for i, name in enumerate(actions)}


def medians(actions: Mapping[K, Callable[[], object]], rounds: int) -> dict[K, float]:
    return {name: statistics.median(times) for name, times in in_turns(actions, rounds).items()}


def now() -> float:
    """The time, once the GPU has caught up."""
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()


def peak_flops(dtype: torch.dtype, device: torch.device) -> float:
    """Of one core or one GPU, in a large matrix product."""
    torch.set_num_threads(1)
    side = 1024 if device == CPU else 8192
    matrix = torch.randn(side, side, device=device).to(dtype)
    return 2 * side**3 / min(in_turns({0: lambda: matrix @ matrix}, 20)[0])


def command(*arguments: object, cwd: str | Path | None = None, **environment: str) -> float:
    """Seconds that `goodnoise` takes from start to finish, in an empty folder unless one is given."""
    words = [str(Path(sys.executable).with_name("goodnoise")), *map(str, arguments)]
    with tempfile.TemporaryDirectory() as empty:
        start = time.perf_counter()
        subprocess.run(
            words, cwd=cwd or empty, env=os.environ | environment, check=True, stdout=subprocess.DEVNULL
        )
        return time.perf_counter() - start


def only_record(folder: str) -> Record:
    """Of the one run that a command has made in that folder."""
    ((run,),) = stored_runs(Path(folder, "runs")).values()
    record = run.record()
    assert record
    return record


def configured(settings: Mapping[str, Any]) -> tuple[NetworkExperiment, Options]:
    with composing() as composer:
        experiment = composer.experiment(settings).experiment
        assert isinstance(experiment, NetworkExperiment)
        return experiment, composer.options({})


def trainer(settings: Mapping[str, Any], device: torch.device = CPU) -> Trainer:
    """On one thread, with the precision and compiling that a run of full length gets."""
    experiment, options = configured(settings)
    train = split(load_images(experiment.dataset, options).data, experiment.dataset, 0).train
    preprocessor = fit_preprocessor(experiment.recipe.preprocessing, train.thinned(5000))
    tuning = choose_tuning(experiment, options, device, 1)
    return build_trainer(experiment, 0, train, 10, preprocessor, device, tuning)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)

"""Try each distinct model, layer and noise on made-up images, so that a fault shows before any training."""

import math
import time
from collections.abc import Sequence

import torch

from goodnoise.experiments.config.network import NetworkExperiment
from goodnoise.experiments.config.options import Options
from goodnoise.experiments.data.preprocessing import Preprocessor, check_whitening
from goodnoise.experiments.data.splits import Split
from goodnoise.experiments.errors import UserError, blamed_on
from goodnoise.experiments.runs.signals import held_signals
from goodnoise.experiments.training.hardware import choose_device, choose_tuning, count_gpus
from goodnoise.experiments.training.trainer import Trainer

_TIMED_SECONDS = 0.3
_LARGEST_TIMED_BATCH = 64
_COMPILED_SHARE = 0.65  # of an eager step's time
_COMPILING_SECONDS = 90


def estimate(
    experiments: Sequence[NetworkExperiment], options: Options, jobs: int, threads: int
) -> list[float]:
    """The seconds that each run will take on this machine. The jobs on one GPU take turns."""
    device = choose_device(options.device)
    turns = math.ceil(jobs / count_gpus(options.device)) if device.type == "cuda" else 1
    tried: set[str] = set()
    per_image: dict[str, float] = {}
    seconds = []
    for experiment in experiments:
        dataset, recipe, regularizer = experiment.dataset, experiment.recipe, experiment.regularizer
        images = torch.zeros(2, dataset.channels, dataset.size, dataset.size, dtype=torch.uint8)
        if recipe.preprocessing.whiten:
            check_whitening(images[0].numel())
        for group, noise in [("noise", experiment.noise), ("test_noise", experiment.test_noise)]:
            if noise and _first_time(tried, noise):
                with blamed_on(f"{group}={noise.name}"):
                    noise.partial()(images, generator=torch.Generator())
        if regularizer and _first_time(tried, regularizer.layer, regularizer.on_input):
            with blamed_on(f"regularizer={regularizer.name}"):
                regularizer.layer.partial()(**regularizer.on_input)

        tuning = choose_tuning(experiment, options, device, threads)
        batch = min(recipe.batch_size, _LARGEST_TIMED_BATCH if device.type == "cpu" else recipe.batch_size)
        kind = repr((experiment.model, images.shape, batch, tuning.bf16))
        if _first_time(tried, kind, experiment.sites, regularizer and regularizer.layer.target):
            size = batch if kind not in per_image else min(batch, 2)
            small = experiment.model_copy(update={"recipe": recipe.model_copy(update={"batch_size": size})})
            with blamed_on(f"model={experiment.model.name} cannot train on {_described(experiment)}"):
                trainer = Trainer(
                    small,
                    0,
                    Split(images.random_(256), torch.arange(2)),
                    dataset.classes or 10,
                    Preprocessor(torch.tensor(128.0), torch.tensor(128.0)),
                    device,
                    tuning._replace(compiled=False),
                )
                _check_output(trainer, dataset.classes or 10)
                with held_signals():  # Numba would swallow an interrupt while it compiles
                    trainer.advance()
                if kind not in per_image:
                    per_image[kind] = _seconds_a_step(trainer, recipe.steps) / size * turns
        training = per_image[kind] * recipe.batch_size * recipe.steps
        testing = per_image[kind] * (0 if dataset.generated else 10_000)
        seconds.append(
            testing + (training * _COMPILED_SHARE + _COMPILING_SECONDS if tuning.compiled else training)
        )
    return seconds


def _first_time(tried: set[str], *parts: object) -> bool:
    new = repr(parts) not in tried
    tried.add(repr(parts))
    return new


def _described(experiment: NetworkExperiment) -> str:
    dataset, regularizer = experiment.dataset, experiment.regularizer
    images = f"{dataset.name} ({dataset.channels} x {dataset.size} x {dataset.size})"
    return f"{images} with regularizer={regularizer.name}" if regularizer else images


@torch.no_grad()
def _check_output(trainer: Trainer, classes: int) -> None:
    """Surplus logits would train without complaint, and predict classes that do not exist."""
    images, _ = trainer.batches[0]
    shape = tuple(trainer.model.eval()(images[:1]).shape)
    trainer.model.train()
    if shape != (1, classes):
        raise UserError(f"the model should give N x num_classes logits, but for 1 x {classes} gave {shape}")


def _seconds_a_step(trainer: Trainer, steps: int) -> float:
    times: list[float] = []
    while sum(times) < _TIMED_SECONDS and len(times) < min(steps, 20):
        start = time.perf_counter()
        trainer.advance()
        float(trainer.loss_sum)  # waits for a GPU
        times.append(time.perf_counter() - start)
    return sorted(times)[len(times) // 2]

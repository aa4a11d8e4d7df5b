"""Try each distinct model, layer and noise on made-up images, so that a fault shows before any training."""

import functools
import math
import time
from collections.abc import Sequence

import torch
from torch import nn

from goodnoise.experiments.config.datasets import ImageDataset
from goodnoise.experiments.config.network import NetworkExperiment
from goodnoise.experiments.config.noise import Noise
from goodnoise.experiments.config.options import Options
from goodnoise.experiments.config.regularizers import LayerSettings, RegularizerSettings, parts_of
from goodnoise.experiments.data.images import load_images
from goodnoise.experiments.data.preprocessing import check_whitening
from goodnoise.experiments.data.splits import Split, with_noise
from goodnoise.experiments.errors import UserError, blamed_on
from goodnoise.experiments.evaluation.metrics import compute
from goodnoise.experiments.signals import held_signals
from goodnoise.experiments.store.curves import CURVE_POINTS
from goodnoise.experiments.training.checks.treatment import check_treatment
from goodnoise.experiments.training.checks.trial import trial_trainer
from goodnoise.experiments.training.fast.hardware import choose_device, choose_tuning, count_gpus
from goodnoise.experiments.training.fast.tuning import Tuning
from goodnoise.experiments.training.optimizers import build_optimizer, set_learning_rate
from goodnoise.experiments.training.train import Trainer

_TIMED_SECONDS = 0.3
_LARGEST_TIMED_BATCH = 64
_COMPILED_SHARE = 0.65  # of an eager step's time
_COMPILING_SECONDS = 90
_PREDICTIONS_A_STEP = 3  # images that are predicted in the time that training takes for one
_USUAL_PREDICTIONS = 30_000


def estimate(
    experiments: Sequence[NetworkExperiment], options: Options, jobs: int, threads: int
) -> list[float]:
    """The seconds that each run will take on this machine. The jobs on one GPU take turns."""
    device = choose_device(options.device)
    turns = math.ceil(jobs / count_gpus(options.device)) if device.type == "cuda" else 1
    tried: set[str] = set()
    per_image: dict[str, float] = {}
    predictions: dict[str, int] = {}
    seconds = []
    for experiment in experiments:
        dataset, recipe = experiment.dataset, experiment.recipe
        tuning = choose_tuning(experiment, options, device, threads)
        batch = min(recipe.batch_size, _LARGEST_TIMED_BATCH if device.type == "cpu" else recipe.batch_size)
        kind = repr((experiment.model, dataset.channels, dataset.size, batch, tuning.bf16))
        with blamed_on(f"model={experiment.model.name} cannot train on {_described(experiment)}"):
            _try_what_is_new(experiment, device, tuning, tried)
            if kind not in per_image:
                per_image[kind] = _seconds_a_step(experiment, device, tuning, batch) / batch * turns
        training = per_image[kind] * recipe.batch_size * recipe.steps
        if repr(dataset) not in predictions:
            predictions[repr(dataset)] = _predictions(dataset, options)
        testing = per_image[kind] * predictions[repr(dataset)] / _PREDICTIONS_A_STEP
        seconds.append(
            testing + (training * _COMPILED_SHARE + _COMPILING_SECONDS if tuning.compiled else training)
        )
    return seconds


def _predictions(dataset: ImageDataset, options: Options) -> int:
    """About how many images a run predicts, for its curve and its results. Planning has read any folder."""
    if dataset.generated or not dataset.path:
        return 0 if dataset.generated else _USUAL_PREDICTIONS
    tested = len(load_images(dataset, options).data.test_labels)
    return CURVE_POINTS * min(tested, 1000) + 2 * tested


def _try_what_is_new(
    experiment: NetworkExperiment, device: torch.device, tuning: Tuning, tried: set[str]
) -> None:
    """On the plain path, so that only a fault of the settings is refused."""
    dataset = experiment.dataset
    shape = (dataset.channels, dataset.size, dataset.size)
    plain = tuning.with_only()._replace(bf16=False)

    def is_new(*parts: object) -> bool:
        key = repr((shape, *parts))
        new = key not in tried
        tried.add(key)
        return new

    if experiment.recipe.preprocessing.whiten:
        check_whitening(math.prod(shape))
    for group, noise in [("noise", experiment.noise), ("test_noise", experiment.test_noise)]:
        if noise and is_new(noise):
            _try_noise(f"{group}={noise.name}", noise, shape)
    if is_new(experiment.metric):
        _try_metric(experiment, shape)
    for part in parts_of(experiment.regularizer):
        if isinstance(part, LayerSettings) and is_new(part.layer, part.on_input):
            with blamed_on(f"regularizer={part.name}"):
                part.layer.partial()(**part.on_input)
    recipe = experiment.recipe
    model = (experiment.model, _classes(experiment), recipe.batch_size == 1)
    trial = functools.partial(_small_trainer, device=device, tuning=plain)
    if (recipe.optimizer or recipe.schedule.shape) and is_new(
        recipe.optimizer, recipe.schedule.shape, bool(recipe.momentum)
    ):
        with blamed_on(f"recipe={recipe.name}"):
            stand_in = nn.Linear(1, 1)
            set_learning_rate(build_optimizer(stand_in, recipe), recipe, 0)
    if is_new(model):
        _try_model(experiment.model_copy(update={"regularizer": None}), device, plain)
    with held_signals():  # Numba would swallow an interrupt while it compiles
        for part in experiment.regularizers:
            if is_new(model, _what_is_tried(part)):
                check_treatment(experiment.model_copy(update={"regularizer": part}), trial)
        if len(experiment.regularizers) > 1 and is_new(model, *map(_what_is_tried, experiment.regularizers)):
            trial(experiment).train_step()


def _what_is_tried(regularizer: RegularizerSettings) -> object:
    """PatchShuffle is tried at ε = 1, so a sweep over ε needs one trial."""
    if not isinstance(regularizer, LayerSettings):
        return regularizer
    layer = regularizer.layer
    ignored = {"epsilon"} if layer.target == "goodnoise.regularizers.PatchShuffle" else set()
    return layer.model_dump(exclude=ignored), regularizer.on_input, regularizer.layers


def _try_metric(experiment: NetworkExperiment, shape: tuple[int, int, int]) -> None:
    classes, generator = _classes(experiment), torch.Generator().manual_seed(0)
    labels = torch.arange(classes).repeat(2)
    split = Split(torch.zeros((), dtype=torch.uint8).expand(len(labels), *shape), labels)
    with blamed_on(f"measure={experiment.measure}"):
        compute(experiment.metric, torch.randn(len(labels), classes, generator=generator), split)


def _try_model(experiment: NetworkExperiment, device: torch.device, plain: Tuning) -> None:
    trainer, twin = (_small_trainer(experiment, device, plain) for _ in range(2))
    _check_output(trainer, _classes(experiment))
    if not torch.isclose(trainer.compute_gradients(0), twin.compute_gradients(0), equal_nan=True):
        raise UserError(
            f"model={experiment.model.name} gives two results for one seed. It must draw from the global "
            "generator of PyTorch, NumPy or Python, and not from one of its own."
        )


def _small_trainer(experiment: NetworkExperiment, device: torch.device, tuning: Tuning) -> Trainer:
    return trial_trainer(
        experiment, _classes(experiment), device, tuning, min(experiment.recipe.batch_size, 2)
    )


def _try_noise(setting: str, noise: Noise, shape: tuple[int, int, int]) -> None:
    images = torch.full((2, *shape), 128, dtype=torch.uint8)
    with blamed_on(setting):
        first, second = (with_noise(images.clone(), noise, torch.Generator()) for _ in range(2))
        if not torch.equal(first, second):
            raise ValueError("it gives two results for one seed, and must draw from its `generator` alone")


def _classes(experiment: NetworkExperiment) -> int:
    """A folder's classes are not known before it is read."""
    return experiment.dataset.classes or 10


def _described(experiment: NetworkExperiment) -> str:
    dataset, regularizer = experiment.dataset, experiment.regularizer
    images = f"{dataset.name} ({dataset.channels} x {dataset.size} x {dataset.size})"
    return f"{images} with regularizer={regularizer.name}" if regularizer else images


@torch.no_grad()
def _check_output(trainer: Trainer, classes: int) -> None:
    """Surplus logits would train without complaint, and predict classes that do not exist."""
    images, _ = trainer.batches[0]
    logits = trainer.method.eval().predict(images[:1])
    trainer.method.train()
    shape = tuple(logits.shape) if isinstance(logits, torch.Tensor) else f"a {type(logits).__name__}"
    if shape != (1, classes):
        raise UserError(f"the model should give N x num_classes logits, but for 1 x {classes} gave {shape}")


def _seconds_a_step(experiment: NetworkExperiment, device: torch.device, tuning: Tuning, batch: int) -> float:
    """Uncompiled, since compiling takes minutes."""

    def timed(tuning: Tuning) -> float:
        trainer = trial_trainer(experiment, _classes(experiment), device, tuning, batch)
        with held_signals():
            trainer.train_step()
        times: list[float] = []
        while sum(times) < _TIMED_SECONDS and len(times) < min(experiment.recipe.steps, 20):
            start = time.perf_counter()
            trainer.train_step()
            float(trainer.loss_sum)  # waits for a GPU
            times.append(time.perf_counter() - start)
        return sorted(times)[len(times) // 2]

    try:
        return timed(tuning._replace(compiled=False))
    except Exception:  # the run will find which fast path fails, and say so
        return timed(tuning.with_only())

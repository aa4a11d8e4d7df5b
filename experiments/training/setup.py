"""From a run's settings to its method and its trainer."""

import functools
import inspect
from collections.abc import Sequence

import torch
from torch import nn

from goodnoise.experiments.config.network import Network, NetworkExperiment
from goodnoise.experiments.config.regularizers import ClassSettings, LayerSettings, RegularizerSettings
from goodnoise.experiments.data.batches import Batches
from goodnoise.experiments.data.preprocessing import Preprocessor
from goodnoise.experiments.data.splits import Split
from goodnoise.experiments.errors import UserError, blamed_on
from goodnoise.experiments.generators import seed_generators
from goodnoise.experiments.streams import stream
from goodnoise.experiments.training.fast.cuda_graph import Replay
from goodnoise.experiments.training.fast.tuning import Tuning, tune
from goodnoise.experiments.training.layers import Layers, Streams
from goodnoise.experiments.training.method import Method
from goodnoise.experiments.training.train import Trainer
from goodnoise.regularizers import Regularizer, Task
from goodnoise.regularizers.library_transform import LIBRARIES, LibraryTransform


def build_trainer(
    experiment: NetworkExperiment,
    seed: int,
    train: Split,
    classes: int,
    preprocessor: Preprocessor,
    device: torch.device,
    tuning: Tuning,
) -> Trainer:
    shape = (experiment.dataset.channels, experiment.dataset.size, experiment.dataset.size)
    streams = Streams(device, tuning.kernels)
    method = build_method(experiment.model, experiment.regularizers, shape, classes, seed, streams)
    _refuse_what_cannot_act(experiment, method)
    for first in method.parts[:1]:  # a user's own code may still need the batch that it passes on
        first.owns_batch = type(first).forward.__module__.startswith("goodnoise.")
    tune(method, device, tuning, experiment.model.compile_parts)
    transforms = [each.transformed for each in method.parts if isinstance(each, LibraryTransform)]
    batches = Batches(
        train, preprocessor.to(device), experiment.recipe, seed, device, experiment.noise, transforms
    )
    trainer = Trainer(method, batches, experiment.recipe, seed)
    if tuning.cuda_graph and device.type == "cuda" and experiment.model.replayable and streams.replayable:
        trainer.forward_backward = Replay(method.forward_backward, method, *batches[0])
    return trainer


def build_method(
    network: Network,
    regularizers: Sequence[RegularizerSettings],
    image_shape: tuple[int, int, int],
    classes: int,
    seed: int,
    streams: Streams,
) -> Method:
    seed_generators(streams.device, stream(seed, "weights"))
    model = build_model(network, *image_shape[:2], classes)
    built = []
    for settings in regularizers:
        regularizer: Regularizer
        if isinstance(settings, LayerSettings):
            regularizer = Layers(settings, streams)
        else:
            seed_generators(streams.device, stream(seed, "weights", settings.target.rpartition(".")[2]))
            regularizer = _build_regularizer(settings)
            streams.add_regularizer(regularizer)
        own_stream = functools.partial(streams.add_layer, type(regularizer).__name__)
        with blamed_on(f"regularizer={settings.name}"):
            regularizer.setup(model, Task(classes, image_shape, network.stages, own_stream))
        built.append(regularizer)
    return Method(model, built, streams, classes)


def _build_regularizer(settings: ClassSettings) -> Regularizer:
    with blamed_on(f"regularizer={settings.name}"):
        made = settings.partial()()
        if settings.target.startswith(LIBRARIES):
            return LibraryTransform(made)
    if not isinstance(made, Regularizer):
        raise UserError(
            f"regularizer={settings.name} makes a {type(made).__name__}. Subclass "
            "goodnoise.regularizers.Regularizer, or put a plain module's `_target_` under `layer`."
        )
    return made


def _refuse_what_cannot_act(experiment: NetworkExperiment, method: Method) -> None:
    names = (settings.name for settings in experiment.regularizers)
    named = dict(zip(names, method.parts, strict=True))
    for name, regularizer in named.items():
        if regularizer.mixes_images and experiment.recipe.batch_size == 1:
            raise UserError(
                f"regularizer={name} mixes the images of a batch. Raise recipe.batch_size above 1."
            )
        for other in sorted(named.keys() - {name}):
            if objection := regularizer.objection_to(named[other]):
                raise UserError(f"regularizer={name} cannot be joined with {other}: {objection}.")


def build_model(network: Network, channels: int, size: int, classes: int) -> nn.Module:
    """Every model is given `num_classes`, and `in_channels` and `image_size` if it names them."""
    make = network.partial()
    named = inspect.signature(make).parameters
    shape = {"in_channels": channels, "image_size": size}
    model = make(num_classes=classes, **{name: value for name, value in shape.items() if name in named})
    if not isinstance(model, nn.Module):
        raise UserError(f"model={network.name} makes a {type(model).__name__}, not a torch module")
    return model

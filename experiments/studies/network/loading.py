"""A run's weights: saved, and loaded again ready to predict."""

import os
import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from goodnoise.experiments.config.network import Network
from goodnoise.experiments.config.regularizers import (
    ClassSettings,
    RegularizerSettings,
    acting,
    read_regularizer,
)
from goodnoise.experiments.data.pixels import Form, any_image_size, fitted, read_image
from goodnoise.experiments.data.preprocessing import Preprocessor
from goodnoise.experiments.data.splits import Split
from goodnoise.experiments.errors import UserError
from goodnoise.experiments.evaluation.predictions import predict
from goodnoise.experiments.generators import forked_generators
from goodnoise.experiments.store.records import RunFolder
from goodnoise.experiments.store.saved_source import importing_saved_source
from goodnoise.experiments.store.tensor_files import load_tensors, save_tensors
from goodnoise.experiments.training.checkpoints import read_checkpoint
from goodnoise.experiments.training.fast.tuning import place, suits_channels_last
from goodnoise.experiments.training.layers import Layers, Streams
from goodnoise.experiments.training.method import Method
from goodnoise.experiments.training.setup import build_method
from goodnoise.regularizers.sites import ATTACHED


class TrainedNetwork(nn.Module):
    """A trained method behind its preprocessing.

    Attributes:
        classes: the name of each logit's class.
        form: how the run read its image files.
        shape: the channels, height and width of the images that it takes.
    """

    def __init__(self, method: Method, preprocessor: Preprocessor, classes: list[str], form: Form) -> None:
        super().__init__()
        self.method, self.preprocessor, self.classes, self.form = method, preprocessor, classes, form
        self.shape = (form.channels, form.size, form.size)

    @property
    def model(self) -> nn.Module:
        return self.method.model

    def forward(self, images: Tensor) -> Tensor:
        """Logits for N x C x H x W images: uint8 from 0 to 255, or floats from 0 to 1."""
        if not isinstance(images, Tensor):
            raise TypeError(f"images must be a tensor, not {type(images).__name__}; `predict` takes files")
        if images.shape[1:] != self.shape:
            raise ValueError(
                f"images must be N x {' x '.join(map(str, self.shape))}, got {tuple(images.shape)}"
            )
        if images.dtype != torch.uint8:
            # An exported graph cannot branch on values.
            out_of_range = not torch.compiler.is_compiling() and ((images < 0) | (images > 1)).any()
            if out_of_range or not images.is_floating_point():
                raise ValueError("images must be uint8 from 0 to 255, or floats from 0 to 1, not normalised")
            images = images * 255
        return self.method.predict(self.preprocessor(images))

    def predict(self, images: Sequence[str | os.PathLike[str] | Image.Image]) -> list[str]:
        """The class of each image file or PIL image, of any size, read as the run read its own."""
        if isinstance(images, str | os.PathLike | Image.Image):
            raise TypeError("predict takes a list of images")
        if not images:
            return []
        with any_image_size():
            pictures = [
                fitted(image, self.form) if isinstance(image, Image.Image) else read_image(image, self.form)
                for image in images
            ]
        pixels = [picture.pixels for picture in pictures]
        logits = self.logits(Split.of(np.stack(pixels), np.zeros(len(pixels))))
        return [self.classes[label] for label in logits.argmax(1).tolist()]

    def logits(self, split: Split) -> Tensor:
        """For any number of images, in batches and without gradients. The result is on the CPU."""
        return predict(self.method, self.preprocessor, split)


def load_run(path: str | os.PathLike[str]) -> TrainedNetwork:
    """The network of `runs/<key>`, on the CPU and in evaluation mode.

    A run that has not finished opens as of its last checkpoint, with a warning that names the step.
    It imports and calls the `_target_` that the run's config names, so open only runs that you trust.
    """
    folder, device = RunFolder(Path(path).expanduser()), torch.device("cpu")
    checkpoint = None if folder.record_file.exists() else read_checkpoint(folder.checkpoint)
    if not checkpoint:
        return load_network(folder, device)
    if "classes" not in checkpoint or not (settings := folder.settings()):
        raise UserError(f"{folder.path} lacks its classes or settings. Resume the run, and it will open.")
    steps = f"step {checkpoint['step']:,} of {settings['recipe']['steps']:,}"
    warnings.warn(f"{folder.key} has not finished. These are its weights at {steps}.", stacklevel=2)
    return _network(folder, settings, checkpoint["classes"], checkpoint["method"], device)


def load_network(folder: RunFolder, device: torch.device) -> TrainedNetwork:
    """Of a finished run."""
    record = folder.record()
    if not (record and record.state == "finished" and record.classes):
        raise UserError(
            f"{folder.path} is no finished run of a network: it {folder.why_it_has_no_network()}."
        )
    state = {f"model.{name}": tensor for name, tensor in _read(folder.weights).items()}
    if _needed_regularizers(record.settings):
        state |= _read(folder.regularizer_weights)
    for name, checksum in folder.checksums().items():
        if record.checksums.get(name, checksum) != checksum:
            raise UserError(f"{folder.path / name} has changed since the run was trained.")
    return _network(folder, {**record.settings, "seed": record.seed}, record.classes, state, device)


def _needed_regularizers(settings: dict[str, Any]) -> list[RegularizerSettings]:
    """None if all are layers. Those act only in training, so their code need not be at hand."""
    regularizers = acting(read_regularizer(settings.get("regularizer")), settings["model"].get("stages", []))
    return regularizers if any(isinstance(each, ClassSettings) for each in regularizers) else []


def _network(
    folder: RunFolder,
    settings: dict[str, Any],
    classes: list[str],
    state: dict[str, Tensor],
    device: torch.device,
) -> TrainedNetwork:
    """Channels-last, unless that layout does not suit the device or the model."""
    form = Form(**{key: value for key, value in settings["dataset"].items() if key in Form._fields})
    shape = (form.channels, form.size, form.size)
    model = Network.model_validate(settings["model"]).without_pretraining()
    if not (regularizers := _needed_regularizers(settings)):
        state = {name: tensor for name, tensor in state.items() if _is_the_models(name)}
    preprocessor = Preprocessor(**_read(folder.preprocessing)).to(device)

    def network(channels_last: bool) -> TrainedNetwork:
        method = build_method(
            model, regularizers, shape, len(classes), settings["seed"], Streams(device, True)
        )
        method.load_state_dict(state)
        place(method, device, channels_last)
        return TrainedNetwork(method, preprocessor, classes, form).eval()

    # Building draws weights, which must not move the caller's generators.
    with importing_saved_source(folder.source, settings), forked_generators(device):
        plain = network(channels_last=False)
        if suits_channels_last(device):
            with suppress(RuntimeError):  # as from a model that flattens with `view`
                fast = network(channels_last=True)
                images = Split(torch.randint(256, (2, *shape)).byte(), torch.zeros(2))
                if torch.allclose(fast.logits(images), plain.logits(images), rtol=1e-2, atol=1e-2):
                    return fast
    return plain


def save_weights(method: Method, folder: RunFolder) -> None:
    """`weights.pt` is the bare model's `state_dict`, and `regularizer.pt` has whatever else was learned."""
    state = _on_the_cpu(method)
    of_model = [name for name in state if _is_the_models(name)]
    save_tensors({name.removeprefix("model."): state.pop(name) for name in of_model}, folder.weights)
    if state or not all(isinstance(regularizer, Layers) for regularizer in method.regularizers):
        save_tensors(state, folder.regularizer_weights)


def save_preprocessor(preprocessor: Preprocessor, folder: RunFolder) -> None:
    save_tensors(_on_the_cpu(preprocessor), folder.preprocessing)


def _is_the_models(name: str) -> bool:
    return name.startswith("model.") and ATTACHED not in name


def _on_the_cpu(module: nn.Module) -> dict[str, Tensor]:
    return {name: tensor.cpu().contiguous() for name, tensor in module.state_dict().items()}


def _read(file: Path) -> dict[str, Tensor]:
    if (tensors := load_tensors(file)) is None:
        raise UserError(f"{file} is missing or damaged.")
    return tensors

"""A finished run, ready to predict."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from goodnoise.experiments.config.network import Network
from goodnoise.experiments.data.pixels import Form, any_image_size, fitted, read_image
from goodnoise.experiments.data.preprocessing import Preprocessor
from goodnoise.experiments.errors import UserError
from goodnoise.experiments.store.records import RunFolder
from goodnoise.experiments.evaluation.predictions import predict
from goodnoise.experiments.training.fast.tuning import in_layout
from goodnoise.experiments.training.fast.tuning import place_model
from goodnoise.experiments.training.fast.tuning import suits_channels_last
from goodnoise.experiments.generators import forked_generators
from goodnoise.experiments.training.method import build_model
from goodnoise.experiments.store.tensor_files import load_tensors


class TrainedNetwork(nn.Module):
    """A model behind its preprocessing.

    Attributes:
        classes: the name of each logit's class.
        form: how the run read its image files.
        shape: the channels, height and width of the images that it takes.
        channels_last: whether the model has that memory layout, and so is given its images in it.
    """

    def __init__(
        self,
        model: nn.Module,
        preprocessor: Preprocessor,
        classes: list[str],
        form: Form,
        channels_last: bool = True,
    ) -> None:
        super().__init__()
        self.model, self.preprocessor, self.classes, self.form = model, preprocessor, classes, form
        self.shape = (form.channels, form.size, form.size)
        self.channels_last = channels_last

    def forward(self, images: Tensor) -> Tensor:
        """Logits for N x C x H x W images: uint8 from 0 to 255, or floats from 0 to 1."""
        if images.shape[1:] != self.shape:
            raise ValueError(
                f"images must be N x {' x '.join(map(str, self.shape))}, got {tuple(images.shape)}"
            )
        if images.dtype != torch.uint8:
            if not images.is_floating_point() or ((images < 0) | (images > 1)).any():
                raise ValueError("images must be uint8 from 0 to 255, or floats from 0 to 1, not normalised")
            images = images * 255
        logits: Tensor = self.model(in_layout(self.preprocessor(images), self.channels_last))
        return logits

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
        logits = self.logits(torch.from_numpy(np.stack(pixels)).permute(0, 3, 1, 2))
        return [self.classes[label] for label in logits.argmax(1).tolist()]

    def logits(self, images: Tensor) -> Tensor:
        """For any number of uint8 images, in batches and without gradients. The result is on the CPU."""
        return predict(self.model, self.preprocessor, images, channels_last=self.channels_last)


def load_run(path: str | os.PathLike[str]) -> TrainedNetwork:
    """The network of `runs/<key>`, on the CPU and in evaluation mode.

    It imports and calls the `_target_` that the run's config names, so open only runs that you trust.
    """
    return load_network(RunFolder(Path(path)), torch.device("cpu"))


def load_network(folder: RunFolder, device: torch.device) -> TrainedNetwork:
    """Channels-last, unless that layout does not suit the device or the model."""
    record = folder.record()
    if not (record and record.state == "finished" and record.classes):
        raise UserError(f"{folder.path} holds no finished run of a network; `goodnoise runs` lists them.")
    weights, preprocessing = load_tensors(folder.weights), load_tensors(folder.preprocessing)
    if weights is None or preprocessing is None:
        raise UserError(
            f"{folder.weights if weights is None else folder.preprocessing} is missing or damaged."
        )
    form = Form(**{key: value for key, value in record.settings["dataset"].items() if key in Form._fields})
    settings, classes = Network.model_validate(record.settings["model"]), record.classes

    def network(channels_last: bool) -> TrainedNetwork:
        model = build_model(settings, form.channels, form.size, len(classes))
        model.load_state_dict(weights)
        place_model(model, device, channels_last)
        preprocessor = Preprocessor(**preprocessing).to(device)
        return TrainedNetwork(model, preprocessor, classes, form, channels_last).eval()

    with forked_generators(device):  # building draws weights, which must not move the caller's generators
        plain = network(channels_last=False)
        if suits_channels_last(device):
            with suppress(RuntimeError):  # as from a model that flattens with `view`
                fast, images = network(channels_last=True), torch.randint(256, (2, *plain.shape)).byte()
                if torch.allclose(fast.logits(images), plain.logits(images), rtol=1e-2, atol=1e-2):
                    return fast
    return plain

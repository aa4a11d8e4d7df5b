"""A transform of torchvision, kornia or timm as a regularizer."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from goodnoise.regularizers.base import Regularizer

LIBRARIES = ("torchvision.transforms.", "kornia.", "timm.data.")


class LibraryTransform(Regularizer):
    """Calls the transform once for each training image, since many draw only once a call.

    It acts before preprocessing, because a transform of colours would clip normalised values.
    """

    def __init__(self, transform: Callable[[Any], Any]) -> None:
        super().__init__()
        if "Normalize(" in repr(transform):
            raise ValueError(
                "it normalises, but test images would not be. Leave that to recipe.preprocessing."
            )
        # As a bound method it is no child module, and so stays on the CPU and out of the optimizer.
        self._call = transform.__call__  # type: ignore[operator]
        self._module = type(transform).__module__

    @torch.no_grad()
    def transformed(self, pixels: Tensor) -> Tensor:
        """Takes and returns uint8 images on the CPU, N x C x H x W."""
        return torch.stack([_as_pixels(self._call(self._as_input(image)), image.shape) for image in pixels])

    def _as_input(self, image: Tensor) -> Tensor | Image.Image:
        """A copy, in the form that the library's transforms are written for."""
        if self._module.startswith(("kornia.", "timm.data.random_erasing")):
            return image[None].contiguous() / 255
        if self._module.startswith("timm."):
            return Image.fromarray(image.expand(3, -1, -1).permute(1, 2, 0).numpy())
        return image.clone(memory_format=torch.contiguous_format)


def _as_pixels(output: object, shape: torch.Size) -> Tensor:
    if isinstance(output, Image.Image):
        pixels = np.atleast_3d(np.array(output.convert("L" if shape[0] == 1 else "RGB")))
        output = torch.from_numpy(pixels).permute(2, 0, 1)
    if not isinstance(output, Tensor):
        raise ValueError(f"the transform should return one image, not a {type(output).__name__}")
    if output.shape not in (shape, (1, *shape)):
        raise ValueError(
            f"the transform turns an image of {tuple(shape)} into {tuple(output.shape)}, but test images "
            "keep their shape. Give it the size that dataset.size has."
        )
    if output.is_floating_point():
        output = (255 * output).round().clamp(0, 255)
    return output.reshape(shape).to(torch.uint8)

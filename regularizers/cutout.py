"""Cutout: DeVries and Taylor (2017), https://arxiv.org/abs/1708.04552."""

import torch
from torch import Tensor

from goodnoise.regularizers.arguments import share
from goodnoise.regularizers.base import Regularizer
from goodnoise.regularizers.boxes import Boxes, suits_slices


def cutout(images: Tensor, boxes: Boxes, inplace: bool = False) -> Tensor:
    """Set a box of each image, N x C x H x W, to zero."""
    if not (inplace and suits_slices(images)):
        return boxes.outside(images).mul_(images)
    # NumPy's slices cost less than PyTorch's, and it clears bytes faster than floats.
    pixels = images.numpy()[..., None].view("uint8")
    for box in boxes.slices():
        pixels[box] = 0
    return images


class Cutout(Regularizer):
    """One square in each image, whose side is the share `size` of the image's. It may overhang the edge."""

    def __init__(self, size: float = 0.5) -> None:
        super().__init__()
        self.size = share("size", size)

    def draw(self, count: int, height: int, width: int) -> Boxes:
        heights, widths = (torch.full((count,), max(1, round(self.size * side))) for side in (height, width))
        return Boxes.centred_anywhere(heights, widths, height, width)

    def forward(self, images: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        return cutout(images, self.draw(len(images), *images.shape[2:]), self.owns_batch), targets

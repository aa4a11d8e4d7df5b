"""A rectangle for each image of a batch, as Cutout, random erasing and CutMix draw them."""

from typing import NamedTuple, Self

import torch
from torch import Tensor


class Boxes(NamedTuple):
    """Each field has one whole number for each image. As in a slice, `bottom` and `right` lie outside."""

    top: Tensor
    left: Tensor
    bottom: Tensor
    right: Tensor

    @classmethod
    def centred_anywhere(cls, heights: Tensor, widths: Tensor, height: int, width: int) -> Self:
        """Draw a centre for each box among an image's pixels, and cut off what overhangs."""
        top = torch.randint(height, heights.shape) - heights // 2
        left = torch.randint(width, widths.shape) - widths // 2
        bottom, right = (top + heights).clamp(max=height), (left + widths).clamp(max=width)
        return cls(top.clamp(min=0), left.clamp(min=0), bottom, right)

    @property
    def areas(self) -> Tensor:
        return (self.bottom - self.top) * (self.right - self.left)

    def mask(self, images: Tensor) -> Tensor:
        """N x 1 x H x W, with the device and type of `images`: 1 inside a box, and 0 outside."""
        rows, columns = torch.arange(images.shape[2]), torch.arange(images.shape[3])
        in_rows = (self.top[:, None] <= rows) & (rows < self.bottom[:, None])
        in_columns = (self.left[:, None] <= columns) & (columns < self.right[:, None])
        in_rows, in_columns = (each.to(images, non_blocking=True) for each in (in_rows, in_columns))
        return in_rows[:, None, :, None] * in_columns[:, None, None, :]

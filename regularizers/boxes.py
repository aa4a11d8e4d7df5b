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

    def slices(self) -> list[tuple[int, slice, slice, slice]]:
        """An index into N x C x H x W for each box that is not empty."""
        corners = enumerate(torch.stack(self, 1).tolist())
        return [
            (image, slice(None), slice(top, bottom), slice(left, right))
            for image, (top, left, bottom, right) in corners
            if top < bottom and left < right
        ]

    def outside(self, images: Tensor) -> Tensor:
        """A mask with the shape, type, layout and device of `images`: 0 inside a box, and 1 outside."""
        rows, columns = torch.arange(images.shape[2]), torch.arange(images.shape[3])
        other_rows = (rows < self.top[:, None]) | (rows >= self.bottom[:, None])
        other_columns = (columns < self.left[:, None]) | (columns >= self.right[:, None])
        down = other_rows[:, None, :, None].to(images, non_blocking=True)
        # With every channel written out, since broadcasting over three adjacent channels is slow.
        across = torch.empty_like(images[:, :, :1]).copy_(other_columns[:, None, None, :], non_blocking=True)
        return torch.maximum(down, across, out=torch.empty_like(images))


def suits_slices(images: Tensor) -> bool:
    """Writing only the boxes is quickest on a CPU. A GPU and autograd do better with a mask."""
    return images.is_cpu and images.dtype == torch.float32 and not images.requires_grad

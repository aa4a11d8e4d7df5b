"""Gaussian noise on a network's input: Bishop (1995), https://doi.org/10.1162/neco.1995.7.1.108."""

import functools

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from goodnoise.regularizers.arguments import positive
from goodnoise.regularizers.base import Regularizer


class GaussianNoise(Regularizer):
    """Adds N(0, sd²) to every value of the preprocessed images, and does not clip."""

    def __init__(self, sd: float = 0.1) -> None:
        super().__init__()
        self.sd = positive("sd", sd)

    def forward(self, images: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        add = images.add_ if self.owns_batch else images.add
        return add(standard_normal(images), alpha=self.sd), targets


def standard_normal(images: Tensor) -> Tensor:
    """Unlike `randn_like`, it gives each pixel the same number in every layout.

    On a CPU, 16 random bits pick one of 65,536 equally likely quantiles, which is quicker than `randn`.
    """
    count, channels, height, width = images.shape
    if images.is_cpu:
        words = np.random.SFC64(int(torch.randint(2**62, ()))).random_raw(images.numel() // 4 + 1)
        values = torch.from_numpy(_quantiles().take(words.view(np.uint16)[: images.numel()], mode="wrap"))
    else:
        values = torch.randn(images.numel(), device=images.device)
    return values.to(images.dtype).view(count, height, width, channels).permute(0, 3, 1, 2)


@functools.cache
def _quantiles() -> NDArray[np.float32]:
    middles = (torch.arange(2**16, dtype=torch.float64) + 0.5) / 2**16
    quantiles: Tensor = torch.special.ndtri(middles)
    return quantiles.float().numpy()

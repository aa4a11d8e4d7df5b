"""Gaussian noise on a network's input: Bishop (1995), https://doi.org/10.1162/neco.1995.7.1.108."""

import torch
from torch import Tensor

from goodnoise.regularizers.arguments import positive
from goodnoise.regularizers.base import Regularizer


class GaussianNoise(Regularizer):
    """Adds N(0, sd²) to every value of the preprocessed images, and does not clip."""

    def __init__(self, sd: float = 0.1) -> None:
        super().__init__()
        self.sd = positive("sd", sd)

    def forward(self, images: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        return images.add(standard_normal(images), alpha=self.sd), targets


def standard_normal(images: Tensor) -> Tensor:
    """Unlike `randn_like`, it gives each pixel the same number in every layout, and is as fast in each."""
    return torch.randn(images.shape, dtype=images.dtype, device=images.device)

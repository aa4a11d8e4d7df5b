"""MixUp: Zhang, Cisse, Dauphin and Lopez-Paz (2018), https://arxiv.org/abs/1710.09412."""

import torch
from torch import Tensor

from goodnoise.regularizers.arguments import positive
from goodnoise.regularizers.base import Regularizer


def mixup(batch: Tensor, lambdas: Tensor) -> Tensor:
    """λ · row + (1 - λ) · the row before it, for images and targets alike. Each row has its own λ."""
    weights = lambdas.to(batch, non_blocking=True).view(-1, *[1] * (batch.ndim - 1))
    if batch.requires_grad:
        return batch.roll(1, 0).lerp_(batch, weights)
    mixed = torch.empty_like(batch)  # the same, without the rolled copy
    torch.lerp(batch[:-1], batch[1:], weights[1:], out=mixed[1:])
    torch.lerp(batch[-1], batch[0], weights[0], out=mixed[0])
    return mixed


class MixUp(Regularizer):
    """Blends each image and its target with those before it in the batch, by λ ~ Beta(alpha, alpha)."""

    mixes_images = True

    def __init__(self, alpha: float = 1.0) -> None:
        super().__init__()
        self.alpha = positive("alpha", alpha)

    def forward(self, images: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        lambdas = draw_lambdas(len(images), self.alpha)
        return mixup(images, lambdas), mixup(targets, lambdas)


def draw_lambdas(count: int, alpha: float) -> Tensor:
    # In single precision, a small alpha underflows to λ = 1/2 where it should give 0 or 1.
    concentration = torch.tensor(alpha, dtype=torch.float64)
    return torch.distributions.Beta(concentration, concentration, validate_args=False).sample((count,))

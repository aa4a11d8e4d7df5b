"""Clouds, by the diamond-square algorithm (Fournier, Fussell and Carpenter, 1982)."""

import torch
from torch import Generator, Tensor


def plasma_fractals(
    count: int, side: int, decay: float, generator: Generator | None, device: torch.device
) -> Tensor:
    """Square maps from 0 to 1 that wrap around, count x S x S, where S is a power of two and at least `side`.

    Each round doubles the resolution: a new point is the mean of its four neighbours, plus noise whose
    amplitude falls by `decay` squared from round to round, as in CIFAR-10-C's fog.
    """
    maps, amplitude = torch.zeros(count, 1, 1, device=device), 1.0

    def noisy_mean(total: Tensor) -> Tensor:
        return total / 4 + torch.empty_like(total).uniform_(-amplitude, amplitude, generator=generator)

    while maps.shape[1] < max(2, side):
        corners = maps
        down, across = corners + corners.roll(-1, 1), corners + corners.roll(-1, 2)
        centres = noisy_mean(down + down.roll(-1, 2))
        maps = corners.new_empty(count, 2 * corners.shape[1], 2 * corners.shape[2])
        maps[:, ::2, ::2], maps[:, 1::2, 1::2] = corners, centres
        maps[:, ::2, 1::2] = noisy_mean(across + centres + centres.roll(1, 1))
        maps[:, 1::2, ::2] = noisy_mean(down + centres + centres.roll(1, 2))
        amplitude /= decay**2
    maps -= maps.amin((1, 2), keepdim=True)
    return maps / maps.amax((1, 2), keepdim=True)

"""Pollution of images. Each function takes a uint8 batch, N x C x H x W, and returns a new one."""

import math
from numbers import Real

import torch
from torch import Tensor


def salt_pepper(images: Tensor, level: float, generator: torch.Generator | None = None) -> Tensor:
    """Turn each pixel, with probability `level` (τ₁), black or white with equal odds."""
    _check_level(level)
    draw = _per_pixel(images, generator)
    return images * (draw >= level) + (draw < level / 2).to(images.dtype) * 255


def occlusion(images: Tensor, level: float, generator: torch.Generator | None = None) -> Tensor:
    """Make each pixel, with probability `level` (τ₂), the centre of a black 3x3 block."""
    _check_level(level)
    clear = torch.nn.functional.pad(_per_pixel(images, generator) >= level, (1, 1, 1, 1), value=True)
    clear = clear[..., :-2, :] & clear[..., 1:-1, :] & clear[..., 2:, :]
    return images * (clear[..., :-2] & clear[..., 1:-1] & clear[..., 2:])


def gaussian(images: Tensor, mean: float, sd: float, generator: torch.Generator | None = None) -> Tensor:
    """Add N(mean, sd²) to every value on the scale 0 to 1, and clip."""
    if not (math.isfinite(mean) and 0 <= sd < math.inf):
        raise ValueError(f"mean must be finite and sd not negative, got mean={mean!r} and sd={sd!r}")
    return _added(images, _floats(images).normal_(255 * mean, 255 * sd, generator=generator))


def uniform(images: Tensor, low: float, high: float, generator: torch.Generator | None = None) -> Tensor:
    """Add U(low, high) to every value on the scale 0 to 1, and clip."""
    if not -math.inf < low <= high < math.inf:
        raise ValueError(f"low must not exceed high, got low={low!r} and high={high!r}")
    return _added(images, _floats(images).uniform_(255 * low, 255 * high, generator=generator))


def check_images(images: Tensor) -> None:
    if images.dtype != torch.uint8 or images.dim() != 4:
        raise ValueError(f"images must be uint8, N x C x H x W, got {images.dtype}, {tuple(images.shape)}")


def _check_level(level: object) -> None:
    if isinstance(level, bool) or not (isinstance(level, Real) and 0 <= float(level) <= 1):
        raise ValueError(f"level must be a probability from 0 to 1, got {level!r}")


def _per_pixel(images: Tensor, generator: torch.Generator | None) -> Tensor:
    return _floats(images[:, :1]).uniform_(generator=generator)


def _floats(images: Tensor) -> Tensor:
    check_images(images)
    return torch.empty(images.shape, device=images.device)


def _added(images: Tensor, noise: Tensor) -> Tensor:
    return noise.add_(images).round_().clamp_(0, 255).to(images.dtype)

"""Thirteen corruptions of CIFAR-10-C (Hendrycks and Dietterich, https://arxiv.org/abs/1903.12261), seeded.

Each is called as `fog(images, severity, generator)`. It takes a uint8 batch, N x C x H x W, grey or colour
and of any size, and returns a new one. Its decorator lists its strengths at the severities 1 to 5, and its
body works on float pixels from 0 to 255.
"""

import functools
import io
import math
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
import torch
from PIL import Image
from scipy.ndimage import gaussian_filter1d
from torch import Generator, Tensor
from torch.nn import functional

from goodnoise.regularizers.image_noise import check_images
from goodnoise.regularizers.plasma import plasma_fractals

SEVERITIES = (1, 2, 3, 4, 5)

_PIXELS_AT_ONCE = 2**17  # which bounds the memory, and stays in the processor's cache
_QUANTILES = 4096


class Corruption(Protocol):
    __name__: str

    def __call__(self, images: Tensor, severity: int, generator: Generator | None = None) -> Tensor: ...


def _strengths(*strengths: Any) -> Callable[[Callable[[Tensor, Any, Generator | None], Tensor]], Corruption]:
    def decorate(body: Callable[[Tensor, Any, Generator | None], Tensor]) -> Corruption:
        def corrupt(images: Tensor, severity: int, generator: Generator | None = None) -> Tensor:
            check_images(images)
            if isinstance(severity, bool) or severity not in SEVERITIES:
                raise ValueError(f"severity must be 1, 2, 3, 4 or 5, got {severity!r}")
            corrupted = torch.empty_like(images)
            count = max(1, _PIXELS_AT_ONCE // images.shape[2:].numel())
            for start in range(0, len(images), count):
                pixels = images[start : start + count].to(
                    torch.float32, memory_format=torch.contiguous_format
                )
                pixels = body(pixels, strengths[SEVERITIES.index(severity)], generator)
                corrupted[start : start + count] = pixels.round_().clamp_(0, 255)
            return corrupted

        # Not `functools.wraps`, which would advertise the body's arguments.
        corrupt.__name__ = corrupt.__qualname__ = body.__name__
        corrupt.__doc__ = body.__doc__
        return corrupt

    return decorate


@_strengths(0.04, 0.06, 0.08, 0.09, 0.10)
def gaussian_noise(pixels: Tensor, sd: float, generator: Generator | None) -> Tensor:
    """Add N(0, sd²) on the scale 0 to 1."""
    return pixels.add_(torch.empty_like(pixels).normal_(0, 255 * sd, generator=generator))


@_strengths(500, 250, 100, 75, 50)
def shot_noise(pixels: Tensor, photons: int, generator: Generator | None) -> Tensor:
    """Count a Poisson number of photons, of which white has `photons` on average."""
    quantile = torch.empty_like(pixels, dtype=torch.int32).random_(_QUANTILES, generator=generator)
    places = quantile.add_(pixels.int(), alpha=_QUANTILES).flatten()
    return _poisson_quantiles(photons).to(pixels.device).index_select(0, places).view_as(pixels).float()


@functools.cache
def _poisson_quantiles(photons: int) -> Tensor:
    """The noisy value for each grey level and quantile. A look-up is several times faster than a draw."""
    means = torch.arange(256.0)[:, None] * photons / 255
    cumulative = torch.special.gammaincc(torch.arange(photons) + 1.0, means)  # more photons are white anyway
    quantiles = ((torch.arange(_QUANTILES) + 0.5) / _QUANTILES).repeat(256, 1)
    return (torch.searchsorted(cumulative, quantiles) * 255 / photons).round().byte().flatten()


@_strengths(0.01, 0.02, 0.03, 0.05, 0.07)
def impulse_noise(pixels: Tensor, share: float, generator: Generator | None) -> Tensor:
    """Set a share of the values to 0 or 255, each channel on its own."""
    draw = torch.empty_like(pixels).uniform_(generator=generator)
    return pixels.masked_fill_(draw < share, 0).masked_fill_(draw < share / 2, 255)


@_strengths((0.3, 0.4), (0.4, 0.5), (0.5, 0.6), (1, 0.2), (1.5, 0.1))
def defocus_blur(pixels: Tensor, strength: tuple[float, float], _: Generator | None) -> Tensor:
    """Average over a disc, whose edge a 3x3 Gaussian softens."""
    radius, sigma = strength
    squares = np.arange(-2, 3) ** 2
    kernel = (squares[:, None] + squares <= radius**2).astype(np.float32)
    for axis in (0, 1):
        kernel = gaussian_filter1d(kernel, sigma, axis, mode="constant", radius=1)
    channels = pixels.shape[1]
    weights = torch.from_numpy(kernel / kernel.sum()).to(pixels.device).expand(channels, 1, 5, 5)
    return functional.conv2d(_padded(pixels, 2, "reflect"), weights, groups=channels)


@_strengths((0.05, 1), (0.25, 1), (0.4, 1), (0.25, 2), (0.4, 2))
def glass_blur(pixels: Tensor, strength: tuple[float, int], generator: Generator | None) -> Tensor:
    """Blur, swap each pixel with a neighbour in each of some sweeps, and blur again."""
    sigma, sweeps = strength
    pixels = _smoothed(pixels, sigma, "nearest")
    origins = _swapped_places(pixels, sweeps, generator)
    swapped = pixels.flatten(2).gather(2, origins[:, None].expand(-1, pixels.shape[1], -1))
    return _smoothed(swapped.view_as(pixels), sigma, "nearest")


def _swapped_places(pixels: Tensor, sweeps: int, generator: Generator | None) -> Tensor:
    """Where each pixel comes from, N x HW.

    A sweep goes back from the last pixel, row by row, and leaves out the first two rows and columns. Each
    pixel changes places with one of the 2x2 block whose lower right corner it is.
    """
    count, _, height, width = pixels.shape
    places = torch.arange(height * width, device=pixels.device)
    origins = places[:, None].repeat(1, count)
    offsets = places.new_tensor([0, 1, width, width + 1])
    for _ in range(sweeps):
        choices = torch.empty_like(origins).random_(len(offsets), generator=generator)
        partners = places[:, None] - offsets[choices]
        for wave in _waves(height, width):
            own, others = origins[wave], partners[wave]
            origins[wave] = origins.gather(0, others)
            origins.scatter_(0, others, own)
    return origins.T


@functools.cache
def _waves(height: int, width: int) -> list[Tensor]:
    """The places of a sweep, in groups whose blocks do not overlap, so that each group can swap at once."""
    rows, columns = torch.arange(height)[2:, None], torch.arange(width)[2:]
    places, wave = rows * width + columns, 2 * rows + columns
    return [places[wave == number] for number in wave.unique().flip(0)]


@_strengths((6, 1), (6, 1.5), (6, 2), (8, 2), (9, 2.5))
def motion_blur(pixels: Tensor, strength: tuple[int, float], generator: Generator | None) -> Tensor:
    """Smear to one side, with Gaussian weights, at an angle within 45° of the horizontal."""
    radius, sigma = strength
    reach = min(2 * radius, math.ceil(4 * sigma))  # further pixels weigh under a hundredth of a grey level
    weights = (-((torch.arange(reach + 1) / sigma) ** 2) / 2).softmax(0).tolist()
    count, _, height, width = pixels.shape
    angles = pixels.new_empty(count).uniform_(-math.pi / 4, math.pi / 4, generator=generator)
    # Every shift of every image, as a view: N x down x right x C x H x W.
    shifted = _padded(pixels, reach, "edge").unfold(2, height, 1).unfold(3, width, 1).movedim(1, 3)
    each, blurred = torch.arange(count), pixels.mul_(weights[0])
    for distance in range(1, reach + 1):
        down, right = ((distance * part).round().long() for part in (angles.sin(), angles.cos()))
        blurred.add_(shifted[each, reach + down, reach + right], alpha=weights[distance])
    return blurred


@_strengths(5, 10, 15, 20, 25)
def zoom_blur(pixels: Tensor, most_percent: int, _: Generator | None) -> Tensor:
    """Average the image and its enlargements, by 0%, 1% and so on."""
    # As the channels of one image, the whole batch is resized by vector instructions.
    stack = pixels.flatten(0, 1)[None].contiguous(memory_format=torch.channels_last)
    total, sides = stack.clone(), pixels.shape[2:]
    for percent in range(100, 101 + most_percent):
        middle = _centre(stack, *(math.ceil(side * 100 / percent) for side in sides))
        size = [round(side * percent / 100) for side in middle.shape[2:]]
        total += _centre(functional.interpolate(middle, size, mode="bilinear", align_corners=True), *sides)
    return total.div_(most_percent + 2).reshape(pixels.shape)


def _centre(pixels: Tensor, height: int, width: int) -> Tensor:
    top, left = (pixels.shape[2] - height) // 2, (pixels.shape[3] - width) // 2
    return pixels[..., top : top + height, left : left + width]


@_strengths((0.2, 3), (0.5, 3), (0.75, 2.5), (1, 2), (1.5, 1.75))
def fog(pixels: Tensor, strength: tuple[float, float], generator: Generator | None) -> Tensor:
    """Add a cloud, and scale the sum so that nothing gets brighter than the brightest value was."""
    amount, decay = strength
    count, _, height, width = pixels.shape
    clouds = plasma_fractals(count, max(height, width), decay, generator, pixels.device)
    brightest = pixels.amax((1, 2, 3), keepdim=True)
    pixels.add_(clouds[:, None, :height, :width], alpha=255 * amount)
    return pixels.mul_(brightest / (brightest + 255 * amount))


@_strengths(0.05, 0.1, 0.15, 0.2, 0.3)
def brightness(pixels: Tensor, added: float, _: Generator | None) -> Tensor:
    """Add to HSV's value, which is the largest channel, and keep the hue and the saturation."""
    value = pixels.amax(1, keepdim=True)
    brighter = (value + 255 * added).clamp_(max=255)
    below_value = (value - pixels).div_(value.clamp(min=1))  # a share of the value; 0 for black
    return brighter - below_value.mul_(brighter)


@_strengths(0.75, 0.5, 0.4, 0.3, 0.15)
def contrast(pixels: Tensor, factor: float, _: Generator | None) -> Tensor:
    """Shrink each channel about its own mean."""
    return pixels.lerp_(pixels.mean((2, 3), keepdim=True), 1 - factor)


@_strengths((0, 0, 0.08), (0.05, 0.2, 0.07), (0.08, 0.06, 0.06), (0.1, 0.04, 0.05), (0.1, 0.03, 0.03))
def elastic_transform(
    pixels: Tensor, strength: tuple[float, float, float], generator: Generator | None
) -> Tensor:
    """A random affine map, then smooth random displacements. The strengths are shares of the shorter side."""
    count, _, height, width = pixels.shape
    side = min(height, width)
    alpha, sigma, jitter = (side * share for share in strength)
    # (x, y) of each pixel, from the centre
    axes = [torch.arange(length, device=pixels.device) - (length - 1) / 2 for length in (width, height)]
    places = torch.stack(torch.meshgrid(axes, indexing="xy"), 2)

    corners = pixels.new_tensor([[1, 1], [1, -1], [-1, -1]]).expand(count, 3, 2) * side / 3
    moved = corners + pixels.new_empty(count, 3, 2).uniform_(-jitter, jitter, generator=generator)
    back = torch.linalg.solve(functional.pad(moved, (0, 1), value=1), corners)
    pixels = _sampled(pixels, functional.pad(places, (0, 1), value=1).flatten(0, 1) @ back)
    if not alpha:
        return pixels
    noise = pixels.new_empty(count, 2, height, width).uniform_(-alpha, alpha, generator=generator)
    return _sampled(pixels, places + _smoothed(noise, sigma, "reflect", truncate=3).movedim(1, 3))


def _sampled(pixels: Tensor, places: Tensor) -> Tensor:
    """The image at an (x, y) from the centre for each pixel, mirrored beyond its edges."""
    count, _, height, width = pixels.shape
    grid = places.reshape(count, height, width, 2) / pixels.new_tensor([width / 2, height / 2])
    return functional.grid_sample(pixels, grid, padding_mode="reflection", align_corners=False)


@_strengths(0.95, 0.9, 0.85, 0.75, 0.65)
def pixelate(pixels: Tensor, factor: float, _: Generator | None) -> Tensor:
    """Shrink with a box filter, and enlarge again."""

    def matrix(side: int) -> Any:
        identity = Image.fromarray(np.eye(side, dtype=np.float32))
        small = identity.resize((side, max(1, int(side * factor))), Image.Resampling.BOX)
        return np.array(small.resize((side, side), Image.Resampling.BOX))

    return _along_both_axes(pixels, matrix)


@_strengths(80, 65, 58, 50, 40)
def jpeg_compression(pixels: Tensor, quality: int, _: Generator | None) -> Tensor:
    """Encode each image, and decode it."""
    images = pixels.movedim(1, 3).to("cpu", torch.uint8, memory_format=torch.contiguous_format)
    for image in images.squeeze(3).numpy():
        Image.fromarray(image).save(file := io.BytesIO(), "JPEG", quality=quality)
        image[:] = np.asarray(Image.open(file, formats=["JPEG"]))
    return images.movedim(3, 1).to(pixels)


def _padded(pixels: Tensor, margin: int, mode: Any) -> Tensor:
    """NumPy's padding, unlike PyTorch's, may be wider than the image."""
    rows, columns = (np.pad(np.arange(side), margin, mode) for side in pixels.shape[2:])
    places = torch.from_numpy(rows[:, None] * pixels.shape[3] + columns).to(pixels.device)
    padded = pixels.flatten(2).gather(2, places.flatten().expand(*pixels.shape[:2], -1))
    return padded.view(*pixels.shape[:2], *places.shape)


def _smoothed(pixels: Tensor, sigma: float, mode: str, truncate: float = 4) -> Tensor:
    return _along_both_axes(
        pixels, lambda side: gaussian_filter1d(np.eye(side), sigma, 0, mode=mode, truncate=truncate)
    )


def _along_both_axes(pixels: Tensor, matrix: Callable[[int], Any]) -> Tensor:
    """A linear filter of the columns and then of the rows, given what it makes of the identity matrix."""
    down, across = (torch.from_numpy(matrix(side)).to(pixels) for side in pixels.shape[2:])
    return down @ pixels @ across.T


CORRUPTIONS = (
    *(gaussian_noise, shot_noise, impulse_noise),
    *(defocus_blur, glass_blur, motion_blur, zoom_blur),
    *(fog, brightness, contrast),
    *(elastic_transform, pixelate, jpeg_compression),
)

"""From an image of any size, orientation and depth to a square of 8-bit pixels."""

import contextlib
import hashlib
import os
import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from goodnoise.experiments.config.datasets import Fit, PixelRange
from goodnoise.experiments.errors import UserError

_MOST_DECODED_PIXELS = 180_000_000  # about Pillow's own limit
_CLIPPING_TOLERATED = 0.05  # as a share of the range: resampled floats overshoot a little
_DEEP_COLOUR = "16-bit colour"
_FITS: dict[Fit, Callable[[Image.Image, tuple[int, int]], Image.Image]] = {
    "crop": ImageOps.fit,
    "pad": ImageOps.pad,
    "stretch": Image.Image.resize,
}
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


class Form(NamedTuple):
    """The settings of `ImageDataset` that decide an image's pixels."""

    size: int
    channels: int
    fit: Fit = "crop"
    pixel_range: PixelRange | None = None


class Depth(NamedTuple):
    """The values in an image of more than 8 bits, and the one that is white unless a range is given."""

    kind: str
    lowest: float
    highest: float
    white: int


class Picture(NamedTuple):
    pixels: NDArray[np.uint8]  # size x size x channels
    content_hash: bytes  # of the whole image before it is fitted, so that only copies share it
    depth: Depth | None


@contextlib.contextmanager
def any_image_size() -> Iterator[None]:
    """Lift Pillow's limit on the stored size. `read_image` limits what is decoded, which can be far less."""
    limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
    try:
        yield
    finally:
        Image.MAX_IMAGE_PIXELS = limit


def read_image(file: str | os.PathLike[str], form: Form) -> Picture:
    try:
        with Image.open(file) as image:
            image.draft(None, (2 * form.size, 2 * form.size))  # a JPEG decodes much faster when scaled down
            if image.width * image.height > _MOST_DECODED_PIXELS:
                raise ValueError(f"{image.width} x {image.height} pixels are too many")
            return fitted(image, form)
    except Exception as error:  # Pillow's decoders raise many kinds
        raise UserError(f"cannot read the image {file} ({error}). Repair it, or move it out.") from None


def fitted(image: Image.Image, form: Form) -> Picture:
    """Upright, 8 bits deep, opaque over white, and square."""
    stored_in_16_bits = re.search(r";16[BLN]", str(getattr(image, "tile", "")))  # loading forgets it
    image = _upright(image)
    content_hash = hashlib.sha256(repr((image.mode, image.size, image.getpalette())).encode())
    content_hash.update(image.tobytes())
    depth = None
    if image.mode.startswith("I") or image.mode == "F":
        image, depth = _in_8_bits(image, form.pixel_range)
    elif stored_in_16_bits:  # Pillow has kept only the upper 8
        depth = Depth(_DEEP_COLOUR, 0, 256 * int(np.asarray(image.convert("RGB")).max()), 65535)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image = image.convert("RGB" if form.channels == 3 else "L")
    square = (form.size, form.size)
    if image.size != square:
        image = _FITS[form.fit](image, square)
    return Picture(np.asarray(image).reshape(*square, form.channels), content_hash.digest(), depth)


def check_scale(depths: Mapping[str, Depth], pixel_range: PixelRange | None) -> None:
    """Refuse deep images, given by file, that their usual scale would leave dark, clipped or unlike."""
    kinds = {depth.kind for depth in depths.values()}
    if pixel_range and not kinds - {_DEEP_COLOUR}:
        raise UserError("dataset.pixel_range is for grey images of more than 8 bits, and the folder has none")
    for kind in sorted(kinds & {_DEEP_COLOUR} if pixel_range else kinds):
        own = {
            file: depth
            for file, depth in depths.items()
            if depth.kind == kind and (depth.lowest or depth.highest)
        }
        if not own:  # black is black on every scale
            continue
        darkest = min(own, key=lambda file: own[file].lowest)
        brightest = max(own, key=lambda file: own[file].highest)
        lowest, highest, white = own[darkest].lowest, own[brightest].highest, own[brightest].white
        one_scale = all(depth.white == white for depth in own.values())
        bright_enough = highest >= white / 4
        clipped = max(-lowest, highest - white) > _CLIPPING_TOLERATED * white
        if one_scale and bright_enough and not clipped:
            continue
        setting = f"dataset.pixel_range=[{min(lowest, 0):g},{highest:g}]"
        cure = (
            "Scale them to the whole range, or save them with 8 bits."
            if kind == _DEEP_COLOUR
            else f"Say which values are black and white, as in '{setting}'."
        )
        raise UserError(
            f"the {kind} images have values from {lowest:g} ({darkest}) to {highest:g} ({brightest}), and "
            f"the usual scale of 0 to {white} does not suit them all. {cure}"
        )


def _upright(image: Image.Image) -> Image.Image:
    """`ImageOps.exif_transpose` also rewrites the other tags, and fails on one that a camera mistyped."""
    image.load()  # this turns a TIFF upright, and drops its tag
    turn = _UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    return image if turn is None else image.transpose(turn)


def _in_8_bits(image: Image.Image, pixel_range: PixelRange | None) -> tuple[Image.Image, Depth]:
    """`Image.convert` would clip the values instead of scaling them."""
    values = np.asarray(image, np.float64)
    if not np.isfinite(values).all():
        raise ValueError("it has values that are not finite")
    lowest, highest = float(values.min()), float(values.max())
    if image.mode == "F":
        depth = Depth("floating-point", lowest, highest, white=1 if highest <= 1 else 255)
    else:
        depth = Depth("integer" if image.mode == "I" else "16-bit", lowest, highest, white=65535)
    black, white = pixel_range or (0, depth.white)
    scaled = (values - black) * 255 / (white - black)
    return Image.fromarray(scaled.round().clip(0, 255).astype(np.uint8)), depth

"""A user's images, decoded, and without the copies that would leak from one split into another."""

import functools
import itertools
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray
from rich.progress import Progress

from goodnoise.experiments import machine
from goodnoise.experiments.console import console
from goodnoise.experiments.data.layout import Listing
from goodnoise.experiments.data.pixels import Depth, Form, Picture, any_image_size, check_scale, read_image
from goodnoise.experiments.errors import UserError

_FILES_A_TASK = 32


def read_folder(listing: Listing, form: Form, output: BinaryIO) -> NDArray[np.int64]:
    """Write the pixels of `listing.files` in their order, one image after another.

    Returns a row for each copy that is left out: its index in `listing.files`, and its original's.
    """
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        pictures = progress.track(_pictures(listing.files, form), len(listing.files), description="Decoding")
        return _write_originals(iter(pictures), listing, form, output)


def _write_originals(
    pictures: Iterator[Picture], listing: Listing, form: Form, output: BinaryIO
) -> NDArray[np.int64]:
    numbered = enumerate(pictures)
    earlier: dict[bytes, int] = {}
    copies: dict[int, int] = {}
    depths: dict[str, Depth] = {}
    # Training comes first and validation last, so the test set does not depend on the validation set.
    for split, classes in listing.splits.items():
        own: dict[bytes, int] = {}
        for row, picture in itertools.islice(numbered, sum(map(len, classes.values()))):
            if picture.depth:
                depths[listing.files[row]] = picture.depth
            if picture.content_hash in earlier:
                copies[row] = earlier[picture.content_hash]
            else:
                own[picture.content_hash] = row
                output.write(picture.pixels.tobytes())
        if split == "test" and not own:
            copy, original = (listing.files[row] for row in min(copies.items()))
            raise UserError(
                f"every test image is a copy of a training image, as {copy} is of {original}. "
                "Testing needs images that training has not seen."
            )
        earlier |= own
    check_scale(depths, form.pixel_range)
    return np.array(list(copies.items()), np.int64).reshape(-1, 2)


def _pictures(files: list[str], form: Form) -> Iterator[Picture]:
    """In order. Each core decodes a few files at a time, so that only those are in memory."""
    cores = machine.cores()
    tasks = [files[start : start + _FILES_A_TASK] for start in range(0, len(files), _FILES_A_TASK)]
    with ThreadPoolExecutor(cores) as pool:
        for start in range(0, len(tasks), cores):
            with any_image_size():
                decoded = list(pool.map(functools.partial(_read_all, form), tasks[start : start + cores]))
            yield from itertools.chain(*decoded)


def _read_all(form: Form, files: list[str]) -> list[Picture]:
    return [read_image(file, form) for file in files]

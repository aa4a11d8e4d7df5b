"""A user's images, decoded, and without the copies that would leak from one split into another."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from goodnoise.experiments import machine
from goodnoise.experiments.data.formats import Decoded
from goodnoise.experiments.data.layout import Listing
from goodnoise.experiments.data.pixels import Depth, Form, any_image_size, check_scale, read_image
from goodnoise.experiments.errors import UserError

_FILES_A_TASK = 64


def read_folder(listing: Listing, form: Form) -> tuple[Decoded, NDArray[np.int64]]:
    """The images, and a row for each copy left out: its index in `listing.files`, and its original's."""
    images, content_hashes = _decoded(listing.files, form)
    classes = list(listing.splits["train"])
    label_of = {name: label for label, name in enumerate(classes)}
    arrays: dict[str, NDArray[np.generic]] = {}
    earlier: dict[bytes, int] = {}
    copies: dict[int, int] = {}
    start = 0
    # Training comes first and validation last, so the test set does not depend on the validation set.
    for split, files in listing.splits.items():
        labels = np.repeat([label_of[name] for name in files], [len(own) for own in files.values()])
        rows = range(start, start + len(labels))
        own_copies = {row: earlier[content_hashes[row]] for row in rows if content_hashes[row] in earlier}
        kept = [row not in own_copies for row in rows] if own_copies else slice(None)
        if len(own_copies) < len(rows):
            arrays[f"{split}_images"] = images[rows.start : rows.stop][kept]
            arrays[f"{split}_labels"] = labels[kept]
        elif split == "test":
            raise UserError(
                f"every test image is a copy of a training image, as {listing.files[start]} is of "
                f"{listing.files[own_copies[start]]}. Testing needs images that training has not seen."
            )
        earlier |= {content_hashes[row]: row for row in rows if row not in own_copies}
        copies |= own_copies
        start = rows.stop
    return Decoded.of(arrays, classes), np.array(list(copies.items()), np.int64)


def _decoded(files: list[str], form: Form) -> tuple[NDArray[np.uint8], list[bytes]]:
    size, channels = form.size, form.channels
    needed, limit = len(files) * size * size * channels, machine.memory() // 3  # noise and subsets copy it
    if needed > limit:
        raise UserError(
            f"{len(files):,} images at dataset.size={size} take {needed / 1e9:,.1f} GB, but there is room "
            f"for {limit / 1e9:,.1f} GB, a third of the memory. Lower dataset.size, or use fewer images."
        )
    images = np.empty((len(files), size, size, channels), np.uint8)
    content_hashes = [b""] * len(files)
    depths: list[Depth | None] = [None] * len(files)

    def fill(start: int) -> None:
        for i in range(start, min(start + _FILES_A_TASK, len(files))):
            images[i], content_hashes[i], depths[i] = read_image(files[i], form)

    with any_image_size(), ThreadPoolExecutor(machine.cores()) as pool:
        list(pool.map(fill, range(0, len(files), _FILES_A_TASK)))
    check_scale({file: depth for file, depth in zip(files, depths, strict=True) if depth}, form.pixel_range)
    return images, content_hashes

"""A user's images, in a folder for each class."""

import os
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from goodnoise.experiments import machine
from goodnoise.experiments.data.formats import Decoded
from goodnoise.experiments.errors import MissingDataError, UserError

# Any other file must be an image: skipping the ones we cannot read would silently shrink the data.
_NOT_IMAGES = (
    ".aae",
    ".csv",
    ".db",
    ".html",
    ".ini",
    ".json",
    ".md",
    ".txt",
    ".xml",
    ".xmp",
    ".yaml",
    ".yml",
)
_NOT_CLASSES = ("__MACOSX", "@eaDir", "__pycache__")
_TRAIN = ("train", "training")
_TEST = ("test", "testing", "val", "valid", "validation")  # the first of these that exists

Classes = dict[str, list[str]]


class Listing(NamedTuple):
    train: Classes
    test: Classes

    @property
    def files(self) -> list[str]:
        return [file for split in self for files in split.values() for file in files]


def list_folder(root: Path) -> Listing:
    if not root.is_dir():
        raise MissingDataError(f"dataset.path: {root} is not a folder")
    # A class may be called "train" too, but then its images lie directly in it.
    splits = {folder.name.lower(): folder for folder in _folders(root) if not _images(folder, deep=False)}
    train = next((splits[name] for name in _TRAIN if name in splits), None)
    if not train:
        listing = _every_fifth_held_out(_classes(root))
    else:
        beside = {folder.name.lower(): folder for folder in _folders(root)}
        test = next((beside[name] for name in _TEST if name in beside), None)
        listing = Listing(_classes(train), _classes(test)) if test else _every_fifth_held_out(_classes(train))
        if strange := listing.test.keys() - listing.train.keys():
            raise UserError(f"{test} has the class {min(strange)!r}, but {train} has no images of it")
    if len(listing.train) < 2:
        raise UserError(f"{train or root} has only the class {min(listing.train)!r}; it needs two or more")
    if not any(listing.test.values()):
        raise UserError(f"{root} has too few images to hold any out for testing")
    return listing


def read_folder(listing: Listing, size: int, channels: int) -> Decoded:
    files = listing.files
    needed, limit = len(files) * size * size * channels, machine.memory() // 3  # noise and subsets copy it
    if needed > limit:
        raise UserError(
            f"{len(files):,} images at dataset.size={size} take {needed / 1e9:,.1f} GB, but there is room "
            f"for {limit / 1e9:,.1f} GB, a third of the memory. Lower dataset.size, or use fewer images."
        )
    images = np.empty((len(files), size, size, channels), np.uint8)

    def fill(start: int) -> None:
        for i in range(start, min(start + 64, len(files))):
            images[i] = read_image(files[i], size, channels)

    with ThreadPoolExecutor(machine.cores()) as pool:
        list(pool.map(fill, range(0, len(files), 64)))
    classes = list(listing.train)
    train, test = (
        np.repeat([classes.index(name) for name in split], [len(files) for files in split.values()])
        for split in listing
    )
    return Decoded(images[: len(train)], train, images[len(train) :], test, classes)


def read_image(file: str | os.PathLike[str], size: int, channels: int) -> NDArray[np.uint8]:
    try:
        with Image.open(file) as image:
            image.draft(None, (2 * size, 2 * size))  # a JPEG decodes much faster at a fraction of its size
            return fitted(image, size, channels)
    except Exception as error:  # Pillow's decoders raise many kinds
        raise UserError(f"cannot read the image {file} ({error}). Mend it, or move it out.") from None


def fitted(image: Image.Image, size: int, channels: int) -> NDArray[np.uint8]:
    """Upright, opaque over white, 8 bits deep, and its central square scaled to size x size x channels."""
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I") or image.mode == "F":  # `convert` would clip these instead of scaling
        values = np.asarray(image, np.float64)
        white = 65535 if image.mode != "F" else 1 if values.max() <= 1 else 255
        image = Image.fromarray((values * 255 / white).round().clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image = image.convert("RGB" if channels == 3 else "L")
    if image.size != (size, size):
        image = ImageOps.fit(image, (size, size))
    return np.asarray(image).reshape(size, size, channels)


def _classes(root: Path) -> Classes:
    classes: Classes = {}
    for folder in _folders(root):
        if files := _images(folder, deep=True):
            classes.setdefault(_name(folder.name), []).extend(files)
    if not classes:
        raise UserError(f"{root} should hold a folder of images for each class, but it has none")
    return dict(sorted(classes.items()))


def _every_fifth_held_out(classes: Classes) -> Listing:
    train, test = {}, {}
    for name, files in classes.items():
        held = set(np.random.default_rng(0).permutation(len(files))[: round(len(files) / 5)].tolist())
        train[name] = [file for i, file in enumerate(files) if i not in held]
        test[name] = [file for i, file in enumerate(files) if i in held]
    return Listing(train, test)


def _folders(root: Path) -> list[Path]:
    return [Path(entry) for entry in _entries(root) if entry.is_dir() and entry.name not in _NOT_CLASSES]


def _images(folder: Path, deep: bool) -> list[str]:
    own = [e.path for e in _entries(folder) if not (e.is_dir() or e.name.lower().endswith(_NOT_IMAGES))]
    return own + [file for inner in _folders(folder) if deep for file in _images(inner, deep)]


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    visible = (entry for entry in os.scandir(folder) if entry.name[0] != "." and entry.name != "Icon\r")
    return sorted(visible, key=lambda entry: _name(entry.name))


def _name(name: str) -> str:
    """The same text on every system: macOS stores accents apart, and old archives hold other encodings."""
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="backslashreplace"))

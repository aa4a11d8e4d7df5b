"""A folder's pixels, decoded once into a file that every run maps into its memory.

Beside `folder-<name>.pixels` lies `folder-<name>.json`, which says what they were decoded from.
"""

import hashlib
import itertools
import json
import os
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import platformdirs
from filelock import FileLock
from numpy.typing import NDArray

from goodnoise.experiments.config.schema import digest
from goodnoise.experiments.config.source import edits
from goodnoise.experiments.data.folder import read_folder
from goodnoise.experiments.data.formats import Decoded
from goodnoise.experiments.data.layout import Listing
from goodnoise.experiments.data.pixels import Form
from goodnoise.experiments.errors import UserError
from goodnoise.experiments.files import replacing, write_text

# Raise this when the same files would be decoded otherwise, so that no cache of them is used.
_READER_VERSION = 2


class Cached(NamedTuple):
    data: Decoded
    checksum: str
    copies: NDArray[np.int64] = np.empty((0, 2), np.int64)  # as `read_folder` gives them


def file_states(files: Sequence[str | Path]) -> list[tuple[str, int, int, int]]:
    stats = ((os.fspath(file), os.stat(file)) for file in files)  # noqa: PTH116 - Path() is slow on 50,000 files
    return [(file, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for file, stat in stats]


def folder_stamp(listing: Listing, form: Form) -> str:
    """It changes with any image file, and with the way that they are read."""
    sizes = [[(name, len(files)) for name, files in classes.items()] for classes in listing.splits.values()]
    reader = [_READER_VERSION, edits(__name__)]
    state = repr([reader, _file_name(listing, form), sizes, file_states(listing.files)])
    return hashlib.sha256(state.encode()).hexdigest()


def cached_folder(listing: Listing, form: Form, stamp: str, data_dir: Path) -> Cached:
    """Shared data is often read-only. The user's cache folder then stands in, or else a temporary one."""
    for root in (data_dir, platformdirs.user_cache_path("goodnoise")):
        cache = _Cache(root / "decoded", listing, form, stamp)
        if cached := cache.read():
            return cached
        if _is_writable(cache.pixels.parent):
            return cache.build()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:  # a mapping outlives its file
        return _Cache(Path(folder), listing, form, stamp).build()


def _is_writable(folder: Path) -> bool:
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return os.access(folder, os.W_OK)


def _file_name(listing: Listing, form: Form) -> str:
    """Each reading of a folder has a file of its own, so that a sweep over them decodes each once."""
    return f"folder-{digest([str(listing.root), form, listing.origins])}.pixels"


class _Cache:
    def __init__(self, folder: Path, listing: Listing, form: Form, stamp: str) -> None:
        self.listing, self.form, self.stamp = listing, form, stamp
        self.pixels = folder / _file_name(listing, form)
        self.index = self.pixels.with_suffix(".json")

    def read(self) -> Cached | None:
        """None if it is absent, stale or damaged. The pixels are read only if their file has been touched."""
        with suppress(OSError, ValueError, LookupError, TypeError):
            index, seal = json.loads(self.index.read_bytes())
            if seal != digest(index) or index["stamp"] != self.stamp:
                return None
            copies = np.array(index["copies"], np.int64).reshape(-1, 2)
            cached = Cached(self._mapped(copies), index["checksum"], copies)
            if index["pixels"] != self._state_of_pixels():
                if _content_checksum(cached.data) != cached.checksum:
                    return None
                self._write_index(cached)
            return cached
        return None

    def build(self) -> Cached:
        with FileLock(self.pixels.with_name(f".{self.pixels.name}.lock")):
            if cached := self.read():  # another command has built it in the meantime
                return cached
            left_by_kills = self.pixels.parent.glob(f".{self.pixels.name}.*.partial")
            for outdated in [self.index, self.pixels, *left_by_kills]:
                outdated.unlink(missing_ok=True)
            self._check_room()
            with replacing(self.pixels) as output:
                copies = read_folder(self.listing, self.form, output)
            data = self._mapped(copies)
            cached = Cached(data, _content_checksum(data), copies)
            self._write_index(cached)
            return cached

    def _check_room(self) -> None:
        count, size, folder = len(self.listing.files), self.form.size, self.pixels.parent
        needed, free = count * size * size * self.form.channels, shutil.disk_usage(folder).free
        if needed > free:
            raise UserError(
                f"{count:,} images at dataset.size={size} take {needed / 1e9:,.1f} GB, but {folder} has room "
                f"for {free / 1e9:,.1f} GB. Lower dataset.size, or set data_dir to a folder on a larger disk."
            )

    def _state_of_pixels(self) -> list[int]:
        return list(file_states([self.pixels])[0][1:])

    def _write_index(self, cached: Cached) -> None:
        index = {
            "stamp": self.stamp,
            "checksum": cached.checksum,
            "copies": cached.copies.tolist(),
            "pixels": self._state_of_pixels(),
        }
        with suppress(OSError):
            write_text(self.index, json.dumps([index, digest(index)]))

    def _mapped(self, copies: NDArray[np.int64]) -> Decoded:
        listing, form = self.listing, self.form
        shape = (len(listing.files) - len(copies), form.size, form.size, form.channels)
        pixels = np.asarray(np.memmap(self.pixels, np.uint8, "r", shape=shape))
        classes = list(listing.splits["train"])
        label_of = {name: label for label, name in enumerate(classes)}
        left_out, rows = set(copies[:, 0].tolist()), itertools.count()
        fields: dict[str, Any] = {}
        for split, by_class in listing.splits.items():
            labelled = ((file, label_of[name]) for name, files in by_class.items() for file in files)
            if kept := [pair for pair in labelled if next(rows) not in left_out]:
                fields[f"{split}_images"], pixels = np.split(pixels, [len(kept)])
                fields[f"{split}_labels"] = np.array([label for _, label in kept])
            if split == "test":
                fields["test_files"] = [_relative(file, listing.root) for file, _ in kept]
        return Decoded.of(fields, classes)


def _relative(file: str, root: Path) -> str:
    """A name that is not UTF-8 is escaped, so that it can be written into a table."""
    return os.fsencode(os.path.relpath(file, root)).decode(errors="backslashreplace")


def _content_checksum(data: Decoded) -> str:
    """Of the pixels, labels and class names, so that moving a folder keeps its runs."""
    content = hashlib.sha256()
    for array in data.arrays.values():
        content.update(array.data)
    return digest([content.hexdigest(), data.classes])

"""An image data set as arrays: verified and decoded once, then read from a cache."""

import contextlib
import hashlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from goodnoise.experiments.config.datasets import ImageDataset
from goodnoise.experiments.config.options import Options
from goodnoise.experiments.config.schema import digest
from goodnoise.experiments.data import sources
from goodnoise.experiments.data.folder import list_folder, read_folder
from goodnoise.experiments.data.formats import Decoded
from goodnoise.experiments.errors import UserError
from goodnoise.experiments.files import replacing


class Loaded(NamedTuple):
    data: Decoded
    checksum: str


_last: dict[str, Loaded] = {}  # a sweep's runs share one data set


def load_images(dataset: ImageDataset, options: Options) -> Loaded:
    if dataset.generated:
        return Loaded(_generated(dataset), dataset.checksum)
    if dataset.path:
        listing = list_folder(dataset.path.resolve())
        name = digest([str(dataset.path.resolve()), dataset.size, dataset.channels])
        return _cached(
            options.data_dir / "decoded" / f"folder-{name}.npz",
            listing.files,
            lambda: _with_checksum(read_folder(listing, dataset.size, dataset.channels)),
        )
    paths = sources.located(dataset, options)
    cache = options.data_dir / "decoded" / f"{dataset.name}-{dataset.checksum}.npz"
    loaded = _cached(cache, paths, lambda: Loaded(_read(dataset, paths), dataset.checksum))
    _, side, _, channels = loaded.data.train_images.shape
    stated = {"size": side, "channels": channels, "classes": len(loaded.data.classes)}
    for key, value in (stated | {"full_size": len(loaded.data.train_labels)}).items():
        if getattr(dataset, key) != value:
            raise UserError(f"dataset.{key} is a fact of {dataset.name}'s files, and must stay {value}")
    return loaded


def _read(dataset: ImageDataset, paths: list[Path]) -> Decoded:
    assert dataset.reader
    sources.verify(dataset, paths)
    *arrays, classes = dataset.reader.partial()(*paths)
    return Decoded._make([*map(np.ascontiguousarray, arrays), classes])


def _with_checksum(data: Decoded) -> Loaded:
    """Of the pixels, labels and class names, so that moving a folder keeps its runs."""
    content = hashlib.sha256()
    for array in data[:4]:
        content.update(np.asarray(array).data)
    return Loaded(data, digest([content.hexdigest(), data.classes]))


def _cached(cache: Path, files: Sequence[str | Path], decode: Callable[[], Loaded]) -> Loaded:
    stats = [(os.fspath(file), os.stat(file)) for file in files]  # noqa: PTH116 - Path() is slow on 50,000 files
    stamp = digest([cache.name, *[(file, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for file, s in stats]])
    if stamp not in _last:
        _last.clear()
        _last[stamp] = _from_cache(cache, stamp) or _into_cache(cache, stamp, decode())
    return _last[stamp]


def _from_cache(cache: Path, stamp: str) -> Loaded | None:
    # A damaged cache fails its zip checksums or its parsing, and is then as good as none.
    with contextlib.suppress(Exception), cache.open("rb") as file, np.load(file) as stored:
        if stored["stamp"] == stamp:
            *arrays, classes = (stored[field] for field in Decoded._fields)
            return Loaded(Decoded._make([*arrays, classes.tolist()]), str(stored["checksum"]))
    return None


def _into_cache(cache: Path, stamp: str, loaded: Loaded) -> Loaded:
    with contextlib.suppress(OSError), replacing(cache) as file:  # shared data is often read-only
        np.savez(file, stamp=stamp, checksum=loaded.checksum, **loaded.data._asdict())
    return loaded


def _generated(dataset: ImageDataset) -> Decoded:
    """Blurry pictures, each a noisy copy of its class's."""
    rng, classes = np.random.default_rng(0), dataset.classes or 10
    labels = np.arange(8 * classes) % classes
    coarse = rng.normal(128, 50, (classes, 4, 4, dataset.channels))[labels]
    coarse += rng.normal(0, 30, coarse.shape)
    block = np.arange(dataset.size) * 4 // dataset.size
    images = np.ascontiguousarray(coarse.clip(0, 255).astype(np.uint8)[:, block][:, :, block])
    train = 6 * classes
    names = [str(label) for label in range(classes)]
    return Decoded(images[:train], labels[:train], images[train:], labels[train:], names)

"""An image data set as arrays: verified and decoded once, then read from a cache."""

import contextlib
import hashlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from goodnoise.experiments.config.datasets import ImageDataset
from goodnoise.experiments.config.options import Options
from goodnoise.experiments.config.schema import digest
from goodnoise.experiments.config.source import edits
from goodnoise.experiments.console import say
from goodnoise.experiments.data import overview, sources
from goodnoise.experiments.data.folder import read_folder
from goodnoise.experiments.data.formats import Decoded
from goodnoise.experiments.data.layout import Listing, list_folder
from goodnoise.experiments.data.pixels import Form
from goodnoise.experiments.errors import UserError
from goodnoise.experiments.files import replacing, write_text

# Raise this when the same files would be decoded otherwise, so that no cache of them is used.
_FOLDER_READER_VERSION = 2
_MOST_PATHS_PRINTED = 10


class Loaded(NamedTuple):
    data: Decoded
    checksum: str


class _Cached(NamedTuple):
    loaded: Loaded
    copies: NDArray[np.int64] = np.empty(0, np.int64)  # as `read_folder` gives them


_last: dict[str, _Cached] = {}  # a sweep's runs share one data set
_printed: dict[tuple[Path, str], Options] = {}  # by the command that had these options


def load_images(dataset: ImageDataset, options: Options) -> Loaded:
    if dataset.generated:
        return Loaded(_generated(dataset), dataset.checksum)
    if dataset.path:
        return _load_folder(list_folder(dataset), dataset, options).loaded
    paths = sources.located(dataset, options)
    cache = options.data_dir / "decoded" / f"{dataset.name}-{dataset.checksum}.npz"
    stamp = digest([cache.name, *_file_states(paths)])
    loaded = _cached(cache, stamp, lambda: _Cached(Loaded(_read(dataset, paths), dataset.checksum))).loaded
    _, side, _, channels = loaded.data.train_images.shape
    stated = {"size": side, "channels": channels, "classes": len(loaded.data.classes)}
    for key, value in (stated | {"full_size": len(loaded.data.train_labels)}).items():
        if getattr(dataset, key) != value:
            raise UserError(f"dataset.{key} is a fact of {dataset.name}'s files, and must stay {value}")
    return loaded


def announce_folder(dataset: ImageDataset, options: Options) -> Loaded:
    """`load_images` for a folder, which also prints what it found, once for each command."""
    assert dataset.path
    if dataset.generated:
        loaded = load_images(dataset, options)
        paragraphs = [f"{dataset.path} is not read: random images stand in for it."]
    else:
        listing = list_folder(dataset)
        loaded, copies = _load_folder(listing, dataset, options)
        found = [overview.describe_splits(listing, loaded.data), _left_out(listing, copies, options)]
        paragraphs = ["\n".join(filter(None, found)), overview.describe_draw(dataset, loaded.data)]
    for paragraph in filter(None, paragraphs):
        if _printed.get((dataset.path, paragraph)) is not options:
            _printed[dataset.path, paragraph] = options
            say(paragraph)
    return loaded


def _left_out(listing: Listing, copies: NDArray[np.int64], options: Options) -> str:
    short, whole = (overview.describe_left_out(listing, copies, most) for most in (_MOST_PATHS_PRINTED, None))
    if short == whole:
        return whole
    file = options.data_dir / "decoded" / f"left-out-{digest(whole)}.txt"
    try:
        write_text(file, whole + "\n")
    except OSError:  # shared data is often read-only
        return whole
    return f"{short}\n  The whole list is in {file}"


def _load_folder(listing: Listing, dataset: ImageDataset, options: Options) -> _Cached:
    form = Form(dataset.size, dataset.channels, dataset.fit, dataset.pixel_range)

    def decode() -> _Cached:
        data, copies = read_folder(listing, form)
        return _Cached(Loaded(data, _content_checksum(data)), copies)

    # Each reading of a folder has a file of its own, so that a sweep over them decodes each once.
    name = digest([str(listing.root), form, listing.origins])
    sizes = [[(name, len(files)) for name, files in classes.items()] for classes in listing.splits.values()]
    reader = [_FOLDER_READER_VERSION, edits(read_folder.__module__)]
    state = repr([reader, name, sizes, _file_states(listing.files)])
    stamp = hashlib.sha256(state.encode()).hexdigest()
    return _cached(options.data_dir / "decoded" / f"folder-{name}.npz", stamp, decode)


def _read(dataset: ImageDataset, paths: list[Path]) -> Decoded:
    assert dataset.reader
    sources.verify(dataset, paths)
    data = Decoded(*dataset.reader.partial()(*paths))
    return Decoded.of(
        {name: np.ascontiguousarray(array) for name, array in data.arrays.items()}, data.classes
    )


def _content_checksum(data: Decoded) -> str:
    """Of the pixels, labels and class names, so that moving a folder keeps its runs."""
    content = hashlib.sha256()
    for array in data.arrays.values():
        content.update(array.data)
    return digest([content.hexdigest(), data.classes])


def _file_states(files: Sequence[str | Path]) -> list[tuple[str, int, int, int]]:
    stats = ((os.fspath(file), os.stat(file)) for file in files)  # noqa: PTH116 - Path() is slow on 50,000 files
    return [(file, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for file, stat in stats]


def _cached(cache: Path, stamp: str, decode: Callable[[], _Cached]) -> _Cached:
    if stamp not in _last:
        _last.clear()
        _last[stamp] = _from_cache(cache, stamp) or _into_cache(cache, stamp, decode())
    return _last[stamp]


def _from_cache(cache: Path, stamp: str) -> _Cached | None:
    # A damaged cache fails its zip checksums or its parsing, and is then as good as none.
    with contextlib.suppress(Exception), cache.open("rb") as file, np.load(file) as stored:
        if stored["stamp"] == stamp:
            arrays = {field: stored[field] for field in Decoded._fields if field in stored.files}
            classes = arrays.pop("classes").tolist()
            loaded = Loaded(Decoded.of(arrays, classes), str(stored["checksum"]))
            return _Cached(loaded, stored["copies"]) if "copies" in stored.files else _Cached(loaded)
    return None


def _into_cache(cache: Path, stamp: str, cached: _Cached) -> _Cached:
    (data, checksum), copies = cached
    contents: dict[str, Any] = {
        "checksum": checksum,
        "classes": data.classes,
        "copies": copies,
        **data.arrays,
    }
    with contextlib.suppress(OSError), replacing(cache) as file:  # shared data is often read-only
        np.savez(file, stamp=stamp, **contents)
    return cached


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

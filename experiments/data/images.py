"""An image data set as arrays: verified and decoded once, then read from a cache."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from goodnoise.experiments.config.datasets import ImageDataset
from goodnoise.experiments.config.options import Options
from goodnoise.experiments.config.schema import digest
from goodnoise.experiments.console import say
from goodnoise.experiments.data import overview, sources
from goodnoise.experiments.data.folder_cache import Cached, cached_folder, file_states, folder_stamp
from goodnoise.experiments.data.formats import Decoded
from goodnoise.experiments.data.layout import Listing, list_folder
from goodnoise.experiments.data.pixels import Form
from goodnoise.experiments.data.splits import drawn_rows
from goodnoise.experiments.errors import UserError
from goodnoise.experiments.files import replacing, write_text

_MOST_PATHS_PRINTED = 10


class Loaded(NamedTuple):
    data: Decoded
    checksum: str


_last: dict[str, Cached] = {}  # a sweep's runs share one data set
_printed: dict[tuple[Path, str], Options] = {}  # by the command that had these options


def load_images(dataset: ImageDataset, options: Options) -> Loaded:
    if dataset.generated:
        return Loaded(_generated(dataset), dataset.checksum)
    if dataset.path:
        folder = _load_folder(list_folder(dataset), dataset, options)
        return Loaded(folder.data, folder.checksum)
    paths = sources.located(dataset, options)
    cache = options.data_dir / "decoded" / f"{dataset.name}-{dataset.checksum}.npz"
    stamp = digest([cache.name, *file_states(paths)])
    data = _once(stamp, lambda: Cached(_cached_files(dataset, paths, cache, stamp), dataset.checksum)).data
    _, side, _, channels = data.train_images.shape
    stated = {"size": side, "channels": channels, "classes": len(data.classes)}
    for key, value in (stated | {"full_size": len(data.train_labels)}).items():
        if getattr(dataset, key) != value:
            raise UserError(f"dataset.{key} is a fact of {dataset.name}'s files, and must stay {value}")
    return Loaded(data, dataset.checksum)


def training_size(dataset: ImageDataset, options: Options) -> int:
    """How many images a run trains on, which is the same for every seed. Only if need be are they loaded."""
    if not (dataset.generated or dataset.path):
        assert dataset.full_size
        if dataset.subset or not dataset.validation:
            return dataset.subset or dataset.full_size
    return len(drawn_rows(load_images(dataset, options).data, dataset, seed=0)[0])


def announce_folder(dataset: ImageDataset, options: Options) -> Loaded:
    """`load_images` for a folder, which also prints what it found, once for each command."""
    assert dataset.path
    if dataset.generated:
        loaded = load_images(dataset, options)
        paragraphs = [f"{dataset.path} is not read: random images stand in for it."]
    else:
        listing = list_folder(dataset)
        data, checksum, copies = _load_folder(listing, dataset, options)
        loaded = Loaded(data, checksum)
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


def _load_folder(listing: Listing, dataset: ImageDataset, options: Options) -> Cached:
    form = Form(dataset.size, dataset.channels, dataset.fit, dataset.pixel_range)
    stamp = folder_stamp(listing, form)
    return _once(stamp, lambda: cached_folder(listing, form, stamp, options.data_dir))


def _once(stamp: str, load: Callable[[], Cached]) -> Cached:
    if stamp not in _last:
        _last.clear()
        _last[stamp] = load()
    return _last[stamp]


def _cached_files(dataset: ImageDataset, paths: list[Path], cache: Path, stamp: str) -> Decoded:
    # A damaged cache fails its zip checksums or its parsing, and is then as good as none.
    with contextlib.suppress(Exception), cache.open("rb") as file, np.load(file) as stored:
        if stored["stamp"] == stamp:
            arrays = {field: stored[field] for field in Decoded._fields if field in stored.files}
            classes = arrays.pop("classes").tolist()
            return Decoded.of(arrays, classes)
    data = _read(dataset, paths)
    contents: dict[str, Any] = {"checksum": dataset.checksum, "classes": data.classes, **data.arrays}
    with contextlib.suppress(OSError), replacing(cache) as output:  # shared data is often read-only
        np.savez(output, stamp=stamp, **contents)
    return data


def _read(dataset: ImageDataset, paths: list[Path]) -> Decoded:
    assert dataset.reader
    sources.verify(dataset, paths)
    data = Decoded(*dataset.reader.partial()(*paths))
    return Decoded.of(
        {name: np.ascontiguousarray(array) for name, array in data.arrays.items()}, data.classes
    )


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

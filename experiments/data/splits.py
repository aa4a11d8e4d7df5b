"""The images that one run trains on, validates on and is tested on."""

import math
import tempfile
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from goodnoise.experiments.config.datasets import ImageDataset
from goodnoise.experiments.config.noise import Noise
from goodnoise.experiments.data.formats import Decoded
from goodnoise.experiments.errors import UserError
from goodnoise.experiments.streams import stream

_CHUNK = 250  # noise is drawn for this many images at a time, which bounds its memory
MOST_BYTES_COPIED = 10**9  # a larger split is never copied whole, into memory or onto a GPU


@dataclass(frozen=True)
class Split:
    """Images by index, and their labels. A subset shares its source's memory, or memory-mapped file.

    Attributes:
        source: uint8, N x C x H x W, stored channels-last.
        rows: the source's row for each label, or None if they are all its rows in order.
    """

    source: Tensor
    labels: Tensor
    rows: Tensor | None = None

    @classmethod
    def of(cls, images: NDArray[np.uint8], labels: NDArray[Any]) -> "Split":
        with warnings.catch_warnings():  # a cache is mapped read-only, and nothing writes to a source
            warnings.filterwarnings("ignore", "The given NumPy array is not writable")
            return cls(torch.from_numpy(images).permute(0, 3, 1, 2), torch.from_numpy(labels).long())

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def image_shape(self) -> torch.Size:
        return self.source.shape[1:]

    @property
    def is_large(self) -> bool:
        return len(self) * self.image_shape.numel() > MOST_BYTES_COPIED

    @property
    def images(self) -> Tensor:
        """All of them at once."""
        return self.source if self.rows is None else self.images_at(torch.arange(len(self)))

    def images_at(self, indices: Tensor) -> Tensor:
        """On the labels' device."""
        indices = indices.to(self.source.device)
        rows = indices if self.rows is None else self.rows[indices]
        images = self.source.permute(0, 2, 3, 1).index_select(0, rows)
        return images.to(self.labels.device).permute(0, 3, 1, 2)

    def chunks(self, size: int) -> Iterable[Tensor]:
        if self.rows is None:
            return torch.split(self.source, size)
        return map(self.images_at, torch.arange(len(self)).split(size))

    def subset(self, indices: Tensor) -> "Split":
        return Split(self.source, self.labels[indices], indices if self.rows is None else self.rows[indices])

    def thinned(self, most: int) -> "Split":
        """At most that many images, evenly spread."""
        return self.subset(torch.arange(0, len(self), math.ceil(len(self) / most)))

    def to(self, device: torch.device) -> "Split":
        """A large source stays on the host, and its images go to the device batch by batch."""
        if device.type == "cpu" or self.is_large:
            return Split(self.source, self.labels.to(device), self.rows)
        return Split(self.images.to(device), self.labels.to(device))


class Splits(NamedTuple):
    train: Split
    validation: Split | None
    test: Split


def split(data: Decoded, dataset: ImageDataset, seed: int) -> Splits:
    whole = Split.of(data.train_images, data.train_labels)
    train, held = drawn_rows(data, dataset, seed)
    validation = None
    if len(held):
        validation = whole.subset(torch.from_numpy(held))
    elif data.validation_images is not None and data.validation_labels is not None:
        validation = Split.of(data.validation_images, data.validation_labels)
    return Splits(
        whole if len(train) == len(whole) else whole.subset(torch.from_numpy(train)),
        validation,
        Split.of(data.test_images, data.test_labels),
    )


def drawn_rows(data: Decoded, dataset: ImageDataset, seed: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The training images to train on, and those to hold out: a share of each class, drawn first.

    Subsets take the classes in turn, so they are balanced until a class runs out, and each holds every
    smaller one.
    """
    labels = data.train_labels
    rank = _rank_in_class(labels, np.random.default_rng(stream(seed, "subset")))
    class_size = np.bincount(labels)[labels]
    held = rank >= class_size - np.round(dataset.validation * class_size)
    if dataset.validation and (not held.any() or held[rank == 0].any()):
        raise UserError(f"dataset.validation={dataset.validation} holds out no image, or a whole class")
    left = np.flatnonzero(~held)
    if dataset.subset and not dataset.generated:
        if dataset.subset > len(left):
            raise UserError(
                f"dataset.train_size={dataset.subset}, but there are {len(left)} images to train on"
            )
        if dataset.subset < len(data.classes):
            raise UserError(
                f"dataset.train_size={dataset.subset} would leave a class empty. "
                f"It must be {len(data.classes)} or more."
            )
        left = np.sort(left[np.lexsort((labels[left], rank[left]))[: dataset.subset]])
    return left, np.flatnonzero(held)


def _rank_in_class(labels: NDArray[Any], rng: np.random.Generator) -> NDArray[np.int64]:
    rank = np.empty(len(labels), np.int64)
    for label in np.unique(labels):
        rank[labels == label] = rng.permutation(np.count_nonzero(labels == label))
    return rank


def polluted(clean: Split, noise: Noise | None, seed: int, name: str) -> Split:
    """A fixed noisy copy of the split `name`. A larger ratio hits the images of a smaller one, and more."""
    if not (noise and noise.ratio) or noise.fresh:  # `Batches` draws fresh noise
        return clean
    generator = torch.Generator().manual_seed(stream(seed, "noise", name))
    hit = torch.randperm(len(clean.labels), generator=generator)[: round(noise.ratio * len(clean.labels))]
    images = _copy_on_disk(clean) if clean.is_large else clean.images.clone()
    for chunk in hit.split(_CHUNK):
        images[chunk] = with_noise(images[chunk], noise, generator)
    return Split(images, clean.labels)


def with_noise(images: Tensor, noise: Noise, generator: torch.Generator) -> Tensor:
    noisy = noise.function(images, generator=generator)
    if not (isinstance(noisy, Tensor) and (noisy.dtype, noisy.shape) == (images.dtype, images.shape)):
        raise UserError(f"the noise {noise.name} must return a uint8 tensor with the shape of its images")
    return noisy


def _copy_on_disk(clean: Split) -> Tensor:
    """Mapped from a file that has no name, so that it goes with the tensor even if the run is killed."""
    channels, height, width = clean.image_shape
    try:
        with tempfile.TemporaryFile() as file:
            for chunk in clean.chunks(_CHUNK):
                file.write(chunk.permute(0, 2, 3, 1).contiguous().numpy().data)
            file.flush()
            images = np.memmap(file, np.uint8, "r+", shape=(len(clean), height, width, channels))
    except OSError as error:
        raise UserError(
            f"cannot keep a noisy copy of {len(clean):,} images in {tempfile.gettempdir()} ({error}). "
            "Set TMPDIR to a folder with more room."
        ) from None
    return torch.from_numpy(images).permute(0, 3, 1, 2)

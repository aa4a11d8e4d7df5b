"""Readers of the official files. They run only on files whose checksums have been verified."""

import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Decoded(NamedTuple):
    """Images are uint8, N x H x W x C. A label is an index into `classes`.

    Attributes:
        test_files: for a folder, the path of each test image, relative to `dataset.path`.
    """

    train_images: NDArray[np.uint8]
    train_labels: NDArray[Any]
    test_images: NDArray[np.uint8]
    test_labels: NDArray[Any]
    classes: list[str]
    validation_images: NDArray[np.uint8] | None = None
    validation_labels: NDArray[Any] | None = None
    test_files: list[str] | None = None

    @classmethod
    def of(cls, arrays: Mapping[str, Any], classes: list[str]) -> "Decoded":
        return cls(classes=classes, **arrays)

    @property
    def arrays(self) -> dict[str, NDArray[Any]]:
        return {name: value for name, value in self._asdict().items() if isinstance(value, np.ndarray)}


_DIGITS = list("0123456789")


def read_mnist(train_images: Path, train_labels: Path, test_images: Path, test_labels: Path) -> Decoded:
    x = [
        np.fromfile(file, np.uint8, offset=16).reshape(-1, 28, 28, 1) for file in (train_images, test_images)
    ]
    y = [np.fromfile(file, np.uint8, offset=8) for file in (train_labels, test_labels)]
    return Decoded(x[0], y[0], x[1], y[1], _DIGITS)


def read_mnist5k(file: Path) -> Decoded:
    """The file has 500 rows of each digit, sorted by digit. Every fifth row is for testing."""
    rows = np.loadtxt(file, np.uint8, delimiter=",")
    images, labels = rows[:, :-1].reshape(-1, 28, 28, 1), rows[:, -1]
    test = np.arange(len(rows)) % 5 == 4
    return Decoded(images[~test], labels[~test], images[test], labels[test], _DIGITS)


def read_cifar10(*files: Path) -> Decoded:
    batches = [pickle.loads(file.read_bytes(), encoding="latin1") for file in files]
    x = [batch["data"].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1) for batch in batches]
    y = [np.array(batch["labels"]) for batch in batches]
    classes = ["airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck"]
    return Decoded(np.concatenate(x[:-1]), np.concatenate(y[:-1]), x[-1], y[-1], classes)


def read_svhn(train: Path, test: Path) -> Decoded:
    from scipy.io import loadmat

    splits = [loadmat(file) for file in (train, test)]
    x = [split["X"].transpose(3, 0, 1, 2) for split in splits]
    y = [split["y"].ravel() % 10 for split in splits]  # the files call the digit 0 "10"
    return Decoded(x[0], y[0], x[1], y[1], _DIGITS)


def read_stl10(train_images: Path, train_labels: Path, test_images: Path, test_labels: Path) -> Decoded:
    """The files store each image column by column, and count labels from 1."""
    x = [
        np.fromfile(f, np.uint8).reshape(-1, 3, 96, 96).transpose(0, 3, 2, 1)
        for f in (train_images, test_images)
    ]
    y = [np.fromfile(file, np.uint8) - 1 for file in (train_labels, test_labels)]
    classes = ["airplane", "bird", "car", "cat", "deer", "dog", "horse", "monkey", "ship", "truck"]
    return Decoded(x[0], y[0], x[1], y[1], classes)

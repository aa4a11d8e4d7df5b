"""The tables of Positive-incentive Noise, as rows and class numbers."""

import functools
import io
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn import datasets
from sklearn.decomposition import PCA
from sklearn.preprocessing import minmax_scale

from goodnoise.experiments.config.datasets import TabularDataset
from goodnoise.experiments.config.options import Options
from goodnoise.experiments.data import sources
from goodnoise.experiments.errors import UserError, blamed_on
from goodnoise.experiments.streams import stream
from goodnoise.regularizers.rectifying_points import Points


def load_table(dataset: TabularDataset, options: Options, seed: int) -> Points:
    if dataset.centres:
        assert dataset.variance
        assert dataset.per_class
        return _gaussians(
            np.array(dataset.centres), dataset.variance, dataset.per_class, stream(seed, "data")
        )
    if dataset.generated:
        return _gaussians(np.array([[-0.6, 0.1], [0.1, -0.2], [0.5, 0.2]]), 0.04, 20, 0)
    paths = sources.located(dataset, options)
    sources.verify(dataset, paths)
    return _read(dataset.model_dump_json(by_alias=True), *paths)


@functools.lru_cache(maxsize=16)
def _read(settings: str, *paths: Path) -> Points:
    dataset = TabularDataset.model_validate_json(settings)
    assert dataset.reader
    with blamed_on(f"dataset={dataset.name}"):
        x, y = dataset.reader.partial()(*paths)
        x, (classes, labels) = np.asarray(x, np.float64), np.unique(y, return_inverse=True)
    if x.ndim != 2 or labels.shape != (len(x),):
        raise UserError(f"{dataset.name} has features of shape {x.shape}, but labels of shape {labels.shape}")
    if not np.isfinite(x).all():
        raise UserError(
            f"{dataset.name} has a NaN or an infinity in row {np.argwhere(~np.isfinite(x))[0, 0]}"
        )
    if len(classes) < 2:
        raise UserError(f"{dataset.name} has a single class")
    return Points(_projected(x) if dataset.project else x, labels)


def _gaussians(centres: NDArray[np.float64], variance: float, per_class: int, seed: int) -> Points:
    labels = np.repeat(np.arange(len(centres)), per_class)
    return Points(np.random.default_rng(seed).normal(centres[labels], np.sqrt(variance)), labels)


def _projected(x: NDArray[np.float64]) -> NDArray[np.float64]:
    """Added points have absolute coordinates, so each axis's sign is fixed: its largest score is positive."""
    scores: NDArray[np.float64] = PCA(2, svd_solver="full").fit_transform(minmax_scale(x))
    return np.asarray(scores * np.sign(scores[np.abs(scores).argmax(axis=0), [0, 1]]))


def read_cars(file: Path) -> Points:
    """The label is the origin. The eighth feature is the make, by alphabetical rank, which determines it."""
    rows = [line.split() for line in file.read_text().splitlines() if line.strip() and "?" not in line]
    numbers = np.array([row[:8] for row in rows], np.float64)
    _, makes = np.unique([row[8].strip('"') for row in rows], return_inverse=True)
    return Points(np.column_stack([numbers[:, :7], makes]), numbers[:, 7])


def read_balance(file: Path) -> Points:
    rows = np.loadtxt(file, str, delimiter=",")
    return Points(rows[:, 1:].astype(np.float64), rows[:, 0])


def read_australian(file: Path) -> Points:
    return _label_last(np.loadtxt(file))


def read_breast(file: Path) -> Points:
    """The paper counts ten features, so the sample's id is one. A "?" becomes its column's median."""
    rows = np.genfromtxt(file, delimiter=",")
    return _label_last(np.where(np.isnan(rows), np.nanmedian(rows, axis=0), rows))


def read_diabetes(file: Path) -> Points:
    return _label_last(np.loadtxt(file, delimiter=","))


def fetch_diabetes() -> bytes:
    """OpenML's data set 37 in the layout of UCI's file, so that the same checksum verifies it."""
    x, y = datasets.fetch_openml(data_id=37, return_X_y=True, as_frame=False, cache=False, n_retries=1)
    text = io.BytesIO()
    np.savetxt(text, np.column_stack([x, y == "tested_positive"]), "%d,%d,%d,%d,%d,%.1f,%.3f,%d,%d")
    return text.getvalue()


def read_iris() -> Points:
    return Points(*datasets.load_iris(return_X_y=True))


def read_wine() -> Points:
    return Points(*datasets.load_wine(return_X_y=True))


def _label_last(rows: NDArray[np.float64]) -> Points:
    return Points(rows[:, :-1], rows[:, -1])

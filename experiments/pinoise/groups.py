"""Rows that are not independent, such as a subject's repeated visits. The groups themselves must be."""

import numpy as np
from numpy.typing import NDArray

from goodnoise.experiments.pinoise.residuals import Floats

_VALUES_OF_A_MEASUREMENT = 20


def copied_rows(table: Floats) -> NDArray[np.intp] | None:
    """A group for each row and its copies, as oversampling or a join leaves them. None without copies.

    Rows of categories coincide by chance. Rows that agree in a column which tells nearly all others apart
    are copies, and a classifier could recognise in one fold those that it has learnt in another.
    """
    table = np.nan_to_num(table, nan=np.finfo(float).max)
    distinct, group_of_row = np.unique(table, axis=0, return_inverse=True)
    most_values = max(len(np.unique(column)) for column in distinct.T)
    are_copies = len(distinct) < len(table) and most_values >= max(
        0.9 * len(distinct), _VALUES_OF_A_MEASUREMENT
    )
    return group_of_row.ravel() if are_copies else None


class Groups:
    def __init__(self, of_row: NDArray[np.intp]) -> None:
        self.of_row, self.sizes = of_row, np.bincount(of_row)
        self._rows = np.split(np.argsort(of_row, kind="stable"), np.cumsum(self.sizes)[:-1])

    def __len__(self) -> int:
        return len(self.sizes)

    def standard_error(self, values: Floats) -> float:
        """Of the mean over all rows, whatever the dependence within a group (the cluster-robust one)."""
        sums = np.bincount(self.of_row, values - values.mean())
        return float(np.sqrt(len(self) / (len(self) - 1) * np.sum(sums**2)) / len(values))

    def with_random_signs(self, rng: np.random.Generator, residuals: Floats) -> Floats:
        """A sign for each group keeps all dependence within it, as in the wild cluster bootstrap."""
        return np.asarray(residuals * rng.choice([-1, 1], len(self))[self.of_row, None])

    def exchanged(self, rng: np.random.Generator, columns: Floats) -> Floats:
        """Each group gets the rows of another, in their order, and cut or repeated to its own size."""
        donors = np.empty_like(self.of_row)
        for rows, other in zip(self._rows, rng.permutation(len(self)), strict=True):
            donors[rows] = np.resize(self._rows[other], len(rows))
        return columns[donors]

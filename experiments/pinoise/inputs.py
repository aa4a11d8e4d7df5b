"""A user's arrays or data frames, checked and turned into numbers."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_MOST_CATEGORIES = 100


def check_rows(**named: Any) -> None:
    """Rows are matched by position, so pandas objects must not be in different orders."""
    for name, value in named.items():
        if np.ndim(value) not in (1, 2):
            raise ValueError(
                f"{name} must have a row for each sample, got {type(value).__name__} {np.shape(value)}"
            )
    if len({len(value) for value in named.values()}) > 1:
        lengths = ", ".join(f"{name} has {len(value)}" for name, value in named.items())
        raise ValueError(f"the numbers of rows differ: {lengths}")
    indexed = [
        (name, value.index) for name, value in named.items() if isinstance(value, pd.Series | pd.DataFrame)
    ]
    for name, index in indexed[1:]:
        if not index.equals(indexed[0][1]):
            raise ValueError(f"{indexed[0][0]} and {name} have different indexes; align them, or pass arrays")


def as_features(table: Any, name: str) -> NDArray[np.float64]:
    """Text and categories become indicator columns."""
    frame = pd.DataFrame(table).infer_objects()
    if frame.empty:
        raise ValueError(f"{name} is empty")
    parts = []
    for label, column in frame.items():
        where = f"column {label!r} of {name}"
        _refuse_gaps(column, where)
        if pd.api.types.is_numeric_dtype(column):
            parts.append(column.to_numpy(np.float64))
            if not np.isfinite(parts[-1]).all():
                raise ValueError(f"{where} has an infinite value")
        elif column.dtype.kind in "mM":
            raise ValueError(f"{where} holds dates or times; turn them into numbers")
        else:
            _refuse_odd_text(column, where)
            parts.append(pd.get_dummies(column).to_numpy(np.float64))
    return np.column_stack(parts)


def as_labels(y: Any, folds: int) -> NDArray[np.intp]:
    frame = pd.DataFrame(y)
    if frame.shape[1] != 1:
        raise ValueError(f"y must be one column of class labels, got {frame.shape[1]} columns")
    column = frame.iloc[:, 0]
    _refuse_gaps(column, "y")
    labels, classes = pd.factorize(column)
    if len(classes) < 2:
        raise ValueError("y has a single class, so the task has no entropy to lower")
    counts = np.bincount(labels)
    if counts.min() < folds:
        raise ValueError(
            f"the class {classes.tolist()[counts.argmin()]!r} has {counts.min()} rows, too few for {folds} "
            f"folds. y has {len(classes)} distinct values; it must hold classes, not measurements."
        )
    return np.asarray(labels)


def _refuse_gaps(column: Any, where: str) -> None:
    if (gaps := column.isna()).any():
        raise ValueError(f"{where} has {gaps.sum()} missing values (NaN), first in row {gaps.idxmax()}")


def _refuse_odd_text(column: Any, where: str) -> None:
    if not isinstance(column.dtype, pd.CategoricalDtype):
        numbers = pd.to_numeric(column.astype(str).str.replace(",", "."), errors="coerce")
        if numbers.notna().mean() > 0.5:
            odd = column[pd.to_numeric(column, errors="coerce").isna()]
            raise ValueError(
                f"{where} holds numbers as text, such as {(odd if len(odd) else column).iloc[0]!r}. Read it "
                'with na_values= or decimal=, or mark it as codes with .astype("category").'
            )
    if column.nunique() > min(_MOST_CATEGORIES, max(2, len(column) // 2)):
        raise ValueError(f"{where} has {column.nunique()} different texts, like a name or an id; drop it")

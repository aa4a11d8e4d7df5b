"""A user's arrays or data frames, checked and turned into numbers."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import is_numeric_dtype

_MOST_CATEGORIES = 100
_MOST_MISSING_TIES = 10  # measurements that should have this many ties hardly ever have none


def check_rows(**named: Any) -> None:
    """Rows are matched by position, so pandas objects must not be in different orders."""
    if named.get("groups") is None:
        named.pop("groups", None)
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
    """Text and categories become indicator columns. Gaps stay NaN, and get an indicator column too."""
    return np.hstack([_encoded(column, name) for column in _columns(table, name)])


def as_added_noise(noise: Any, X: Any) -> NDArray[np.float64]:
    """The noise in the shape of `as_features(X)`, with zeros for the columns of X that it leaves alone."""
    features, noises = _columns(X, "X"), _columns(noise, "noise")
    parts = [np.zeros_like(_encoded(feature, "X")) for feature in features]
    for position, column in zip(_positions_in_x(noises, features), noises, strict=True):
        if not is_numeric_dtype(features[position]):
            raise ValueError(
                f"column {features[position].name!r} of X is text, so no noise can be added to it. "
                "Give noise for the numeric columns only."
            )
        if not is_numeric_dtype(column):
            raise ValueError(f"column {column.name!r} of noise is not numeric, so it cannot be added to X")
        parts[position][:, 0] += np.nan_to_num(_encoded(column, "noise")[:, 0])  # a gap adds nothing
    return np.hstack(parts)


def is_measured(y: Any, folds: int) -> bool:
    """Whether y is numbers that are too rare to be classes, and are fractions or mostly different."""
    column = _one_column(y, "y").infer_objects()
    if column.dtype.kind not in "iuf" or column.value_counts().min() >= folds:
        return False
    return bool((column % 1).any() or column.nunique() > len(column) / 2)


def as_measurements(y: Any) -> NDArray[np.float64]:
    column = _one_column(y, "y").infer_objects()
    if not is_numeric_dtype(column) or not np.isfinite(numbers := np.asarray(column, np.float64)).all():
        raise ValueError("with a regressor, y must hold finite numbers. For classes, pass a classifier.")
    if column.nunique() < 2:
        raise ValueError("y has a single value, so the task has no entropy to lower")
    return numbers


def as_labels(y: Any, folds: int, groups: NDArray[np.intp] | None) -> NDArray[np.intp]:
    labels, classes = pd.factorize(_one_column(y, "y"))
    if len(classes) < 2:
        raise ValueError("y has a single class, so the task has no entropy to lower")
    if groups is None:
        counts, unit = np.bincount(labels), "rows"
    else:
        counts, unit = pd.Series(groups).groupby(labels).nunique().to_numpy(), "groups"
    if counts.min() < folds:
        advice = (
            f" y has {len(classes)} distinct values; if they are measurements, pass a regressor, as in "
            "classifier=Ridge()."
        )
        raise ValueError(
            f"the class {classes.tolist()[counts.argmin()]!r} has {counts.min()} {unit}, too few for {folds} "
            "folds." + advice * is_numeric_dtype(classes)
        )
    return np.asarray(labels)


def as_groups(groups: Any, folds: int) -> NDArray[np.intp]:
    numbers, names = pd.factorize(_one_column(groups, "groups"))
    if len(names) < folds:
        raise ValueError(f"groups has {len(names)} different values, too few for {folds} folds")
    return np.asarray(numbers)


def _one_column(values: Any, name: str) -> Any:
    frame = pd.DataFrame(values)
    if frame.shape[1] != 1:
        raise ValueError(f"{name} must be one column, got {frame.shape[1]} columns")
    if (gaps := frame.iloc[:, 0].isna()).any():
        raise ValueError(
            f"{name} has {gaps.sum()} missing values (NaN), first in row {gaps.idxmax()}; drop those rows"
        )
    return frame.iloc[:, 0]


def _columns(table: Any, name: str) -> list[Any]:
    frame = pd.DataFrame(table).infer_objects()
    if frame.empty:
        raise ValueError(f"{name} is empty")
    return [column for _, column in frame.items()]


def _encoded(column: Any, name: str) -> NDArray[np.float64]:
    where = f"column {column.name!r} of {name}"
    if (gaps := np.asarray(column.isna())).all():
        raise ValueError(f"{where} has only missing values; drop it")
    present = column[~gaps].infer_objects()
    if column.dtype.kind in "mM":
        raise ValueError(f"{where} holds dates or times; turn them into numbers")
    if not is_numeric_dtype(present):
        _refuse_odd_text(present, where)
        return np.asarray(pd.get_dummies(column, dummy_na=gaps.any()), np.float64)
    numbers = np.asarray(present, np.float64)
    if not np.isfinite(numbers).all():
        raise ValueError(f"{where} has an infinite value")
    if _looks_like_an_id(numbers):
        raise ValueError(
            f"{where} has a different whole number in every row, like an id or a row number; drop it. "
            "If it is a measurement, standardise it first."
        )
    values = np.full(len(column), np.nan)
    values[~gaps] = numbers
    return np.column_stack([values, gaps]) if gaps.any() else values[:, None]


def _looks_like_an_id(numbers: NDArray[np.float64]) -> bool:
    """Distinct whole numbers that follow the rows' order, or lie too close to be distinct by chance."""
    gaps = np.diff(np.sort(numbers))
    if len(numbers) < 3 or (numbers % 1).any() or not gaps.all():
        return False
    steps = np.diff(numbers)
    in_order = (steps > 0).all() or (steps < 0).all()
    expected_ties = len(numbers) / (2 * np.median(gaps))  # the birthday problem
    return bool(in_order or expected_ties > _MOST_MISSING_TIES)


def _positions_in_x(noises: list[Any], features: list[Any]) -> list[int]:
    """The column of X that each column of additive noise belongs to: by name, or else in order."""
    names = [feature.name for feature in features]
    if all(isinstance(noise.name, str) and names.count(noise.name) == 1 for noise in noises):
        return [names.index(noise.name) for noise in noises]
    if len(noises) == len(features):
        return list(range(len(features)))
    numeric = [position for position, feature in enumerate(features) if is_numeric_dtype(feature)]
    if len(noises) != len(numeric):
        raise ValueError(
            f"additive noise needs a column for each numeric column of X, {[names[at] for at in numeric]}, "
            f"but has {len(noises)}. To add to some of them, pass a data frame with their names."
        )
    return numeric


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

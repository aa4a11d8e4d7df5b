"""A prediction task, and the held-out log-loss of each of its rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags

from goodnoise.experiments.pinoise.groups import Groups, copied_rows
from goodnoise.experiments.pinoise.inputs import (
    as_features,
    as_groups,
    as_labels,
    as_measurements,
    is_measured,
)
from goodnoise.experiments.pinoise.residuals import Floats
from goodnoise.experiments.streams import seeded

Rows = NDArray[np.intp]

_PENALTIES = np.logspace(-8, 3, 12)  # a fixed one would blur precise measurements
_LEAST_PROBABILITY = 1e-6  # or one confident mistake of a tree would cost infinitely much
_LEAST_VARIANCE = 1e-12  # as a share of the target's; an exact fit would have an entropy of minus infinity


class Task:
    """Features, a target, and the folds that every fit shares. `plain` are the losses from the features."""

    def __init__(
        self, X: Any, y: Any, estimator: Any, groups: Any, folds: int, seed: int, noise: Floats | None = None
    ) -> None:
        self.x = as_features(X, "X")
        if groups is None:
            groups = copied_rows(self.x if noise is None else np.hstack([self.x, noise]))
        self.groups = None if groups is None else Groups(as_groups(groups, folds))
        group_of_row = self.groups.of_row if self.groups else None
        if estimator is None:
            estimator = RidgeCV(_PENALTIES) if is_measured(y, folds) else LogisticRegression(max_iter=1000)
        model = seeded(clone(estimator), seed)
        self.is_continuous = is_regressor(model)
        if not (self.is_continuous or is_classifier(model)):
            raise ValueError(f"classifier must be a scikit-learn classifier or regressor, got {estimator!r}")
        self.takes_gaps = get_tags(model).input_tags.allow_nan
        self.y: NDArray[Any]
        if self.is_continuous:
            self.y, self.model = as_measurements(y), model
            splitter = GroupKFold if self.groups else KFold
        else:
            self.y = as_labels(y, folds, group_of_row)
            self.model = model if hasattr(model, "predict_proba") else CalibratedClassifierCV(model, cv=3)
            splitter = StratifiedGroupKFold if self.groups else StratifiedKFold
        self.folds = list(
            splitter(folds, shuffle=True, random_state=seed).split(self.x, self.y, group_of_row)
        )
        self.plain = self.losses(lambda _: self.x)

    def losses(self, features: Callable[[Rows], Floats]) -> Floats:
        """Each row's held-out log-loss. `features` gets a fold's training rows, and describes all rows."""
        predicted = np.empty(len(self.y))  # the target, or the probability of the true class
        for train, held in self.folds:
            x, scaler = features(train), StandardScaler()
            if not self.takes_gaps or np.isnan(x[train]).all(axis=0).any():
                x = filled(x, train)
            fitted = clone(self.model).fit(scaler.fit_transform(x[train]), self.y[train])
            if self.is_continuous:
                predicted[held] = np.ravel(fitted.predict(scaler.transform(x[held])))
            else:
                is_true_class = fitted.classes_ == self.y[held, None]
                predicted[held] = fitted.predict_proba(scaler.transform(x[held])).sum(1, where=is_true_class)
        if not self.is_continuous:
            return np.asarray(-np.log(predicted.clip(_LEAST_PROBABILITY)))
        # Under a normal distribution around each prediction, with the variance of the held-out errors.
        squares = (self.y - predicted) ** 2 + _LEAST_VARIANCE * self.y.var()
        return np.asarray((np.log(2 * np.pi * squares.mean()) + squares / squares.mean()) / 2)


def filled(columns: Floats, rows: Rows | slice = slice(None)) -> Floats:
    """With each gap filled by its column's mean over `rows`, or by 0 if those are all gaps."""
    gaps = np.isnan(columns)
    if not gaps.any():
        return columns
    means = np.nansum(columns[rows], axis=0) / (~gaps[rows]).sum(axis=0).clip(1)
    return np.where(gaps, means, columns)

"""Dimension noise (Li, https://arxiv.org/abs/2212.09541), as a scikit-learn transformer."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data


class DimensionNoise(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Append sgn(Pu) to each row u, where P has `m` rows drawn from U(low, high) when fitted.

    Standardise first: on positive features, a positive P makes every new column constant.
    """

    projection_: NDArray[np.float64]

    def __init__(self, m: int = 10, low: float = 0.0, high: float = 1.0, random_state: Any = None) -> None:
        self.m = m
        self.low = low
        self.high = high
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        if not (isinstance(self.m, Integral) and int(self.m) >= 0):
            raise ValueError(f"m must be a whole number from 0 up, got {self.m!r}")
        if not self.low < self.high:
            raise ValueError(f"low must be below high, got {self.low!r} and {self.high!r}")
        features = validate_data(self, X).shape[1]
        self.projection_ = check_random_state(self.random_state).uniform(
            self.low, self.high, (self.m, features)
        )
        return self

    def transform(self, X: ArrayLike) -> NDArray[np.float64]:
        check_is_fitted(self)
        rows = validate_data(self, X, reset=False, dtype=np.float64)
        return np.hstack([rows, np.sign(rows @ self.projection_.T)])

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[np.object_]:
        own = super().get_feature_names_out(input_features)
        return np.array([*own, *(f"noise{i}" for i in range(len(self.projection_)))], dtype=np.object_)

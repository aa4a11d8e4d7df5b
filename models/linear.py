"""Linear classifiers that scikit-learn lacks. Each scores every class, and predicts the highest."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import linear_sum_assignment
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.cluster import KMeans
from sklearn.linear_model import Lasso
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

Floats = NDArray[np.float64]


class _Scoring(ClassifierMixin, BaseEstimator):
    """Once fitted, `coef_` has a row and `intercept_` a value for each of `classes_`."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        self.classes_, indices = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError(f"y has only one class, {self.classes_[0]}; a classifier needs two or more")
        self.coef_, self.intercept_ = self._solve(rows, np.eye(len(self.classes_))[indices])
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """A score for each class; for two classes, the second's lead over the first."""
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        best = self._scores(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def _scores(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return np.asarray(
            validate_data(self, X, reset=False, dtype=np.float64) @ self.coef_.T + self.intercept_
        )

    def _solve(self, rows: Floats, one_hot: Floats) -> tuple[Floats, Floats]:
        raise NotImplementedError


class LassoClassifier(_Scoring):
    """scikit-learn's `Lasso`, fitted to 0/1 indicators of the classes."""

    def __init__(self, alpha: float = 0.01, max_iter: int = 10_000) -> None:
        self.alpha = alpha
        self.max_iter = max_iter

    def _solve(self, rows: Floats, one_hot: Floats) -> tuple[Floats, Floats]:
        lasso = Lasso(self.alpha, max_iter=self.max_iter).fit(rows, one_hot)
        self.n_iter_ = max(1, *lasso.n_iter_)
        return lasso.coef_, lasso.intercept_


class DLSR(_Scoring):
    """Discriminative least squares regression (Xiang et al., 2012).

    With one-hot Y and B = 2Y - 1, it minimises |XW + t - Y - B∘M|² + alpha·|W|² over W, t and M ≥ 0. So an
    output is not punished for overshooting its target in the right direction.

    Args:
        tol: stop when the squared change in W and t falls below this.
    """

    def __init__(self, alpha: float = 1.0, max_iter: int = 30, tol: float = 1e-4) -> None:
        self.alpha = alpha
        self.max_iter = max_iter
        self.tol = tol

    def _solve(self, rows: Floats, one_hot: Floats) -> tuple[Floats, Floats]:
        if not (self.alpha > 0 and self.max_iter >= 1):
            raise ValueError(f"alpha and max_iter must be positive, got {self.alpha!r} and {self.max_iter!r}")
        centre = rows.mean(axis=0)
        centred, signs = rows - centre, 2 * one_hot - 1
        ridge = np.linalg.solve(centred.T @ centred + self.alpha * np.eye(len(centre)), centred.T)
        targets, last = one_hot, np.zeros((len(centre) + 1, one_hot.shape[1]))
        for rounds in range(1, self.max_iter + 1):
            self.n_iter_, weights = rounds, ridge @ targets
            intercept = targets.mean(axis=0) - centre @ weights
            both = np.vstack([weights, intercept])
            if np.square(both - last).sum() < self.tol:
                break
            targets, last = (
                one_hot + signs * np.maximum(signs * (rows @ weights + intercept - one_hot), 0),
                both,
            )
        return weights.T, intercept


class MatchedKMeans(_Scoring):
    """K-means with a cluster for each class. The labels only name the clusters, by the Hungarian method."""

    def __init__(self, n_init: int = 10, init: Any = "k-means++", random_state: Any = None) -> None:
        self.n_init = n_init
        self.init = init
        self.random_state = random_state

    def _solve(self, rows: Floats, one_hot: Floats) -> tuple[Floats, Floats]:
        count = one_hot.shape[1]
        means = KMeans(count, init=self.init, n_init=self.n_init, random_state=self.random_state).fit(rows)
        _, clusters = linear_sum_assignment(one_hot.T @ np.eye(count)[means.labels_], maximize=True)
        self.cluster_centers_: Floats = means.cluster_centers_[clusters]
        return self.cluster_centers_, -np.square(self.cluster_centers_).sum(axis=1) / 2  # the nearest centre

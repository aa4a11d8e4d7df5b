"""A search for points whose addition repairs a linear classifier that was fitted to polluted data."""

import itertools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

Floats = NDArray[np.float64]

_ROUNDS, _CANDIDATES, _ELITE = 5, 16, 4
_LEAST_SPREAD = 0.01
_SOFTNESS = 0.1


class Points(NamedTuple):
    x: Floats
    y: NDArray[Any]

    def plus(self, other: "Points") -> "Points":
        return Points(np.vstack([self.x, other.x]), np.concatenate([self.y, other.y]))


def search_rectifying_points(
    classifier: Any,
    polluted: Points,
    trusted: Points,
    rng: np.random.Generator,
    count: int = 20,
    variance: float = 0.001,
) -> Points:
    """The cluster of `count` points that puts the trusted points deepest inside their own classes.

    For each label, the cross-entropy method moves the cluster's centre within the data's bounding box,
    which takes 80 fits. The result is empty if no cluster beats adding nothing. The constants suit
    features on the scale 0 to 1.
    """

    def loss(added: Points) -> float:
        fitted = clone(classifier).fit(*polluted.plus(added))
        return float(np.logaddexp(0, -depths(fitted, trusted) / _SOFTNESS).mean())

    low, high = polluted.x.min(axis=0), polluted.x.max(axis=0)
    offsets = rng.normal(0, np.sqrt(variance), (count, len(low)))
    best = Points(polluted.x[:0], polluted.y[:0])
    least = loss(best)
    for label in np.unique(polluted.y):
        mean, spread = (low + high) / 2, (high - low) / 2
        for _ in range(_ROUNDS):
            centres = rng.normal(mean, spread, (_CANDIDATES, len(low))).clip(low, high)
            clusters = [Points(centre + offsets, np.full(count, label)) for centre in centres]
            losses = [loss(cluster) for cluster in clusters]
            order = np.argsort(losses)
            if losses[order[0]] < least:
                best, least = clusters[order[0]], losses[order[0]]
            elite = centres[order[:_ELITE]]
            mean, spread = elite.mean(axis=0), elite.std(axis=0) + _LEAST_SPREAD
    return best


def depths(fitted: Any, points: Points) -> Floats:
    """Each point's distance to the nearest boundary of its class; negative on the wrong side."""
    planes = boundaries(fitted)
    distances = points.x @ planes[:, :-1].T + planes[:, -1]
    first, second = np.array(list(itertools.combinations(fitted.classes_, 2))).T
    own = points.y[:, None]
    return np.asarray(
        np.where(own == second, distances, np.where(own == first, -distances, np.inf)).min(axis=1)
    )


def boundaries(fitted: Any) -> Floats:
    """A row (unit normal, offset) for each pair of classes, in order. The normal points to the second."""
    parts = fitted.estimators_ if isinstance(fitted, OneVsRestClassifier) else [fitted]
    if not all(hasattr(part, "coef_") for part in parts):
        raise ValueError(f"{fitted!r} is not linear, so its boundaries have no one direction")
    planes = np.vstack([np.column_stack([part.coef_, part.intercept_]) for part in parts])
    if len(planes) > 1 and isinstance(fitted, SVC):  # one against one already, but pointing to the first
        planes = -planes
    elif len(planes) > 1:
        planes = np.array([second - first for first, second in itertools.combinations(planes, 2)])
    return np.asarray(planes / np.linalg.norm(planes[:, :-1], axis=1, keepdims=True).clip(1e-12))

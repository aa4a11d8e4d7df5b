"""The paper's definitions, estimated from samples as the information that a classifier can use.

This is V-information (Xu et al., https://arxiv.org/abs/2002.10689): each entropy is a held-out log-loss.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import StandardScaler

from goodnoise.experiments.pinoise.inputs import as_features, as_labels, check_rows
from goodnoise.experiments.streams import seeded

Floats = NDArray[np.float64]

_LEAST_PROBABILITY = 1e-6  # or one confident mistake of a tree would cost infinitely much


@dataclass(frozen=True)
class Assessment:
    """What `assess_noise` found. A "no" means "not shown", never that the noise is pure.

    Attributes:
        task_entropy: H(T), which in expectation is estimated from above.
        mutual_information: MI(T, ε). It is no bound, and can be negative.
        lower_bound: the one-sided confidence bound of the MI at `level`.
        p_value: of the permutation test, whose null is that ε is independent of (X, y).
    """

    task_entropy: float
    mutual_information: float
    standard_error: float
    lower_bound: float
    p_value: float
    level: float

    @property
    def is_pi_noise(self) -> bool:
        """Definition 1: both tests pass."""
        return self.is_strong(0)

    def is_strong(self, alpha: float) -> bool:
        """Definition 2: it is π-noise, and its MI is shown to exceed `alpha` nats."""
        if not alpha >= 0:
            raise ValueError(f"alpha must not be negative, got {alpha!r}")
        return self.p_value <= self.level and self.lower_bound > alpha

    def __str__(self) -> str:
        return (
            f"{'π-noise' if self.is_pi_noise else 'Not shown to be π-noise'}: "
            f"H(T) = {self.task_entropy:.3f} nats, MI = {self.mutual_information:.3f} "
            f"(at least {self.lower_bound:.3f}; p = {self.p_value:.2g})."
        )


def task_entropy(X: Any, y: Any, classifier: Any = None, *, folds: int = 5, seed: int = 0) -> float:
    """H(T) = H(Y | X). See `assess_noise` for the arguments."""
    check_rows(X=X, y=y)
    return float(_Task(X, y, classifier, folds, seed).plain.mean())


def mutual_information(
    X: Any,
    y: Any,
    noise: Any,
    classifier: Any = None,
    *,
    additive: bool = False,
    folds: int = 5,
    seed: int = 0,
) -> float:
    """MI(T, ε), without the tests. See `assess_noise` for the arguments."""
    check_rows(X=X, y=y, noise=noise)
    task = _Task(X, y, classifier, folds, seed)
    return float(task.gains(as_features(noise, "noise"), additive).mean())


def assess_noise(
    X: Any,
    y: Any,
    noise: Any,
    classifier: Any = None,
    *,
    additive: bool = False,
    folds: int = 5,
    permutations: int = 99,
    level: float = 0.05,
    seed: int = 0,
) -> Assessment:
    """Test whether `noise` is positive-incentive for predicting `y` from `X`.

    Args:
        X, noise: arrays, series or data frames, with a row for each sample. Rows must be independent.
        y: class labels.
        classifier: any scikit-learn classifier; logistic regression by default. It is given standardised
            numbers, and is calibrated if it has no `predict_proba`.
        additive: compare X with X + noise, instead of with the two side by side.
        permutations: refits with the rows of `noise` shuffled. The smallest p-value is 1 / (that + 1).
    """
    if not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1, got {level!r}")
    if (permutations + 1) * level < 1:
        raise ValueError(f"{permutations} permutations can never reach level={level}; use more")
    check_rows(X=X, y=y, noise=noise)
    columns, task = as_features(noise, "noise"), _Task(X, y, classifier, folds, seed)
    gains = task.gains(columns, additive)
    gain, error = float(gains.mean()), float(gains.std(ddof=1) / np.sqrt(len(gains)))
    rng = np.random.default_rng(seed)
    as_good = sum(task.gains(rng.permutation(columns), additive).mean() >= gain for _ in range(permutations))
    lower_bound = gain + float(ndtri(level)) * error
    p_value = (1 + int(as_good)) / (1 + permutations)
    return Assessment(float(task.plain.mean()), gain, error, lower_bound, p_value, level)


class _Task:
    """Features, labels, and the folds that every fit shares."""

    def __init__(self, X: Any, y: Any, classifier: Any, folds: int, seed: int) -> None:
        self.x, self.y = as_features(X, "X"), as_labels(y, folds)
        self.folds = list(StratifiedKFold(folds, shuffle=True, random_state=seed).split(self.x, self.y))
        model = LogisticRegression(max_iter=1000) if classifier is None else clone(classifier)
        if not is_classifier(model):
            raise ValueError(f"classifier must be a scikit-learn classifier, got {classifier!r}")
        model = seeded(model, seed)
        self.model = model if hasattr(model, "predict_proba") else CalibratedClassifierCV(model, cv=3)
        self.plain = self._losses(self.x)

    def gains(self, noise: Floats, additive: bool) -> Floats:
        """How much each row's loss falls with the noise."""
        if additive and noise.shape != self.x.shape:
            raise ValueError(f"additive noise must have the shape of X, {self.x.shape}, got {noise.shape}")
        return self.plain - self._losses(self.x + noise if additive else np.hstack([self.x, noise]))

    def _losses(self, x: Floats) -> Floats:
        probabilities = np.empty(len(x))
        for train, held in self.folds:
            scaler = StandardScaler()
            fitted = clone(self.model).fit(scaler.fit_transform(x[train]), self.y[train])
            predicted = fitted.predict_proba(scaler.transform(x[held]))
            probabilities[held] = predicted[np.arange(len(held)), self.y[held]]
        return np.asarray(-np.log(probabilities.clip(_LEAST_PROBABILITY)))

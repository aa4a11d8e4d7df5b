"""The paper's definitions, estimated from samples as the information that a classifier can use.

This is V-information (Xu et al., https://arxiv.org/abs/2002.10689): each entropy is a held-out log-loss.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri, stdtrit
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from goodnoise.experiments.pinoise.inputs import as_added_noise, as_features, check_rows
from goodnoise.experiments.pinoise.residuals import Floats, Residuals, Shuffle
from goodnoise.experiments.pinoise.task import Rows, Task, filled


@dataclass(frozen=True)
class Assessment:
    """What `assess_noise` found. A "no" means "not shown", never that the noise is pure.

    Attributes:
        task_entropy: H(T), which in expectation is estimated from above.
        mutual_information: MI(T, ε). It is no bound, and can be negative.
        lower_bound: the one-sided confidence bound of the MI at `level`.
        p_value: of the permutation test, whose null is that ε is a linear function of X, possibly 0, plus
            something independent of (X, y).
        linear_in_x: on these rows ε is exactly a linear function of X, which leaves nothing to test.
    """

    task_entropy: float
    mutual_information: float
    standard_error: float
    lower_bound: float
    p_value: float
    level: float
    linear_in_x: bool = False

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
        summary = (
            f"{'π-noise' if self.is_pi_noise else 'Not shown to be π-noise'}: "
            f"H(T) = {self.task_entropy:.3f} nats, MI = {self.mutual_information:.3f} "
            f"(at least {self.lower_bound:.3f}; p = {self.p_value:.2g})."
        )
        if self.linear_in_x:
            summary += (
                " On these rows the noise is a linear function of X. If X has as many columns as rows, every"
                " noise is: use fewer columns."
            )
        return summary


def task_entropy(
    X: Any, y: Any, classifier: Any = None, *, groups: Any = None, folds: int = 5, seed: int = 0
) -> float:
    """H(T) = H(Y | X). See `assess_noise` for the arguments."""
    check_rows(X=X, y=y, groups=groups)
    return float(Task(X, y, classifier, groups, folds, seed).plain.mean())


def mutual_information(
    X: Any,
    y: Any,
    noise: Any,
    classifier: Any = None,
    *,
    additive: bool = False,
    groups: Any = None,
    folds: int = 5,
    seed: int = 0,
) -> float:
    """MI(T, ε), without the tests. See `assess_noise` for the arguments."""
    check_rows(X=X, y=y, noise=noise, groups=groups)
    columns = _noise_columns(noise, X, additive)
    task = _NoisyTask(Task(X, y, classifier, groups, folds, seed, columns), columns, additive)
    return float(task.gains().mean())


def assess_noise(
    X: Any,
    y: Any,
    noise: Any,
    classifier: Any = None,
    *,
    additive: bool = False,
    groups: Any = None,
    folds: int = 5,
    permutations: int = 99,
    level: float = 0.05,
    seed: int = 0,
) -> Assessment:
    """Test whether `noise` is positive-incentive for predicting `y` from `X`.

    Args:
        X, noise: arrays, series or data frames, with a row for each sample. Values may be missing.
        y: class labels, or measurements.
        classifier: any scikit-learn classifier, or a regressor for measurements; by default logistic or
            ridge regression. It is given standardised numbers, and is calibrated if it has no
            `predict_proba`.
        additive: compare X with X + noise, instead of with the two side by side. The noise has a
            column for each numeric column of X, or is a data frame that names some of them.
        groups: each row's subject, if a subject has several rows. Without it, rows must be independent.
        permutations: refits for each of the two ways to shuffle `noise`. The smallest p-value is
            1 / (that + 1).
    """
    if not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1, got {level!r}")
    if (permutations + 1) * level < 1:
        raise ValueError(f"{permutations} permutations can never reach level={level}; use more")
    check_rows(X=X, y=y, noise=noise, groups=groups)
    columns = _noise_columns(noise, X, additive)
    clean = Task(X, y, classifier, groups, folds, seed, columns)
    task = _NoisyTask(clean, columns, additive)
    gains = task.gains()
    shuffle_residuals: Shuffle
    shuffle_rows: Shuffle
    if clean.groups:
        error, quantile = clean.groups.standard_error(gains), float(stdtrit(len(clean.groups) - 1, level))
        shuffle_residuals, shuffle_rows = clean.groups.with_random_signs, clean.groups.exchanged
    else:
        error, quantile = float(gains.std(ddof=1) / np.sqrt(len(gains))), float(ndtri(level))
        shuffle_residuals = shuffle_rows = np.random.Generator.permutation
    residuals, rng = Residuals(filled(clean.x), filled(task.noise)), np.random.default_rng(seed)
    if residuals.are_zero:
        p_value = 1.0
    else:
        # Shuffled residuals allow for the noise's linear relation to X. Shuffled rows keep its very values,
        # which makes the test exact for independent noise of any distribution, with any classifier.
        p_value = max(
            task.p_value(
                residuals.noise, lambda: residuals.shuffled_noise(rng, shuffle_residuals), permutations
            ),
            task.p_value(task.noise, lambda: shuffle_rows(rng, task.noise), permutations),
        )
    gain, entropy = float(gains.mean()), float(clean.plain.mean())
    return Assessment(entropy, gain, error, gain + quantile * error, p_value, level, residuals.are_zero)


def _noise_columns(noise: Any, X: Any, additive: bool) -> Floats:
    return as_added_noise(noise, X) if additive else as_features(noise, "noise")


class _NoisyTask:
    """A task, and a noise that is added to its features or stands beside them."""

    def __init__(self, clean: Task, noise: Floats, additive: bool) -> None:
        self.clean, self.noise, self.additive = clean, noise, additive
        self.losses = self._losses_with(noise)

    def gains(self) -> Floats:
        """How much each row's loss falls with the noise, from the better of two fits that see only X.

        A copy of a feature lowers the loss by weakening the classifier's penalty on it. The second fit has
        the noise as X predicts it, so it gains that too, and the noise gets no credit for it.
        """
        with_prediction = self.clean.losses(lambda train: self._features(self._predicted_noise(train)))
        return min(self.clean.plain, with_prediction, key=lambda losses: float(losses.mean())) - self.losses

    def p_value(self, noise: Floats, shuffled_noise: Callable[[], Floats], permutations: int) -> float:
        losses = np.array([self._losses_with(shuffled_noise()).mean() for _ in range(permutations)])
        own = self.losses if noise is self.noise else self._losses_with(noise)  # its gaps may be filled
        return (1 + int(np.sum(losses <= own.mean()))) / (1 + permutations)

    def _predicted_noise(self, train: Rows) -> Floats:
        regression = make_pipeline(StandardScaler(), LinearRegression())
        x, noise = filled(self.clean.x, train), filled(self.noise, train)
        return np.asarray(regression.fit(x[train], noise[train]).predict(x))

    def _losses_with(self, noise: Floats) -> Floats:
        features = self._features(noise)
        return self.clean.losses(lambda _: features)

    def _features(self, noise: Floats) -> Floats:
        return self.clean.x + noise if self.additive else np.hstack([self.clean.x, noise])

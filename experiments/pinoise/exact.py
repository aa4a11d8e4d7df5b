"""The paper's definitions, for a finite table of joint probabilities."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import entr

_ROUNDING = 1e-12


def exact_task_entropy(joint: ArrayLike) -> float:
    """H(T) = H(Y | X), Eq. 8 and 10, from p[x, y]."""
    return _label_entropy(_checked(joint, "x, y"))


def exact_mutual_information(joint: ArrayLike) -> float:
    """MI(T, ε) = H(Y | X) - H(Y | X, ε), Eq. 4, from p[x, y, ε]."""
    p = _checked(joint, "x, y, ε")
    return max(0.0, _label_entropy(p.sum(axis=2)) - _label_entropy(p))


def exact_is_pi_noise(joint: ArrayLike, alpha: float = 0.0) -> bool:
    """Whether MI(T, ε) > alpha: Definition 1, or with a positive alpha Definition 2."""
    if not alpha >= 0:
        raise ValueError(f"alpha must not be negative, got {alpha!r}")
    return exact_mutual_information(joint) > alpha + _ROUNDING


def _label_entropy(p: NDArray[np.float64]) -> float:
    """Of axis 1, given all the others."""
    return float(entr(p).sum() - entr(p.sum(axis=1)).sum())


def _checked(joint: ArrayLike, axes: str) -> NDArray[np.float64]:
    p = np.asarray(joint, np.float64)
    if p.ndim != len(axes.split()):
        raise ValueError(f"the table must have the axes [{axes}], got shape {p.shape}")
    if not (p >= 0).all():
        raise ValueError("the table has a negative probability or a NaN")
    if abs(p.sum() - 1) > 1e-6:
        raise ValueError(f"the table must sum to 1, got {p.sum():.6g}; divide counts by their total")
    return np.asarray(p / p.sum())

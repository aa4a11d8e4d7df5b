"""Means and t intervals over seeds."""

import math
import statistics
from collections.abc import Iterable
from typing import NamedTuple

from scipy.special import stdtrit

LEVEL = 0.05


class Estimate(NamedTuple):
    """One value has no sd and no interval, and none has no mean."""

    mean: float | None
    sd: float | None
    low: float | None
    high: float | None
    n: int


def estimate(values: Iterable[float], level: float = LEVEL) -> Estimate:
    values = list(values)
    n = len(values)
    if n < 2:
        return Estimate(values[0] if values else None, None, None, None, n)
    mean, sd = statistics.fmean(values), statistics.stdev(values)
    half = margin(sd, n, level)
    return Estimate(mean, sd, mean - half, mean + half, n)


def margin(sd: float, n: int, level: float) -> float:
    """Half the width of Student's confidence interval for the mean of n values."""
    return float(stdtrit(n - 1, 1 - level / 2)) * sd / math.sqrt(n)


def prediction_margin(sd: float, n: int, level: float) -> float:
    """Half the width of the interval around that mean in which one further value will fall."""
    return margin(sd, n, level) * math.sqrt(n + 1)

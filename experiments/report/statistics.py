"""Means and t intervals over seeds."""

import math
import statistics
from collections.abc import Iterable
from typing import NamedTuple

from scipy.special import stdtrit

LEVEL = 0.05
_POWER = 0.8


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
    half = float(stdtrit(n - 1, 1 - level / 2)) * sd / math.sqrt(n)
    return Estimate(mean, sd, mean - half, mean + half, n)


def seeds_to_detect(effect: float, sd: float, level: float) -> int:
    """The seeds with which a paired t test finds a true `effect` four times in five."""

    def needed(n: int) -> float:
        return float(((stdtrit(n - 1, 1 - level / 2) + stdtrit(n - 1, _POWER)) * sd / effect) ** 2)

    n = max(3, math.floor(needed(10**9)))
    while n < needed(n):
        n += 1
    return n

"""The trials of a search: Sobol points over intervals and lists. More trials only add to fewer."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

_BITS = 30
_SPARE_DOUBLINGS = 3  # more points are drawn than asked for, since whole numbers and lists can repeat one


@dataclass(frozen=True)
class Interval:
    """Hydra's `interval(low,high)`, perhaps inside `int()` and `tag(log,...)`."""

    low: float
    high: float
    log: bool = False
    whole: bool = False

    def __str__(self) -> str:
        text = f"interval({self.low!r},{self.high!r})"
        text = f"int({text})" if self.whole else text
        return f"tag(log,{text})" if self.log else text

    def at(self, share: float, resolution: int) -> float:
        """The value at that share of the way, rounded no coarser than to one part in `resolution`."""
        low, high = self.low, self.high + self.whole  # so that the last whole number is as likely as any
        value: float = low * (high / low) ** share if self.log else low + share * (high - low)
        if self.whole:
            return math.floor(value)
        width = value * math.log(high / low) if self.log else high - low
        return min(max(round(value, math.ceil(math.log10(resolution / width))), low), high)


Range = Interval | Sequence[Any]


def range_of(values: Sequence[Any]) -> Range:
    """From a key's values as `overrides.parse` gives them."""
    return values[0] if isinstance(values[0], Interval) else values


def is_swept(values: Sequence[Any]) -> bool:
    return len(values) > 1 or isinstance(values[0], Interval)


def intervals_in(settings: Mapping[str, Sequence[Any]]) -> dict[str, Interval]:
    return {key: values[0] for key, values in settings.items() if isinstance(values[0], Interval)}


def draw_trials(ranges: Mapping[str, Range], trials: int) -> list[dict[str, Any]]:
    """That many different settings, or all that there are. The order of the keys does not matter."""
    if not ranges:
        return [{}]
    in_order = sorted(ranges.items(), key=lambda item: item[0].lstrip("+"))
    intervals = {key: each for key, each in in_order if isinstance(each, Interval)}
    lists = {key: each for key, each in in_order if not isinstance(each, Interval)}
    # The lists share the last dimension, so that four trials try all that two lists of two can give.
    combinations = list(itertools.product(*lists.values()))
    drawn: dict[str, dict[str, Any]] = {}
    for number, (*shares, last) in enumerate(_sobol_points(len(intervals) + 1, trials)):
        resolution = max(1000, 20 * number)
        values = dict(zip(lists, combinations[int(last * len(combinations))], strict=True))
        for (key, interval), share in zip(intervals.items(), shares, strict=True):
            values[key] = interval.at(share, resolution)
        trial = {key: values[key] for key in ranges}
        drawn.setdefault(repr(trial), trial)
        if len(drawn) == trials:
            break
    return list(drawn.values())


def _sobol_points(dimensions: int, at_least: int) -> list[list[float]]:
    """SciPy's scrambling could change with its version, and move the runs' keys. This shift cannot.

    The plain sequence starts in a corner. Flipping every other binary digit starts it at a third or two
    thirds of each range, and keeps its even spread.
    """
    from scipy.stats import qmc  # a second to import, which other commands need not wait for

    doublings = math.ceil(math.log2(at_least)) + _SPARE_DOUBLINGS
    plain = qmc.Sobol(dimensions, scramble=False, bits=_BITS).random_base2(doublings)
    shifts = [(1 + dimension % 2) * 2**_BITS // 3 for dimension in range(dimensions)]
    points: list[list[float]] = (((plain * 2**_BITS).astype(int) ^ shifts) / 2**_BITS).tolist()
    return points

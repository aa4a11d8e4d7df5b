"""Intervals that cover both the seeds and the draw of test images, and what they allow us to say.

Scores are arrays of seeds x images, whose mean is the metric. Two contenders share their seeds and their
images, so the difference of their scores is such an array too.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from goodnoise.experiments.report.statistics import LEVEL, Estimate, margin

METRICS = ("error", "accuracy", "balanced_accuracy")  # those that count right answers

Verdict = Literal["helps", "harms", "not shown"]


class Scores(NamedTuple):
    """`step` is the most that one image's score changes by when its answer does."""

    values: NDArray[np.float64]
    step: float

    def minus(self, other: "Scores") -> "Scores":
        return Scores(self.values - other.values, self.step)


def accuracies(correct: NDArray[np.bool_], labels: NDArray[np.int64], balanced: bool = False) -> Scores:
    """In per cent. For balanced accuracy, an image pulls on its run's score more, the rarer its class is."""
    if not balanced:
        return Scores(100 * correct.astype(np.float64), 100.0)
    sizes = np.bincount(labels)
    weights = len(labels) / np.count_nonzero(sizes) / sizes[labels]
    of_runs = (weights * correct).mean(axis=1, keepdims=True)
    return Scores(100 * (of_runs + weights * (correct - of_runs)), 100 * float(weights.max()))


def crossed_estimate(scores: Scores, level: float = LEVEL) -> Estimate:
    """The mean, with Student's margins over seeds and over images added as the sides of a right triangle.

    Each margin keeps its own degrees of freedom, since pooling them is too bold with few seeds. What is
    peculiar to one seed on one image counts in both, which errs on the wide side.
    """
    seeds, images = scores.values.shape
    by_seed, by_image = scores.values.mean(axis=1), scores.values.mean(axis=0)
    seed_sd = float(by_seed.std(ddof=1))
    # A small test set can miss a rare kind of image altogether, and would then claim to be certain.
    # So the spread counts two more images, one that gains a whole step and one that loses it.
    squares = images * float(by_image.var()) + 2 * scores.step**2
    image_sd = math.sqrt(squares / (images - 1))
    half = math.hypot(margin(seed_sd, seeds, level), margin(image_sd, images, level))
    mean = float(by_seed.mean())
    return Estimate(mean, seed_sd, mean - half, mean + half, seeds)


@dataclass(frozen=True)
class Standing:
    """A rival's gain over the baseline, and the other rivals that it is shown to be above and below."""

    name: str
    gain: float
    low: float
    high: float
    beats: list[str]
    beaten_by: list[str]

    @property
    def verdict(self) -> Verdict:
        return "helps" if self.low > 0 else "harms" if self.high < 0 else "not shown"


def standings(baseline: Scores, rivals: Mapping[str, Scores], tried: int) -> list[Standing]:
    """The largest gain first. Bonferroni's correction counts all `tried` rivals, also any that diverged."""
    pairs = math.comb(tried, 2)

    def bounds(first: Scores, second: Scores, comparisons: int) -> tuple[float, float, float]:
        mean, _, low, high, _ = crossed_estimate(first.minus(second), LEVEL / comparisons)
        assert mean is not None and low is not None and high is not None  # noqa: PT018
        return mean, max(low, -100), min(high, 100)

    def beats(first: str, second: str) -> bool:
        return first != second and bounds(rivals[first], rivals[second], pairs)[1] > 0

    found = [
        Standing(
            name,
            *bounds(scores, baseline, tried),
            beats=[other for other in rivals if beats(name, other)],
            beaten_by=[other for other in rivals if beats(other, name)],
        )
        for name, scores in rivals.items()
    ]
    return sorted(found, key=lambda standing: -standing.gain)

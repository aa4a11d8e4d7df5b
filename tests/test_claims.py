import numpy as np
import pytest
from scipy import stats

from goodnoise.experiments.config.table import Claim
from goodnoise.experiments.report.claims import judge
from goodnoise.experiments.report.sheet import Cell
from goodnoise.experiments.report.statistics import estimate, seeds_to_detect
from goodnoise.experiments.report.summaries import Summary

HELPS = Claim(says="It helps.", higher={"method": "none"}, lower={"method": "new"})


def table(none, new, paper=(None, None)):
    """Each of `none` and `new` has a row of seeds for each of its cells."""
    return [
        Summary(Cell(axes={"method": method, "size": str(size)}, paper=printed), dict(enumerate(seeds)))
        for method, cells, printed in zip(("none", "new"), (none, new), paper, strict=True)
        for size, seeds in enumerate(cells)
    ]


def test_the_interval_is_students():
    values = [1.0, 2.5, 2.0, 4.0]
    assert estimate(values)[2:4] == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())
    assert estimate([3.0]) == (3.0, None, None, None, 1)


@pytest.mark.parametrize(
    ("none", "new", "verdict"),
    [
        ([10, 50, 90], [9, 49.1, 88.9], "holds"),  # only because the seeds are paired
        ([9, 49.1, 88.9], [10, 50, 90], "reversed"),
        ([10, 50, 90], [9, 51, 89], "inconclusive"),
        ([10, 10, 10], [10, 10, 10], "inconclusive"),
        ([10, 50], [1, 41], "inconclusive"),
        ([10, 50, 90], [], "not run"),
    ],
)
def test_verdicts(none, new, verdict):
    assert judge([HELPS], table([none], [new]))[0].verdict == verdict


def test_a_claim_pools_its_cells_over_the_seeds_that_all_of_them_have():
    (found,) = judge([HELPS], table([[5, 5, 5, 5]], [[4, 4, 4, 0], [1, 2, 3]], paper=(9, 7)))
    assert (found.effect.mean, found.effect.n, found.paper) == (2, 3, 2)


def test_a_difference_of_differences():
    more_when_small = Claim(
        says="It helps more on the small set.",
        higher=[{"method": "none", "size": 0}, {"method": "new", "size": 1}],
        lower=[{"method": "new", "size": 0}, {"method": "none", "size": 1}],
    )
    assert judge([more_when_small], table([[20], [6]], [[16], [5]]))[0].effect.mean == 3


@pytest.mark.parametrize("seeds", [3, 10])
def test_with_no_effect_a_table_gets_a_verdict_no_more_often_than_the_level(seeds):
    rng, trials = np.random.default_rng(seeds), 1500
    claims = [
        Claim(says="", higher={"method": "none"}, lower={"method": "new", "size": size}) for size in range(3)
    ]
    verdicts = []
    for _ in range(trials):
        errors = rng.normal(0, 3, seeds) + rng.normal(
            6, 1, (4, seeds)
        )  # a seed's luck is shared by its cells
        verdicts.append({found.verdict for found in judge(claims, table(errors[:1], errors[1:]))})
    assert sum("holds" in found for found in verdicts) <= stats.binom.ppf(0.99, trials, 0.025)
    assert 0 < sum(found != {"inconclusive"} for found in verdicts) <= stats.binom.ppf(0.99, trials, 0.05)


@pytest.mark.parametrize("effect", [0.3, 0.7, 1.5])
def test_the_seeds_needed_find_the_papers_effect_four_times_in_five(effect):
    n = seeds_to_detect(effect, 1, 0.05)
    found = stats.ttest_1samp(np.random.default_rng(0).normal(effect, 1, (n, 4000)), 0).pvalue < 0.05
    assert 0.78 < found.mean() < 0.87


def test_an_inconclusive_verdict_says_how_many_seeds_would_settle_it():
    (found,) = judge([HELPS], table([[10, 10, 10]], [[9, 10, 11]], paper=(10, 9.5)))
    assert (found.verdict, found.seeds_needed) == ("inconclusive", 34)

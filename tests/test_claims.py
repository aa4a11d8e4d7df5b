import numpy as np
import pytest
from scipy import stats

from goodnoise.experiments.config.table import Claim
from goodnoise.experiments.report.claims import judge, overall
from goodnoise.experiments.report.statistics import estimate, prediction_margin
from goodnoise.experiments.report.summaries import CellSummary
from goodnoise.experiments.store.specs import Cell

WOBBLE = np.array([-1, 0, 1, -1, 1])  # mean 0 and sd 1: the interval is ± 1.24, and one more run ± 3.04


def helps(**changes):
    return Claim(**{"says": "It helps.", "higher": {"method": "none"}, "lower": {"method": "new"}} | changes)


def table(none, new, paper=(None, None)):
    """Each of `none` and `new` has a row of seeds for each of its cells."""
    return [
        CellSummary(Cell(axes={"method": method, "size": str(size)}, paper=printed), dict(enumerate(seeds)))
        for method, cells, printed in zip(("none", "new"), (none, new), paper, strict=True)
        for size, seeds in enumerate(cells)
    ]


def judged(effects, paper=None, **changes):
    cells = table([effects], [[0] * len(effects)], (None, None) if paper is None else (paper, 0))
    return judge([helps(**changes)], cells)[0]


def test_the_interval_is_students():
    values = [1.0, 2.5, 2.0, 4.0]
    assert estimate(values)[2:4] == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())
    assert judged(values).effect == pytest.approx(estimate(values))
    assert estimate([3.0]) == (3.0, None, None, None, 1)


def test_one_more_run_falls_in_the_prediction_interval_19_times_in_20():
    *ours, further = np.random.default_rng(0).normal(size=(5, 20_000))
    margins = prediction_margin(1, 4, 0.05) * np.std(ours, axis=0, ddof=1)
    assert np.mean(abs(further - np.mean(ours, axis=0)) < margins) == pytest.approx(0.95, abs=0.005)


@pytest.mark.parametrize(
    ("effect", "paper", "verdict", "note"),
    [
        (-1.3, 5, "reversed", ""),
        (-1.3, -5, "reversed", ""),
        (2, 5.1, "smaller", ""),
        (2, 5, "holds", ""),
        (2, 0.1, "holds", ""),
        (2, None, "holds", ""),
        (2, -1, "holds", ""),
        (0, 3.1, "not reproduced", ""),
        (0, 3, "not reproduced", "the paper's could be one lucky run"),
        (0, 1.2, "inconclusive", ""),
        (0, None, "inconclusive", ""),
        (-1, -0.1, "inconclusive", ""),
    ],
)
def test_verdicts(effect, paper, verdict, note):
    found = judged(effect + WOBBLE, paper)
    assert (found.verdict, found.note, found.seeds_needed) == (verdict, note, None)


def test_a_papers_best_cell_may_have_been_luckier():
    assert [judged(2 + WOBBLE, 8, paper_best_of=n).verdict for n in (1, 30)] == ["smaller", "holds"]


def test_seeds_are_paired():
    assert judge([helps()], table([[10, 50, 90]], [[9, 49.1, 88.9]]))[0].verdict == "holds"


def test_a_verdict_waits_for_the_planned_seeds_and_uses_no_others():
    early = judged([5, 5.1, 4.9, 5], seeds=5)
    assert (early.verdict, early.note, early.seeds_needed) == ("not run", "4 of 5 seeds", 5)
    assert early.effect == (5, None, None, None, 4)
    late = judged([1, -1, 0, *[9] * 20], seeds=3)
    assert (late.verdict, late.effect.mean, late.effect.n, late.planned) == ("inconclusive", 0, 3, True)


def test_other_seeds_do_not_stand_in_for_a_planned_one():
    cells = table([[5, 5.1, 4.9, 5]], [[0] * 4])
    del cells[0].finished[1]
    assert judge([helps(seeds=3)], cells)[0].verdict == "not run"


def test_a_claim_without_a_count_takes_the_commands_seeds_and_is_not_planned():
    cells = table([[99, 5, 5.1, 4.9]], [[0] * 4])
    found, too_few = (judge([helps()], cells, seeds)[0] for seeds in ([1, 2, 3], [1, 2]))
    assert (found.verdict, found.effect.mean, found.planned) == ("holds", 5, False)
    assert (too_few.verdict, too_few.seeds_needed) == ("not run", 3)


@pytest.mark.parametrize(("seed", "verdict"), [(2, "inconclusive"), (3, "holds")])
def test_only_a_planned_seed_that_diverges_spoils_a_verdict(seed, verdict):
    cells = table([[5, 5.1, 4.9, 5]], [[0] * 4])
    del cells[1].finished[seed]
    cells[1].diverged.add(seed)
    assert judge([helps(seeds=3)], cells)[0].verdict == verdict


def test_a_claim_pools_its_cells_over_the_seeds_that_all_of_them_have():
    (found,) = judge([helps()], table([[5, 5, 5, 5]], [[4, 4, 4, 0], [1, 2, 3]], paper=(9, 7)))
    assert (found.effect.mean, found.effect.n, found.paper) == (2, 3, 2)


def test_a_difference_of_differences():
    more_when_small = helps(
        higher=[{"method": "none", "size": 0}, {"method": "new", "size": 1}],
        lower=[{"method": "new", "size": 0}, {"method": "none", "size": 1}],
    )
    assert judge([more_when_small], table([[20], [6]], [[16], [5]]))[0].effect.mean == 3


def test_a_family_shares_its_level_and_leaves_the_others_alone():
    found = judge([helps(), helps(), helps(family="headline")], table([WOBBLE], [[0] * 5]))
    assert [each.effect.high for each in found] == pytest.approx(
        stats.t.isf([0.0125, 0.0125, 0.025], 4) / 5**0.5
    )


def test_someone_who_follows_the_advice_is_misled_at_most_one_time_in_twenty():
    """No effect is real. One user trains the seeds that the report asks for; the other, until it is sure."""
    rng, trials = np.random.default_rng(0), 1200
    claims = [helps(lower={"method": "new", "size": size}, seeds=3 + size) for size in range(2)]
    unplanned = [claim.model_copy(update={"seeds": None}) for claim in claims]
    sure = {"holds", "smaller", "reversed"}
    misled_by_advice = misled_by_peeking = 0
    for _ in range(trials):
        errors = rng.normal(0, 3, 10) + rng.normal(6, 1, (3, 10))  # a seed's luck is shared by its cells

        def after(seeds, claims, errors=errors):
            return judge(claims, table(errors[:1, :seeds], errors[1:, :seeds], paper=(7, 6)))

        seen = found = after(1, claims)
        while advice := max(each.seeds_needed or 0 for each in found):
            seen = seen + (found := after(advice, claims))
        misled_by_advice += any(each.verdict in sure for each in seen + after(10, claims))
        misled_by_peeking += any(each.verdict in sure for n in (3, 4, 6, 10) for each in after(n, unplanned))
    assert 0 < misled_by_advice <= stats.binom.ppf(0.99, trials, 0.05) < misled_by_peeking


def test_beating_the_best_baseline_means_beating_each():
    """The noisy baseline is no worse than the new method, even where the steady one has the lower mean."""
    rng, trials, control = np.random.default_rng(0), 1000, helps(best_higher_of=["noisy"], seeds=5)
    verdicts = []
    for _ in range(trials):
        steady = table([rng.normal(1, 0.1, 5)], [rng.normal(0, 0.1, 5)])
        verdicts.append(
            judge([control], steady, variants={"noisy": table([rng.normal(0, 5, 5)], [])})[0].verdict
        )
    assert verdicts.count("holds") <= stats.binom.ppf(0.99, trials, 0.025)
    assert len(verdicts) - verdicts.count("inconclusive") <= stats.binom.ppf(0.99, trials, 0.05)


@pytest.mark.parametrize(
    ("verdicts", "words"),
    [
        (["holds"], "holds"),
        (["not run", "not run"], "not run"),
        (["holds", "holds"], "holds under 2 of 2 readings"),
        (["reversed", "not run"], "reversed under 1 of 2 readings, not run under 1"),
        (
            ["reversed", "holds", "smaller", "holds", "reversed"],
            "depends on the reading: holds under 2 of 5 readings, smaller under 1, reversed under 2",
        ),
    ],
)
def test_no_reading_is_crowned(verdicts, words):
    assert overall(verdicts) == words

"""A comparison's intervals and verdicts, on simulated runs."""

import numpy as np
import pytest
from scipy import stats

from goodnoise.experiments.report.comparison import Findings
from goodnoise.experiments.report.paired import accuracies, crossed_estimate, standings
from goodnoise.experiments.store.comparisons import Comparison

REPEATS = 400
MOST_MISTAKES = stats.binom.ppf(0.95, REPEATS, 0.05)


def simulated(rng, seeds=5, images=500, by_image=0.0, by_seed=0.1, by_run=0.5, gain=0.0):
    """The answers of a baseline and three rivals, which are alike but for the first rival's `gain`.

    An image is right if a sum of normal terms is above 0. All share its difficulty, and each contender has
    an effect of its own on each image, on each seed, and on each image under each seed.
    """
    margins = rng.normal(1, 1, images) + rng.normal(0, by_image, (4, 1, images))
    margins = margins + rng.normal(0, by_seed, (4, seeds, 1)) + rng.normal(0, by_run, (4, seeds, images))
    margins[1] += gain
    return margins > 0


def rare_losses(rng):
    """The rivals gain a little on most images, and lose as much in all on a few that a test set can miss."""
    is_rare = rng.random(40) < 0.05
    chances = [np.where(is_rare, 1, 0.9), *[np.where(is_rare, 0, 0.9 + 0.05 / 0.95)] * 3]
    return rng.random((4, 30, 40)) < np.array(chances)[:, None]


def judged(correct, labels=None):
    baseline, *rivals = (accuracies(each, labels, balanced=labels is not None) for each in correct)
    return standings(baseline, dict(zip("abc", rivals, strict=True)), tried=3)


@pytest.mark.parametrize(
    "world",
    [
        simulated,
        lambda rng: simulated(rng, images=20),
        lambda rng: simulated(rng, images=20, by_image=1, by_seed=0, by_run=0),
        lambda rng: simulated(rng, by_image=1, by_seed=0, by_run=0.1),
        lambda rng: simulated(rng, images=2000, by_seed=0.5),
        lambda rng: simulated(rng, seeds=2, images=2000, by_seed=0.3, by_image=0.3),
        rare_losses,
    ],
    ids=["usual", "few images", "few images, equal seeds", "by image", "by seed", "two seeds", "rare losses"],
)
def test_without_an_effect_a_verdict_is_rare(world):
    rng = np.random.default_rng(0)
    found = [judged(world(rng)) for _ in range(REPEATS)]
    assert sum(any(each.verdict == "helps" for each in rivals) for rivals in found) <= 0.05 * REPEATS
    assert sum(any(each.verdict != "not shown" for each in rivals) for rivals in found) <= MOST_MISTAKES
    assert sum(any(each.beats for each in rivals) for rivals in found) <= MOST_MISTAKES


def test_balanced_accuracy_has_the_same_guarantee():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1, 3], [200, 20, 4])
    found = [judged(simulated(rng, images=224, by_image=1), labels) for _ in range(REPEATS)]
    assert sum(any(each.verdict != "not shown" for each in rivals) for rivals in found) <= MOST_MISTAKES
    only_the_commonest = np.tile(labels == 0, (2, 1))
    assert crossed_estimate(accuracies(only_the_commonest, labels, True)).mean == pytest.approx(100 / 3)


def test_a_planted_effect_is_found_and_its_interval_holds_the_truth():
    rng, spread = np.random.default_rng(0), np.sqrt(1 + 0.2**2 + 0.03**2 + 0.5**2)
    truth = 100 * (stats.norm.cdf(1.25 / spread) - stats.norm.cdf(1 / spread))  # 5 points
    worlds = (simulated(rng, images=2000, by_image=0.2, by_seed=0.03, gain=0.25) for _ in range(100))
    planted = [next(each for each in judged(world) if each.name == "a") for world in worlds]
    assert sum(each.verdict == "helps" for each in planted) >= 90
    assert sum(each.low < truth < each.high for each in planted) >= 95


def test_equal_answers_leave_room_for_a_gain():
    """After n images without a difference, a share of 3/n may still have one."""
    same = np.ones((4, 5, 100), bool)
    assert all(3 < each.high < 4 for each in judged(same))


def findings(metric="error", **wrong):
    """Each contender gets its first so many of 1,000 images wrong on both seeds. None has diverged."""

    def entry(name, count):
        correct = None if count is None else "0" * count + "1" * (1000 - count)
        runs = [
            {"key": "", "seed": seed, "correct": correct, "commit": "", "hardware": ""} for seed in (0, 1)
        ]
        return {"regularizer": name, "chosen": "", "trials": [], "finals": runs}

    facts = {"command": "", "budget": "paper", "task": "", "unit": "", "validation_images": 0, "versions": {}}
    rivals = [entry(*item) for item in wrong.items()]
    return Findings(
        Comparison(**facts, metric=metric, labels=[0] * 1000, baseline=entry("none", 200), rivals=rivals)
    )


@pytest.mark.parametrize(
    ("wrong", "words", "ranks"),
    [
        ({"a": 150, "b": 100}, "b and a help, b by 10.00 points", ["1", "2"]),
        ({"a": 199, "b": 100}, "and it is better than every other rival.", ["1", "2"]),
        ({"a": 101, "b": 100, "c": 300}, "not shown to be better than a; c harms.", ["1–2", "1–2", "3"]),
        ({"a": 198, "b": 200}, "a gain of up to 0.65 points is still possible, with a.", ["1–2", "1–2"]),
        ({"a": None, "b": 300}, "No regularizer is shown to help; b harms; a diverged.", ["1", ""]),
    ],
)
def test_the_sentence_and_the_ranks_say_only_what_is_shown(wrong, words, ranks):
    found = findings(**wrong)
    assert words in found.sentence
    assert [row[0] for row in found.table.rows[1:]] == ranks


@pytest.mark.parametrize(("metric", "mean", "difference"), [("error", 10, -10), ("accuracy", 90, 10)])
def test_a_difference_is_in_the_metric(metric, mean, difference):
    header, _, values = findings(metric, a=100).summary_rows()
    row = dict(zip(header, values, strict=True))
    assert (row["mean"], row["difference"], row["verdict"]) == (mean, difference, "helps")
    assert row["difference_low"] < difference < row["difference_high"]


def test_an_impossible_gain_is_never_named():
    found = findings(a=200)
    found.comparison.rivals[0].finals[1] = findings(a=100).comparison.rivals[0].finals[1]
    assert "2 seeds and 1,000 test images are too few to rule out any gain" in found.sentence

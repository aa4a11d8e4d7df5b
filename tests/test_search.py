"""`interval()` with `trials=N`."""

import math
import shlex
from pathlib import Path

import pytest

from goodnoise.experiments.config.search import Interval, draw_trials
from tests.conftest import TINY, rows, run_folders, write
from tests.test_settings_act import planned

RATES = "recipe.lr=tag(log,interval(0.001,0.1))"


def test_trials_spread_evenly_and_more_only_add_to_fewer():
    ranges = {"rate": Interval(0.001, 0.1, log=True), "share": Interval(0.2, 0.6), "patch": ["2x2", "4x4"]}
    trials = draw_trials(ranges, 16)
    rates = [int(8 * math.log10(trial["rate"] / 0.001)) for trial in trials]
    shares = [int(40 * (trial["share"] - 0.2)) for trial in trials]
    assert sorted(rates) == sorted(shares) == list(range(16))
    assert [trial["patch"] for trial in trials].count("2x2") == 8
    assert draw_trials(ranges, 5) == trials[:5] == draw_trials(dict(reversed(ranges.items())), 100)[:5]


def test_the_points_never_move():
    """Stored runs have them in their keys."""
    trials = draw_trials({"a": Interval(0.001, 0.1, log=True), "b": Interval(0, 1)}, 3)
    assert trials == [{"a": 0.00464, "b": 0.667}, {"a": 0.0464, "b": 0.167}, {"a": 0.01468, "b": 0.917}]


def test_trials_differ_until_there_are_no_more():
    assert sorted(trial["n"] for trial in draw_trials({"n": Interval(2, 5, whole=True)}, 9)) == [2, 3, 4, 5]
    narrow = [trial["x"] for trial in draw_trials({"x": Interval(0.9, 0.90001)}, 3000)]
    assert len(set(narrow)) == 3000
    assert 0.9 <= min(narrow) < max(narrow) <= 0.90001


@pytest.mark.parametrize(
    ("arguments", "kind"),
    [
        ("recipe.batch_size=tag(log,interval(16,128))", int),
        ("dataset.train_size=interval(100,900)", int),
        ("regularizer=none,dropblock regularizer.layer.block_size=interval(1,7)", int),
        ("recipe.lr=int(interval(1,9))", int),
        ("recipe.momentum=interval(0,1)", float),
        ("regularizer=own regularizer.alpha=interval(1,9)", float),  # though its file has a whole number
    ],
)
def test_whole_numbers_where_the_setting_needs_them(arguments, kind):
    write("mine/regularizer/own.yaml", "{_target_: goodnoise.regularizers.mixup.MixUp, alpha: 1}")
    key = arguments.split()[-1].partition("=")[0]
    cells = planned(*arguments.split(), "trials=4", config_dir="mine")
    values = [each.cell.axes[key] for each in cells if key in each.cell.axes]
    assert [value.isdecimal() for value in values] == [kind is int] * 4


def test_a_search_resumes_grows_and_is_repeated_by_its_command(goodnoise):
    search = ["train", "-m", *TINY, RATES, "regularizer=none,cutout", "dataset.validation=0.2", "name=s"]
    goodnoise(*search, "trials=2")
    assert "6 runs (4 done, 2 to do)" in goodnoise(*search, "trials=3").out
    summary = rows("results/sweeps/s/summary.csv")
    assert [row["recipe.lr"] for row in summary] == ["0.00464"] * 2 + ["0.0464"] * 2 + ["0.01468"] * 2
    assert [bool(row["difference"]) for row in summary] == [False, True] * 3

    command = Path("results/sweeps/s/summary.md").read_text(encoding="utf-8").strip().splitlines()[-1]
    assert "6 runs (6 done, 0 to do)" in goodnoise(*shlex.split(command)[1:], "dry_run=true").out
    assert len(run_folders()) == 6


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (f"train -m {RATES}", "such as trials=16"),
        (f"reproduce table5 {RATES}", "use `train -m`"),
        (f"train {RATES} trials=2", "add -m"),
        ("train -m recipe.lr=0.1,0.2 trials=2", "trials=2 needs an interval"),
        ("train -m recipe.lr=interval(0.2,0.1) trials=2", "to a larger one"),
        ("train -m recipe.lr=tag(log,interval(0,1)) trials=2", "must start above 0"),
        ("train -m recipe.lr=tag(lg,interval(0.1,1)) trials=2", "The only tag is log"),
        ("train -m recipe.rl=interval(0.1,1) recipe.steps=2 trials=2", "no setting recipe.rl"),
        ("train -m seed=interval(0,9) trials=2", "whole number from 0 up"),
        (f"train -m {RATES} trials=2 --cfg job", "Give recipe.lr one value"),
    ],
)
def test_a_search_that_cannot_be_drawn_is_refused(goodnoise, arguments, message):
    assert message in goodnoise(*arguments.split(), *TINY, code=1).err
    assert not Path("runs").exists()

"""`goodnoise compare`, from its command to its files. `test_paired.py` has its statistics."""

import json
import shlex
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from goodnoise.experiments.config.command import read_command
from goodnoise.experiments.config.composer import composing
from goodnoise.experiments.config.contenders import read_lineup
from goodnoise.experiments.data.splits import Split
from goodnoise.experiments.studies.network import runner
from tests.conftest import TINY, rows, run_folders, write
from tests.test_docs import follow

SMALL = ("trials=2", "seeds=2", "name=c")
FOLDER = Path("results/comparisons/c")
COLUMNS = "regularizer chosen mean sd ci_low ci_high n difference difference_low difference_high verdict"


def lineup(*arguments, config_dir=None):
    with composing(config_dir and Path(config_dir)) as composer:
        return read_lineup(read_command(arguments, composer, default_trials=True), composer)


def record(key):
    return json.loads(Path("runs", key, "record.json").read_text())


def photographs(**sizes):
    """Two classes with so many images each in each split, and the arguments for three steps on them."""
    rng = np.random.default_rng(0)
    for split, size in sizes.items():
        for label in "ab":
            Path("photos", split, label).mkdir(parents=True)
            for number in range(size):
                pixels = rng.integers(256, size=(8, 8, 3), dtype=np.uint8)
                Image.fromarray(pixels).save(f"photos/{split}/{label}/{number}.png")
    return "dataset=folder", "dataset.path=photos", "recipe.steps=3", "recipe.batch_size=4", *TINY[1:]


def test_a_comparison_from_its_cost_to_its_files(goodnoise, monkeypatch):
    command = ("compare", *TINY, *SMALL, "regularizer=cutout,mixup")
    cost = goodnoise(*command, "dry_run=true").out
    assert "12 runs (0 done, 12 to do)" in cost
    assert "Estimated time" in cost
    assert not list(Path().iterdir())

    def split_without_test_images(data, dataset, seed, split=runner.split):
        splits = split(data, dataset, seed)
        unusable = Split(None, splits.test.labels)
        return splits._replace(test=unusable) if dataset.validation else splits

    monkeypatch.setattr(runner, "split", split_without_test_images)
    assert "shown to help" in " ".join(goodnoise(*command).out.split("\n\n")[-1].split())
    summary = {row["regularizer"]: row for row in rows(FOLDER / "summary.csv")}
    assert list(summary["none"]) == COLUMNS.split()
    runs = rows(FOLDER / "runs.csv")
    for name, row in summary.items():
        trials, finals = (
            [run for run in runs if (run["regularizer"], run["stage"]) == (name, stage)]
            for stage in ("trial", "final")
        )
        assert [run["seed"] for run in trials + finals] == ["1000", "1000", "0", "1"]
        assert row["chosen"] == min(trials, key=lambda run: float(run["validation"]))["settings"]
        for trial in trials:
            assert all(result.startswith("validation ") for result in record(trial["key"])["results"])
            assert not Path("runs", trial["key"], "predicted.json").exists()
        errors = [record(run["key"])["results"]["error"] for run in finals]
        assert float(row["mean"]) == pytest.approx(np.mean(errors))
        recipe = record(finals[0]["key"])["settings"]["recipe"]
        assert summary["none"]["chosen"] == "recipe.lr={lr} recipe.weight_decay={weight_decay}".format(
            **recipe
        )

    # Its printed command repeats it, also from runs that have not kept their predictions.
    drawn = {file: file.read_bytes() for file in FOLDER.iterdir()}
    for file in Path("runs").glob("*/predicted.json"):
        file.unlink()
    (printed,) = [line for line in drawn[FOLDER / "summary.md"].decode().splitlines() if "goodnoise" in line]
    assert "(12 done, 0 to do)" in goodnoise(*shlex.split(printed)[1:], "name=c").out
    assert (FOLDER / "comparison.json").read_bytes() == drawn[FOLDER / "comparison.json"]

    # Other settings under the same name lose nothing, and a report needs no runs.
    assert "They are kept in" in goodnoise(*command, "regularizer=cutout").out
    (kept,) = FOLDER.parent.glob("c-*")
    shutil.rmtree("runs")
    for file in kept.glob("summary.*"):
        file.unlink()
    goodnoise("report")
    assert {file.name: file.read_bytes() for file in kept.iterdir()} == {f.name: b for f, b in drawn.items()}

    write(FOLDER / "comparison.json", '{"format": 2}')
    assert "has format 2" in goodnoise("report", code=1).err


def test_the_trials_are_as_many_for_each_and_leave_the_users_settings_alone():
    default = lineup()
    assert [rival.name for rival in default.rivals] == ["patchshuffle", "cutout", "mixup"]
    assert [len(each.trials) for each in (default.baseline, *default.rivals)] == [4] * 4
    assert default.baseline.trials[0] == {"recipe.lr": 0.01, "recipe.weight_decay": 0.0005}

    names = "regularizer=none,patchshuffle,mixup,patchshuffle+cutout"
    own = lineup(names, "recipe.lr=0.02", "regularizer.patch=3x3", "regularizer.mixup.alpha=0.3")
    assert list(own.baseline.ranges) == ["recipe.weight_decay"]
    shuffle, mixup, both = own.rivals
    assert (shuffle.fixed, mixup.fixed) == ({"regularizer.patch": "3x3"}, {"regularizer.mixup.alpha": 0.3})
    assert list(shuffle.ranges) == ["regularizer.epsilon", "regularizer.layers"]
    assert not mixup.is_tuned
    assert [key.split(".", 1)[1] for key in both.ranges] == [
        *("patchshuffle.epsilon", "patchshuffle.layers", "cutout.size")
    ]

    (mixup,) = lineup("regularizer=mixup", "regularizer.alpha=interval(4,8)").rivals
    assert all(4 < trial["regularizer.alpha"] < 8 for trial in mixup.trials)


def test_a_diverged_trial_loses_and_a_diverged_rival_has_no_verdict(goodnoise):
    write("mine/huge.py", "import torch\nclass Huge(torch.nn.Module):\n"
          "    def __init__(self, by): super().__init__(); self.by = by\n"
          "    def forward(self, x): return x + self.by * torch.rand_like(x) * self.training")  # fmt: skip
    write("mine/regularizer/huge.yaml", "layer: {_target_: huge.Huge, by: 1.0e+18}")
    settings = (
        "regularizer=cutout,huge",
        "regularizer.size=0.5",
        "recipe.lr=0.01,1e30",
        "recipe.weight_decay=0",
    )
    ran = goodnoise("compare", *TINY, *SMALL, *settings, "--config-dir", "mine")
    assert "huge: not tuned" in ran.out
    baseline, cutout, huge = rows(FOLDER / "summary.csv")
    assert baseline["chosen"] == "recipe.lr=0.01"
    assert (cutout["n"], huge["mean"], huge["verdict"]) == ("2", "", "not shown")
    assert "huge diverged" in (FOLDER / "index.html").read_text(encoding="utf-8")


def test_a_folders_own_validation_set_is_used_or_else_a_share_is_held_out(goodnoise):
    command = ("compare", *photographs(train=30, val=7, test=5), "regularizer=cutout", "dry_run=true")
    assert "14 validation images, the data set's own" in goodnoise(*command).out
    assert "12 validation images, held out" in goodnoise(*command, "dataset.validation_dir=null").out
    assert "30 validation images, held out" in goodnoise(*command, "dataset.validation=0.5").out


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ({"train": 2, "test": 5}, "too few images to validate on: photos has 0"),
        ({"train": 30, "val": 3, "test": 5}, "too few images to validate on: photos has 6"),
        ({"train": 30, "test": 2}, "too few images to test on: photos has 4"),
    ],
)
def test_too_few_images_are_refused(goodnoise, sizes, message):
    assert message in goodnoise("compare", *photographs(**sizes), code=1).err
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("regularizer=none", "Name a rival"),
        ("regularizer=mixpu", "there is no regularizer=mixpu"),
        ("regularizer=cutout regularizer.alpha=1", "a setting of none of the rivals"),
        ("regularizer=cutout regularizer.size=interval(2,3)", "regularizer=cutout"),
        ("recipe.rl=0.1,0.2", "no setting recipe.rl"),
        ("model=lenet,lenet5", "model takes one value"),
        ("dataset.validation=0.1,0.2", "dataset.validation takes one value"),
        ("dataset=iris", "trains networks on images"),
        ("measure=entropy_busiest", "should be one of error, accuracy"),
        ("seeds=1", "one seed gives no interval"),
    ],
)
def test_what_cannot_be_compared_is_refused_before_any_training(goodnoise, arguments, message):
    assert message in goodnoise("compare", *TINY, *arguments.split(), code=1).err
    assert not run_folders()


def test_the_walk_through_the_docs(goodnoise):
    def with_a_small_model(command, *arguments):
        small = ("model.arch=test_resnet", "model.pretrained=false", "dataset.size=64", "trials=1", "seeds=2")
        return goodnoise(command, *arguments, *small * (command == "compare"))

    assert follow("compare.md", with_a_small_model) == 5
    assert {"summary.pdf", "summary.tex"} < {
        file.name for file in Path("results/comparisons/clothes").iterdir()
    }


def test_a_stopped_comparison_goes_on_to_the_same_answer(goodnoise, monkeypatch):
    command, run = ("compare", *TINY, *SMALL, "regularizer=cutout"), runner.run

    def stop_in_the_second_stage(context, experiments):
        if len(run_folders()) == 3:
            signal.raise_signal(signal.SIGTERM)
        return run(context, experiments)

    with monkeypatch.context() as patch:
        patch.setattr(runner, "run", stop_in_the_second_stage)
        goodnoise(*command, code=130)
    assert not FOLDER.exists()
    assert "8 runs (3 done, 5 to do)" in goodnoise(*command).out
    goodnoise(*command, "runs_dir=again", "name=again")
    assert rows(FOLDER / "runs.csv") == rows("results/comparisons/again/runs.csv")


def test_four_trials_try_each_patch_in_each_place_and_only_places_that_the_model_has():
    shuffle = lineup().rivals[0]
    assert len({(trial["regularizer.patch"], trial["regularizer.layers"]) for trial in shuffle.trials}) == 4
    assert "regularizer.layers" not in lineup("model.stages=[]").rivals[0].ranges


def test_the_recipes_own_rate_is_tried_also_beside_another_tuned_setting():
    first = lineup("recipe.momentum=0.5,0.9").baseline.trials[0]
    assert (first["recipe.lr"], first["recipe.weight_decay"]) == (0.01, 0.0005)


def test_a_layer_that_fails_on_small_maps_is_refused_with_the_place(goodnoise):
    refusal = goodnoise(
        "compare", *TINY, "dataset=cifar10", "model=resnet18", "regularizer=dropblock", code=1
    ).err
    assert "whose maps are 256x2x2" in refusal

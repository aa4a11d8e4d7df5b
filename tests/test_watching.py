"""A run while it trains: `metrics.csv`, the progress display, `goodnoise runs` and TensorBoard."""

import csv
import shutil
from importlib import metadata
from pathlib import Path

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from goodnoise.experiments.runs import progress
from goodnoise.experiments.studies.network import runner
from goodnoise.experiments.training import live_curve
from goodnoise.experiments.training.train import Trainer
from tests.conftest import TINY, is_a_run, own_model, rows, run_folders, same_runs
from tests.results import watch_figures
from tests.test_training import interrupt_at

RUN = ("train", *TINY, "recipe.steps=20")

# Predicting changes a buffer, and so the weights.
TOUCHY = """
class Net(nn.Module):
    def __init__(self, num_classes):
        super().__init__()
        self.linear, self.dropout = nn.Linear(784, num_classes), nn.Dropout()
        self.register_buffer("scale", torch.ones(()))

    def forward(self, x):
        if not self.training and len(x) == 20:
            self.scale *= 0.9
        return self.linear(self.dropout(x.flatten(1))) * self.scale
"""


def a_row_at_every_step(monkeypatch):
    monkeypatch.setattr(live_curve, "_SECONDS_BETWEEN_POINTS", 0)
    monkeypatch.setattr(live_curve, "_TRAINED_FOR_EACH_PREDICTED", 0)


def curve(runs_dir="runs"):
    (file,) = Path(runs_dir).glob("*/metrics.csv")
    return rows(file)


def test_rows_between_the_tenths_change_neither_those_nor_the_weights(goodnoise, monkeypatch):
    command = (*RUN, *own_model("touchy", TOUCHY), "recipe.steps=30")
    goodnoise(*command, "runs_dir=quiet")
    a_row_at_every_step(monkeypatch)
    losses, compute_gradients = [], Trainer.compute_gradients

    def noted(self, step):
        loss = compute_gradients(self, step)
        losses.extend([float(loss)] * is_a_run(self))
        return loss

    monkeypatch.setattr(Trainer, "compute_gradients", noted)
    goodnoise(*command)
    assert same_runs("quiet", "runs")
    assert curve()[2::3] == curve("quiet")
    assert all(row["held_out_error"] for row in curve())
    for first in (0, 1):
        found = [float(row["train_loss"]) for row in curve()[first::3]]
        assert found == pytest.approx(losses[first::3], rel=1e-5)


def test_the_error_is_measured_only_as_often_as_is_cheap(goodnoise, monkeypatch):
    monkeypatch.setattr(live_curve, "_SECONDS_BETWEEN_POINTS", 0)
    goodnoise(*RUN, "recipe.steps=120", "recipe.batch_size=50")  # 25 times the 20 test images are 10 steps
    assert [int(row["step"]) for row in curve()[:24] if row["held_out_error"]] == [10, 12, 22, 24]


def test_no_row_or_event_is_repeated_or_missing_after_a_stop_or_a_kill(goodnoise, monkeypatch):
    a_row_at_every_step(monkeypatch)
    command = (*RUN, "recipe.lr=0.02", "tensorboard=true")
    goodnoise(*command, "runs_dir=unbroken")

    def stop_after(step):
        with monkeypatch.context() as patch:
            interrupt_at(patch, step - 1)
            goodnoise(*command, code=130)
        assert curve() == curve("unbroken")[:step]

    stop_after(7)
    (checkpoint,) = Path("runs").glob("*/checkpoint.pt")
    shutil.copy(checkpoint, "earlier.pt")
    stop_after(13)
    # A kill leaves rows that the checkpoint does not have, and perhaps half a row.
    shutil.copy("earlier.pt", checkpoint)
    with checkpoint.with_name("metrics.csv").open("a") as file:
        file.write("14,0.0")
    last = curve("unbroken")[12]
    loss, error = (f"{float(last[column]):.3g}" for column in ("train_loss", "held_out_error"))
    assert f"step 13 of 20, loss {loss}, held-out error {error}%" in goodnoise("runs").out

    goodnoise(*command)
    assert curve() == curve("unbroken")
    (folder,) = Path("runs/tensorboard").iterdir()
    assert (
        folder.name
        == f"dataset=mnist model=lenet recipe.steps=20 recipe.lr=0.02 budget=smoke {run_folders()[0].name}"
    )
    events = EventAccumulator(str(folder)).Reload()
    for tag in ("train_loss", "held_out_error", "learning_rate"):
        assert [event.step for event in events.Scalars(tag)] == list(range(1, 21))
        assert [event.value for event in events.Scalars(tag)] == pytest.approx(
            [float(r[tag]) for r in curve()]
        )


def test_tensorboard_is_asked_for_before_any_training(goodnoise, monkeypatch):
    monkeypatch.setattr("goodnoise.experiments.training.tensorboard.find_spec", lambda _: None)
    assert "goodnoise[tensorboard]" in goodnoise(*RUN, "tensorboard=true", code=1).err
    assert not Path("runs").exists()


def test_the_progress_display_shows_the_step_the_loss_and_the_error(goodnoise, monkeypatch):
    monkeypatch.setattr(runner, "_PROGRESS_SECONDS", 0)
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0)
    interrupt_at(monkeypatch, 9)
    printed, last = goodnoise(*RUN, code=130).out, curve()[-1]
    loss, error = (f"{float(last[column]):.3g}" for column in ("train_loss", "held_out_error"))
    assert f"seed=0: step 10 of 20, loss {loss}, held-out error {error}%" in printed


def test_learning_curves_average_seeds_whose_other_rows_differ(goodnoise, monkeypatch):
    goodnoise(*RUN)
    a_row_at_every_step(monkeypatch)
    figures = watch_figures(monkeypatch)
    goodnoise(*RUN, "-m", "seeds=2")
    quiet, live = (rows(folder / "metrics.csv") for folder in run_folders())
    means = [
        (float(a["train_loss"]) + float(b["train_loss"])) / 2 for a, b in zip(quiet, live[1::2], strict=True)
    ]
    assert figures[-1].axes[0].lines[0].get_ydata() == pytest.approx(means)


def test_the_listing_shows_a_setting_that_only_one_run_has_and_the_csv_has_all(goodnoise):
    resnet = (
        "train",
        *TINY,
        "dataset=cifar10",
        "model.depth=8",
        "regularizer=patchshuffle",
        "regularizer.layers=0100",
    )
    goodnoise(*resnet)
    goodnoise(*resnet, "+model.dropout=0.123456789")
    listing = goodnoise("runs").out
    assert listing.count("model.dropout=0.123456789") == 1
    assert "model.depth" not in listing

    table = list(csv.DictReader(goodnoise("runs", "--csv").out.splitlines()))
    assert sorted(row["model.dropout"] for row in table) == ["", "0.123456789"]
    assert {(row["state"], row["regularizer.layers"], row["seed"]) for row in table} == {
        ("finished", "0100", "0")
    }
    assert all(0 <= float(row["error"]) <= 100 for row in table)
    assert goodnoise("runs", "--csv", "seed=1").out == "key,state\n"


def test_version(goodnoise, capsys):
    with pytest.raises(SystemExit, match="0"):
        goodnoise("--version")
    assert capsys.readouterr().out == f"goodnoise {metadata.version('goodnoise')}\n"

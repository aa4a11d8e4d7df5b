import csv
import os
import signal
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

import hypothesis
import pytest
import torch
import yaml

from goodnoise.experiments import cli
from goodnoise.experiments.config.composer import composing
from goodnoise.experiments.data.images import load_images
from goodnoise.experiments.data.preprocessing import fit_preprocessor
from goodnoise.experiments.data.splits import split
from goodnoise.experiments.training.fast.tuning import Tuning
from goodnoise.experiments.training.setup import build_trainer

hypothesis.settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
hypothesis.settings.load_profile("quick")
# A shell starts background jobs with Ctrl-C ignored, and the command would respect that.
signal.signal(signal.SIGINT, signal.default_int_handler)

REAL_DATA = Path(os.environ.get("GOODNOISE_DATA") or "/nonexistent").expanduser().absolute()
ROOT = Path(__file__).parents[1]
CPU = torch.device("cpu")
TINY = ("budget=smoke", "jobs=1", "threads=1", "device=cpu")


class Ran(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture(autouse=True, scope="session")
def _own_cache_folder(tmp_path_factory):
    """Tests share the answers of the fast path's check with each other, and never with the user."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    """Every test works in an empty folder, with no data and no downloads."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GOODNOISE_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("GOODNOISE_DOWNLOAD", "false")
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "argv", list(sys.argv))
    torch.set_num_threads(1)
    torch.manual_seed(0)


@pytest.fixture
def goodnoise(capsys):
    """Runs the command in this process, and checks its exit code."""

    def run(*arguments, code=0):
        capsys.readouterr()
        ran = Ran(cli.main([str(argument) for argument in arguments]), *capsys.readouterr())
        assert ran.code == code, ran.out + ran.err
        return ran

    return run


@pytest.fixture
def real_data(monkeypatch):
    """Points the command at the real data, or skips the test if that lacks `name`."""

    def need(name):
        if not (REAL_DATA / name).exists():
            pytest.skip(f"{name} is not in GOODNOISE_DATA")
        monkeypatch.setenv("GOODNOISE_DATA", str(REAL_DATA))
        return REAL_DATA / name

    return need


def composed(**settings):
    """An experiment. A double underscore in a name stands for a dot."""
    with composing() as composer:
        experiment, absent = composer.experiment({k.replace("__", "."): v for k, v in settings.items()})
    assert not absent
    return experiment


def options(**settings):
    with composing() as composer:
        return composer.options(settings)


def trainer_of(experiment, bf16=False, compiled=False, device=CPU):
    train = split(load_images(experiment.dataset, options()).data, experiment.dataset, 0).train
    preprocessor = fit_preprocessor(experiment.recipe.preprocessing, train)
    return build_trainer(experiment, 0, train, 10, preprocessor, device, Tuning(1, bf16, compiled))


def is_a_run(trainer):
    """As opposed to a trial on three batches of made-up images."""
    return len(trainer.batches.train) != 3 * trainer.recipe.batch_size


def own_model(name, source, **settings):
    """The arguments that choose a model of the user's, the class `Net` in `source`."""
    write(f"mine/{name}.py", f"import random, numpy, torch\nfrom torch import nn\n{textwrap.dedent(source)}")
    write(f"mine/model/{name}.yaml", yaml.safe_dump({"_target_": f"{name}.Net", **settings}))
    return "--config-dir", "mine", f"model={name}"


def rows(file):
    with Path(file).open(encoding="utf-8", newline="") as text:
        return list(csv.DictReader(text))


def run_folders(runs_dir="runs"):
    return sorted(path.parent for path in Path(runs_dir).glob("[!.]*/record.json"))


def weights(runs_dir="runs"):
    return {run.name: torch.load(run / "weights.pt", weights_only=True) for run in run_folders(runs_dir)}


def same_tensors(a, b):
    return a.keys() == b.keys() and all(torch.equal(a[name], b[name]) for name in a)


def same_runs(a, b):
    first, second = weights(a), weights(b)
    return first and first.keys() == second.keys() and all(same_tensors(first[k], second[k]) for k in first)


def write(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path

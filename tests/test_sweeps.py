import getpass
import re
import shutil
from pathlib import Path

import pytest

from goodnoise.experiments import machine
from goodnoise.experiments.config.command import read_command
from goodnoise.experiments.config.composer import composing
from goodnoise.experiments.config.schema import _code_identity
from goodnoise.experiments.report.layout import panels_of
from goodnoise.experiments.report.summaries import summarise
from goodnoise.experiments.runs.launch import Launcher
from goodnoise.experiments.runs.planning import plan_sweep
from tests.conftest import TINY, rows, run_folders, write
from tests.test_folder import fill

BOTH = "regularizer=none,patchshuffle"


def test_a_sweep_ends_in_a_summary_with_paired_differences(goodnoise):
    command = (
        "train",
        "-m",
        *TINY,
        BOTH,
        "regularizer.epsilon=0.50,1",
        "seed=0,1,2",
        "recipe.steps=9",
        "name=s",
    )
    out = goodnoise(*command).out
    assert "3 cells, 9 runs" in out
    assert "best on test, so optimistic" in out
    summary, lines = rows("results/sweeps/s/summary.csv"), rows("results/sweeps/s/summary.runs.csv")
    assert [line["regularizer.epsilon"] for line in summary] == ["", "0.5", "1"]
    errors = [
        [float(line["result"]) for line in lines if line["regularizer.epsilon"] == e] for e in ("", "1")
    ]
    assert float(summary[2]["difference"]) == pytest.approx((sum(errors[1]) - sum(errors[0])) / 3, abs=1e-4)
    assert {"summary.png", "learning_curves.png"} < {file.name for file in Path("results/sweeps/s").iterdir()}
    assert "(9 done, 0 to do)" in goodnoise(*command).out


def test_the_best_setting_is_chosen_on_validation_if_there_is_one(goodnoise):
    goodnoise("train", "-m", *TINY, "recipe.lr=0.01,0.02", "dataset.validation=0.3", "name=s")
    file = Path("results/sweeps/s/summary.runs.csv")
    first, second = (line["key"] for line in rows(file))
    assert all(line["validation"] for line in rows(file))
    header = "seed,reading,state,result,validation,key,format\n"
    write(file, f"{header}0,error,finished,1,9,{first},1\n0,error,finished,7,8,{second},1\n")
    goodnoise("report")
    summary = rows("results/sweeps/s/summary.csv")
    assert [(line["mean"], line["note"]) for line in summary] == [
        ("1", "baseline"),
        ("7", "best on validation"),
    ]


@pytest.mark.parametrize(
    ("arguments", "plot"),
    [
        ([BOTH], "bars"),
        ([BOTH, "regularizer.epsilon=0.1,0.2,0.3"], "curves"),
        ([BOTH, "regularizer.layers=001,010,100"], "bars"),
        ([BOTH, "regularizer.epsilon=0.1,0.2,0.3", "regularizer.patch=2x2,3x3,4x4"], "heatmap"),
        (["seed=0,1"], "bars"),
    ],
)
def test_the_plot_suits_the_axes(goodnoise, arguments, plot):
    with composing() as composer:
        spec = plan_sweep(read_command(arguments, composer), composer).spec
    assert [panel.plot for panel in panels_of(spec, summarise(spec.cells, {}, {}))] == [plot]
    goodnoise("train", "-m", *TINY, *arguments, "name=s")
    assert Path("results/sweeps/s/summary.png").exists()


def test_runs_lists_and_filters_and_copied_folders_merge(goodnoise):
    goodnoise("train", "-m", *TINY, BOTH, "regularizer.epsilon=0.1,0.2")
    goodnoise("train", *TINY, "seed=1", "runs_dir=other machine")
    shutil.copytree("other machine", "runs", dirs_exist_ok=True)
    assert "1 done" in goodnoise("train", *TINY, "seed=1").out

    def listed(*filters):
        return re.findall(r"\b[0-9a-f]{12}-s\d.*", goodnoise("runs", *filters).out)

    assert [len(listed(*f)) for f in [(), ("regularizer=none",), ("seed=1",), ("state=failed",)]] == [
        4,
        2,
        1,
        0,
    ]
    (line,) = listed("regularizer.epsilon=0.10", "state=finished")
    assert re.search(r"finished +error \d.*model=lenet.*regularizer.epsilon=0.1", line)
    assert "Did you mean regularizer?" in goodnoise("runs", "regulariser=none", code=1).err


def test_results_hold_no_path_user_name_or_environment(goodnoise, monkeypatch, tmp_path):
    monkeypatch.setenv("A_TOKEN", "hunter2")
    fill("a/images", "ab")
    fill("b/images", "abc")
    paths = f"dataset.path={tmp_path}/a/images,{tmp_path}/b/images"
    goodnoise(
        "train", "-m", "dataset=folder", paths, "recipe.steps=2", "jobs=1", f"runs_dir={tmp_path}/r", "name=s"
    )
    assert [line["dataset.path"] for line in rows("results/sweeps/s/summary.csv")] == ["images", "images (2)"]
    for file in Path("results/sweeps/s").glob("summary.*"):
        secrets = rf"hunter2|{re.escape(str(tmp_path))}|\b{re.escape(getpass.getuser())}\b"
        assert file.suffix in (".png", ".pdf") or not re.search(secrets, file.read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    ("cores", "gigabytes", "arguments", "expected"),
    [
        (8, 64, ["seeds=20"], (8, 1)),
        (8, 64, ["seeds=2"], (2, 4)),
        (8, 9, ["seeds=20", "dataset=cifar10"], (2, 4)),
        (8, 1, ["seeds=20", "dataset=cifar10"], (1, 8)),
        (8, 64, ["seeds=20", "threads=4"], (2, 4)),
        (8, 64, ["seeds=20", "jobs=3"], (3, 2)),
        (8, 64, ["seeds=20", "hydra/launcher=slurm"], (1, 4)),
    ],
)
def test_jobs_and_threads_respect_cores_and_memory(monkeypatch, cores, gigabytes, arguments, expected):
    monkeypatch.setattr(machine, "cores", lambda: cores)
    monkeypatch.setattr(machine, "memory", lambda: gigabytes * 10**9)
    with composing() as composer:
        request = read_command([*arguments, "device=cpu"], composer)
        launcher = Launcher(composer, request.hydra, request.options, plan_sweep(request, composer).runs())
    assert (launcher.jobs, launcher.threads) == expected


def test_memory_is_the_tightest_limit_around_the_process(monkeypatch, tmp_path):
    write("proc/self/cgroup", "0::/job/step\n")
    write("sys/fs/cgroup/job/memory.max", "1000000\n")
    write("sys/fs/cgroup/job/step/memory.max", "max\n")
    monkeypatch.setattr(machine, "Path", lambda path: tmp_path / path[1:] if path[:1] == "/" else Path(path))
    assert machine.memory() == 1_000_000


def test_editing_a_users_model_makes_a_new_run_but_a_comment_does_not(goodnoise):
    write("mine/model/linear.yaml", "_target_: edited_model.make")
    source = "from torch.nn import *\ndef make(num_classes): return Sequential(Flatten(), Linear(784, 10))\n"
    for text, runs in [(source, 1), (source + "# a note\n", 1), (source + "WIDTH = 2\n", 2)]:
        write("mine/edited_model.py", text)
        _code_identity.cache_clear()
        goodnoise("train", *TINY, "--config-dir", "mine", "model=linear")
        assert len(run_folders()) == runs

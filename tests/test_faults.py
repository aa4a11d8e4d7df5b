import errno
import os
import signal
import threading
import time
from pathlib import Path

import psutil
import pytest

from goodnoise.experiments.signals import handling, held_signals
from goodnoise.experiments.store.records import RunFolder
from tests import soak
from tests.conftest import TINY, rows, run_folders, same_runs, write
from tests.processes import alive, started, wait_until

FRAGILE = """
import sys
from torch import nn

class Fragile(nn.Linear):
    def __init__(self, num_classes, fault):
        super().__init__(784, num_classes)
        self.fault = fault

    def forward(self, x):
        if len(x) == 20 and self.fault == "raises":  # the test set, which comes after the checks
            raise RuntimeError("out of luck")
        if len(x) == 20 and self.fault == "exits":
            sys.exit(3)
        return super().forward(x.flatten(1))
"""


def write_fragile_model():
    write("mine/fragile.py", FRAGILE)
    write("mine/model/fragile.yaml", "_target_: fragile.Fragile\nfault: never")
    return "--config-dir", "mine", "model=fragile"


def test_failures_are_stored_and_listed_and_the_rest_finish(goodnoise):
    sweep = ("train", "-m", *TINY, *write_fragile_model(), "model.fault=raises,exits,never", "name=s")
    error = goodnoise(*sweep, code=1).err
    assert "model.fault=raises seed=0: RuntimeError: out of luck" in error
    assert "model.fault=exits seed=0: SystemExit: 3" in error
    assert [line["n"] for line in rows("results/sweeps/s/summary.csv")] == ["0", "0", "1"]
    assert ["fragile.py" in file.read_text() for file in Path("runs").glob("*/error.txt")] == [True, True]
    assert "2 runs" in goodnoise("runs", "state=failed").out
    assert "(1 done, 2 to do)" in goodnoise(*sweep, code=1).out


def test_kills_lose_nothing_and_a_parallel_sweep_equals_a_serial_one(goodnoise, tmp_path):
    goodnoise(*soak.SWEEP, "seeds=3", "jobs=1")
    (killed := tmp_path / "killed").mkdir()
    assert soak.soak(killed, 3, tmp_path, seeds=3) >= 2


@pytest.mark.parametrize("stop", [lambda c: os.killpg(c.pid, signal.SIGINT), lambda c: c.terminate()])
def test_ctrl_c_and_sigterm_save_and_stop_every_worker(stop):
    sweep = ("train", "-m", *TINY, "jobs=2", "recipe.steps=10000000", "seed=0,1,2")
    with started(*sweep) as command:
        wait_until(lambda: sum(f.read_bytes().count(b"\n") > 1 for f in Path("runs").rglob("*.events")) == 2)
        family = psutil.Process(command.pid).children(recursive=True)
        stop(command)
        output, _ = command.communicate(timeout=60)
        wait_until(lambda: not alive(family), 30)
    assert command.returncode == 130
    assert "same command goes on" in output
    assert "Traceback" not in output
    assert len(list(Path("runs").glob("*/checkpoint.pt"))) == 2


def test_the_sigterm_that_follows_a_requeue_is_no_request_to_stop():
    stops = []

    def requeue(*_):
        signal.raise_signal(signal.SIGTERM)
        stops.append("requeued")

    with handling([signal.SIGUSR2], requeue), handling([signal.SIGTERM], lambda *_: stops.append("stopped")):
        with held_signals():
            signal.raise_signal(signal.SIGUSR2)
        assert stops == ["requeued"]
        with held_signals():
            signal.raise_signal(signal.SIGTERM)
    assert stops == ["requeued", "stopped"]


def test_a_run_that_another_command_holds_is_left_for_last(goodnoise):
    goodnoise("train", *TINY, "runs_dir=other")
    (finished,) = run_folders("other")
    held = RunFolder(Path("runs") / finished.name)
    held.path.mkdir(parents=True)

    def other_command():
        with held.lock():
            wait_until(run_folders)  # the sweep has gone on to its next run
            time.sleep(0.5)
            held.finish(RunFolder(finished).record())

    thread = threading.Thread(target=other_command)
    thread.start()
    out = goodnoise("train", "-m", *TINY, "seed=0,1", "name=s").out
    thread.join()
    assert "Waiting for 1 run" in out
    assert not held.weights.exists()
    assert rows("results/sweeps/s/summary.csv")[0]["n"] == "2"


def test_two_commands_on_one_store_and_one_results_folder(goodnoise):
    sweep = ("train", "-m", *TINY, "seeds=6", "recipe.steps=30", "name=s")
    with started(*sweep) as first, started(*sweep) as second:
        outputs = [command.communicate(timeout=240)[0] for command in (first, second)]
    assert (first.returncode, second.returncode) == (0, 0), outputs
    assert len(rows("results/sweeps/s/summary.runs.csv")) == 6
    goodnoise(*sweep, "runs_dir=alone", "results_dir=alone")
    assert same_runs("alone", "runs")


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_full_or_read_only_disk_is_named_and_spoils_nothing(goodnoise, monkeypatch, code):
    sweep = ("train", "-m", *TINY, "name=s")
    goodnoise(*sweep)
    before = {file: file.read_bytes() for file in Path().rglob("*") if file.is_file()}

    def refuse(_):
        raise OSError(code, os.strerror(code))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", refuse)
        assert f"{os.strerror(code)}: 'results/sweeps/s/" in goodnoise(*sweep, "seeds=2", code=1).err
        assert f"{os.strerror(code)}: 'runs/" in goodnoise("train", *TINY, "seed=1", code=1).err
    assert before == {file: file.read_bytes() for file in before}
    assert not list(Path().rglob("*.partial"))
    goodnoise(*sweep, "seeds=2")
    assert rows("results/sweeps/s/summary.csv")[0]["n"] == "2"


def test_data_that_cannot_be_cached_still_loads(goodnoise):
    write("data/decoded", "a file in the folder's place")
    assert "mnist5k is ready" in goodnoise("data", "mnist5k").out


@pytest.mark.parametrize("text", ["", '{"format": 1, "key"', '{"format": 1}', "[]"])
def test_a_damaged_record_is_named_and_the_run_is_done_again(goodnoise, text):
    goodnoise("train", *TINY)
    record = RunFolder(run_folders()[0]).record()
    write(run_folders()[0] / "record.json", text)
    assert "damaged" in goodnoise("runs").out
    assert "record.json is damaged" in goodnoise("train", *TINY).out
    assert RunFolder(run_folders()[0]).record().results == record.results


def test_damaged_weights_are_trained_again_when_they_are_needed(goodnoise):
    goodnoise("train", *TINY)
    (run_folders()[0] / "weights.pt").write_bytes(b"cut")
    assert "weights.pt is missing or damaged" in goodnoise("train", *TINY, "test_noise=uniform").out


def test_paths_with_spaces_accents_and_brackets(goodnoise):
    place = "Données (été), 1"
    goodnoise(
        "train", "-m", *TINY, "seed=0,1", f"runs_dir={place}/r", f"results_dir={place}/out", "name=ça va"
    )
    assert len(run_folders(f"{place}/r")) == 2
    assert rows(f"{place}/out/sweeps/ça va/summary.csv")[0]["n"] == "2"


def test_a_terminal_without_unicode_gets_the_table_and_the_files_keep_their_letters(monkeypatch):
    for name, value in {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}.items():
        monkeypatch.setenv(name, value)
    with started("reproduce", "table5", *TINY, "noise=occlusion", "test_noise.level=0.1") as command:
        printed = command.communicate()[0]
    assert command.returncode == 0, printed
    assert "Level ?" in printed
    assert "Level τ" in Path("results/smoke/table5.md").read_text(encoding="utf-8")

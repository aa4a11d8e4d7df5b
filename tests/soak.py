"""Kill a sweep at random moments, then compare it with an unbroken one. `make soak` runs the long form."""

import json
import os
import random
import signal
import sys
import tempfile
import time
from pathlib import Path

import psutil

from goodnoise.experiments.store.rows import read_rows
from goodnoise.experiments.store.tensor_files import load_tensors
from tests.conftest import rows, same_runs
from tests.processes import alive, started, wait_until

SWEEP = (
    *(
        "train",
        "-m",
        "budget=smoke",
        "dataset=cifar10",
        "model.depth=8",
        "model.widths=[4,4,4]",
        "+model.dropout=0.5",
    ),
    *(
        "regularizer=none,patchshuffle",
        "regularizer.layers=all",
        "regularizer.epsilon=0.5",
        "recipe.steps=40",
    ),
    *("jobs=2", "threads=1", "device=cpu", "compile=false", "checkpoint_seconds=0", "name=soak"),
)


def check_files(folder):
    for file in folder.rglob("[!.]*.*"):
        if ".launches" in file.parts:
            continue
        if file.suffix == ".pt":
            assert load_tensors(file), file
        elif file.suffix == ".json":
            json.loads(file.read_bytes())
        elif file.name.endswith(".runs.csv"):
            read_rows(file)
        elif file.suffix in (".csv", ".yaml"):
            assert file.read_bytes().endswith(b"\n"), file


def soak(folder, kills, unbroken, seeds):
    """Each kill hits the whole group, the command alone or one worker, once the workers have begun."""
    rng, finished, landed = random.Random(0), {}, 0
    for kill in range(kills):
        earlier = set(folder.glob("runs/.launches/*"))

        def working(earlier=earlier):
            return any(
                f.stat().st_size for f in folder.glob("runs/.launches/*/*.events") if f.parent not in earlier
            )

        with started(*SWEEP, f"seeds={seeds}", cwd=folder) as command:
            wait_until(lambda: command.poll() is not None or working())
            time.sleep(rng.uniform(0, 0.3))
            if command.poll() is None:
                landed += 1
                family = psutil.Process(command.pid).children(recursive=True)
                workers = [child for child in family if "LokyProcess" in " ".join(child.cmdline())]
                if kill % 3 == 0:
                    os.killpg(command.pid, signal.SIGKILL)
                else:
                    (command if kill % 3 == 1 or not workers else rng.choice(workers)).kill()
                command.communicate(timeout=120)
                wait_until(lambda family=family: not alive(family), 30)
        check_files(folder)
        records = {file: file.read_bytes() for file in folder.glob("runs/*/record.json")}
        assert records.items() >= finished.items(), "a finished run was lost or trained again"
        finished = records
    with started(*SWEEP, f"seeds={seeds}", cwd=folder) as command:
        assert command.wait() == 0, command.stdout.read()
    assert same_runs(unbroken / "runs", folder / "runs")
    assert rows(folder / "results/sweeps/soak/summary.csv") == rows(
        unbroken / "results/sweeps/soak/summary.csv"
    )
    assert not list(folder.glob("runs/*/.*.partial"))
    return landed


if __name__ == "__main__":
    kills = int(sys.argv[1]) if sys.argv[1:] else 50
    with tempfile.TemporaryDirectory() as unbroken, tempfile.TemporaryDirectory() as killed:
        with started(*SWEEP, f"seeds={kills}", "jobs=1", cwd=unbroken) as command:
            command.communicate()
        landed = soak(Path(killed), kills, Path(unbroken), seeds=kills)
    print(f"{landed} kills: no run lost, no file half-written, and the same weights as an unbroken sweep.")

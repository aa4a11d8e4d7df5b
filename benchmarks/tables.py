"""`table5` and `pi-figure3` from start to finish, beside the plain loop."""

import tempfile
from pathlib import Path

from benchmarks import plain
from benchmarks.timing import command, configured, table
from goodnoise.experiments import machine
from goodnoise.experiments.store.records import stored_runs

# The cells to run, the plain loop's settings, and the steps that it is timed for.
_TABLES = {
    "table5": ([], {"dataset": "mnist"}, 2500),
    "pi-figure3": (["noise=gaussian", "noise.ratio=0.5"], {"dataset": "stl10", "model": "lenet5"}, 60),
}


def _row(name: str) -> list[object]:
    picks, settings, steps = _TABLES[name]
    experiment, options = configured(settings)
    loop = plain.Loop(experiment, options.data_dir, steps // 5)
    seeds = max(1, machine.cores() // 2) if picks else 1  # every core has work, as in the whole table
    before = loop.step_seconds(steps)
    with tempfile.TemporaryDirectory() as folder:
        total = command("reproduce", name, *picks, f"seeds={seeds}", "device=cpu", cwd=folder)
        runs = sum(map(len, stored_runs(Path(folder, "runs")).values()))
    ours = total / runs
    step = (before + loop.step_seconds(steps)) / 2
    theirs = loop.setup_seconds + step * experiment.recipe.steps + loop.evaluation_seconds()
    return [f"`{name}`", runs, f"{ours:.0f}", f"{theirs:.0f}", loop.workers, f"**{theirs / ours:.1f}x**"]


def measure() -> str:
    header = ["Table", "Runs", "Ours, s a run", "Plain, s a run", "Its loader workers", "Speed-up"]
    return table(header, map(_row, _TABLES))

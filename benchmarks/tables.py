"""`table5` and `pi-figure3` from start to finish, beside the plain loop."""

from benchmarks import plain
from benchmarks.timing import command, configured, table
from goodnoise.experiments import machine

# A pick of each table, how many runs it has, the plain loop's settings, and the steps that it is timed for.
_TABLES = {
    "table5": (["noise=salt_pepper", "test_noise.level=0.3,0.5"], 4, {"dataset": "mnist"}, 1500),
    "pi-figure3": (["noise=gaussian", "noise.ratio=0.5"], 2, {"dataset": "stl10", "model": "lenet5"}, 60),
}


def _row(name: str) -> list[object]:
    picks, runs, settings, steps = _TABLES[name]
    experiment, options = configured(settings)
    loop = plain.Loop(experiment, options.data_dir, steps // 5)
    seeds = max(1, machine.cores() // 2)  # every core has work, as in the whole table
    before = loop.step_seconds(steps)
    ours = command("reproduce", name, *picks, f"seeds={seeds}", "device=cpu") / (runs * seeds)
    step = (before + loop.step_seconds(steps)) / 2
    theirs = loop.setup_seconds + step * experiment.recipe.steps + loop.evaluation_seconds()
    return [f"`{name}`", f"{ours:.0f}", f"{theirs:.0f}", loop.workers, f"**{theirs / ours:.1f}x**"]


def measure() -> str:
    header = ["Table", "Ours, s a run", "Plain, s a run", "Its loader workers", "Speed-up"]
    return table(header, map(_row, _TABLES))

"""Whether time grows faster than the job: each task at one size and at ten times that."""

import tempfile

import numpy as np

from benchmarks.timing import command, seconds, table
from goodnoise.experiments.pinoise import assess_noise


def _times(scale: int) -> dict[str, float]:
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2000 * scale, 8)), rng.normal(size=2000 * scale)
    times = {"`assess_noise`, 2,000 rows": seconds(lambda: assess_noise(x, x[:, 0] + noise > 0, noise))}
    overlapping = ("dataset=toy", "dataset.variance=0.1", f"dataset.per_class={350 * scale}")
    for model in ("svm", "dlsr"):
        dimension = ("train", *overlapping, "study=dimension_noise", "~points", f"model={model}")
        times[f"A run of dimension noise with `{model}`, 700 rows"] = command(*dimension)
    search = ("train", "dataset=toy", f"dataset.per_class={100 * scale}", "study.panel=searched")
    times["A search for rectifying points, 200 rows"] = command(*search)
    sweep = (
        "train",
        "-m",
        "dataset=signal",
        "study.samples=2",
        f"study.sigma=range(1,{100 * scale + 1})",
        "seeds=10",
    )
    with tempfile.TemporaryDirectory() as folder:
        times["Planning 1,000 runs of 100 settings"] = command(*sweep, "dry_run=true", cwd=folder)
        times["Launching, storing and summarising them"] = command(*sweep, cwd=folder)
        times["`report` on them"] = command("report", cwd=folder)
        times["`runs` on them"] = command("runs", cwd=folder)
    return times


def measure() -> str:
    small, large = _times(1), _times(10)
    rows = ([name, f"{small[name]:.1f}", f"{large[name]:.1f}"] for name in small)
    return table(["What", "Seconds", "At ten times the size"], rows)

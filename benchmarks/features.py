"""The commands for a user's own work, each on a small and a large input."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.timing import command, seconds, table
from goodnoise.experiments import load_runs

Row = tuple[str, float, float]


def _write_folder(root: Path, count: int, side: int, suffix: str) -> None:
    """Blurred random images, in a hundred classes."""
    rng = np.random.default_rng(0)
    for number in range(count):
        (folder := root / str(number % 100)).mkdir(parents=True, exist_ok=True)
        image = Image.fromarray(rng.integers(256, size=(16, 16, 3), dtype=np.uint8))
        image.resize((side, side), Image.Resampling.BILINEAR).save(folder / f"{number}.{suffix}")


def _folders(scratch: Path) -> Iterator[Row]:
    for count, side, suffix in [(60_000, 32, "png"), (100_000, 224, "jpg")]:
        _write_folder(scratch / "images", count, side, suffix)
        settings = ("dataset=folder", "dataset.path=images", f"dataset.size={side}", "dry_run=true")
        cold, warm = (command("train", *settings, cwd=scratch, GOODNOISE_DATA="data") for _ in range(2))
        yield f"A dry run on {count:,} {suffix.upper()} files of {side} px: first, then cached", cold, warm
        for folder in ("images", "data"):
            shutil.rmtree(scratch / folder)


def _searches(scratch: Path) -> Iterator[Row]:
    search = ("train", "-m", "dataset=mnist5k", "recipe.lr=tag(log,interval(0.001,0.1))", "dry_run=true")
    yield (
        "Planning a search of 10 trials, then 1,000",
        command(*search, "trials=10"),
        command(*search, "trials=1000"),
    )
    demo = ("compare", "dataset=mnist5k", "dataset.train_size=500", "recipe.steps=400")
    yield "`make compare`: first, then again", command(*demo, cwd=scratch), command(*demo, cwd=scratch)
    baselines = ("evaluate", "regularizer=none")
    yield (
        "`evaluate` on its five baselines: first, then again",
        command(*baselines, cwd=scratch),
        command(*baselines, cwd=scratch),
    )


def _listings(scratch: Path) -> Iterator[Row]:
    """Copies of the runs of `_searches`, under other seeds."""
    runs, copies, times = list((scratch / "runs").glob("*-s0")), scratch / "copies", []
    for first, end in [(0, 1000), (1000, 10_000)]:
        for seed in range(first, end):
            run = runs[seed % len(runs)]
            (folder := copies / f"{run.name.removesuffix('0')}{seed}").mkdir(parents=True)
            shutil.copy(run / "record.json", folder)
        times.append(seconds(lambda: load_runs(copies)))
    yield "`load_runs` on 1,000 runs, then 10,000", times[0], times[1]


def measure() -> str:
    with tempfile.TemporaryDirectory() as scratch:
        rows = [row for part in (_searches, _listings, _folders) for row in part(Path(scratch))]
    return table(["What", "First (s)", "Second (s)"], ([name, f"{a:.1f}", f"{b:.1f}"] for name, a, b in rows))

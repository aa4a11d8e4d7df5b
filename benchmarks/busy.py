"""One `goodnoise train` beside other busy programs, which leave it half of the cores."""

import subprocess
import sys
import tempfile

from benchmarks.timing import command, only_record, table
from goodnoise.experiments import machine

_CASES = {
    "LeNet, 1,500 steps": ("dataset=mnist5k", "recipe.steps=1500"),
    "ResNet-20, 30 steps": (
        "dataset=cifar10",
        "model.depth=20",
        "recipe.steps=30",
        "budget=smoke",
        "recipe.batch_size=128",
    ),
}


def _seconds(settings: tuple[str, ...], busy: int) -> float:
    """Of the run itself, as its record has them."""
    others = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(busy)]
    try:
        with tempfile.TemporaryDirectory() as folder:
            command("train", *settings, "device=cpu", cwd=folder)
            return only_record(folder).seconds
    finally:
        for other in others:
            other.kill()
            other.wait()


def measure() -> str:
    rows = []
    for name, settings in _CASES.items():
        _, alone, beside = (_seconds(settings, busy) for busy in (0, 0, max(1, machine.cores() // 2)))
        rows.append([name, f"{alone:.1f}", f"{beside:.1f}", f"{beside / alone:.1f}x"])
    return table(["Run", "Alone (s)", "Beside them (s)", "Slower by"], rows)

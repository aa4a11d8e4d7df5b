"""The commands that users wait for."""

import shutil
import tempfile
from pathlib import Path

from benchmarks.timing import command, table

_PUBLISHED = Path(__file__).parents[1] / "results/published"


def measure() -> str:
    times = {"`--help`": command("--help")}
    for name in ("pi-table2", "pi-figure4", "pi-figure5", "pi-figure6"):
        times[f"`reproduce {name}`"] = command("reproduce", name)
    with tempfile.TemporaryDirectory() as folder:
        times["`reproduce all budget=smoke`"] = command(
            "reproduce", "all", "budget=smoke", "device=cpu", cwd=folder
        )
        times["`report` of all 18 targets"] = command("report", cwd=folder)
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(_PUBLISHED, Path(folder, "results"))
        times["`reproduce table5` with nothing left to train"] = command("reproduce", "table5", cwd=folder)
    return table(
        ["Command", "Seconds"],
        ([name, f"{time:.2g}" if time < 10 else f"{time:.0f}"] for name, time in times.items()),
    )

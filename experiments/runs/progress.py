"""Follow the workers' events: bars on a terminal, plain lines elsewhere."""

import json
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn
from rich.table import Column

from goodnoise.experiments.console import console, counted, duration, say
from goodnoise.experiments.runs.runner import Run

_MOST_RUNS_LISTED = 100
_MOST_ACTIVE_LISTED = 16
_SECONDS_BETWEEN_LINES = 30


class ProgressDisplay:
    def __init__(self, runs: Sequence[Run], seconds: Sequence[float], folder: Path) -> None:
        self.folder = folder
        self.labels = {run.key: run.label for run in runs}
        self.weights = {run.key: max(cost, 1e-6) for run, cost in zip(runs, seconds, strict=True)}
        self.shares = dict.fromkeys(self.labels, 0.0)
        self.done: set[str] = set()
        self.busy: set[str] = set()
        self.failures: dict[str, str] = {}
        self._notes: set[str] = set()
        self._read: dict[Path, int] = {}
        self._worked = (
            0.0  # leaves out what resumed runs had done before, or the time left would be too short
        )
        self._started = self._said = time.monotonic()
        self._bars = Progress(
            TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, ratio=3)),
            TextColumn("{task.fields[status]}", markup=False, table_column=Column(no_wrap=True)),
            BarColumn(None, table_column=Column(ratio=1)),
            TaskProgressColumn(),
            console=console,
            transient=True,
            expand=True,
            refresh_per_second=2,
        )
        self._whole = self._bars.add_task("Starting", total=1, status="")
        self._active: dict[str, TaskID] = {}

    @contextmanager
    def following(self) -> Iterator[None]:
        over = threading.Event()

        def follow() -> None:
            while not over.wait(0.5):
                self._poll()

        thread = threading.Thread(target=follow, daemon=True)
        if console.is_terminal:
            self._bars.start()
        thread.start()
        try:
            yield
        finally:
            over.set()
            thread.join()
            self._poll()
            if console.is_terminal:
                self._bars.stop()

    def _poll(self) -> None:
        for file in self.folder.glob("*.events"):
            with file.open("rb") as events:
                events.seek(self._read.get(file, 0))
                whole_lines = (new := events.read())[: new.rfind(b"\n") + 1]
            self._read[file] = self._read.get(file, 0) + len(whole_lines)
            for line in whole_lines.splitlines():
                self._show(*json.loads(line))
        total = sum(self.weights.values())
        left = sum(weight * (1 - self.shares[key]) for key, weight in self.weights.items())
        now = time.monotonic()
        status = f"{len(self.done)} of {counted(len(self.labels), 'run')} done"
        if self._worked:
            status += f", about {duration(left / self._worked * (now - self._started))} left"
        self._bars.update(self._whole, description=status, completed=1 - left / total)
        if not console.is_terminal and left and now - self._said >= _SECONDS_BETWEEN_LINES:
            self._said = now
            say(f"{1 - left / total:.0%}: {status}")
            for task in self._bars.tasks[1 : 1 + _MOST_ACTIVE_LISTED]:
                say(f"{task.description}: {task.fields['status']}")

    def _show(self, key: str, kind: str, detail: Any) -> None:
        if kind == "note":
            if detail not in self._notes:  # every run of a sweep may have the same
                say(str(detail))
            self._notes.add(detail)
            return
        share, status = detail if kind == "progress" else (1, "")
        if key in self._active or kind == "done":
            self._worked += (share - self.shares[key]) * self.weights[key]
        self.shares[key] = share
        if kind == "progress":
            if key not in self._active:
                self._active[key] = self._bars.add_task(f"  {self.labels[key]}", total=1, status="")
            self._bars.update(self._active[key], completed=share, status=status)
            return
        if key in self._active:
            self._bars.remove_task(self._active.pop(key))
        if kind == "busy":
            self.busy.add(key)
        elif kind == "failed":
            self.failures[key] = str(detail)
            say(f"Failed: {self.labels[key]}")
        else:
            self.done.add(key)
            if 1 < len(self.labels) <= _MOST_RUNS_LISTED:
                say(f"[{len(self.done)}/{len(self.labels)}] {self.labels[key]}: {detail}")

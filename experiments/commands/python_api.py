"""`train` and `load_runs`, for scripts and notebooks."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import IO

import pandas as pd

from goodnoise.experiments.errors import RunDivergedError, RunFailedError, UserError
from goodnoise.experiments.openmp import brief_spinning
from goodnoise.experiments.runs.listing import list_runs, table_of
from goodnoise.experiments.store.records import Record, RunFolder


def train(*overrides: str, config_dir: str | os.PathLike[str] | None = None) -> Record:
    """Carry out one run, unless it has finished, and return its record.

    The run has a process of its own. It seeds global generators and sets threads, signal handlers and
    Hydra's state, none of which it could share with the caller or with a run in another thread.

    Args:
        overrides: as for `goodnoise train`, such as `"recipe.lr=0.02"`.
        config_dir: as `--config-dir`.

    Raises:
        ValueError: a setting or the data is wrong.
        RunFailedError: the run gave no result. It is a `RunDivergedError` if the loss was not finite.
    """
    if wrong := [override for override in overrides if not isinstance(override, str)]:
        raise TypeError(f'each override is a string of its own, such as "recipe.lr=0.02"; got {wrong[0]!r}')
    with tempfile.TemporaryDirectory() as scratch:
        answer_file = Path(scratch, "answer.json")
        code = _in_a_process(str(answer_file), os.fspath(config_dir or ""), *overrides)
        if not answer_file.exists():
            raise RunFailedError(f"the run's process ended early, with code {code}. See its output above.")
        outcome, detail = json.loads(answer_file.read_bytes())
    if outcome != "over":
        raise {"refused": UserError, "failed": RunFailedError, "stopped": KeyboardInterrupt}[outcome](detail)
    record = RunFolder(Path(detail)).record()
    assert record
    if record.state == "diverged":
        raise RunDivergedError(
            f"the run diverged: its loss is not finite. Try a lower recipe.lr. See {detail}"
        )
    return record


def load_runs(runs_dir: str | os.PathLike[str] = "runs") -> pd.DataFrame:
    """A row for each stored run, with its key, state, results and settings. Bitmasks stay text."""
    folder = Path(runs_dir).expanduser()
    if not folder.is_dir():
        raise FileNotFoundError(f"there is no folder {folder.absolute()}. Pass the runs_dir of your runs.")
    columns, rows = table_of(list_runs(folder, {}))
    return pd.DataFrame(rows, columns=columns)


def _in_a_process(*arguments: str) -> int:
    with subprocess.Popen(
        [sys.executable, "-P", "-u", "-m", "goodnoise.experiments.commands.single_run", *arguments],
        env=brief_spinning()
        | os.environ
        | {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONIOENCODING": "utf-8"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ) as process:
        assert process.stdin
        assert process.stdout
        try:
            _pass_on(process.stdout)
        finally:
            process.stdin.close()  # after an interrupt, this asks the run to save and stop
            _pass_on(process.stdout)
    return process.returncode


def _pass_on(output: IO[str]) -> None:
    """Through `print`, since a notebook does not show what another process writes."""
    for line in output:
        print(line, end="", flush=True)

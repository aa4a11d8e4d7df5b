"""The folder of each run, and its record."""

import hashlib
import json
from collections import defaultdict
from pathlib import Path
from typing import Any, Literal

import yaml
from filelock import BaseFileLock, FileLock
from pydantic import BaseModel

from goodnoise.experiments.errors import check_format
from goodnoise.experiments.files import write_text
from goodnoise.experiments.store.keys import split_key

RECORD_FORMAT = 1


class Record(BaseModel):
    """`record.json`. It is written last, so a run that has one is over."""

    format: int = RECORD_FORMAT
    key: str
    seed: int
    state: Literal["finished", "diverged"]
    results: dict[str, float]
    seconds: float
    data_checksum: str
    commit: str
    versions: str
    hardware: str
    precision: str = "fp64"
    threads: int = 1
    compiled: bool = False
    classes: list[str] = []
    checksums: dict[str, str] = {}  # of the trained network's files; records of version 0.1.0 have none
    settings: dict[str, Any]

    @property
    def fingerprint(self) -> str:
        return self.key.removesuffix(f"-s{self.seed}")

    def answers(self, result_name: str) -> bool:
        return self.state == "diverged" or result_name in self.results


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path, self.key = path, path.name
        self.config = path / "config.yaml"
        self.metrics = path / "metrics.csv"
        self.weights = path / "weights.pt"
        self.regularizer_weights = path / "regularizer.pt"
        self.preprocessing = path / "preprocessing.pt"
        self.checkpoint = path / "checkpoint.pt"
        self.source = path / "source.zip"
        self.error = path / "error.txt"
        self.record_file = path / "record.json"

    def record(self) -> Record | None:
        """None if there is none, or it is damaged."""
        try:
            values = json.loads(self.record_file.read_bytes())
            found = int(values["format"])
        except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
            return None
        check_format(found, RECORD_FORMAT, self.record_file)
        try:
            return Record.model_validate(values)
        except ValueError:
            return None

    def settings(self) -> dict[str, Any]:
        """Those in `config.yaml`, which a run has from its start. Empty if that is absent or damaged."""
        try:
            settings = yaml.safe_load(self.config.read_bytes())
        except (OSError, yaml.YAMLError):
            return {}
        return settings if isinstance(settings, dict) else {}

    def checksums(self) -> dict[str, str]:
        """Of the trained network's files that are there."""
        files = (self.weights, self.preprocessing, self.regularizer_weights)
        return {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in files if file.exists()}

    def why_it_has_no_network(self) -> str:
        """The rest of a sentence that begins with the folder's name."""
        if record := self.record():
            return (
                "has diverged, and has no weights" if record.state == "diverged" else "is not a network's run"
            )
        if self.record_file.exists():
            return f"has a damaged {self.record_file.name}"
        if self.config.exists():
            return "has not finished. The command that started it goes on from where it stopped"
        if stored_runs(self.path):
            return "holds runs, but is not one"
        return "is not a run's folder, such as runs/<key>. `goodnoise runs` lists the keys"

    def finish(self, record: Record) -> None:
        write_text(self.record_file, record.model_dump_json(indent=1) + "\n")
        self.checkpoint.unlink(missing_ok=True)

    def lock(self) -> BaseFileLock:
        """Held while the run is worked on. The system frees it if its holder dies."""
        return FileLock(self.path / ".lock")


def stored_runs(runs_dir: Path) -> dict[str, list[RunFolder]]:
    """Every run's folder, by fingerprint."""
    folders = defaultdict(list)
    for path in sorted(runs_dir.iterdir(), key=lambda path: path.name) if runs_dir.is_dir() else []:
        if parts := split_key(path.name):
            folders[parts[0]].append(RunFolder(path))
    return dict(folders)

"""What passes between the launcher and a study."""

import importlib
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, cast

from goodnoise.experiments.config.experiment import Experiment
from goodnoise.experiments.config.options import Options
from goodnoise.experiments.store.records import RunFolder


@dataclass(frozen=True)
class Run:
    """One training or fit. Its `experiments` differ only in what they measure.

    `label` tells it from the command's other runs, and `overrides` are all that compose it.
    """

    key: str
    seed: int
    data_checksum: str
    label: str
    experiments: list[Experiment]
    overrides: str = ""


@dataclass(frozen=True)
class RunContext:
    """A run in the hands of a worker, which holds its lock."""

    folder: RunFolder
    seed: int
    data_checksum: str
    options: Options
    threads: int
    worker: int
    finished_before: bool  # and is wanted only for a further measure
    progress: Callable[[float, str], None]  # takes the share that is done, and a few words on the state
    note: Callable[[str], None]
    overrides: str = ""
    started: float = field(default_factory=time.monotonic)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started


class RunResult(NamedTuple):
    results: dict[str, float] | None  # None if the run diverged
    facts: dict[str, Any] | None  # fields for a new record; None to add the results to the existing one
    earlier_seconds: float = 0


class Runner(Protocol):
    """The module that `Experiment.runner` names."""

    def estimate(self, experiments: Sequence[Any], options: Options, jobs: int, threads: int) -> list[float]:
        """Refuse settings that cannot work, and give each run's seconds as one of `jobs`. No downloads."""

    def prepare(self, experiments: Sequence[Any], options: Options) -> None:
        """Fetch and verify the data set that these experiments share."""

    def most_jobs(self, experiment: Any, options: Options) -> int:
        """How many such runs this machine can hold at once."""

    def run(self, context: RunContext, experiments: Sequence[Any]) -> RunResult: ...


def runner_of(experiment: Experiment) -> Runner:
    return cast(Runner, importlib.import_module(experiment.runner))

"""One job of a Hydra launcher: it works through runs, and logs events for the command to show."""

import contextlib
import json
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from filelock import Timeout
from omegaconf import DictConfig

from goodnoise.experiments.config.options import Options
from goodnoise.experiments.config.schema import Mark
from goodnoise.experiments.console import counted
from goodnoise.experiments.errors import UserError
from goodnoise.experiments.files import write_text
from goodnoise.experiments.runs import cluster
from goodnoise.experiments.runs.runner import Run, RunContext, runner_of
from goodnoise.experiments.signals import SLURM_WARNING, STOPS, handling, stopping_at
from goodnoise.experiments.store import provenance
from goodnoise.experiments.store.keys import fingerprint, run_key
from goodnoise.experiments.store.records import Record, RunFolder
from goodnoise.experiments.store.saved_source import Source, save_source

Log = Callable[[str, Any], None]


@dataclass(frozen=True)
class WorkerTask:
    """What the command hands to its workers.

    Attributes:
        shares: the runs of each job. Local jobs all get the whole list, and claim runs as they go.
        folder: scratch space for claims, events and the request to stop.
        sources: the user's own modules, by the `_target_`s of an experiment.
        command_pid: set if the jobs are local, and so must not outlive the command.
    """

    shares: Sequence[Sequence[Run]]
    options: Options
    threads: int
    folder: Path
    commit: str
    import_paths: list[str]
    sources: Mapping[frozenset[str], Source]
    command_pid: int | None

    @property
    def stop_file(self) -> Path:
        return self.folder / "stop"

    def __call__(self, config: DictConfig) -> None:
        sys.path += [path for path in self.import_paths if path not in sys.path]
        _Worker(self, int(config.share)).work()


class _Worker:
    def __init__(self, task: WorkerTask, number: int) -> None:
        self.task, self.number = task, number
        # The command stops its local workers, but cannot reach a cluster's.
        self.stop_time = None if task.command_pid else task.options.stop_time
        self.stop_signal: int | None = None
        self.over = threading.Event()

    @property
    def stopping(self) -> bool:
        return self.stop_signal is not None

    def work(self) -> None:
        task, runs = self.task, self.task.shares[self.number]
        unfinished = len(runs)
        on_cluster = not task.command_pid and cluster.in_submitit_job()
        if task.command_pid not in (None, os.getpid()):
            signal.signal(signal.SIGINT, lambda *_: None)  # between jobs, Ctrl-C is for the command alone
            threading.Thread(target=self._watch_the_command, daemon=True).start()
        try:
            with (
                handling([*STOPS, SLURM_WARNING] if on_cluster else STOPS, self._stop),
                stopping_at(self.stop_time),
                (task.folder / f"{self.number}.events").open("ab", 0) as events,
            ):
                for run in runs:
                    if self.stopping or self._out_of_time() or task.stop_file.exists():
                        break
                    if self._claims(run):
                        self._attempt(run, _logger(events, run.key))
                    unfinished -= 1
        except KeyboardInterrupt:
            pass
        finally:
            self.over.set()
        if on_cluster and unfinished:
            cluster.end_stopped_job(self.stop_signal, self._out_of_time(), counted(unfinished, "run"))

    def _out_of_time(self) -> bool:
        return self.stop_time is not None and time.time() >= self.stop_time

    def _stop(self, number: int, _: object) -> None:
        if self.task.command_pid:
            with contextlib.suppress(OSError):
                self.task.stop_file.touch()
        if not self.stopping:
            self.stop_signal = number
            raise KeyboardInterrupt

    def _stop_if_asked(self) -> None:
        """A compiler's callback can swallow the interrupt, or turn it into an error of its own."""
        if self.stopping:
            raise KeyboardInterrupt

    def _watch_the_command(self) -> None:
        """Stop when it asks to. If it was killed, also end this process, which would otherwise linger."""
        while True:
            orphaned = os.getppid() != self.task.command_pid
            if (orphaned or self.task.stop_file.exists()) and not (self.over.is_set() or self.stopping):
                signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
            if orphaned and self.over.is_set():
                os._exit(1)
            time.sleep(0.2)

    def _claims(self, run: Run) -> bool:
        try:
            if self.task.command_pid:
                (self.task.folder / "claims" / run.key).touch(exist_ok=False)
        except FileExistsError:
            return False
        return True

    def _attempt(self, run: Run, log: Log) -> None:
        folder = RunFolder(self.task.options.runs_dir / run.key)
        try:
            folder.path.mkdir(exist_ok=True)
            with folder.lock().acquire(blocking=False):
                log("done", self._carry_out(run, folder, log))
        except Timeout:
            log("busy", None)
        except (Exception, SystemExit) as error:
            self._stop_if_asked()
            plain = isinstance(error, UserError | OSError)
            with contextlib.suppress(OSError):
                write_text(folder.error, traceback.format_exc())
            log("failed", str(error) if plain else f"{type(error).__name__}: {error} (see {folder.error})")

    def _carry_out(self, run: Run, folder: RunFolder, log: Log) -> str:
        experiment, task, record = run.experiments[0], self.task, folder.record()
        if not (record and all(record.answers(each.result_name) for each in run.experiments)):
            if run_key(fingerprint(experiment, run.data_checksum), run.seed) != run.key:
                raise UserError("the source has been edited since the command started. Run it again.")
            if not record and folder.record_file.exists():
                log("note", f"{folder.record_file} is damaged. Running it again.")
            for stale in (folder.error, *folder.path.glob(".*.partial")):
                stale.unlink(missing_ok=True)
            settings = experiment.model_dump(
                mode="json", by_alias=True, exclude=experiment.marked(Mark.MEASURED)
            )
            if not record:
                write_text(folder.config, yaml.safe_dump({**settings, "seed": run.seed}, sort_keys=False))
                save_source(task.sources[frozenset(experiment.targets())], folder.source)
            runner = runner_of(experiment)

            def progress(share: float, status: str) -> None:
                self._stop_if_asked()
                log("progress", [share, status])

            context = RunContext(
                folder,
                run.seed,
                run.data_checksum,
                task.options,
                task.threads,
                self.number,
                finished_before=record is not None,
                progress=progress,
                note=lambda text: log("note", text),
                overrides=run.overrides,
            )
            results, facts, earlier_seconds = runner.run(context, run.experiments)
            if record and results and facts is None:
                record = record.model_copy(update={"results": results | record.results})
            else:
                record = Record(
                    key=run.key,
                    seed=run.seed,
                    state="diverged" if results is None else "finished",
                    results=results or {},
                    seconds=round(earlier_seconds + context.seconds, 3),
                    data_checksum=run.data_checksum,
                    commit=task.commit,
                    versions=provenance.versions(),
                    settings=settings,
                    **{"hardware": provenance.processor(), **(facts or {})},
                )
            folder.finish(record)
        if record.state == "diverged":
            return "diverged"
        if len(run.experiments) > 1:
            return counted(len(run.experiments), "result")
        return f"{experiment.measure} {record.results[experiment.result_name]:.4g}"


def _logger(events: Any, key: str) -> Log:
    def log(kind: str, detail: Any) -> None:
        with contextlib.suppress(OSError):  # the display is not worth a run
            events.write(json.dumps([key, kind, detail]).encode() + b"\n")

    return log

"""Hand runs to the Hydra launcher that the user chose."""

import os
import shutil
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hydra._internal.callbacks import Callbacks
from hydra.core.plugins import Plugins
from hydra.types import HydraContext

from goodnoise.experiments import machine
from goodnoise.experiments.config.composer import Composer
from goodnoise.experiments.config.options import Options
from goodnoise.experiments.console import counted, say
from goodnoise.experiments.runs.progress import ProgressDisplay
from goodnoise.experiments.runs.runner import Run, runner_of
from goodnoise.experiments.runs.worker import WorkerTask
from goodnoise.experiments.signals import STOPS, handling
from goodnoise.experiments.store import provenance
from goodnoise.experiments.store.records import RunFolder
from goodnoise.experiments.store.saved_source import users_source

_SHORTEST_CLUSTER_JOB = 60  # seconds; shorter runs share a job
_MOST_CLUSTER_JOBS = 1000  # Slurm's default limit on a job array


@dataclass
class LaunchResult:
    failures: list[str] = field(default_factory=list)
    stopped: bool = False


class Launcher:
    """`jobs` and `threads` follow from the whole sweep, so that the rest of it gets the same last bits."""

    def __init__(
        self, composer: Composer, hydra_settings: Mapping[str, Any], options: Options, sweep: Sequence[Run]
    ) -> None:
        self.composer, self.options, self.settings = composer, options, dict(hydra_settings)
        launcher = composer.whole(self.settings).hydra.launcher
        self.parallel = launcher._target_.endswith("JoblibLauncher")
        self.local = self.parallel or launcher._target_.endswith("BasicLauncher")
        if "submitit_folder" in launcher:
            logs = options.runs_dir.absolute() / ".slurm" / "%j"
            self.settings.setdefault("hydra.launcher.submitit_folder", str(logs))

        if not self.parallel:
            self.jobs = 1
        elif jobs := options.jobs or max(0, launcher.n_jobs):
            self.jobs = min(jobs, len(sweep))
        else:
            kinds = {repr((e.dataset, getattr(e, "model", None))): e for e in _distinct(sweep)}
            room = min(runner_of(each).most_jobs(each, options) for each in kinds.values())
            self.jobs = max(1, min(len(sweep), room, machine.cores() // (options.threads or 1)))
        spare = machine.cores() // self.jobs if self.local else launcher.get("cpus_per_task")
        self.threads: int = options.threads or spare or 1

    def launch(self, runs: Sequence[Run], seconds: Mapping[str, float]) -> LaunchResult:
        launched, runs = LaunchResult(), sorted(runs, key=lambda run: (run.seed, -seconds[run.key]))
        while runs and not launched.stopped:
            runs = self._round(runs, [seconds[run.key] for run in runs], launched)
            if runs and not launched.stopped:
                say(f"Waiting for {counted(len(runs), 'run')} that another command is working on.")
                with RunFolder(self.options.runs_dir / runs[0].key).lock():
                    pass
        return launched

    def _round(self, runs: Sequence[Run], seconds: Sequence[float], launched: LaunchResult) -> list[Run]:
        """Launch once, and return the runs that another command held."""
        scratch = self.options.runs_dir.absolute() / ".launches"
        scratch.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(dir=scratch))
        (folder / "claims").mkdir()
        task = WorkerTask(
            shares=[runs] * min(self.jobs, len(runs)) if self.local else _packed(runs, seconds),
            options=self.options,
            threads=self.threads,
            folder=folder,
            commit=provenance.commit(),
            import_paths=[str(self.composer.config_dir), str(Path.cwd())] if self.composer.config_dir else [],
            sources={each: users_source(each) for each in {frozenset(e.targets()) for e in _distinct(runs)}},
            command_pid=os.getpid() if self.local else None,
        )
        display, broken = ProgressDisplay(runs, seconds, folder), "its worker ended early"
        # Local workers need a moment to save. Cluster jobs go on without this command.
        asked_to_stop = handling(STOPS, lambda *_: task.stop_file.touch()) if self.local else nullcontext()
        with display.following(), asked_to_stop:
            try:
                for job in self._hydra_launcher(task).launch(
                    [[f"+share={i}"] for i in range(len(task.shares))], 0
                ):
                    job.return_value  # noqa: B018 - raises what the job raised
            except KeyboardInterrupt:  # while waiting for a cluster; what has finished is still reported
                launched.stopped = True
            except Exception as error:
                broken = f"{type(error).__name__}: {' '.join(str(error).split())[:400]}"
        launched.stopped |= task.stop_file.exists()
        launched.failures += [f"{display.labels[key]}: {why}" for key, why in display.failures.items()]
        lost = len(runs) - len(display.done) - len(display.busy) - len(display.failures)
        if lost and not launched.stopped:
            launched.failures.append(f"{counted(lost, 'run')} did not finish. {broken}")
        if self.local or not lost:
            shutil.rmtree(folder, ignore_errors=True)
        return [run for run in runs if run.key in display.busy]

    def _hydra_launcher(self, task: WorkerTask) -> Any:
        settings = {**self.settings, "hydra.sweep.dir": str(task.folder)}
        if self.parallel:
            settings["hydra.launcher.n_jobs"] = len(task.shares)
        sys.stdout.flush()
        return Plugins.instance().instantiate_launcher(
            hydra_context=HydraContext(self.composer.loader, Callbacks()),
            task_function=task,
            config=self.composer.whole(settings),
        )


def _distinct(runs: Sequence[Run]) -> list[Any]:
    return list({id(run.experiments[0]): run.experiments[0] for run in runs}.values())


def _packed(runs: Sequence[Run], seconds: Sequence[float]) -> list[list[Run]]:
    enough = max(_SHORTEST_CLUSTER_JOB, sum(seconds) / (_MOST_CLUSTER_JOBS - 1))
    shares: list[list[Run]] = []
    filled = enough
    for run, cost in zip(runs, seconds, strict=True):
        if filled >= enough:
            shares.append([])
            filled = 0
        shares[-1].append(run)
        filled += cost
    return shares

"""Find which of a plan's runs are still to do, say what they will cost, and launch them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from goodnoise.experiments.config.command import Command
from goodnoise.experiments.config.composer import Composer
from goodnoise.experiments.config.experiment import Experiment
from goodnoise.experiments.config.options import Options
from goodnoise.experiments.console import counted, duration, say
from goodnoise.experiments.errors import MissingDataError
from goodnoise.experiments.runs.launch import Launcher, LaunchResult
from goodnoise.experiments.runs.planning import Plan
from goodnoise.experiments.runs.runner import Run, runner_of
from goodnoise.experiments.store.records import RunFolder

_LONG_SECONDS = 2 * 3600


class PendingRuns:
    """Building one checks all that can be checked without the data.

    Args:
        recorded: the (key, result's name) pairs that have a row, and so count as done.
    """

    def __init__(
        self,
        plans: Sequence[Plan],
        command: Command,
        composer: Composer,
        recorded: Collection[tuple[str, str]],
    ) -> None:
        self.plans, self.options = plans, command.options
        self.runs, self.to_do = _each_once(plans), []
        self.only_recorded = 0
        trained = set()
        for run in self.runs:
            folder = RunFolder(self.options.runs_dir / run.key)
            if wanted := [each for each in run.experiments if (run.key, each.result_name) not in recorded]:
                if record := folder.record():
                    wanted = [each for each in wanted if not record.answers(each.result_name)]
                    trained.add(run.key)
                if wanted:
                    self.to_do.append(replace(run, experiments=wanted))
            elif not folder.record_file.exists():
                self.only_recorded += 1
        self.only_to_measure = sum(run.key in trained for run in self.to_do)
        self.seconds: dict[str, float] = {}
        if self.to_do:
            self.launcher = Launcher(composer, command.hydra, self.options, self.runs)
            # A cluster's login node need not have the device that its jobs will.
            here = self.options if self.launcher.local else self.options.model_copy(update={"device": "auto"})
            experiments = [each for run in self.to_do for each in run.experiments]
            jobs = min(self.launcher.jobs, len(self.to_do))
            costs = _estimates(experiments, here, jobs, self.launcher.threads)
            self.seconds = {
                run.key: 1 if run.key in trained else costs[id(run.experiments[0])] for run in self.to_do
            }

    def announce(self, name: str) -> None:
        done, to_do = len(self.runs) - len(self.to_do), len(self.to_do)
        chosen = {id(each.cell) for plan in self.plans for each in plan.chosen}
        cells, runs = counted(len(chosen), "cell"), counted(len(self.runs), "run")
        say(f"{name}: {cells}, {runs} ({done:,} done, {to_do:,} to do).")
        if self.only_recorded:
            results = self.options.results_dir
            say(f"Counted as done: {counted(self.only_recorded, 'run')} known only from {results}.")
        if self.only_to_measure:
            say(f"Trained already, and only to be measured: {counted(self.only_to_measure, 'run')}.")
        if not to_do:
            return
        launcher, costs = self.launcher, self.seconds.values()
        wall = max(*costs, sum(costs) / launcher.jobs)
        how = f"{counted(launcher.jobs, 'job')} of {counted(launcher.threads, 'thread')}"
        say(f"Estimated time: {duration(wall)} on this machine, with {how}.")
        if wall > _LONG_SECONDS and self.options.budget == "paper":
            say("That is long. BUDGET=quick (for goodnoise, budget=quick) runs a smaller form.")

    def fetch_data(self) -> None:
        users: dict[str, list[Run]] = defaultdict(list)
        for run in self.to_do:
            users[repr(run.experiments[0].dataset)].append(run)
        for runs in users.values():
            experiments = [run.experiments[0] for run in runs]
            try:
                runner_of(experiments[0]).prepare(experiments, self.options)
            except MissingDataError as error:
                if not experiments[0].dataset.optional or len(runs) == len(self.runs):
                    raise
                say(f"{error} Its cells stay empty.")
                left_out = {run.key for run in runs}
                self.to_do = [run for run in self.to_do if run.key not in left_out]

    def launch(self) -> LaunchResult:
        return self.launcher.launch(self.to_do, self.seconds) if self.to_do else LaunchResult()


def _each_once(plans: Sequence[Plan]) -> list[Run]:
    runs: dict[str, Run] = {}
    for run in (run for plan in plans for run in plan.runs()):
        earlier = runs.get(run.key, replace(run, experiments=[]))
        by_result_name = {each.result_name: each for each in earlier.experiments + run.experiments}
        runs[run.key] = replace(earlier, experiments=list(by_result_name.values()))
    return list(runs.values())


def _estimates(
    experiments: Sequence[Experiment], options: Options, jobs: int, threads: int
) -> dict[int, float]:
    """Seconds, by the `id` of each experiment."""
    studies: dict[str, dict[int, Experiment]] = defaultdict(dict)
    for experiment in experiments:
        studies[experiment.runner][id(experiment)] = experiment
    costs: dict[int, float] = {}
    for study in studies.values():
        distinct = list(study.values())
        seconds = runner_of(distinct[0]).estimate(distinct, options, jobs, threads)
        costs |= dict(zip(study, seconds, strict=True))
    return costs

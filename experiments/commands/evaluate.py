"""`goodnoise evaluate`: more metrics and corruptions on finished runs. It never trains."""

import time
from collections.abc import Sequence
from pathlib import Path

import torch

from goodnoise.experiments import machine
from goodnoise.experiments.commands.invocation import Invocation, exit_code
from goodnoise.experiments.commands.selecting import Selection, select_runs
from goodnoise.experiments.config.composer import Composer
from goodnoise.experiments.config.experiment import Metric
from goodnoise.experiments.config.options import Options
from goodnoise.experiments.config.schema import digest
from goodnoise.experiments.console import counted, duration, say
from goodnoise.experiments.errors import UserError, blamed_on
from goodnoise.experiments.evaluation.conditions import CLEAN, Condition, corruption_conditions
from goodnoise.experiments.evaluation.evaluated import EvaluatedRun
from goodnoise.experiments.report.evaluation_page import keep_other_results, show_evaluation, write_evaluation
from goodnoise.experiments.report.evaluation_summaries import Evaluation, gathered
from goodnoise.experiments.runs.launch import LaunchResult
from goodnoise.experiments.studies.network.evaluating import RunEvaluator, Suite
from goodnoise.experiments.training.fast.hardware import choose_device

_METRICS = ("error", "balanced_accuracy", "nll", "ece")
_SECONDS_BETWEEN_LINES = 30


def main(invocation: Invocation) -> int:
    options, composer = invocation.command.options, invocation.composer
    if invocation.command.hydra:
        raise UserError(f"evaluate runs in this process, and has no use for {min(invocation.command.hydra)}")
    filters = dict(invocation.command.overrides)
    shown = _one_value("measure", filters.pop("measure", [None])) or _METRICS[0]
    images_at = None
    if invocation.names:
        images_at = _one_value("dataset.path", filters.pop("dataset.path", [None]))
    corrupted = corruption_conditions(composer) if options.suite == "corruptions" else []
    suite = Suite([CLEAN, *corrupted], _metrics([*_METRICS, shown], composer))
    selection = select_runs(invocation, filters)
    if images_at and not any(record.settings["dataset"].get("path") for _, record in selection.runs):
        raise UserError("dataset.path is for folders of images, and none of these runs has one")
    for note in selection.skipped:
        say(note)

    runs, failures = _evaluate_each(selection, suite, options, images_at)
    if runs:
        left_out = failures + selection.skipped
        evaluation = Evaluation(gathered(runs), suite.conditions, suite.metrics, shown, left_out)
        folder = _results_folder(selection, options)
        if kept := keep_other_results(evaluation, folder):
            say(f"{folder} had results that these lack. They are kept in {kept}.")
        write_evaluation(evaluation, folder)
        show_evaluation(evaluation)
        say(f"\nWritten: {folder / 'index.html'}, and the CSV files and pictures beside it")
    elif options.dry_run:
        say(f"Results would go to {_results_folder(selection, options)}.")
    return exit_code(LaunchResult(failures))


def _one_value(key: str, values: Sequence[object]) -> str | None:
    if len(values) > 1:
        raise UserError(f"evaluate takes one value for {key}")
    return None if values[0] is None else str(values[0])


def _metrics(names: Sequence[str], composer: Composer) -> dict[str, Metric]:
    return {name: composer.experiment({"measure": name}).experiment.metric for name in names}


def _evaluate_each(
    selection: Selection, suite: Suite, options: Options, images_at: str | None
) -> tuple[list[EvaluatedRun], list[str]]:
    """The runs that could be evaluated, and why the others could not."""
    device = choose_device(options.device)
    torch.set_num_threads(options.threads or machine.cores())
    runs, failures = [], list(selection.refused)
    # By data set, so that each is read once.
    for folder, record in sorted(selection.runs, key=lambda run: run[1].data_checksum):
        try:
            with blamed_on("it cannot be evaluated"):
                evaluator = RunEvaluator(folder, record, suite, options, device, images_at)
                to_do = len(evaluator.to_do)
                say(f"{record.key}: {counted(to_do, 'condition')} to measure, of {len(suite.conditions)}.")
                if not options.dry_run:
                    runs.append(evaluator.evaluate(_Progress(to_do)))
        except UserError as error:
            failures.append(f"{record.key}: {error}")
    return runs, failures


class _Progress:
    def __init__(self, total: int) -> None:
        self.total, self.done = total, 0
        self.started = self.said = time.monotonic()

    def __call__(self, condition: Condition) -> None:
        self.done, now = self.done + 1, time.monotonic()
        if now - self.said >= _SECONDS_BETWEEN_LINES and self.done < self.total:
            left = (now - self.started) / self.done * (self.total - self.done)
            say(f"  {self.done} of {self.total}, up to {condition.name}; about {duration(left)} left")
            self.said = now


def _results_folder(selection: Selection, options: Options) -> Path:
    keys = sorted(record.key for _, record in selection.runs)
    runs = keys[0] if len(keys) == 1 else f"{len(keys)}-runs-{digest(keys)[:6]}"
    return options.results_dir / "evaluations" / (options.name or f"{runs}-{options.suite or 'clean'}")

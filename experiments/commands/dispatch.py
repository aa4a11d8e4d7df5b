"""What each command does."""

import sys
from argparse import Namespace
from collections.abc import Sequence

from goodnoise.experiments.config import overrides
from goodnoise.experiments.config.composer import Composer, composing
from goodnoise.experiments.config.inspection import ask_hydra
from goodnoise.experiments.config.table import DEFAULT, load_table
from goodnoise.experiments.console import counted
from goodnoise.experiments.console import duration
from goodnoise.experiments.console import say
from goodnoise.experiments.errors import MissingDataError, UserError
from goodnoise.experiments.commands.publishing import carry_out
from goodnoise.experiments.commands.publishing import redraw
from goodnoise.experiments.commands.publishing import say_superseded
from goodnoise.experiments.report.tables import TextTable
from goodnoise.experiments.report.terminal import show_table
from goodnoise.experiments.commands.reproduce import reproduce
from goodnoise.experiments.runs.pending import PendingRuns
from goodnoise.experiments.runs.runner import runner_of
from goodnoise.experiments.runs.launch import LaunchResult
from goodnoise.experiments.runs.listing import list_runs
from goodnoise.experiments.runs.planning import plan_sweep
from goodnoise.experiments.config.command import Command, read_command
from goodnoise.experiments.signals import stopping_at
from goodnoise.experiments.store.records import RunFolder, stored_runs


def run(arguments: Namespace) -> int:
    names = [word for word in arguments.words if "=" not in word and not word.startswith("~")]
    settings = [word for word in arguments.words if word not in names]
    if names and arguments.command not in ("reproduce", "data"):
        raise UserError(f"cannot read {names[0]!r}: settings are written key=value, with no spaces")
    with composing(arguments.config_dir) as composer:
        command = read_command(settings, composer)
        if not (arguments.cfg or arguments.info):
            with stopping_at(command.options.stop_time) as out_of_time:
                try:
                    return _dispatch(arguments, names, settings, command, composer)
                except KeyboardInterrupt:
                    if not out_of_time.is_set():
                        raise
            say("Stopped for max_time. The work so far is saved, and the same command goes on from here.")
            return 0
        if arguments.command == "reproduce" and names:
            variant = next((name for name in command.options.variant if name != "all"), DEFAULT)
            table = load_table(names[0], command.options.budget, composer.config_dir, variant)
            first = {key: values[0] for grid in table.grids[-1:] for key, values in grid.axes.items()}
            own = {**table.settings, **(table.grids[-1].settings if table.grids else {}), **first}
            absent = composer.experiment({**own, "budget": table.budget}).absent
            own = {key: value for key, value in own.items() if key not in (*absent, *command.overrides)}
            settings = [*overrides.for_hydra(own), *settings, f"budget={table.budget}"]
    return ask_hydra(arguments, settings)


def _dispatch(
    arguments: Namespace, names: list[str], settings: list[str], command: Command, composer: Composer
) -> int:
    for key in ("variant", "claim"):
        if getattr(command.options, key) and arguments.command != "reproduce":
            raise UserError(f"{arguments.command} has no use for {key}, which is a setting of reproduce")
    match arguments.command:
        case "train":
            return train(command, composer, arguments.multirun)
        case "reproduce":
            return _exit_code(reproduce(names, command, composer))
        case "runs":
            return runs(command, settings, composer)
        case _ if command.overrides:
            raise UserError(f"{arguments.command} has no use for {next(iter(command.overrides))}")
        case "report":
            return report(command, composer)
        case _:
            return data(names, command, composer)


def train(command: Command, composer: Composer, multirun: bool) -> int:
    swept = [key for key, values in command.overrides.items() if len(values) > 1]
    swept += ["seed"] if command.listed_seeds else []
    if swept and not multirun:
        raise UserError(f"{swept[0]} has several values. To sweep them, add -m.")
    plan = plan_sweep(command, composer)
    if multirun or len(plan.seeds) > 1:
        return _exit_code(carry_out(plan.folder.name, [plan], command, composer))

    pending = PendingRuns([plan], command, composer, recorded=())
    pending.announce("train")
    say_superseded([plan], {}, stored_runs(command.options.runs_dir))
    if command.options.dry_run:
        return 0
    pending.fetch_data()
    if code := _exit_code(pending.launch()):
        return code
    folder = RunFolder(command.options.runs_dir / pending.runs[0].key)
    record = folder.record()
    assert record
    if record.state == "diverged":
        raise UserError(f"the run diverged: its loss is not finite. Try a lower recipe.lr. See {folder.path}")
    cell, experiment, _ = plan.planned[0]
    condition = cell.result_name.removeprefix(experiment.measure)
    say(f"{cell.unit}{condition}: {record.results[cell.result_name]:.4g}")
    others = (f"{name} {value:.4g}" for name, value in record.results.items() if name != cell.result_name)
    say(f"Also: {', '.join(others)}.")
    say(f"It took {duration(record.seconds)}. Written: {folder.path}")
    return 0


def report(command: Command, composer: Composer) -> int:
    results_dir = command.options.results_dir
    folders, failures = redraw(command, composer)
    for folder in folders:
        say(f"Redrawn: {folder}")
    if not (folders or failures):
        published = results_dir / "published"
        say(
            f"There are no results in {results_dir} yet."
            + f" To redraw the published ones, add results_dir={published}." * published.exists()
        )
    return _exit_code(LaunchResult(failures))


def runs(command: Command, settings: Sequence[str], composer: Composer) -> int:
    seeds = overrides.parse(settings, composer.loader).get("seed")
    found = list_runs(command.options.runs_dir, command.overrides | ({"seed": seeds} if seeds else {}))
    rows = [[run.key, run.state, run.result, run.summary] for run in found]
    if rows:
        show_table(
            TextTable("", ["Key", "State", "Result", "Settings"], sorted(rows, key=lambda row: row[3]), 4)
        )
    say(f"{counted(len(rows), 'run')} in {command.options.runs_dir}.")
    return 0


def data(names: Sequence[str], command: Command, composer: Composer) -> int:
    failures = []
    for name in names or composer.loader.get_group_options("dataset"):
        try:
            if name == "folder" and not names:
                continue
            experiment = composer.experiment({"dataset": name}).experiment
            if names or experiment.dataset.files:
                runner_of(experiment).prepare([experiment], command.options)
                say(f"{name} is ready.")
        except UserError as error:
            if len(names) == 1:
                raise
            if isinstance(error, MissingDataError) and not names and experiment.dataset.optional:
                say(str(error))
            else:
                failures.append(str(error))
    say(f"Data folder: {command.options.data_dir}")
    return _exit_code(LaunchResult(failures))


def _exit_code(launched: LaunchResult) -> int:
    sys.stdout.flush()
    for failure in launched.failures:
        print(f"Error: {failure}", file=sys.stderr)
    if launched.stopped:
        raise KeyboardInterrupt
    return int(bool(launched.failures))

"""Carry out plans and write their results, and redraw those that a results folder has."""

import functools
import shlex
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from goodnoise.experiments.config.command import Command
from goodnoise.experiments.config.composer import Composer
from goodnoise.experiments.config.experiment import GROUPS
from goodnoise.experiments.config.options import Options
from goodnoise.experiments.config.table import load_table, table_files
from goodnoise.experiments.config.versions import raised_versions
from goodnoise.experiments.console import say
from goodnoise.experiments.errors import MissingDataError, UserError
from goodnoise.experiments.report.overview import BUDGETS_WITH_VERDICTS, write_overview
from goodnoise.experiments.report.page import verdicts_of, write_page
from goodnoise.experiments.report.result import Result, superseded_remark, write_plots, write_tables
from goodnoise.experiments.report.terminal import show_result, show_verdicts
from goodnoise.experiments.runs.launch import LaunchResult
from goodnoise.experiments.runs.pending import PendingRuns
from goodnoise.experiments.runs.planning import Plan, plan_table
from goodnoise.experiments.signals import held_signals
from goodnoise.experiments.store.collecting import collect, set_aside
from goodnoise.experiments.store.keys import ALL_RUNS, declared_versions
from goodnoise.experiments.store.records import stored_runs
from goodnoise.experiments.store.rows import (
    Index,
    Store,
    all_rows,
    indexed,
    read_rows,
    result_folders,
    row_files,
)
from goodnoise.experiments.store.specs import Cell, TableSpec, read_spec, spec_name

_MOST_LISTED = 60


def carry_out(name: str, plans: Sequence[Plan], command: Command, composer: Composer) -> LaunchResult:
    """Train what the plans still need, in one launch, and write their results."""
    options = command.options
    elsewhere = indexed(all_rows(options.results_dir))
    pending = PendingRuns(plans, command, composer, recorded_in(elsewhere))
    if pending.runs or options.dry_run:
        pending.announce(name)
    store = stored_runs(options.runs_dir)
    say_superseded(plans, elsewhere, store)
    specs = list({plan.spec.name: plan for plan in plans}.values())
    if options.dry_run:
        for run in pending.to_do[:_MOST_LISTED]:
            say(f"  to do: {run.label}")
        say(f"Results would go to {plans[0].folder}.")
        return LaunchResult()
    pending.fetch_data()
    if pending.to_do:  # so that `report` can collect the runs if this command dies
        for plan in specs:
            _collect(plan, options, elsewhere, store)
    launched = pending.launch()
    store = stored_runs(options.runs_dir)
    results = [publish(plan, options, elsewhere, store) for plan in specs]
    if not launched.stopped:
        for result in results:
            show_result(result)
        if not plans[0].spec.sweep:
            show_verdicts(verdicts_of(plans[0].spec.table_name, plans[0].folder))
    return launched


def recorded_in(index: Index) -> set[tuple[str, str]]:
    """The (key, result's name) pairs that have a row."""
    return {
        (rows[0]["key"], result_name)
        for (_, result_name), by_seed in index.items()
        for rows in by_seed.values()
    }


def say_superseded(plans: Iterable[Plan], rows: Index, store: Store) -> None:
    old = {
        (key, each.cell.result_name) for plan in plans for each in plan.chosen for key in each.cell.superseded
    }
    keys = {folder.key for key, _ in old for folder in store.get(key, [])}
    keys |= {repeats[0]["key"] for key in old for repeats in rows.get(key, {}).values()}
    if keys:
        say(superseded_remark(sorted(keys)))


def publish(plan: Plan, options: Options, elsewhere: Index, store: Store) -> Result:
    _collect(plan, options, elsewhere, store)
    result = Result(plan.spec, plan.folder)
    write_tables(result)
    picture = None
    if plan.picture:
        experiments = [each.experiment for each in plan.planned]
        picture = functools.partial(plan.picture.partial(), experiments=experiments, options=options)
    try:
        write_plots(result, store, picture)
    except MissingDataError:
        if not result.file("png").exists():
            raise
        say(f"{result.file('png')} stays as it is: it shows data that is not here.")
    return result


def _collect(plan: Plan, options: Options, elsewhere: Index, store: Store) -> None:
    with held_signals():
        if kept := set_aside(plan.spec, plan.folder, options.results_dir):
            _redraw_saved(read_spec(kept), kept.parent, elsewhere, store)
            say(f"{plan.folder} had results for other settings. They are kept in {kept.parent}.")
        collect(plan.spec, plan.folder, elsewhere, store, plan.seeds or None)


def redraw(command: Command, composer: Composer) -> tuple[list[Path], list[str]]:
    """The folders that were redrawn, and what went wrong."""
    folders = [folder for folder in result_folders(command.options.results_dir) if row_files(folder)]
    return folders, redraw_folders(folders, command.options, composer)


def redraw_folders(
    folders: Collection[Path], options: Options, composer: Composer, only_outdated: bool = False
) -> list[str]:
    """Write the folders' results and pages again, and return what went wrong.

    A table with a YAML file at hand is planned again, so that rows with outdated keys fill no cell.
    Custom results and sweeps are drawn from the plan that was saved with them.
    """
    root, failures = options.results_dir, []
    elsewhere, store = indexed(all_rows(root)), stored_runs(options.runs_dir)
    for folder in folders:
        at_budget = options.model_copy(update={"download": False, "budget": folder.name})
        tables = _tables_by_spec_name(folder, composer) if folder.parent == root else {}
        specs = {file.name.removesuffix(".plan.json") for file in folder.glob("[!.]*.plan.json")}
        rows_of = {file.name.removesuffix(".runs.csv"): file for file in row_files(folder)}
        for name in sorted(specs | (rows_of.keys() & tables.keys())):
            plan_file = folder / f"{name}.plan.json"
            try:
                if only_outdated and not (
                    name in specs and read_spec(plan_file).versions != declared_versions()
                ):
                    continue
                if name in tables:
                    table, variant = tables[name]
                    plan = plan_table(table, Command({}, {}, at_budget, []), composer, variant)
                    publish(replace(plan, seeds=[]), at_budget, elsewhere, store)
                else:
                    spec = _with_current_versions(read_spec(plan_file), composer)
                    _redraw_saved(spec, folder, elsewhere, store)
            except UserError as error:
                failures.append(f"{folder / name}: {error}")
        if not any(folder.glob("[!.]*.plan.json")):
            if any(map(read_rows, rows_of.values())) and not only_outdated:
                failures.append(
                    f"{folder} has rows but no plan.json. The command that made them writes it again."
                )
        elif folder.parent != root / "sweeps":
            write_page(folder)
    if any(folder.parent == root and folder.name in BUDGETS_WITH_VERDICTS for folder in folders):
        write_overview(root)
    return failures


def _tables_by_spec_name(folder: Path, composer: Composer) -> dict[str, tuple[str, str]]:
    """The table and the variant behind each name that a budget's folder holds."""
    return {
        spec_name(table, variant): (table, variant)
        for table in table_files(composer.config_dir)
        if any(file.name.startswith(f"{table}.") for file in row_files(folder))
        for variant in load_table(table, folder.name, composer.config_dir).variants
    }


def _redraw_saved(spec: TableSpec, folder: Path, elsewhere: Index, store: Store) -> None:
    collect(spec, folder, elsewhere, store)
    result = Result(spec, folder)
    write_tables(result)
    if not spec.pictured:
        write_plots(result, store)
    for remark in result.remarks:
        say(f"{folder / spec.name}: {remark}")


def _with_current_versions(spec: TableSpec, composer: Composer) -> TableSpec:
    """A saved plan in which the cells of a component that has been fixed since are empty."""
    fixed = {name for name, version in declared_versions().items() if version > spec.versions.get(name, 1)}
    if not fixed:
        return spec

    def updated(cell: Cell) -> Cell:
        if not (cell.fingerprint and fixed & _components(cell, composer)):
            return cell
        return cell.model_copy(update={"fingerprint": "", "superseded": [*cell.superseded, cell.fingerprint]})

    cells = {field: list(map(updated, getattr(spec, field))) for field in ("cells", "claimed")}
    return spec.model_copy(update={**cells, "versions": declared_versions()})


def _components(cell: Cell, composer: Composer) -> set[str]:
    """The cell's components that have a raised version."""
    words = (word.partition("=") for word in shlex.split(cell.settings))
    choices = {group: name for group, _, name in words if group in GROUPS}
    return {ALL_RUNS, *raised_versions(composer.targets(choices))}

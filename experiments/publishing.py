"""Carry out plans and write their results, and redraw those that a results folder has."""

import functools
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from goodnoise.experiments.config.composer import Composer
from goodnoise.experiments.config.experiment import GROUPS
from goodnoise.experiments.config.options import Options
from goodnoise.experiments.config.table import load_table, table_files
from goodnoise.experiments.config.versions import raised_versions
from goodnoise.experiments.console import say
from goodnoise.experiments.errors import MissingDataError, UserError
from goodnoise.experiments.report.collecting import collect, set_aside
from goodnoise.experiments.report.lines import (
    Index,
    Store,
    all_lines,
    indexed,
    line_files,
    read_lines,
    result_folders,
)
from goodnoise.experiments.report.page import verdicts_of, write_page
from goodnoise.experiments.report.result import Result, superseded_remark, write_plots, write_tables
from goodnoise.experiments.report.sheet import Cell, Sheet, read_sheet, sheet_name
from goodnoise.experiments.report.terminal import show_result, show_verdicts
from goodnoise.experiments.runs.execute import Execution
from goodnoise.experiments.runs.key import ALL_RUNS, declared_versions
from goodnoise.experiments.runs.launch import Ending
from goodnoise.experiments.runs.plan import Plan, plan_table
from goodnoise.experiments.runs.request import Request
from goodnoise.experiments.runs.signals import held_signals
from goodnoise.experiments.runs.store import stored_runs

_MOST_LISTED = 60


def carry_out(name: str, plans: Sequence[Plan], request: Request, composer: Composer) -> Ending:
    """Train what the plans still need, in one launch, and write their results."""
    options = request.options
    elsewhere = indexed(all_lines(options.results_dir))
    execution = Execution(plans, request, composer, recorded_in(elsewhere))
    if execution.runs or options.dry_run:
        execution.announce(name)
    store = stored_runs(options.runs_dir)
    say_superseded(plans, elsewhere, store)
    sheets = list({plan.sheet.name: plan for plan in plans}.values())
    if options.dry_run:
        for run in execution.to_do[:_MOST_LISTED]:
            say(f"  to do: {run.label}")
        say(f"Results would go to {plans[0].folder}.")
        return Ending()
    execution.fetch_data()
    if execution.to_do:  # so that `report` can collect the runs if this command dies
        for plan in sheets:
            _collect(plan, options, elsewhere, store)
    ending = execution.launch()
    store = stored_runs(options.runs_dir)
    results = [publish(plan, options, elsewhere, store) for plan in sheets]
    if not ending.stopped:
        for result in results:
            show_result(result)
        if not plans[0].sheet.sweep:
            show_verdicts(verdicts_of(plans[0].sheet.table_name, plans[0].folder))
    return ending


def recorded_in(index: Index) -> set[tuple[str, str]]:
    """The (key, reading) pairs that have a line."""
    return {
        (lines[0]["key"], reading) for (_, reading), by_seed in index.items() for lines in by_seed.values()
    }


def say_superseded(plans: Iterable[Plan], lines: Index, store: Store) -> None:
    old = {(key, each.cell.reading) for plan in plans for each in plan.chosen for key in each.cell.superseded}
    keys = {folder.key for key, _ in old for folder in store.get(key, [])}
    keys |= {repeats[0]["key"] for key in old for repeats in lines.get(key, {}).values()}
    if keys:
        say(superseded_remark(sorted(keys)))


def publish(plan: Plan, options: Options, elsewhere: Index, store: Store) -> Result:
    _collect(plan, options, elsewhere, store)
    result = Result(plan.sheet, plan.folder)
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
        if kept := set_aside(plan.sheet, plan.folder, options.results_dir):
            _redraw_saved(read_sheet(kept), kept.parent, elsewhere, store)
            say(f"{plan.folder} had results for other settings. They are kept in {kept.parent}.")
        collect(plan.sheet, plan.folder, elsewhere, store, plan.seeds or None)


def redraw(request: Request, composer: Composer) -> tuple[list[Path], list[str]]:
    """The folders that were redrawn, and what went wrong."""
    folders = [folder for folder in result_folders(request.options.results_dir) if line_files(folder)]
    return folders, redraw_folders(folders, request.options, composer)


def redraw_folders(
    folders: Iterable[Path], options: Options, composer: Composer, only_outdated: bool = False
) -> list[str]:
    """Write the folders' results and pages again, and return what went wrong.

    A table with a YAML file at hand is planned again, so that lines with outdated keys fill no cell.
    Custom results and sweeps are drawn from the plan that was saved with them.
    """
    root, failures = options.results_dir, []
    elsewhere, store = indexed(all_lines(root)), stored_runs(options.runs_dir)
    for folder in folders:
        at_budget = options.model_copy(update={"download": False, "budget": folder.name})
        tables = _tables_by_sheet(folder.name, composer) if folder.parent == root else {}
        sheets = {file.name.removesuffix(".plan.json") for file in folder.glob("[!.]*.plan.json")}
        lines_of = {file.name.removesuffix(".runs.csv"): file for file in line_files(folder)}
        for name in sorted(sheets | (lines_of.keys() & tables.keys())):
            plan_file = folder / f"{name}.plan.json"
            try:
                if only_outdated and not (
                    name in sheets and read_sheet(plan_file).versions != declared_versions()
                ):
                    continue
                if name in tables:
                    table, variant = tables[name]
                    plan = plan_table(table, Request({}, {}, at_budget, []), composer, variant)
                    publish(replace(plan, seeds=[]), at_budget, elsewhere, store)
                else:
                    sheet = _with_current_versions(read_sheet(plan_file), composer)
                    _redraw_saved(sheet, folder, elsewhere, store)
            except UserError as error:
                failures.append(f"{folder / name}: {error}")
        if not any(folder.glob("[!.]*.plan.json")):
            if any(map(read_lines, lines_of.values())) and not only_outdated:
                failures.append(
                    f"{folder} has lines but no plan.json. The command that made them writes it again."
                )
        elif folder.parent != root / "sweeps":
            write_page(folder)
    return failures


def _tables_by_sheet(budget: str, composer: Composer) -> dict[str, tuple[str, str]]:
    """The table and the variant behind each name that a budget's folder can hold."""
    return {
        sheet_name(table, variant): (table, variant)
        for table in table_files(composer.config_dir)
        for variant in load_table(table, budget, composer.config_dir).variants
    }


def _redraw_saved(sheet: Sheet, folder: Path, elsewhere: Index, store: Store) -> None:
    collect(sheet, folder, elsewhere, store)
    result = Result(sheet, folder)
    write_tables(result)
    if not sheet.pictured:
        write_plots(result, store)
    for remark in result.remarks:
        say(f"{folder / sheet.name}: {remark}")


def _with_current_versions(sheet: Sheet, composer: Composer) -> Sheet:
    """A saved plan in which the cells of a component that has been fixed since are empty."""
    fixed = {name for name, version in declared_versions().items() if version > sheet.versions.get(name, 1)}
    if not fixed:
        return sheet

    def updated(cell: Cell) -> Cell:
        if not (cell.fingerprint and fixed & _components(cell, composer)):
            return cell
        return cell.model_copy(update={"fingerprint": "", "superseded": [*cell.superseded, cell.fingerprint]})

    cells = {field: list(map(updated, getattr(sheet, field))) for field in ("cells", "claimed")}
    return sheet.model_copy(update={**cells, "versions": declared_versions()})


def _components(cell: Cell, composer: Composer) -> set[str]:
    """The cell's components that have a raised version."""
    words = (word.partition("=") for word in shlex.split(cell.settings))
    choices = {group: name for group, _, name in words if group in GROUPS}
    return {ALL_RUNS, *raised_versions(composer.targets(choices))}

"""Write a plan's results, and redraw those that a results folder has."""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path

from goodnoise.experiments.config.composer import Composer
from goodnoise.experiments.config.options import Options
from goodnoise.experiments.config.table import table_files
from goodnoise.experiments.console import say
from goodnoise.experiments.errors import MissingDataError, UserError
from goodnoise.experiments.report.lines import Index, all_lines, indexed, result_folders
from goodnoise.experiments.report.page import write_page
from goodnoise.experiments.report.result import Result, collect, write_plots, write_tables
from goodnoise.experiments.report.sheet import read_sheet
from goodnoise.experiments.runs.plan import Plan, plan_table
from goodnoise.experiments.runs.request import Request
from goodnoise.experiments.runs.store import RunFolder, stored_runs

Store = Mapping[str, Sequence[RunFolder]]


def publish(plan: Plan, options: Options, elsewhere: Index, store: Store) -> Result:
    result = collect(plan.sheet, plan.folder, elsewhere, store)
    write_tables(result)
    experiments = [each.experiment for each in plan.planned]
    picture = None
    if plan.picture:
        picture = functools.partial(plan.picture.partial(), experiments=experiments, options=options)
    try:
        write_plots(result, store, picture)
    except MissingDataError:
        if not result.file("png").exists():
            raise
        say(f"{result.file('png')} stays as it is: it shows data that is not here.")
    return result


def redraw(request: Request, composer: Composer) -> tuple[list[Path], list[str]]:
    """The folders that were redrawn, and what went wrong.

    A table with a YAML file at hand is planned again, so that lines with outdated keys fill no cell.
    Custom results and sweeps are drawn from the plan that was saved with them.
    """
    options = request.options.model_copy(update={"download": False})
    root, tables = options.results_dir, table_files(composer.config_dir)
    elsewhere, store = indexed(all_lines(root)), stored_runs(options.runs_dir)
    redrawn, failures = [], []
    for folder in result_folders(root):
        names = [file.name.removesuffix(".runs.csv") for file in sorted(folder.glob("[!.]*.runs.csv"))]
        for name in names:
            try:
                if folder.parent == root and name in tables:
                    own = options.model_copy(update={"budget": folder.name})
                    publish(plan_table(name, Request({}, {}, own, []), composer), own, elsewhere, store)
                else:
                    _redraw_saved(folder / f"{name}.plan.json", elsewhere, store)
            except UserError as error:
                failures.append(f"{folder / name}: {error}")
        if names:
            redrawn.append(folder)
            if folder.parent != root / "sweeps" and any(folder.glob("*.plan.json")):
                write_page(folder)
    return redrawn, failures


def _redraw_saved(file: Path, elsewhere: Index, store: Store) -> None:
    if not file.exists():
        raise UserError(f"{file.name} is missing. The command that made this result writes it again.")
    result = collect(read_sheet(file), file.parent, elsewhere, store)
    write_tables(result)
    if not result.sheet.pictured:
        write_plots(result, store)

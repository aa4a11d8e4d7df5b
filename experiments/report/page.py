"""A folder's `claims.csv`, `README.md` and self-contained `index.html`."""

import base64
from pathlib import Path

from goodnoise.experiments.config.options import BUDGETS
from goodnoise.experiments.config.overrides import as_text
from goodnoise.experiments.config.table import load_table, table_files
from goodnoise.experiments.files import csv_text, write_text
from goodnoise.experiments.report.effects import plot_effects
from goodnoise.experiments.report.result import TEMPLATES, Result
from goodnoise.experiments.report.verdicts import CSV_HEADER, Verdicts, printed_claims
from goodnoise.experiments.store.specs import Cell, TableSpec, read_spec, reproducing, spec_name


def write_page(folder: Path) -> None:
    names = dict.fromkeys([*(table_files() if _is_a_budgets(folder) else []), *_planned(folder)])
    tables = [verdicts_of(name, folder) for name in names]
    write_text(folder / "claims.csv", csv_text([CSV_HEADER, *(row for t in tables for row in t.csv_rows())]))
    for table in tables:
        if table.compared:
            plot_effects(table)
    context = {
        "budget": tables[0].results[0].spec.budget,
        "custom": not _is_a_budgets(folder),
        "claims": printed_claims(tables),
        "shown": [
            (table, results) for table in tables if (results := list(filter(_has_content, table.results)))
        ],
        "not_run": [table.results[0].spec for table in tables if not any(map(_has_content, table.results))],
        "embedded": embedded,
    }
    for name in ("README.md", "index.html"):
        write_text(folder / name, TEMPLATES.get_template(f"{name}.jinja").render(context))


def embedded(picture: Path) -> str:
    return base64.b64encode(picture.read_bytes()).decode()


def verdicts_of(name: str, folder: Path) -> Verdicts:
    """A budget's folder answers for every variant of a table, and a custom one for those that it has."""
    files = (file for file in folder.glob("[!.]*.plan.json") if file.name.startswith(f"{name}."))
    specs = {spec.variant: spec for spec in map(read_spec, sorted(files)) if spec.table_name == name}
    if _is_a_budgets(folder) and name in table_files():
        variants = load_table(name, folder.name).variants
        chosen = [specs.get(variant) or _unplanned(name, folder.name, variant) for variant in variants]
    else:
        named = dict.fromkeys(variant for spec in specs.values() for variant in spec.table.variants)
        variants = [variant for variant in named if _is_a_budgets(folder) or variant in specs]
        sibling = next(iter(specs.values()))
        chosen = [specs.get(variant) or _without_runs(sibling, variant) for variant in variants]
    return Verdicts([Result(spec, folder) for spec in chosen])


def _is_a_budgets(folder: Path) -> bool:
    return folder.name in BUDGETS and folder.parent.name != "custom"


def _planned(folder: Path) -> list[str]:
    return [read_spec(file).table_name for file in sorted(folder.glob("[!.]*.plan.json"))]


def _has_content(result: Result) -> bool:
    if not result.spec.cells:
        return result.file("png").exists()
    return any(each.seeds for each in result.summaries) or bool(result.remarks)


def _unplanned(name: str, budget: str, variant: str) -> TableSpec:
    """A table that no command has touched: its claims and the paper's numbers, and no runs."""
    table = load_table(name, budget, variant=variant)
    points = (point for grid in table.grids for point in grid.points())
    return TableSpec(
        name=spec_name(name, variant),
        variant=variant,
        budget=budget,
        command=reproducing(name, budget, variant),
        table=table.presentation(),
        cells=[Cell(axes={k: as_text(v) for k, v in axes.items()}, paper=paper) for axes, paper in points],
    )


def _without_runs(sibling: TableSpec, variant: str) -> TableSpec:
    """The same for a user's table, whose file is not at hand."""
    cells = [Cell(axes=cell.axes, paper=cell.paper) for cell in sibling.cells]
    name = spec_name(sibling.table_name, variant)
    return sibling.model_copy(update={"name": name, "variant": variant, "cells": cells})

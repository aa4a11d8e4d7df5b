"""A folder's `claims.csv`, `README.md` and self-contained `index.html`."""

import base64
from pathlib import Path

from goodnoise.experiments.config.options import BUDGETS
from goodnoise.experiments.config.overrides import spelled
from goodnoise.experiments.config.table import load_table, table_files
from goodnoise.experiments.files import write_text
from goodnoise.experiments.report.escaping import csv_text
from goodnoise.experiments.report.result import TEMPLATES, Result
from goodnoise.experiments.report.sheet import Cell, Sheet, read_sheet
from goodnoise.experiments.report.tables import printed_claims


def write_page(folder: Path) -> None:
    sheets = {sheet.name: sheet for sheet in map(read_sheet, sorted(folder.glob("[!.]*.plan.json")))}
    ours = table_files() if folder.name in BUDGETS and folder.parent.name != "custom" else {}
    results = [Result(sheets.get(name) or _unplanned(name, folder.name), folder) for name in ours | sheets]
    findings = [(result.sheet.name, finding) for result in results for finding in result.findings]
    header = ["table", "claim", "effect", "ci_low", "ci_high", "n", "paper", "verdict", "seeds_needed"]
    rows = [
        [
            name,
            f.says,
            f.effect.mean,
            f.effect.low,
            f.effect.high,
            f.effect.n,
            f.paper,
            f.verdict,
            f.seeds_needed,
        ]
        for name, f in findings
    ]
    write_text(folder / "claims.csv", csv_text([header, *rows]))
    shown = [result for result in results if _has_content(result)]
    context = {
        "budget": results[0].sheet.budget,
        "custom": not ours,
        "claims": printed_claims(sorted(findings, key=lambda found: found[1].verdict == "not run")),
        "results": shown,
        "not_run": [result.sheet for result in results if result not in shown],
        "embedded": lambda path: base64.b64encode(path.read_bytes()).decode(),
    }
    for name in ("README.md", "index.html"):
        write_text(folder / name, TEMPLATES.get_template(f"{name}.jinja").render(context))


def _has_content(result: Result) -> bool:
    if not result.sheet.cells:
        return result.file("png").exists()
    return any(each.by_seed or each.diverged for each in result.summaries)


def _unplanned(name: str, budget: str) -> Sheet:
    """A table that no command has touched: its claims and the paper's numbers, and no runs."""
    table = load_table(name, budget)
    points = (point for grid in table.grids for point in grid.points())
    cells = [Cell(axes={k: spelled(v) for k, v in axes.items()}, paper=paper) for axes, paper in points]
    command = f"goodnoise reproduce {name}" + ("" if budget == "paper" else f" budget={budget}")
    return Sheet(name=name, budget=budget, command=command, table=table.presentation(), cells=cells)

"""One table, figure or sweep, as read from its folder, and its files."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import jinja2
from filelock import FileLock
from matplotlib.figure import Figure

from goodnoise.experiments.files import write_text
from goodnoise.experiments.report import escaping, tables
from goodnoise.experiments.report.claims import Finding, judge
from goodnoise.experiments.report.layout import panels_of
from goodnoise.experiments.report.learning_curves import plot_learning_curves
from goodnoise.experiments.report.lines import Index, completed, lines_text, read_lines
from goodnoise.experiments.report.plots import plot_sheet
from goodnoise.experiments.report.sheet import Sheet
from goodnoise.experiments.report.style import drawing
from goodnoise.experiments.report.summaries import Summary, summarise
from goodnoise.experiments.runs.store import RunFolder

# Draws in place of the plot. A figure without cells returns the rows of its CSV.
Picture = Callable[[Figure, Sequence[Summary]], Sequence[Sequence[object]] | None]

TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=jinja2.select_autoescape(["html.jinja"]),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
TEMPLATES.filters |= {"md": escaping.markdown, "tex": escaping.latex}


@dataclass(frozen=True)
class Result:
    sheet: Sheet
    folder: Path

    def file(self, suffix: str) -> Path:
        return self.folder / f"{self.sheet.name}.{suffix}"

    @cached_property
    def summaries(self) -> list[Summary]:
        return summarise(self.sheet, read_lines(self.file("runs.csv")))

    @cached_property
    def tables(self) -> list[tables.Printed]:
        return tables.printed_tables(self.sheet, self.summaries)

    @cached_property
    def caption(self) -> str:
        return tables.caption(self.sheet, self.summaries)

    @property
    def command(self) -> str:
        seeds = max((each.result.n for each in self.summaries), default=0)
        return self.sheet.command + f" seeds={seeds}" * (seeds > 1)

    @cached_property
    def findings(self) -> list[Finding]:
        return judge(self.sheet.table.claims, [] if self.sheet.budget == "smoke" else self.summaries)


def collect(sheet: Sheet, folder: Path, elsewhere: Index, store: Mapping[str, Sequence[RunFolder]]) -> Result:
    """Save the sheet, and add to its `runs.csv` whatever has finished."""
    result = Result(sheet, folder)
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lines.lock"):
        earlier = read_lines(result.file("runs.csv"))
        lines = completed(earlier, sheet, elsewhere, store)
        if len(lines) > len(earlier) or not result.file("runs.csv").exists():
            write_text(result.file("runs.csv"), lines_text(lines, sheet))
        write_text(result.file("plan.json"), sheet.model_dump_json(indent=1) + "\n")
    return result


def write_tables(result: Result) -> None:
    sheet, summaries = result.sheet, result.summaries
    if sheet.cells:
        write_text(result.file("csv"), escaping.csv_text(_csv_rows(sheet, summaries)))
        write_text(result.file("tex"), TEMPLATES.get_template("table.tex.jinja").render(result=result))
    write_text(result.file("md"), TEMPLATES.get_template("table.md.jinja").render(result=result))


def write_plots(
    result: Result, store: Mapping[str, Sequence[RunFolder]], picture: Picture | None = None
) -> None:
    sheet, summaries = result.sheet, result.summaries
    note = tables.protocol(sheet, summaries)
    barred = any(panel.plot != "heatmap" for panel in panels_of(sheet, summaries))
    intervals = " Error bars are 95% intervals." * (barred and any(each.result.sd for each in summaries))
    minima = " Each point is a minimum over test errors." * bool(sheet.table.lowest_over)
    with drawing(
        result.file("png"), sheet.table.title, note if picture else note + intervals + minima
    ) as figure:
        if not picture:
            plot_sheet(figure, sheet, summaries)
        elif rows := picture(figure, summaries):
            write_text(result.file("csv"), escaping.csv_text(rows))
    if sheet.sweep:
        plot_learning_curves(result.folder / "learning_curves.png", sheet, store, note)


def _csv_rows(sheet: Sheet, summaries: Sequence[Summary]) -> list[list[object]]:
    axes = sheet.axes
    rows: list[list[object]] = [[*axes, "mean", "sd", "ci_low", "ci_high", "n"]]
    rows += [[*(each.cell.axes.get(axis) for axis in axes), *each.result] for each in summaries]
    more: list[list[object]]
    if sheet.sweep:
        more = [["difference", "difference_low", "difference_high", "validation", "note"]]
        for each, note in zip(summaries, tables.best_settings(summaries), strict=True):
            paired = each.difference
            more.append(
                [paired.mean, paired.low, paired.high, each.validation, "diverged" if each.diverged else note]
            )
    else:
        more = [[value] for value in ("paper", *(each.cell.paper for each in summaries))]
    return [row + rest for row, rest in zip(rows, more, strict=True)]

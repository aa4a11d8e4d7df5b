"""One table, figure or sweep, as read from its folder, and its files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import jinja2
from matplotlib.figure import Figure

from goodnoise.experiments.files import write_text
from goodnoise.experiments.report import escaping, repeating, tables
from goodnoise.experiments.report.layout import panels_of
from goodnoise.experiments.report.learning_curves import plot_learning_curves
from goodnoise.experiments.report.lines import Index, Store, indexed, read_lines
from goodnoise.experiments.report.plots import plot_sheet
from goodnoise.experiments.report.seeds import read_seeds
from goodnoise.experiments.report.sheet import Sheet
from goodnoise.experiments.report.style import drawing
from goodnoise.experiments.report.summaries import Summary, lowest_over, summarise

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
    def index(self) -> Index:
        return indexed(read_lines(self.file("runs.csv")))

    @cached_property
    def commands_seeds(self) -> set[int] | None:
        seeds = read_seeds(self.file("seeds.csv"))
        return seeds.used if seeds else None

    @cached_property
    def cells(self) -> list[Summary]:
        """A table shows every seed that it has, and a sweep those that were asked for."""
        seeds = self.commands_seeds if self.sheet.sweep else None
        return summarise(self.sheet.cells, self.sheet.table.baseline, self.index, seeds)

    @cached_property
    def summaries(self) -> list[Summary]:
        """What is shown: the cells, or their minima."""
        axes = self.sheet.table.lowest_over
        return lowest_over(self.cells, axes) if axes else self.cells

    @cached_property
    def claimed(self) -> list[Summary]:
        """What the claims are judged on."""
        if self.sheet.budget == "smoke":
            return []
        if self.sheet.claimed:
            return summarise(self.sheet.claimed, self.sheet.table.baseline, self.index)
        return self.summaries

    @cached_property
    def tables(self) -> list[tables.Printed]:
        return tables.printed_tables(self.sheet, self.summaries)

    @cached_property
    def caption(self) -> str:
        return " ".join([tables.caption(self.sheet, self.summaries), *self.remarks])

    @cached_property
    def remarks(self) -> list[str]:
        """What a reader must know about the lines: which runs were repeated, and which have a fault."""
        cells, remarks = self.sheet.cells, []
        runs = (lines for cell in cells for lines in self.index.get(cell.result_key, {}).values())
        if repeated := sorted({lines[0]["key"] for lines in runs if len(lines) > 1}):
            remarks.append(f"Trained more than once, and counted as the mean: {', '.join(repeated)}.")
        old = (self.index.get((key, cell.reading), {}) for cell in cells for key in cell.superseded)
        if faulty := sorted({lines[0]["key"] for by_seed in old for lines in by_seed.values()}):
            remarks.append(superseded_remark(faulty))
        return remarks

    @property
    def commands(self) -> list[str]:
        return repeating.commands(self.sheet, self.cells)


def superseded_remark(keys: Sequence[str]) -> str:
    return f"Trained by a version with a fault, and so kept but in no cell: {', '.join(keys)}."


def write_tables(result: Result) -> None:
    sheet, summaries = result.sheet, result.summaries
    if sheet.cells:
        write_text(result.file("csv"), escaping.csv_text(_csv_rows(sheet, summaries)))
        write_text(result.file("tex"), TEMPLATES.get_template("table.tex.jinja").render(result=result))
    write_text(result.file("md"), TEMPLATES.get_template("table.md.jinja").render(result=result))


def write_plots(result: Result, store: Store, picture: Picture | None = None) -> None:
    sheet, summaries = result.sheet, result.summaries
    note = tables.protocol(sheet, {each.result.n for each in summaries})
    barred = any(panel.plot != "heatmap" for panel in panels_of(sheet, summaries))
    intervals = " Error bars are 95% intervals." * (barred and any(each.result.sd for each in summaries))
    minima = " Each point is a minimum over test errors." * bool(sheet.table.lowest_over)
    with drawing(result.file("png"), sheet.title, note if picture else note + intervals + minima) as figure:
        if not picture:
            plot_sheet(figure, sheet, summaries)
        elif rows := picture(figure, summaries):
            write_text(result.file("csv"), escaping.csv_text(rows))
    if sheet.sweep:
        plot_learning_curves(result.folder / "learning_curves.png", sheet, summaries, store)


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

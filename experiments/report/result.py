"""One table, figure or sweep, as read from its folder, and its files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import jinja2
from matplotlib.figure import Figure

from goodnoise.experiments.files import csv_text, write_text
from goodnoise.experiments.report import escaping, repeating, tables
from goodnoise.experiments.report.layout import panels_of
from goodnoise.experiments.report.learning_curves import plot_learning_curves
from goodnoise.experiments.report.plots import plot_panels
from goodnoise.experiments.report.style import drawing
from goodnoise.experiments.report.summaries import CellSummary, lowest_over, summarise
from goodnoise.experiments.store.rows import Index, Store, indexed, read_rows
from goodnoise.experiments.store.seeds import read_seeds
from goodnoise.experiments.store.specs import TableSpec

# Draws in place of the plot. A figure without cells returns the rows of its CSV.
Picture = Callable[[Figure, Sequence[CellSummary]], Sequence[Sequence[object]] | None]

TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=jinja2.select_autoescape(["html.jinja"]),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
TEMPLATES.filters |= {"md": escaping.markdown, "tex": escaping.latex}
TEMPLATES.tests["best"] = lambda text: isinstance(text, tables.Best)

_MARK_EXPLAINED = "The best setting for each data set and measure is marked, however small its lead."


@dataclass(frozen=True)
class Result:
    spec: TableSpec
    folder: Path

    def file(self, suffix: str) -> Path:
        return self.folder / f"{self.spec.name}.{suffix}"

    @cached_property
    def index(self) -> Index:
        return indexed(read_rows(self.file("runs.csv")))

    @cached_property
    def commands_seeds(self) -> set[int] | None:
        seeds = read_seeds(self.file("seeds.csv"))
        return seeds.used if seeds else None

    @cached_property
    def cells(self) -> list[CellSummary]:
        """A table shows every seed that it has, and a sweep those that were asked for."""
        seeds = self.commands_seeds if self.spec.sweep else None
        return summarise(self.spec.cells, self.spec.table.baseline, self.index, seeds)

    @cached_property
    def summaries(self) -> list[CellSummary]:
        """What is shown: the cells, or their minima."""
        axes = self.spec.table.lowest_over
        return lowest_over(self.cells, axes) if axes else self.cells

    @cached_property
    def claimed(self) -> list[CellSummary]:
        """What the claims are judged on."""
        if self.spec.budget == "smoke":
            return []
        if self.spec.claimed:
            return summarise(self.spec.claimed, self.spec.table.baseline, self.index)
        return self.summaries

    @cached_property
    def tables(self) -> list[tables.TextTable]:
        return tables.printed_tables(self.spec, self.summaries)

    @cached_property
    def caption(self) -> str:
        marked = any(isinstance(text, tables.Best) for t in self.tables for row in t.rows for text in row)
        return " ".join(
            [tables.caption(self.spec, self.summaries), *[_MARK_EXPLAINED] * marked, *self.remarks]
        )

    @cached_property
    def remarks(self) -> list[str]:
        """What a reader must know about the rows: which runs were repeated, and which have a fault."""
        cells, remarks = self.spec.cells, []
        runs = (rows for cell in cells for rows in self.index.get(cell.result_key, {}).values())
        if repeated := sorted({rows[0]["key"] for rows in runs if len(rows) > 1}):
            remarks.append(f"Trained more than once, and counted as the mean: {', '.join(repeated)}.")
        old = (self.index.get((key, cell.result_name), {}) for cell in cells for key in cell.superseded)
        if faulty := sorted({rows[0]["key"] for by_seed in old for rows in by_seed.values()}):
            remarks.append(superseded_remark(faulty))
        return remarks

    @property
    def commands(self) -> list[str]:
        return repeating.commands(self.spec, self.cells)


def superseded_remark(keys: Sequence[str]) -> str:
    return f"Trained by a version with a fault, and so kept but in no cell: {', '.join(keys)}."


def write_tables(result: Result) -> None:
    spec, summaries = result.spec, result.summaries
    if spec.cells:
        write_text(result.file("csv"), csv_text(_csv_rows(spec, summaries)))
        write_text(result.file("tex"), TEMPLATES.get_template("table.tex.jinja").render(result=result))
    write_text(result.file("md"), TEMPLATES.get_template("table.md.jinja").render(result=result))


def write_plots(result: Result, store: Store, picture: Picture | None = None) -> None:
    spec, summaries = result.spec, result.summaries
    note = tables.protocol(spec, {each.result.n for each in summaries})
    barred = any(panel.plot != "heatmap" for panel in panels_of(spec, summaries))
    intervals = " Error bars are 95% intervals." * (barred and any(each.result.sd for each in summaries))
    minima = " Each point is a minimum over test errors." * bool(spec.table.lowest_over)
    with drawing(result.file("png"), spec.title, note if picture else note + intervals + minima) as figure:
        if not picture:
            plot_panels(figure, spec, summaries)
        elif rows := picture(figure, summaries):
            write_text(result.file("csv"), csv_text(rows))
    if spec.sweep:
        plot_learning_curves(result.folder / "learning_curves.png", spec, summaries, store)


def _csv_rows(spec: TableSpec, summaries: Sequence[CellSummary]) -> list[list[object]]:
    axes = spec.axes
    rows: list[list[object]] = [[*axes, "mean", "sd", "ci_low", "ci_high", "n"]]
    rows += [[*(each.cell.axes.get(axis) for axis in axes), *each.result] for each in summaries]
    more: list[list[object]]
    if spec.sweep:
        more = [["difference", "difference_low", "difference_high", "validation", "note"]]
        for each, note in zip(summaries, tables.best_settings(summaries), strict=True):
            paired = each.difference
            more.append(
                [paired.mean, paired.low, paired.high, each.validation, "diverged" if each.diverged else note]
            )
    else:
        more = [[value] for value in ("paper", *(each.cell.paper for each in summaries))]
    return [row + rest for row, rest in zip(rows, more, strict=True)]

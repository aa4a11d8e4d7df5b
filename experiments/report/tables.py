"""Results as rows of text, for the terminal, Markdown, LaTeX and HTML alike."""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

from goodnoise.experiments.config.table import DEFAULT, Panel, selects, table_files
from goodnoise.experiments.console import counted
from goodnoise.experiments.report.labels import axis_in_words, value_in_words
from goodnoise.experiments.report.layout import arrange, panels_of
from goodnoise.experiments.report.statistics import Estimate
from goodnoise.experiments.report.summaries import CellSummary, lowest
from goodnoise.experiments.store.specs import TableSpec

_NOT_RUN = "–"

_BUDGETS = {
    "paper": "Paper budget",
    "medium": "Medium budget, between the quick protocol and the paper's",
    "quick": "Quick budget, a smaller protocol than the paper's",
    "smoke": "Smoke budget: a few steps on generated data, which show only that the pipeline works",
}


class Best(str):
    """Text of the best setting. Every form of a table marks it."""


class TextTable(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    stub: int  # how many columns name the row; the rest hold numbers


def printed_tables(spec: TableSpec, summaries: Sequence[CellSummary]) -> list[TextTable]:
    if spec.sweep:
        return [_a_row_a_setting(spec, summaries)]
    return [_like_the_paper(spec, panel, summaries) for panel in panels_of(spec, summaries)]


def _like_the_paper(spec: TableSpec, panel: Panel, summaries: Sequence[CellSummary]) -> TextTable:
    best = _best([each for each in summaries if selects(panel.where, each.cell.axes)])

    def text(summary: CellSummary) -> str:
        return (Best if id(summary) in best else str)(_beside(summary, panel.digits))

    if panel.minima and panel.rows and panel.columns:
        for axis in (panel.columns[-1], panel.rows[-1]):
            summaries = [*summaries, *lowest(summaries, axis)]
    table = arrange(panel, summaries, spec.table.labels)
    # A baseline that is on none of the rows' axes stands in the first row.
    loose = ("",) * len(table.rows.axes)
    keys = [key for key in table.rows.keys if key != loose] or [loose]
    rows = []
    for key in keys:
        found = (
            table.cells.get((key, column)) or (key == keys[0] and table.cells.get((loose, column)))
            for column in table.columns.keys
        )
        rows.append([*table.rows.words(key), *(text(each) if each else "" for each in found)])
    header = [*table.rows.names, *(table.columns.text(column) or "Ours" for column in table.columns.keys)]
    return TextTable(": ".join(filter(None, [panel.title, table.unit])), header, rows, len(table.rows.axes))


def _a_row_a_setting(spec: TableSpec, summaries: Sequence[CellSummary]) -> TextTable:
    axes, validated = spec.axes, any(each.validation is not None for each in summaries)
    notes, best = best_settings(summaries), _best(summaries)
    digits = 2 if all("%" in each.cell.unit for each in summaries) else 4
    rows = [
        [
            *map(Best if id(each) in best else str, [*_place(each, axes), _beside(each, digits)]),
            str(each.result.n),
            interval(each.difference, digits, "+") if each.difference.n else "",
            *(["" if each.validation is None else f"{each.validation:.{digits}f}"] if validated else []),
            note,
        ]
        for each, note in zip(summaries, notes, strict=True)
    ]
    names = map(axis_in_words, axes)
    header = [*names, "Mean", "Seeds", "Against the baseline", *(["Validation"] if validated else []), "Note"]
    return TextTable(" / ".join(dict.fromkeys(each.cell.unit for each in summaries)), header, rows, len(axes))


def _place(summary: CellSummary, axes: Sequence[str]) -> list[str]:
    return [value_in_words(axis, summary.cell.axes.get(axis, "")) for axis in axes]


def best_settings(summaries: Sequence[CellSummary]) -> list[str]:
    """A note for each setting: whether it is a baseline, and whether it is the best at its task."""
    baselines, best = {id(each.baseline): "baseline" for each in summaries}, _best(summaries)
    return [
        "; ".join(notes[id(each)] for notes in (baselines, best) if id(each) in notes) for each in summaries
    ]


def _best(summaries: Sequence[CellSummary]) -> dict[int, str]:
    """The settings that are best at their task, by `id`, and by what they were ranked."""
    tasks: dict[tuple[object, ...], list[CellSummary]] = {}
    for each in summaries:
        if each.by_seed and each.cell.better:
            tasks.setdefault(each.cell.task, []).append(each)
    notes: dict[int, str] = {}
    for rivals in tasks.values():
        validated = all(each.validation is not None for each in rivals)
        scores = [each.validation_by_seed if validated else each.by_seed for each in rivals]
        # Seeds differ in their splits and noise, so only those that all rivals have can rank them.
        seeds = set.intersection(*map(set, scores))
        if len(rivals) < 2 or not seeds:
            continue
        totals = [sum(score[seed] for seed in seeds) for score in scores]
        top = (min if rivals[0].cell.better == "lower" else max)(totals)
        # Lines keep seven digits, so equal counts of errors can add up to slightly different totals.
        best = [
            each for each, total in zip(rivals, totals, strict=True) if math.isclose(total, top, rel_tol=1e-6)
        ]
        note = "best on validation" if validated else "best on test, so optimistic"
        notes |= dict.fromkeys(map(id, best), f"tied for {note}" if len(best) > 1 else note)
    return notes


def _beside(summary: CellSummary, digits: int) -> str:
    ours = "diverged" if summary.diverged else interval(summary.result, digits)
    return ours if summary.cell.paper is None else f"{ours} ({summary.cell.paper:.{digits}f})"


def interval(value: Estimate, digits: int, sign: str = "") -> str:
    if value.mean is None:
        return _NOT_RUN
    spread = f" ± {value.high - value.mean:.{digits}f}" if value.high is not None and value.sd else ""
    return f"{value.mean:{sign}z.{digits}f}{spread}"


def budget_in_words(spec: TableSpec) -> str:
    has_no_paper = spec.sweep or spec.table_name not in table_files()
    words = (
        "Full budget" if has_no_paper and spec.budget == "paper" else _BUDGETS.get(spec.budget, spec.budget)
    )
    if not spec.differences:
        return words
    rest = "otherwise as the paper" if spec.budget == "paper" else words[0].lower() + words[1:]
    return f"Custom result with {spec.differences}; {rest}"


def protocol(spec: TableSpec, seed_counts: Collection[int]) -> str:
    """The budget, the variant and the seeds, for every caption."""
    words = budget_in_words(spec) + f"; variant {spec.variant}" * (spec.variant != DEFAULT)
    counts = sorted({*seed_counts} - {0})
    if not counts:
        return f"{words}."
    seeds = counted(counts[-1], "seed")
    return f"{words}; {seeds if len(counts) == 1 else f'{counts[0]} to {seeds}'}."


def caption(spec: TableSpec, summaries: Sequence[CellSummary]) -> str:
    legend = {
        "± gives the 95% interval over seeds.": any(each.result.sd for each in summaries),
        "The paper's numbers are in brackets.": any(each.cell.paper is not None for each in summaries),
        f"{_NOT_RUN} is not run.": any(not each.seeds for each in summaries),
        "A cell has diverged if any of its seeds has.": any(each.diverged for each in summaries),
        "A minimum is taken over test errors, so it is optimistic.": bool(spec.table.lowest_over)
        or any(panel.minima for panel in spec.table.panels),
    }
    own, seeds = spec.table.caption, protocol(spec, {each.result.n for each in summaries})
    parts = [seeds, own and f"Before those changes: {own}"] if spec.differences else [own, seeds]
    return " ".join(filter(None, [*parts, *(text for text, applies in legend.items() if applies)]))

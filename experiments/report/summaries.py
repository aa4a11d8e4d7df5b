"""What the lines say about each cell."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from goodnoise.experiments.report.lines import Line, indexed
from goodnoise.experiments.report.sheet import Cell, Sheet, baselines
from goodnoise.experiments.report.statistics import Estimate, estimate

LOWEST = "min"


@dataclass
class Summary:
    cell: Cell
    by_seed: dict[int, float] = field(default_factory=dict)
    validation_by_seed: dict[int, float] = field(default_factory=dict)
    diverged: int = 0
    baseline: "Summary | None" = None

    @cached_property
    def result(self) -> Estimate:
        return estimate(self.by_seed.values())

    @cached_property
    def validation(self) -> float | None:
        return estimate(self.validation_by_seed.values()).mean

    @cached_property
    def difference(self) -> Estimate:
        """From the baseline, paired by seed."""
        base = self.baseline.by_seed if self.baseline else {}
        return estimate(value - base[seed] for seed, value in self.by_seed.items() if seed in base)


def summarise(sheet: Sheet, lines: Sequence[Line]) -> list[Summary]:
    index, summaries = indexed(lines), []
    for cell in sheet.cells:
        own = dict(sorted(index.get((cell.fingerprint, cell.reading), {}).items()))
        if diverged := sum(line["state"] == "diverged" for line in own.values()):
            summaries.append(Summary(cell, diverged=diverged))  # the survivors' mean would flatter it
            continue
        results, validations = (
            {seed: float(line[column]) for seed, line in own.items() if line[column]}
            for column in ("result", "validation")
        )
        summaries.append(Summary(cell, results, validations))
    for summary, partner in zip(summaries, baselines(sheet.cells, sheet.table.baseline), strict=True):
        if partner is not None and summaries[partner] is not summary:
            summary.baseline = summaries[partner]
    if not sheet.table.lowest_over:
        return summaries
    off_those_axes = [each for each in summaries if not each.cell.axes.keys() & {*sheet.table.lowest_over}]
    return off_those_axes + [each for axis in sheet.table.lowest_over for each in lowest(summaries, axis)]


def lowest(summaries: Sequence[Summary], axis: str) -> list[Summary]:
    """For each setting of the other axes, the lowest mean along `axis`, once all of them are known."""
    groups: dict[tuple[tuple[str, str], ...], list[Summary]] = {}
    for summary in summaries:
        if axis in summary.cell.axes:
            groups.setdefault(tuple({**summary.cell.axes, axis: LOWEST}.items()), []).append(summary)
    minima = []
    for axes, group in groups.items():
        papers = [each.cell.paper for each in group if each.cell.paper is not None]
        cell = Cell(axes=dict(axes), unit=group[0].cell.unit, paper=min(papers, default=None))
        known = all(each.by_seed or each.diverged for each in group)
        best = min(
            (each for each in group if each.by_seed), key=lambda each: each.result.mean or 0, default=None
        )
        minima.append(
            Summary(cell, best.by_seed, baseline=best.baseline) if known and best else Summary(cell)
        )
    return minima

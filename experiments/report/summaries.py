"""What the rows say about each cell."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean

from goodnoise.experiments.config.table import Selector
from goodnoise.experiments.report.statistics import Estimate, estimate
from goodnoise.experiments.store.rows import Index
from goodnoise.experiments.store.specs import Cell, baselines

LOWEST = "min"


@dataclass
class CellSummary:
    """`finished` has the result of each seed that did not diverge."""

    cell: Cell
    finished: dict[int, float] = field(default_factory=dict)
    validation_by_seed: dict[int, float] = field(default_factory=dict)
    diverged: set[int] = field(default_factory=set)
    baseline: "CellSummary | None" = None

    @property
    def by_seed(self) -> dict[int, float]:
        """Nothing if a seed has diverged, since the survivors' mean would flatter the cell."""
        return {} if self.diverged else self.finished

    @property
    def seeds(self) -> set[int]:
        return self.finished.keys() | self.diverged

    @cached_property
    def result(self) -> Estimate:
        return estimate(self.by_seed.values())

    @cached_property
    def validation(self) -> float | None:
        return None if self.diverged else estimate(self.validation_by_seed.values()).mean

    @cached_property
    def difference(self) -> Estimate:
        """From the baseline, paired by seed."""
        base = self.baseline.by_seed if self.baseline else {}
        return estimate(value - base[seed] for seed, value in self.by_seed.items() if seed in base)


def summarise(
    cells: Sequence[Cell], baseline: Selector, index: Index, seeds: Collection[int] | None = None
) -> list[CellSummary]:
    """Over `seeds`, or else all. A run that was repeated on another machine counts as its repeats' mean."""
    summaries = [CellSummary(cell) for cell in cells]
    for summary in summaries:
        for seed, repeats in sorted(index.get(summary.cell.result_key, {}).items()):
            if seeds is not None and seed not in seeds:
                continue
            if any(row["state"] == "diverged" for row in repeats):
                summary.diverged.add(seed)
                continue
            summary.finished[seed] = fmean(float(row["result"]) for row in repeats)
            if validations := [float(row["validation"]) for row in repeats if row["validation"]]:
                summary.validation_by_seed[seed] = fmean(validations)
    for summary, partner in zip(summaries, baselines(cells, baseline), strict=True):
        if partner is not None and summaries[partner] is not summary:
            summary.baseline = summaries[partner]
    return summaries


def lowest_over(summaries: Sequence[CellSummary], axes: Sequence[str]) -> list[CellSummary]:
    """The minima along each of the axes, in place of the cells that lie on them."""
    off_those_axes = [each for each in summaries if not each.cell.axes.keys() & {*axes}]
    return off_those_axes + [each for axis in axes for each in lowest(summaries, axis)]


def lowest(summaries: Sequence[CellSummary], axis: str) -> list[CellSummary]:
    """For each setting of the other axes, the lowest mean along `axis`, once all of them are known."""
    groups: dict[tuple[tuple[str, str], ...], list[CellSummary]] = {}
    for summary in summaries:
        if axis in summary.cell.axes:
            groups.setdefault(tuple({**summary.cell.axes, axis: LOWEST}.items()), []).append(summary)
    minima = []
    for axes, group in groups.items():
        papers = [each.cell.paper for each in group if each.cell.paper is not None]
        cell = group[0].cell.model_copy(update={"axes": dict(axes), "paper": min(papers, default=None)})
        known = all(each.seeds for each in group)
        best = min(
            (each for each in group if each.by_seed), key=lambda each: each.result.mean or 0, default=None
        )
        minima.append(
            CellSummary(cell, best.by_seed, baseline=best.baseline) if known and best else CellSummary(cell)
        )
    return minima

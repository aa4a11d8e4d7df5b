"""Plots of claims' effects: under each reading of a paper, and under each budget."""

import math
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from goodnoise.experiments.report.claims import Finding
from goodnoise.experiments.report.style import COLOURS, drawing
from goodnoise.experiments.report.tables import budget_in_words
from goodnoise.experiments.report.verdicts import Verdicts, first

_KEY = (
    "Bars are the intervals that the verdicts use, and a dashed line is the paper's figure. A hollow point "
    "still lacks some of its planned seeds."
)
_MOST_IN_ONE_COLUMN = 6


class EffectPanel(NamedTuple):
    """One claim, with a labelled row for each finding."""

    title: str
    unit: str
    rows: dict[str, Finding]

    @property
    def inches(self) -> float:
        return 0.95 + 0.24 * len(self.rows)


def plot_effects(verdicts: Verdicts) -> None:
    spec = verdicts.results[0].spec
    panels = [
        EffectPanel(first(claim).claim.says, verdicts.unit_of(first(claim).claim), claim)
        for claim in verdicts.compared
    ]
    title, caption = f"{spec.table.title}. Effects by reading", f"{budget_in_words(spec)}. {_KEY}"
    with drawing(verdicts.plot_file, title, caption) as figure:
        figure.set_size_inches(8, sum(panel.inches for panel in panels))
        _draw_column(figure, panels)


def plot_claims(file: Path, panels: Sequence[EffectPanel], claims_in_all: int) -> None:
    caption = f"{_KEY} Of {claims_in_all} claims and controls, these {len(panels)} have a verdict."
    split = math.ceil(len(panels) / 2) if len(panels) > _MOST_IN_ONE_COLUMN else len(panels)
    columns = [column for column in (panels[:split], panels[split:]) if column]
    with drawing(file, "Our effects beside the papers'", caption) as figure:
        figure.set_size_inches(7.5 * len(columns), max(sum(p.inches for p in column) for column in columns))
        for part, column in zip(figure.subfigures(1, len(columns), squeeze=False)[0], columns, strict=True):
            _draw_column(part, column)


def _draw_column(figure: Figure | SubFigure, panels: Sequence[EffectPanel]) -> None:
    heights = [len(panel.rows) + 0.6 for panel in panels]
    for axes, panel in zip(
        figure.subplots(len(panels), squeeze=False, height_ratios=heights)[:, 0], panels, strict=True
    ):
        _draw(axes, panel)


def _draw(axes: Axes, panel: EffectPanel) -> None:
    for row, finding in enumerate(panel.rows.values()):
        mean, high = finding.effect.mean, finding.effect.high
        if mean is not None:
            face, half = ("white", math.nan) if high is None else (COLOURS[0], high - mean)
            axes.errorbar(mean, row, xerr=half, fmt="o", color=COLOURS[0], markerfacecolor=face, capsize=2)
    axes.axvline(0, color="black", linewidth=0.6)
    if (paper := first(panel.rows).paper) is not None:
        axes.axvline(paper, color=COLOURS[1], linestyle="--", linewidth=1)
    rows = range(len(panel.rows))
    axes.set(ylim=(len(rows) - 0.3, -0.7))
    axes.set_yticks(rows, list(panel.rows))
    axes.secondary_yaxis("right").set_yticks(rows, list(map(_status, panel.rows.values())))
    axes.set_title(textwrap.fill(panel.title, 80), fontsize=9, loc="left")
    axes.set_xlabel(f"Effect in the claim's direction. {panel.unit}".strip(), fontsize=8)
    axes.grid(axis="y", alpha=0.3)


def _status(finding: Finding) -> str:
    return finding.note if finding.verdict == "not run" and finding.note else finding.verdict

"""The plot of each claim's effect under each reading of the paper."""

import math
import textwrap

from matplotlib.axes import Axes

from goodnoise.experiments.report.style import COLOURS, drawing
from goodnoise.experiments.report.tables import budget_in_words
from goodnoise.experiments.report.verdicts import ByVariant, Verdicts


def plot_effects(verdicts: Verdicts) -> None:
    claims, spec = verdicts.compared, verdicts.results[0].spec
    caption = (
        f"{budget_in_words(spec)}. Bars are the intervals that the verdicts use. "
        "A hollow point still lacks some of its planned seeds."
    )
    with drawing(verdicts.plot_file, f"{spec.table.title}. Effects by reading", caption) as figure:
        figure.set_size_inches(8, sum(0.85 + 0.26 * len(claim) for claim in claims))
        cells = spec.claimed or spec.cells
        for axes, claim in zip(figure.subplots(len(claims), squeeze=False)[:, 0], claims, strict=True):
            _draw(axes, claim)
            uses = next(iter(claim.values())).claim.uses
            unit = next((cell.unit for cell in cells if uses(cell.axes) and cell.unit), "")
            axes.set_xlabel(f"Effect in the claim's direction. {unit}".strip(), fontsize=8)


def _draw(axes: Axes, claim: ByVariant) -> None:
    for row, finding in enumerate(claim.values()):
        mean, high = finding.effect.mean, finding.effect.high
        if mean is not None:
            face, half = ("white", math.nan) if high is None else (COLOURS[0], high - mean)
            axes.errorbar(mean, row, xerr=half, fmt="o", color=COLOURS[0], markerfacecolor=face, capsize=2)
    first = next(iter(claim.values()))
    axes.axvline(0, color="black", linewidth=0.6)
    if first.paper is not None:
        axes.axvline(first.paper, color=COLOURS[1], linestyle="--", linewidth=1)
        at_the_bottom = axes.get_xaxis_transform()
        axes.text(first.paper, 0.03, "the paper ", transform=at_the_bottom, ha="right", color=COLOURS[1])
    rows = range(len(claim))
    axes.set(ylim=(len(claim) - 0.4, -0.6))
    axes.set_yticks(rows, list(claim))
    axes.secondary_yaxis("right").set_yticks(rows, [finding.verdict for finding in claim.values()])
    axes.set_title(textwrap.fill(first.claim.says, 90), fontsize=9, loc="left")
    axes.grid(axis="y", alpha=0.3)

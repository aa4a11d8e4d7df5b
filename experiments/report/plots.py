"""A plot for each panel: the paper dashed, and ours solid with its interval."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator
from matplotlib.transforms import ScaledTranslation

from goodnoise.experiments.report.layout import Arranged, Key, Side, arrange, panels_of
from goodnoise.experiments.report.statistics import Estimate
from goodnoise.experiments.report.style import COLOURS, MARKERS
from goodnoise.experiments.report.summaries import CellSummary
from goodnoise.experiments.report.trials import plot_trials
from goodnoise.experiments.store.specs import TableSpec

_MOST_TICKS = 16
_MOST_MARKED_NUMBERS = 8
_MOST_ANNOTATED = 120


def plot_panels(figure: Figure, spec: TableSpec, summaries: Sequence[CellSummary]) -> None:
    drawn = []
    same_protocol = spec.budget == "paper" and not spec.differences
    the_paper = "the paper" if same_protocol else "the paper, at its own protocol"
    for panel in panels_of(spec, summaries):
        table = arrange(panel, summaries, spec.table.labels)
        if panel.plot != "none":
            drawn.append((table.transposed() if panel.x == "columns" else table, False))
        if panel.plot == "heatmap" and any(not math.isnan(_paper(each, False)) for each in summaries):
            drawn.append((drawn[-1][0], True))
    across = max(1, len(drawn) if len(drawn) <= 3 else 2 if len(drawn) == 4 else 3)
    down = max(1, math.ceil(len(drawn) / across))
    bars = max((len(table.cells) for table, _ in drawn if table.panel.plot in ("bars", "gains")), default=0)
    figure.set_size_inches(max(6.5, 4.6 * across, min(12, 0.17 * bars * (not spec.searched))), 3.9 * down)
    for place, (table, of_paper) in enumerate(drawn, 1):
        axes = figure.add_subplot(down, across, place)
        axes.set_title(table.panel.title)
        if spec.searched:
            plot_trials(axes, table.panel, summaries)
            _legend(axes, "")
        elif table.panel.plot == "heatmap":
            _heatmap(axes, table, the_paper if of_paper else "")
        else:
            _series(axes, table, the_paper)


def _series(axes: Axes, table: Arranged, the_paper: str) -> None:
    """A series for each column. A cell that is on none of the rows' axes is a level line."""
    kind, loose = table.panel.plot, ("",) * len(table.rows.axes)
    cells = {place: each for place, each in table.cells.items() if kind != "gains" or each.baseline}
    keys = [key for key in table.rows.keys if key != loose] or [loose]
    numbers = table.rows.numbers() if kind == "curves" else None
    x = numbers or {key: float(i) for i, key in enumerate(keys)}
    series = [column for column in table.columns.keys if any((key, column) in cells for key in keys)]
    columns = [column for column in table.columns.keys if column in series or (loose, column) in cells]
    for i, column in enumerate(columns):
        style: dict[str, Any] = {"color": COLOURS[i % len(COLOURS)], "label": _named(table.columns, column)}
        if (loose, column) in cells and loose not in x:
            own = style if column not in series else {"color": COLOURS[-1], "label": "baseline"}
            _level(axes, cells[loose, column], **own)
        if column not in series:
            continue
        points = sorted(
            ((x[key], cells[key, column]) for key in x if (key, column) in cells), key=lambda p: p[0]
        )
        at = np.array([position for position, _ in points])
        ours, halves = np.array([_drawn(s.difference if kind == "gains" else s.result) for _, s in points]).T
        paper = np.array([_paper(each, kind == "gains") for _, each in points])
        if kind == "curves":
            marker = MARKERS[i % len(MARKERS)]
            axes.errorbar(at, ours, halves, marker=marker, capsize=2, elinewidth=0.8, **style)
            axes.plot(
                at, paper, "--", color=style["color"], marker=marker, markerfacecolor="white", linewidth=1
            )
        else:
            width = 0.8 / len(series)
            at = at + (series.index(column) - (len(series) - 1) / 2) * width
            axes.bar(at, ours, 0.9 * width, yerr=halves, error_kw={"linewidth": 0.8}, **style)
            axes.hlines(paper, at - width / 2, at + width / 2, "black", "--")
            axes.set_xlim(-0.6, len(keys) - 0.4)
            for position, mean, (_, cell) in zip(at, ours, points, strict=True):
                if math.isnan(mean):
                    _name_missing_bar(axes, position, cell)
    _scales(axes, table, None if numbers and len(x) > _MOST_MARKED_NUMBERS else x)
    with_paper = any(not math.isnan(_paper(each, kind == "gains")) for each in cells.values())
    _legend(axes, the_paper if with_paper else "", "o" if kind == "curves" else "")


def _name_missing_bar(axes: Axes, position: float, cell: CellSummary) -> None:
    """Or it would look like a zero."""
    word = "diverged" if cell.diverged else "no baseline" if cell.finished else "not run"
    at_the_foot = axes.get_xaxis_transform()
    axes.text(
        position,
        0.02,
        word,
        transform=at_the_foot,
        rotation=90,
        ha="center",
        va="bottom",
        color="grey",
        fontsize=8,
    )


def _scales(axes: Axes, table: Arranged, ticks: dict[Key, float] | None) -> None:
    unit = table.unit
    if table.panel.plot == "gains":
        axes.axhline(0, color="black", linewidth=0.6)
        unit = f"Gain in {unit[0].lower()}{unit[1:]}"
    if table.panel.log_y and any(each.by_seed for each in table.cells.values()):
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter("{x:g}")
        low, high = axes.get_ylim()
        # Less than a decade may hold no major tick, and matplotlib would label the minor ones in TeX.
        axes.yaxis.set_minor_formatter("{x:g}" if high < 10 * low else "")
    if table.panel.log_x:
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_locator(NullLocator())
    if ticks:
        _ticks(axes, "x", table.rows, ticks)
    axes.set(xlabel=", ".join(filter(None, table.rows.names)), ylabel=textwrap.fill(unit, 42), axisbelow=True)
    axes.grid(axis="y", alpha=0.3)


def _legend(axes: Axes, the_paper: str, its_marker: str = "") -> None:
    """Under the axis's label, where it hides nothing."""
    handles, labels = axes.get_legend_handles_labels()
    named = dict(zip(labels, handles, strict=True))
    if the_paper:
        named[the_paper] = Line2D(
            [], [], color="black", linestyle="--", linewidth=1, marker=its_marker, markerfacecolor="white"
        )
    if named:
        bottom, ticks = axes.transAxes.transform((0, 0))[1], axes.xaxis.get_tightbbox()
        drop = (bottom - (ticks.y0 if ticks else bottom)) / axes.figure.dpi
        anchor = axes.transAxes + ScaledTranslation(0, -drop, axes.figure.dpi_scale_trans)
        across = max(1, 64 // (6 + max(map(len, named))), 2 * (max(map(len, named)) < 34))
        axes.legend(
            named.values(),
            named.keys(),
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            bbox_transform=anchor,
            ncols=across,
        )


def _named(side: Side, key: Key) -> str:
    """A bare number says little in a legend, so it gets its axis's name."""
    pairs = zip(side.names, side.words(key), strict=True)
    return ", ".join(f"{name} {word}".strip() if word[0].isdigit() else word for name, word in pairs if word)


def _level(axes: Axes, summary: CellSummary, color: str, label: str) -> None:
    mean, half = _drawn(summary.result)
    axes.axhline(mean, color=color, label=label)
    if not math.isnan(half):
        axes.axhspan(mean - half, mean + half, color=color, alpha=0.15, linewidth=0)
    if not math.isnan(paper := _paper(summary, False)):
        axes.axhline(paper, color=color, linestyle="--", linewidth=1)


def _drawn(value: Estimate) -> tuple[float, float]:
    mean = math.nan if value.mean is None else value.mean
    return mean, math.nan if value.high is None else value.high - mean


def _paper(summary: CellSummary, gain: bool) -> float:
    cell = summary.cell
    own = math.nan if cell.paper is None or cell.paper_elsewhere else cell.paper
    return own - _paper(summary.baseline, False) if gain and summary.baseline else own


def _heatmap(axes: Axes, table: Arranged, the_paper: str) -> None:
    """With one baseline for all cells, colour shows the difference from it. `the_paper` draws its numbers."""
    of_paper = bool(the_paper)

    def value(summary: CellSummary | None) -> float:
        return math.nan if not summary else _paper(summary, False) if of_paper else _drawn(summary.result)[0]

    loose = ("",) * len(table.rows.axes)
    outside = [each for (row, _), each in table.cells.items() if row == loose]
    baseline = outside[0] if len(outside) == 1 and len(table.cells) > 1 else None
    rows = [row for row in table.rows.keys if not baseline or row != loose]
    columns = [column for column in table.columns.keys if any((row, column) in table.cells for row in rows)]
    values = np.array([[value(table.cells.get((row, column))) for column in columns] for row in rows])
    centre = value(baseline)
    reach = np.nan_to_num(np.abs(values - centre)).max() or 1
    if math.isnan(centre):
        image = axes.imshow(values, "viridis", aspect="auto")
    else:
        image = axes.imshow(values, "RdBu_r", aspect="auto", vmin=centre - reach, vmax=centre + reach)
    axes.figure.colorbar(image, label=textwrap.fill(table.unit, 42))
    if values.size <= _MOST_ANNOTATED:
        for (row, column), number in np.ndenumerate(values):
            red, green, blue, opaque = image.cmap(image.norm(number))
            ink = "white" if opaque and 0.3 * red + 0.6 * green + 0.1 * blue < 0.5 else "black"
            text = "–" if math.isnan(number) else f"{number:.{table.panel.digits}f}"
            axes.text(column, row, text, ha="center", va="center", color=ink, fontsize=8)
    varying = [i for i in range(len(table.columns.axes)) if len({column[i] for column in columns}) > 1]
    across = replace(table.columns, axes=[table.columns.axes[i] for i in varying])
    _ticks(axes, "x", across, {tuple(column[i] for i in varying): j for j, column in enumerate(columns)})
    _ticks(axes, "y", table.rows, {row: i for i, row in enumerate(rows)})
    axes.set(xlabel=", ".join(filter(None, across.names)), ylabel=", ".join(filter(None, table.rows.names)))
    whose = the_paper.capitalize() or table.panel.title or "Ours"
    axes.set_title(whose if math.isnan(centre) else f"{whose}\nWhite is the baseline, {centre:.2f}")


def _ticks(axes: Axes, which: str, side: Side, positions: dict[Key, float]) -> None:
    kept = list(positions.items())[:: math.ceil(len(positions) / _MOST_TICKS) or 1]
    texts = [side.text(key)[:40] for key, _ in kept]
    crowded = which == "x" and len(texts) * max(map(len, texts), default=0) > 52
    if crowded and (room := 54 // len(texts)) >= max(
        len(word) for text in texts for word in text.replace("-", "- ").split() or [""]
    ):
        texts, crowded = [textwrap.fill(text, room) for text in texts], False
    turned = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    getattr(axes, f"set_{which}ticks")([position for _, position in kept], texts, **turned)

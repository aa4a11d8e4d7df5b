"""The plot of a search: each trial is a point, against each searched setting in turn."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter

from goodnoise.experiments.config.table import Panel, selects
from goodnoise.experiments.report.labels import axis_in_words, setting_in_words
from goodnoise.experiments.report.statistics import estimate
from goodnoise.experiments.report.style import COLOURS, MARKERS
from goodnoise.experiments.report.summaries import CellSummary
from goodnoise.experiments.store.specs import on_validation


def plot_trials(axes: Axes, panel: Panel, summaries: Sequence[CellSummary]) -> None:
    """On validation if the trials have it, since that chooses. No line joins them: other settings differ."""
    (axis,) = panel.rows
    shown = [each for each in summaries if selects(panel.where, each.cell.axes)]
    validated = all(each.validation is not None for each in shown if each.by_seed)
    series: dict[str, list[CellSummary]] = {}
    for each in shown:
        listed = (
            setting_in_words(name, each.cell.axes[name]) for name in panel.columns if name in each.cell.axes
        )
        series.setdefault(", ".join(listed), []).append(each)

    for number, (label, trials) in enumerate(series.items()):
        colour, marker = COLOURS[number % len(COLOURS)], MARKERS[number % len(MARKERS)]
        for each in trials:
            value = float(each.cell.axes[axis]) if axis in each.cell.axes else None
            score = estimate((each.validation_by_seed if validated else each.by_seed).values())
            if each.diverged and value is not None:
                top_edge = axes.get_xaxis_transform()
                axes.plot(value, 1, "x", color=colour, transform=top_edge, clip_on=False, label="diverged")
            elif each.diverged or score.mean is None:
                continue
            elif value is None:  # as for regularizer=none beside a search of ε
                axes.axhline(score.mean, color=colour, linewidth=0.8, label=label)
            else:
                half = None if score.high is None else score.high - score.mean
                axes.errorbar(value, score.mean, half, fmt=marker, color=colour, elinewidth=0.8, label=label)

    if panel.log_x:
        axes.set_xscale("log")
        low, high = axes.get_xlim()
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter(NullFormatter())
    unit = shown[0].cell.unit
    axes.set(xlabel=axis_in_words(axis), ylabel=on_validation(unit) if validated else unit)
    axes.grid(alpha=0.3)

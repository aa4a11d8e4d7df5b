"""The panels of Figures 4 to 6: one seed's points and model, over the means of all seeds."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from goodnoise.experiments.config.options import Options
from goodnoise.experiments.data.tabular import load_table
from goodnoise.experiments.report.style import COLOURS
from goodnoise.experiments.report.summaries import CellSummary
from goodnoise.experiments.report.tables import interval
from goodnoise.experiments.studies.tabular.rectify import Scene, fitted, scene
from goodnoise.experiments.studies.tabular.schema import RectifyExperiment
from goodnoise.regularizers.rectifying_points import boundaries

_SEED = 0
_MARKS: list[tuple[str, dict[str, Any]]] = [
    ("original point", {"marker": "o", "s": 7, "linewidths": 0}),
    ("noise point", {"marker": "X", "s": 34, "edgecolors": "black", "linewidths": 0.5}),
    ("rectifying point", {"marker": "^", "s": 30, "edgecolors": "black", "linewidths": 0.5}),
]
_CAPTIONED = {
    "all_points": "All points {} %",
    "original_points": "Original points {} %",
    "angle": "Direction {}°",
    "tilt": "Off the clean fit {}°",
}


def panels(
    figure: Figure,
    summaries: Sequence[CellSummary],
    experiments: Sequence[RectifyExperiment],
    options: Options,
    direction: bool = False,
) -> None:
    """A row for each data set and a column for each panel. `direction` draws LDA's projection line."""
    cells: dict[str, dict[str, list[tuple[RectifyExperiment, CellSummary]]]] = {}
    for experiment, summary in zip(experiments, summaries, strict=True):
        row = cells.setdefault(experiment.dataset.name, {})
        row.setdefault(experiment.study.panel, []).append((experiment, summary))
    across = max(map(len, cells.values()))
    figure.set_size_inches(max(6, 2.7 * across), 2.75 * len(cells) + 0.5)
    grid = figure.subplots(len(cells), across, squeeze=False, sharey="row")
    for (name, row), line in zip(cells.items(), grid, strict=True):
        firsts = [measures[0][0] for measures in row.values()]
        scenes = [scene(each, load_table(each.dataset, options, _SEED), _SEED) for each in firsts]
        everything = np.vstack([each.whole.x for each in scenes])
        box = np.array([everything.min(axis=0) - 0.08, everything.max(axis=0) + 0.08])
        for axes, experiment, made, (panel, measures) in zip(line, firsts, scenes, row.items(), strict=False):
            _draw(axes, made, fitted(experiment, made.whole, _SEED), box, direction)
            axes.set_title(f"{name.split('_')[0].capitalize()}, {panel}")
            axes.set_xlabel(
                "\n".join(_caption(s) for e, s in measures if e.measure in _CAPTIONED), fontsize=8
            )
    marks = [
        Line2D([], [], color="#777777", linestyle="", marker=style["marker"], label=name)
        for name, style in _MARKS
    ]
    if direction:
        marks.append(Line2D([], [], color="black", label="projection direction"))
    if any(each.model.name == "kmeans" for each in experiments):
        marks.append(
            Line2D([], [], color="black", linestyle="", marker="+", markersize=8, label="cluster centre")
        )
    grid[0, 0].annotate(" ", (0, 1.3), xycoords="axes fraction")  # leaves room for the legend
    title = (
        f"Colour is the class, or the region's predicted class. Drawn for seed {_SEED}; numbers are means."
    )
    legend = grid[0, across // 2].legend(
        handles=marks,
        ncols=len(marks),
        loc="lower center",
        bbox_to_anchor=(0.5, 1.1),
        title=title,
        title_fontsize=8,
    )
    legend.set_in_layout(False)


def _draw(axes: Axes, made: Scene, model: Any, box: NDArray[np.float64], direction: bool) -> None:
    x, y = np.meshgrid(*np.linspace(box[0], box[1], 160).T)
    regions = model.predict(np.column_stack([x.ravel(), y.ravel()])).reshape(x.shape)
    palette = np.resize(COLOURS, len(model.classes_))
    axes.contourf(x, y, regions, np.arange(len(palette) + 1) - 0.5, colors=list(palette), alpha=0.15)
    for points, (_, style) in zip(made, _MARKS, strict=True):
        axes.scatter(*points.x.T, color=list(palette[points.y]), **style)
    if hasattr(model, "cluster_centers_"):
        axes.scatter(
            model.cluster_centers_[:, 0], model.cluster_centers_[:, 1], marker="+", s=90, color="black"
        )
    if direction:
        centre = made.original.x.mean(axis=0)
        axes.axline(tuple(centre), tuple(centre + boundaries(model)[0, :2]), color="black", linewidth=1.2)
        axes.set_aspect(1)
    axes.set(xlim=box[:, 0], ylim=box[:, 1])
    axes.tick_params(labelsize=7)


def _caption(summary: CellSummary) -> str:
    paper = "" if summary.cell.paper is None else f" (paper {summary.cell.paper:.2f})"
    return _CAPTIONED[summary.cell.result_name].format(interval(summary.result, 2)) + paper

"""The plots and the sheets of images of an evaluation."""

import math
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from matplotlib.axes import Axes
from torch import Tensor

from goodnoise.experiments.console import counted
from goodnoise.experiments.data.splits import Split, polluted
from goodnoise.experiments.evaluation.conditions import CLEAN
from goodnoise.experiments.evaluation.metrics import CONFIDENCE_BINS, calibration_bins
from goodnoise.experiments.report.evaluation_summaries import Evaluation, Setting, in_words
from goodnoise.experiments.report.statistics import Estimate
from goodnoise.experiments.report.style import COLOURS, MARKERS, drawing
from goodnoise.regularizers.corruptions import SEVERITIES

REGENERATED = (
    "The corruptions are regenerated, so the numbers are not those of the published CIFAR-10-C files."
)
_INTERVALS = "Bars are 95% intervals over seeds, where there are several."
_MOST_CLASSES_NAMED, _MOST_CLASSES_COUNTED = 50, 20
_PANELS_ACROSS, _MISTAKES_ACROSS = 5, 6


def plot_severities(path: Path, settings: Sequence[Setting], evaluation: Evaluation) -> None:
    scores, severities = [*evaluation.means, *evaluation.corruptions], [CLEAN.severity, *SEVERITIES]
    caption = f"Severity 0 is the clean images. {_INTERVALS} {REGENERATED}"
    with drawing(path, "Regenerated corruptions by severity", caption) as figure:
        rows = math.ceil(len(scores) / _PANELS_ACROSS)
        figure.set_size_inches(11, 1.9 * rows + 0.2 * len(settings))
        parts = figure.add_gridspec(2, height_ratios=[1.9 * rows, 0.2 * len(settings)])
        grid = parts[0].subgridspec(rows, _PANELS_ACROSS).subplots(sharex=True, sharey=True, squeeze=False)
        for axes, score in zip(grid.flat, scores, strict=False):
            for number, setting in enumerate(settings):
                results = [setting.result(score, evaluation.shown, severity) for severity in severities]
                means, margins = _means_and_margins(results)
                apart = np.add(severities, 0.4 * ((number + 0.5) / len(settings) - 0.5))
                axes.errorbar(apart, means, margins, **_style(number, setting))
            axes.set(title=in_words(score), xticks=severities)
        for axes in grid.flat[len(scores) :]:
            axes.set_visible(False)
        for axes in grid.flat[len(scores) - _PANELS_ACROSS : len(scores)]:
            axes.set_xlabel("Severity")
            axes.tick_params(labelbottom=True)
        for axes in grid[:, 0]:
            axes.set_ylabel(textwrap.fill(evaluation.metrics[evaluation.shown].unit, 24))
        _legend(figure.add_subplot(parts[1]), grid[0, 0])


def plot_differences(path: Path, settings: Sequence[Setting], evaluation: Evaluation) -> None:
    scores = [CLEAN.name, *evaluation.means, *evaluation.corruptions]
    paired = [(number, setting) for number, setting in enumerate(settings) if setting.paired_seeds]
    caption = f"Each setting minus its baseline, on the seeds that both have. {_INTERVALS} {REGENERATED}"
    with drawing(path, "Paired differences under regenerated corruptions", caption) as figure:
        heights = [len(scores) * (0.2 + 0.06 * len(paired)), 0.36 * len(paired)]
        figure.set_size_inches(9, sum(heights) + 0.6)
        axes, legend = figure.subplots(2, height_ratios=heights)
        for place, (number, setting) in enumerate(paired):
            rows = np.arange(len(scores)) + 0.7 * ((place + 0.5) / len(paired) - 0.5)
            means, margins = _means_and_margins(
                [setting.difference(score, evaluation.shown) for score in scores]
            )
            assert setting.baseline
            label = f"{_short(setting.label, 110)}\nminus {_short(setting.baseline.label, 110)}"
            style = _style(number, setting) | {"linestyle": "none", "label": label}
            axes.errorbar(means, rows, xerr=margins, **style)
        axes.axvline(0, color="black", linewidth=0.6)
        axes.set_yticks(range(len(scores)), [in_words(score) for score in scores])
        unit = evaluation.metrics[evaluation.shown].unit
        axes.set(xlabel=f"{unit}, minus the baseline's", ylim=(len(scores) - 0.5, -0.5))
        axes.grid(axis="y", alpha=0.3)
        _legend(legend, axes)


def plot_corrupted_images(path: Path, settings: Sequence[Setting], evaluation: Evaluation) -> None:
    run, names = settings[0].first, evaluation.corruptions
    example = Split(run.example, torch.zeros(1))
    caption = f"One test image of {run.experiment.dataset.name}. {REGENERATED}"
    with drawing(path, "The regenerated corruptions", caption) as figure:
        figure.set_size_inches(0.9 * len(names) + 0.8, 6)
        axes = figure.subplots()
        for condition in evaluation.conditions:
            image = polluted(example, condition.noise, run.record.seed, "test").images[0]
            for column in range(len(names)) if condition == CLEAN else [names.index(condition.name)]:
                _put(axes, image, column, condition.severity, 0.47)
        axes.set(xlim=(-0.5, len(names) - 0.5), ylim=(len(SEVERITIES) + 0.5, -0.5), ylabel="Severity")
        axes.set_xticks(range(len(names)), [textwrap.fill(in_words(name), 12) for name in names], fontsize=8)
        axes.set_yticks([CLEAN.severity, *SEVERITIES], ["Clean", *map(str, SEVERITIES)])
        axes.tick_params(length=0, labeltop=True, labelbottom=False)
        axes.spines[:].set_visible(False)


def plot_confusion(path: Path, setting: Setting) -> None:
    counts, names = setting.confusion.numpy(), [_short(name, 24) for name in setting.first.record.classes]
    shares = 100 * counts / np.maximum(1, counts.sum(1, keepdims=True))
    with drawing(path, "Confusion matrix", f"{_pooled(setting)} The numbers count images.") as figure:
        side = min(11, 4 + 0.2 * len(names))
        figure.set_size_inches(side + 1, side)
        axes = figure.subplots()
        shown = axes.imshow(shares, "Blues", vmin=0, vmax=100, interpolation="nearest")
        figure.colorbar(shown, label="Share of the true class (%)", shrink=0.8)
        axes.set(xlabel="Predicted class", ylabel="True class")
        if len(names) <= _MOST_CLASSES_NAMED:
            axes.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor")
            axes.set_yticks(range(len(names)), names)
        if len(names) <= _MOST_CLASSES_COUNTED:
            for row, column in np.argwhere(counts):
                look = {"color": "white" if shares[row, column] > 55 else "black", "fontsize": 7}
                axes.text(column, row, counts[row, column], look, ha="center", va="center", in_layout=False)


def plot_reliability(path: Path, setting: Setting) -> None:
    runs = setting.runs.values()
    images, right, expected = calibration_bins(
        torch.cat([run.confidence for run in runs]), torch.cat([run.predicted == run.labels for run in runs])
    )
    caption = f"{_pooled(setting)} Below the diagonal, the network is too confident."
    with drawing(path, "Reliability diagram", caption) as figure:
        figure.set_size_inches(5, 5.5)
        above, below = figure.subplots(2, sharex=True, height_ratios=[3, 1])
        above.plot([0, 100], [0, 100], "--", color=COLOURS[-1], label="Calibrated")
        confidence, accuracy = ((100 * total / images)[images > 0] for total in (expected, right))
        above.plot(confidence, accuracy, "o-", color=COLOURS[0], label="This network", clip_on=False)
        above.set(ylabel="Accuracy (%)", xlim=(0, 100), ylim=(0, 100))
        above.legend(loc="upper left")
        width = 100 / CONFIDENCE_BINS
        middles = width * (np.arange(CONFIDENCE_BINS) + 0.5)
        below.bar(middles, (100 * images / images.sum()).numpy(), 0.9 * width, color=COLOURS[0])
        below.set(xlabel="Confidence (%)", ylabel="Images (%)")


def plot_mistakes(path: Path, setting: Setting) -> None:
    run = setting.first
    classes = [_short(name, 17) for name in run.record.classes]
    caption = f"{setting.label}. The run {run.record.key}, on clean test images."
    with drawing(path, "The most confident mistakes", caption) as figure:
        rows = max(1, math.ceil(len(run.mistakes) / _MISTAKES_ACROSS))
        figure.set_size_inches(1.7 * _MISTAKES_ACROSS, 1.7 * rows)
        axes = figure.subplots()
        for place, (index, image) in enumerate(run.mistakes.items()):
            row, column = divmod(place, _MISTAKES_ACROSS)
            _put(axes, image, column, row, 0.32)
            lines = [
                f"True: {classes[run.labels[index]]}",
                f"Said: {classes[run.predicted[index]]}, {run.confidence[index]:.0%}",
                f"Image {_short(run.image_names[index], 23)}",
            ]
            axes.text(
                column, row + 0.35, "\n".join(lines), ha="center", va="top", fontsize=7, in_layout=False
            )
        if not run.mistakes:
            axes.text(0.5, 0.5, "There are none.", ha="center", transform=axes.transAxes)
        axes.set(xlim=(-0.5, _MISTAKES_ACROSS - 0.5), ylim=(rows - 0.35, -0.35))
        axes.axis("off")


def _put(axes: Axes, image: Tensor, x: float, y: float, half: float) -> None:
    """A sheet's images share one pair of axes, which is several times faster to draw than a pair each."""
    pixels, extent = (
        image.expand(3, -1, -1).permute(1, 2, 0).numpy(),
        (x - half, x + half, y + half, y - half),
    )
    axes.imshow(pixels, extent=extent, interpolation="none", in_layout=False)


def _means_and_margins(estimates: Sequence[Estimate]) -> tuple[Any, Any]:
    means, highs = np.array([(each.mean, each.high) for each in estimates], float).T
    return means, highs - means


def _style(number: int, setting: Setting) -> dict[str, Any]:
    return {
        "color": COLOURS[number % len(COLOURS)],
        "marker": MARKERS[number % len(MARKERS)],
        "linestyle": "-" if number < len(COLOURS) else ":",
        "linewidth": 1,
        "label": f"{_short(setting.label, 120)} ({counted(len(setting.runs), 'seed')})",
    }


def _legend(space: Axes, plotted: Axes) -> None:
    space.legend(*plotted.get_legend_handles_labels(), loc="center", borderpad=0).set_in_layout(False)
    space.axis("off")


def _pooled(setting: Setting) -> str:
    return f"{setting.label}. The clean test images of {counted(len(setting.runs), 'seed')}."


def _short(text: str, most: int) -> str:
    """On one line. It keeps both ends, since file names and classes often differ only in the last."""
    text = " ".join(text.split())
    return text if len(text) <= most else f"{text[: most // 2]}…{text[most // 2 + 1 - most :]}"

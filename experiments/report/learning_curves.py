"""The learning curves of a sweep, from the runs that are at hand."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from goodnoise.experiments.report.labels import setting_in_words
from goodnoise.experiments.report.style import COLOURS, drawing
from goodnoise.experiments.report.summaries import CellSummary
from goodnoise.experiments.report.tables import protocol
from goodnoise.experiments.store.curves import CURVE_POINTS, ends_a_tenth, read_curve
from goodnoise.experiments.store.keys import run_key
from goodnoise.experiments.store.records import RunFolder
from goodnoise.experiments.store.rows import Store
from goodnoise.experiments.store.specs import TableSpec

_MOST_NAMED = 16
_MOST_DRAWN = 200


def plot_learning_curves(path: Path, spec: TableSpec, summaries: Sequence[CellSummary], store: Store) -> None:
    """Of the summary's seeds whose run folders are still there, which the caption counts."""
    curves, counts = {}, set()
    for summary in list({each.cell.fingerprint: each for each in summaries}.values())[:_MOST_DRAWN]:
        cell = summary.cell
        keys = {run_key(cell.fingerprint, seed) for seed in summary.by_seed}
        folders = (folder for folder in store.get(cell.fingerprint, []) if folder.key in keys)
        if seeds := [curve for folder in folders if (curve := _read(folder)) is not None]:
            label = ", ".join(
                setting_in_words(k, v)
                for k, v in cell.axes.items()
                if not k.startswith(("test_noise", "measure"))
            )
            curves[label] = np.mean(seeds, axis=0)
            counts.add(len(seeds))
    if not curves:
        return
    note = (
        f"{protocol(spec, counts)} Means over the seeds whose run folders are at hand. "
        "The error is on up to 1,000 clean validation images, or else test images."
    )
    with drawing(path, f"{spec.table.title}: learning curves", note) as figure:
        named = 1 < len(curves) <= _MOST_NAMED
        figure.set_size_inches(13 if named else 9, 3.7)
        loss, error = figure.subplots(1, 2)
        for i, (label, (steps, losses, errors)) in enumerate(curves.items()):
            style = {"color": COLOURS[i % len(COLOURS)], "linestyle": "-" if i < len(COLOURS) else ":"}
            loss.plot(steps, losses, **style)
            error.plot(steps, errors, label=label, **style)
        loss.set(xlabel="Step", ylabel="Training loss (nats)", ylim=(0, None))
        error.set(xlabel="Step", ylabel="Held-out error (%)")
        if named:
            error.legend(loc="center left", bbox_to_anchor=(1, 0.5))


def _read(folder: RunFolder) -> NDArray[np.float64] | None:
    record = folder.metrics.exists() and folder.record()
    if not (record and record.state == "finished"):
        return None
    steps = record.settings["recipe"]["steps"]
    points = [point for point in read_curve(folder.metrics) if ends_a_tenth(point.step, steps)]
    if len(points) != min(CURVE_POINTS, steps):
        return None
    return np.array([[point.step, point.train_loss, point.held_out_error] for point in points], float).T

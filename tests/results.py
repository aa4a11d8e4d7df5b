"""Plans, made-up lines and drawn figures, for tests of what a report says."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from goodnoise.experiments.config.command import read_command
from goodnoise.experiments.config.composer import composing
from goodnoise.experiments.runs.planning import plan_table
from tests.conftest import rows

HEADER = "seed,reading,state,result,validation,key,format\n"


def planned(name, *arguments, variant="default", config_dir=None):
    with composing(config_dir and Path(config_dir)) as composer:
        return plan_table(name, read_command(arguments, composer), composer, variant)


def add_rows(plan, result, seeds):
    """As if trained: `result` takes a cell's axes and the seed, and gives a number, or None for no run."""
    file = plan.folder / f"{plan.spec.name}.runs.csv"
    file.parent.mkdir(parents=True, exist_ok=True)
    lines = [
        f"{seed},{cell.result_name},finished,{value},,{cell.fingerprint}-s{seed},1\n"
        for cell in plan.spec.all_cells
        for seed in seeds
        if (value := result(cell.axes, seed)) is not None
    ]
    with file.open("a", encoding="utf-8") as text:
        text.write(HEADER + "".join(lines))


def claim(name, variant="default", folder="results/paper"):
    table, _, claim_id = name.partition(" ")
    lines = rows(Path(folder, "claims.csv"))
    (found,) = (
        row for row in lines if (row["table"], row["id"], row["variant"]) == (table, claim_id, variant)
    )
    return found


def watch_figures(monkeypatch):
    """The list that every figure joins when it is saved."""
    figures, save = [], Figure.savefig

    def saved(figure, *arguments, **options):
        figures.extend([figure] * (figure not in figures))  # it is saved in two formats
        save(figure, *arguments, **options)

    monkeypatch.setattr(Figure, "savefig", saved)
    return figures


def drawn_numbers(axes):
    """The finite values that the curves, bars, points and images of one plot stand for."""
    parts = [line.get_ydata() for line in axes.lines if line.get_transform() == axes.transData]
    parts += [bar.get_height() for bar in axes.patches if hasattr(bar, "get_height")]
    parts += [image.get_array() for image in axes.images]
    parts += [points.get_offsets() for points in axes.collections if hasattr(points, "get_sizes")]
    values = np.concatenate([[], *(np.ma.filled(np.ma.array(part, float), np.nan).ravel() for part in parts)])
    return values[np.isfinite(values)].tolist()

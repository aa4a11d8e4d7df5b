"""From a table or a sweep to its cells, and from cells to runs, each once."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from goodnoise.experiments.config.composer import Composer
from goodnoise.experiments.config.datasets import ImageDataset
from goodnoise.experiments.config.experiment import Experiment
from goodnoise.experiments.config.options import Options
from goodnoise.experiments.config.overrides import check_size, command_line, shown, spelled
from goodnoise.experiments.config.schema import Target, digest
from goodnoise.experiments.config.table import Grid, Presentation, Selector, Table, load_table, selects
from goodnoise.experiments.data.images import announce_folder
from goodnoise.experiments.errors import UserError
from goodnoise.experiments.report.sheet import Cell, Sheet, baselines
from goodnoise.experiments.runs.job import Run
from goodnoise.experiments.runs.key import fingerprint, run_key
from goodnoise.experiments.runs.request import Request


class Planned(NamedTuple):
    cell: Cell
    experiment: Experiment
    data_checksum: str


@dataclass(frozen=True)
class Plan:
    sheet: Sheet  # every cell, also those that this command leaves alone
    folder: Path
    planned: list[Planned]
    chosen: list[Planned]
    seeds: Sequence[int]
    picture: Target | None = None

    def runs(self) -> list[Run]:
        shared: dict[str, list[Planned]] = {}
        for each in self.chosen:
            shared.setdefault(each.cell.fingerprint, []).append(each)
        check_size(len(shared) * len(self.seeds))
        runs = []
        for fingerprinted, group in shared.items():
            axes = group[0].cell.axes.items()
            common = [f"{k}={v}" for k, v in axes if all(each.cell.axes.get(k) == v for each in group)]
            experiments = [each.experiment for each in group]
            for seed in self.seeds:
                label = " ".join([*common, f"seed={seed}"])
                runs.append(
                    Run(run_key(fingerprinted, seed), seed, group[0].data_checksum, label, experiments)
                )
        return runs


def plan_table(name: str, request: Request, composer: Composer) -> Plan:
    """Overrides that pick values of the table's axes choose cells. Any other makes a custom table."""
    options = request.options
    table = load_table(name, options.budget, composer.config_dir)
    picks: Selector = {}
    changes = {}
    for key, values in request.science.items():
        own = {spelled(value) for grid in table.grids for value in grid.axes.get(key, [])}
        if own >= {spelled(value) for value in values}:
            picks[key] = [spelled(value) for value in values]
        elif own or len(values) == 1:
            changes[key] = values
        else:
            raise UserError(
                f"{key} is not an axis of {name}, so it takes one value. `train -m` sweeps any key."
            )

    planned = _cells(table, {}, composer, options)
    differences, folder = "", options.results_dir / options.budget
    if changes:
        changed = _cells(table, changes, composer, options)
        if _results_of(changed) != _results_of(planned):
            planned, differences = changed, command_line(changes)
            # The path alone does not say which images a folder holds.
            data = sorted(
                {each.data_checksum for each in changed if getattr(each.experiment.dataset, "path", None)}
            )
            label = f"{options.budget} {differences}"
            folder = (
                options.results_dir / "custom" / (options.name or _slug(label, sorted(changes.items()), data))
            )

    partners = baselines([each.cell for each in planned], table.baseline)
    picked = {i for i, each in enumerate(planned) if selects(picks, each.cell.axes)}
    if picks and not picked:
        raise UserError(f"{name} has no cell with {command_line(picks)}")
    picked |= {partner for i in picked if (partner := partners[i]) is not None}
    sheet = Sheet(
        name=name,
        budget=options.budget,
        command=" ".join(filter(None, [f"goodnoise reproduce {name}", _budget(options), differences])),
        differences=differences,
        pictured=table.picture is not None,
        table=table.presentation(),
        cells=[each.cell for each in planned] if table.grids else [],
    )
    chosen = [planned[i] for i in sorted(picked)] if table.grids else []
    return Plan(sheet, folder, planned, chosen, request.seeds(table.seeds), table.picture)


def plan_sweep(request: Request, composer: Composer) -> Plan:
    options, seeds = request.options, request.seeds(1)
    grid = Grid(axes={key: values for key, values in request.science.items() if len(values) > 1})
    check_size(grid.size * len(seeds))
    planned = _cells(Table(grids=[grid]), request.science, composer, options)
    cells = [each.cell for each in planned]
    typed = " ".join(filter(None, [_budget(options), command_line(request.science)]))
    name = options.name or _slug(" ".join(grid.axes) or "seeds", sorted(_results_of(planned)))
    sheet = Sheet(
        name="summary",
        budget=options.budget,
        command=f"goodnoise train -m {typed}".strip(),
        sweep=True,
        table=Presentation(title=f"Sweep {name}", baseline=_baseline_of_sweep(cells)),
        cells=cells,
    )
    return Plan(sheet, options.results_dir / "sweeps" / name, planned, planned, seeds)


def _cells(
    table: Table, changes: Mapping[str, list[Any]], composer: Composer, options: Options
) -> list[Planned]:
    """A setting that only some cells have, such as ε beside `regularizer=none`, is left out of the others."""
    axes = {axis for grid in table.grids for axis in grid.axes}
    fixed = {key: values[0] for key, values in changes.items() if key not in axes}
    planned: dict[tuple[Any, ...], Planned] = {}
    checksums: dict[str, str] = {}
    used: set[str] = set()
    unused: dict[str, Mapping[str, Any]] = {}
    for grid in table.grids or [Grid(axes={})]:
        grid = _with_values(grid, changes, table.baseline)
        check_size(grid.size)
        for point, paper in grid.points():
            settings = {**table.settings, **grid.settings, **point, **fixed, "budget": options.budget}
            experiment, absent = composer.experiment(settings, replaceable=settings.keys() - point.keys())
            unused |= dict.fromkeys(absent, settings)
            applied = {key: value for key, value in settings.items() if key not in absent}
            used |= applied.keys()
            if (source := repr(experiment.dataset)) not in checksums:
                checksums[source] = _data_checksum(experiment, options)
            cell = Cell(
                axes={key.lstrip("+"): shown(key, value) for key, value in point.items() if key in applied},
                settings=command_line({key: [value] for key, value in applied.items()}),
                fingerprint=fingerprint(experiment, checksums[source]),
                reading=experiment.reading,
                unit=experiment.measures[experiment.measure].unit,
                paper=None if options.budget == "smoke" else paper,
            )
            identity = (*sorted(cell.axes.items()), cell.fingerprint, cell.reading)
            planned.setdefault(identity, Planned(cell, experiment, checksums[source]))
    for key in unused.keys() - used:
        if key in changes or not changes:  # the user's choice of a model may leave a table's key without use
            raise composer.unknown(key, unused[key])
    return _told_apart(list(planned.values()))


def _with_values(grid: Grid, changes: Mapping[str, list[Any]], baseline: Selector) -> Grid:
    """The grid with the user's values on its axes, and the baseline's kept."""
    axes = dict(grid.axes)
    for axis in axes.keys() & changes.keys():
        kept = [value for value in axes[axis] if spelled(value) in baseline.get(axis, [])]
        axes[axis] = kept if kept == axes[axis] else kept + changes[axis]
    return grid if axes == grid.axes else Grid(axes=axes, settings=grid.settings)


def _told_apart(planned: list[Planned]) -> list[Planned]:
    """Two cells can look alike: two folders of one name, or two grids that differ only in settings."""
    seen: dict[tuple[Any, ...], int] = {}
    for each in planned:
        axes = each.cell.axes
        look = tuple(sorted(axes.items()))
        seen[look] = seen.get(look, 0) + 1
        if seen[look] > 1:
            if "dataset.path" not in axes:
                raise UserError(f"two different cells have {axes}; make what differs an axis")
            axes["dataset.path"] += f" ({seen[look]})"
    return planned


def _data_checksum(experiment: Experiment, options: Options) -> str:
    dataset = experiment.dataset
    if isinstance(dataset, ImageDataset) and dataset.path:
        return announce_folder(dataset, options).checksum
    return dataset.checksum


def _results_of(planned: Sequence[Planned]) -> list[tuple[str, str]]:
    return [(each.cell.fingerprint, each.cell.reading) for each in planned]


def _baseline_of_sweep(cells: Sequence[Cell]) -> Selector:
    """The setting that adds nothing, if the sweep has one; or else its first."""
    untreated = [
        ("regularizer", "none"),
        ("regularizer.epsilon", "0"),
        ("noise", "none"),
        ("noise.ratio", "0"),
    ]
    for axis, value in [*untreated, ("measure", "clean"), ("points.rectifying.count", "0")]:
        if any(cell.axes.get(axis) == value for cell in cells):
            return {axis: [value]}
    return {axis: [cells[0].axes.get(axis, "")] for cell in cells for axis in cell.axes}


def _budget(options: Options) -> str:
    return "" if options.budget == "paper" else f"budget={options.budget}"


def _slug(words: str, *exact: object) -> str:
    return f"{re.sub(r'[^A-Za-z0-9_.]+', '-', words).strip('-.')[:60]}-{digest([words, *exact])[:6]}"

"""From a table or a sweep to its cells, and from cells to runs, each once."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from goodnoise.experiments.config.command import Command
from goodnoise.experiments.config.command_line import typed
from goodnoise.experiments.config.composer import Composer
from goodnoise.experiments.config.datasets import ImageDataset
from goodnoise.experiments.config.experiment import GROUPS, Experiment
from goodnoise.experiments.config.options import Options
from goodnoise.experiments.config.overrides import as_text, check_size, command_line, flattened, for_display
from goodnoise.experiments.config.schema import Target, digest
from goodnoise.experiments.config.search import draw_trials, intervals_in
from goodnoise.experiments.config.table import DEFAULT, Grid, Label, Presentation, Selector, Table, load_table
from goodnoise.experiments.config.whole_numbers import fitted_to_setting
from goodnoise.experiments.data.images import announce_folder
from goodnoise.experiments.errors import UserError
from goodnoise.experiments.runs.completing import completed
from goodnoise.experiments.runs.runner import Run
from goodnoise.experiments.store.keys import declared_versions, fingerprint, run_key, superseded_fingerprints
from goodnoise.experiments.store.specs import (
    Cell,
    TableSpec,
    baseline_of_sweep,
    on_validation,
    picked,
    reproducing,
    spec_name,
)


class PlannedCell(NamedTuple):
    cell: Cell
    experiment: Experiment
    data_checksum: str


@dataclass(frozen=True)
class Plan:
    """What a command does for one table.

    Attributes:
        planned: every cell that the table shows, also those that this command leaves alone.
        chosen: the cells that it trains, for `seeds`.
        claimed: those of them, or their twins in the table's own metric, that claims are judged on.
    """

    spec: TableSpec
    folder: Path
    planned: list[PlannedCell]
    chosen: list[PlannedCell]
    seeds: Sequence[int]
    claimed: list[PlannedCell] = field(default_factory=list)
    picture: Target | None = None

    def runs(self) -> list[Run]:
        shared: dict[str, list[PlannedCell]] = {}
        for each in self.chosen + self.claimed * bool(self.spec.claimed):
            shared.setdefault(each.cell.fingerprint, []).append(each)
        check_size(len(shared) * len(self.seeds))
        variant = [f"variant={self.spec.variant}"] * (self.spec.variant != DEFAULT)
        runs = []
        for fingerprinted, group in shared.items():
            axes = group[0].cell.axes.items()
            common = [f"{k}={v}" for k, v in axes if all(each.cell.axes.get(k) == v for each in group)]
            experiments = [each.experiment for each in group]
            for seed in self.seeds:
                label = " ".join([*variant, *common, f"seed={seed}"])
                runs.append(
                    Run(
                        run_key(fingerprinted, seed),
                        seed,
                        group[0].data_checksum,
                        label,
                        experiments,
                        group[0].cell.settings,
                    )
                )
        return runs

    def narrowed(self, wanted: Callable[[Mapping[str, str]], bool], seeds: Sequence[int]) -> "Plan":
        """With only the runs of the claimed cells whose axes are `wanted`."""
        claimed = [each for each in self.claimed if wanted(each.cell.axes)]
        runs = {each.cell.fingerprint for each in claimed}
        twins = [each for each in self.chosen if each.cell.fingerprint in runs]
        return replace(self, chosen=twins if self.spec.claimed else claimed, claimed=claimed, seeds=seeds)


def plan_table(name: str, command: Command, composer: Composer, variant: str = DEFAULT) -> Plan:
    """Overrides that pick values of the table's axes choose cells. Any other makes a custom table."""
    options = command.options
    table = load_table(name, options.budget, composer.config_dir, variant)
    picks, changes = _picks_and_changes(name, table, command.overrides)
    if taken := {key.lstrip("+~") for key in changes} & {key.lstrip("+") for key in table.variant_keys}:
        raise UserError(f"the variant {variant} sets {min(taken)} itself. Leave out one of the two.")

    planned = own = _cells(table, {}, composer, options)
    differences, folder = "", options.results_dir / options.budget
    if changes:
        planned = _cells(table, changes, composer, options)
        if _results_of(planned) == _results_of(own):  # the changes say only how to compute the same results
            planned = [new._replace(cell=old.cell) for new, old in zip(planned, own, strict=True)]
        else:
            differences = command_line(changes)
            custom_name = options.name or _custom_name(changes, planned, options)
            folder = options.results_dir / "custom" / custom_name
    if variant != DEFAULT and options.budget != "smoke":
        _refuse_a_copy_of_the_default(name, variant, planned, changes, composer, options)
    if options.budget != "paper":
        planned = _beside_the_papers_cells(planned, load_table(name, "paper", composer.config_dir))

    claimed = []
    if "measure" in changes and differences:
        claimed = _cells(table, {k: v for k, v in changes.items() if k != "measure"}, composer, options)
        planned = _with_papers_numbers_of(claimed, planned)

    cells = [each.cell for each in planned] if table.grids else []
    chosen = [planned[i] for i in sorted(picked(cells, picks, table.baseline))]
    if picks and not chosen:
        raise UserError(f"{name} has no cell with {command_line(picks)}")
    overrides = typed(changes if differences else {}, _config_dir_if_used(name, planned, composer))
    spec = TableSpec(
        name=spec_name(name, variant),
        variant=variant,
        budget=options.budget,
        command=f"{reproducing(name, options.budget, variant)} {overrides}".strip(),
        differences=differences,
        pictured=table.picture is not None,
        table=_with_codes_marked(table.presentation(), planned),
        cells=cells,
        claimed=[each.cell for each in claimed if table.claims],
        versions=declared_versions(),
    )
    runs = {each.cell.fingerprint for each in chosen}
    judged = [each for each in claimed if each.cell.fingerprint in runs] if spec.claimed else chosen
    return Plan(spec, folder, planned, chosen, command.seeds(table.seeds), judged, table.picture)


def plan_sweep(command: Command, composer: Composer) -> Plan:
    """Every combination of the lists, at each trial of the intervals."""
    options, seeds = command.options, command.seeds(1)
    intervals = intervals_in(command.overrides)
    if options.trials and not intervals:
        raise UserError(
            f"trials={options.trials} needs an interval to draw from, as in 'recipe.lr=interval(0.01,0.1)'. "
            "Lists are swept whole without it."
        )
    listed = {key: values for key, values in command.overrides.items() if len(values) > 1}
    check_size(Grid(axes=listed).size * len(seeds) * (options.trials or 1))
    ranges = {
        key: fitted_to_setting(key, each, command.overrides, composer) for key, each in intervals.items()
    }
    grids = [Grid(axes=listed | _as_axes(trial)) for trial in draw_trials(ranges, options.trials or 1)]
    planned = _cells(Table(grids=grids, budget=options.budget), command.overrides, composer, options)
    cells = [each.cell for each in planned]
    budget = {} if options.budget == "paper" else {"budget": [options.budget]}
    stated = budget | command.overrides | ({"trials": [options.trials]} if intervals else {})
    name = options.name or slug(" ".join(grids[0].axes) or "seeds", sorted(_results_of(planned)))
    spec = TableSpec(
        name="summary",
        budget=options.budget,
        command=f"goodnoise train -m {typed(stated, composer.config_dir)}".strip(),
        sweep=True,
        searched={key.lstrip("+"): "log" if each.log else "linear" for key, each in intervals.items()},
        table=_with_codes_marked(
            Presentation(title=f"Sweep {name}", baseline=baseline_of_sweep(cells)), planned
        ),
        cells=cells,
        versions=declared_versions(),
    )
    return Plan(spec, options.results_dir / "sweeps" / name, planned, planned, seeds)


def plan_points(
    points: Sequence[Mapping[str, Any]],
    fixed: Mapping[str, Any],
    seeds: Sequence[int],
    composer: Composer,
    options: Options,
) -> Plan:
    """A cell for each of the points, in their order, for a command that writes its own results."""
    table = Table(grids=[Grid(axes=_as_axes(point)) for point in points], budget=options.budget)
    planned = _cells(table, _as_axes(fixed), composer, options)
    cells = [each.cell for each in planned]
    spec = TableSpec(name="points", budget=options.budget, command="", table=Presentation(), cells=cells)
    return Plan(spec, options.results_dir, planned, planned, seeds)


def _as_axes(point: Mapping[str, Any]) -> dict[str, list[Any]]:
    return {key: [value] for key, value in point.items()}


def _picks_and_changes(
    name: str, table: Table, overrides: Mapping[str, list[Any]]
) -> tuple[Selector, dict[str, list[Any]]]:
    picks, changes = {}, {}
    for key, values in overrides.items():
        axis = key.lstrip("+")
        on_axis = (grid.axes[each] for grid in table.grids for each in grid.axes if each.lstrip("+") == axis)
        own = {as_text(value) for listed in on_axis for value in listed}
        if own >= {as_text(value) for value in values}:
            picks[axis] = [as_text(value) for value in values]
        elif own or len(values) == 1:
            changes[key] = values
        else:
            raise UserError(
                f"{key} is not an axis of {name}, so it takes one value. `train -m` sweeps any key."
            )
    return picks, changes


def _custom_name(changes: Mapping[str, list[Any]], planned: Sequence[PlannedCell], options: Options) -> str:
    # The path alone does not say which images a folder holds.
    data = sorted({each.data_checksum for each in planned if getattr(each.experiment.dataset, "path", None)})
    return slug(f"{options.budget} {command_line(changes)}", sorted(changes.items()), data)


def _config_dir_if_used(name: str, planned: Sequence[PlannedCell], composer: Composer) -> Path | None:
    """A table of ours that uses none of the user's files has the same plan with or without their folder."""
    if not composer.config_dir:
        return None
    groups = ((group, getattr(each.experiment, group, None)) for each in planned for group in GROUPS)
    files = {f"table/{name}.yaml", *(f"{group}/{choice.name}.yaml" for group, choice in groups if choice)}
    own_code = any(not t.startswith("goodnoise.") for each in planned for t in each.experiment.targets())
    return composer.config_dir if own_code or any((composer.config_dir / f).exists() for f in files) else None


def _refuse_a_copy_of_the_default(
    name: str,
    variant: str,
    planned: Sequence[PlannedCell],
    changes: Mapping[str, list[Any]],
    composer: Composer,
    options: Options,
) -> None:
    """It would count the same runs as a second reading."""
    default = _cells(load_table(name, options.budget, composer.config_dir), changes, composer, options)
    if _results_of(default) == _results_of(planned):
        raise UserError(f"the variant {variant} changes no run of {name}, so it is no other reading")


def _beside_the_papers_cells(planned: list[PlannedCell], paper_form: Table) -> list[PlannedCell]:
    """Mark the cells that a budget has moved along an axis, where a plot must not draw the paper's number."""
    points = (point for grid in paper_form.grids for point, _ in grid.points())
    places = {
        (axis.lstrip("+"), for_display(axis, value)) for point in points for axis, value in point.items()
    }
    return [
        each
        if each.cell.paper is None or places >= each.cell.axes.items()
        else each._replace(cell=each.cell.model_copy(update={"paper_elsewhere": True}))
        for each in planned
    ]


def _with_papers_numbers_of(own: Sequence[PlannedCell], planned: list[PlannedCell]) -> list[PlannedCell]:
    """The paper's numbers stand only beside results in the metric that they were printed in."""
    papers = {each.cell.result_key: each.cell.paper for each in own}
    return [
        each._replace(cell=each.cell.model_copy(update={"paper": papers.get(each.cell.result_key)}))
        for each in planned
    ]


def _cells(
    table: Table, changes: Mapping[str, list[Any]], composer: Composer, options: Options
) -> list[PlannedCell]:
    """A setting that only some cells have, such as ε beside `regularizer=none`, is left out of the others."""
    axes = {axis for grid in table.grids for axis in grid.axes}
    fixed = {key: values[0] for key, values in changes.items() if key not in axes}
    planned: dict[tuple[Any, ...], PlannedCell] = {}
    checksums: dict[str, str] = {}
    used: set[str] = set()
    unused: dict[str, Mapping[str, Any]] = {}
    for grid in table.grids or [Grid(axes={})]:
        grid = _with_values(grid, changes, table.baseline)
        check_size(grid.size)
        for point, paper in grid.points():
            settings = {**table.settings, **grid.settings, **point, **fixed, "budget": table.budget}
            experiment, absent = composer.experiment(settings, replaceable=settings.keys() - point.keys())
            unused |= dict.fromkeys(absent, settings)
            applied = {key: value for key, value in settings.items() if key not in absent}
            used |= applied.keys()
            if (source := repr(experiment.dataset)) not in checksums:
                checksums[source] = _data_checksum(experiment, options)
            experiment = completed(experiment, applied, options)
            metric = experiment.metric
            cell = Cell(
                axes={
                    key.lstrip("+"): for_display(key, value) for key, value in point.items() if key in applied
                },
                settings=command_line({key: [value] for key, value in applied.items()}),
                fingerprint=fingerprint(experiment, checksums[source]),
                superseded=superseded_fingerprints(experiment, checksums[source]),
                result_name=experiment.result_name,
                metric=metric.name,
                unit=on_validation(metric.unit)
                if getattr(experiment, "scored_on", "") == "validation"
                else metric.unit,
                better=metric.better,
                paper=None if options.budget == "smoke" else paper,
            )
            identity = (*sorted(cell.axes.items()), cell.fingerprint, cell.result_name)
            planned.setdefault(identity, PlannedCell(cell, experiment, checksums[source]))
    for key in unused.keys() - used:
        if key in changes or not changes:  # the user's choice of a model may leave a table's key without use
            raise composer.unknown(key, unused[key])
    return _with_distinct_labels(list(planned.values()))


def _with_values(grid: Grid, changes: Mapping[str, list[Any]], baseline: Selector) -> Grid:
    """The grid with the user's values on its axes, and the baseline's kept."""
    axes = dict(grid.axes)
    for axis in axes.keys() & (changes.keys() - intervals_in(changes)):
        kept = [value for value in axes[axis] if as_text(value) in baseline.get(axis, [])]
        axes[axis] = kept if kept == axes[axis] else kept + changes[axis]
    return grid if axes == grid.axes else Grid(axes=axes, settings=grid.settings)


def _with_distinct_labels(planned: list[PlannedCell]) -> list[PlannedCell]:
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


def _with_codes_marked(table: Presentation, planned: Sequence[PlannedCell]) -> Presentation:
    """An axis of digits that the schema holds as text, such as a bitmask, is no scale to plot along."""
    examples = {axis: each for each in planned for axis, value in each.cell.axes.items() if value.isdecimal()}
    labels = dict(table.labels)
    for axis, each in examples.items():
        settings = flattened(each.experiment.model_dump(mode="json"))
        leaf = axis.rpartition(".")[2]  # a joined regularizer has it under a part's name
        if any(isinstance(value, str) and key.endswith(f".{leaf}") for key, value in settings.items()):
            labels[axis] = labels.get(axis, Label()).model_copy(update={"numeric": False})
    return table.model_copy(update={"labels": labels})


def _results_of(planned: Sequence[PlannedCell]) -> list[tuple[str, str]]:
    return [each.cell.result_key for each in planned]


def slug(words: str, *exact: object) -> str:
    return f"{re.sub(r'[^A-Za-z0-9_.]+', '-', words).strip('-.')[:60]}-{digest([words, *exact])[:6]}"

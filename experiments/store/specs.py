"""A result's cells and how to present them: `<name>.plan.json`, which lets a report do without Hydra."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from goodnoise.experiments.config.schema import Settings, checked
from goodnoise.experiments.config.table import DEFAULT, Presentation, Selector, selects
from goodnoise.experiments.errors import UserError, check_format

PLAN_FORMAT = 2

_AUGMENTATION = ("dataset.pad", "dataset.flip")
_UNTREATED = [
    ("regularizer", "none"),
    ("regularizer.epsilon", "0"),
    ("noise", "none"),
    ("noise.ratio", "0"),
    ("measure", "clean"),
    ("points.rectifying.count", "0"),
]


class Cell(Settings):
    """One number of a table.

    Attributes:
        axes: its place, without the axes that it is not on.
        settings: the overrides that compose it.
        fingerprint: of its runs. `superseded` are those that they had under versions with a known fault.
        result_name: the name under which a run stores its result.
        metric, unit, better: see `config.experiment.Metric`.
        paper_elsewhere: the paper's number is for other values of the axes, which a budget has replaced.
    """

    axes: dict[str, str]
    settings: str = ""
    fingerprint: str = ""
    superseded: list[str] = []
    result_name: str = ""
    metric: str = ""
    unit: str = ""
    better: Literal["lower", "higher"] | None = None
    paper: float | None = None
    paper_elsewhere: bool = False

    @property
    def result_key(self) -> tuple[str, str]:
        return self.fingerprint, self.result_name

    @property
    def task(self) -> tuple[object, ...]:
        """Equal for cells that measure the same thing on the same data."""
        return self.result_name, *sorted(item for item in self.axes.items() if sets_the_task(item[0]))


class TableSpec(Settings):
    """One table under one variant, or one sweep.

    Attributes:
        name: of its files. A variant other than the default follows the table's name after a dot.
        command: what makes it, but for the seeds. Empty if only its cells' settings say that.
        differences: the overrides that make it a custom result.
        searched: the axes that a sweep's trials were drawn along, and the scale of each.
        pictured: its PNG shows data or models, which the cells cannot redraw.
        claimed: the cells in the table's own metric, which the claims keep if `measure=` shows another.
        versions: of the components that were above version 1 when it was planned.
    """

    name: str
    variant: str = DEFAULT
    budget: str
    command: str
    differences: str = ""
    sweep: bool = False
    searched: dict[str, Literal["linear", "log"]] = {}
    pictured: bool = False
    table: Presentation
    cells: list[Cell]
    claimed: list[Cell] = []
    versions: dict[str, int] = {}

    @property
    def table_name(self) -> str:
        return self.name if self.variant == DEFAULT else self.name.removesuffix(f".{self.variant}")

    @property
    def title(self) -> str:
        return self.table.title + f" (variant {self.variant})" * (self.variant != DEFAULT)

    @property
    def all_cells(self) -> list[Cell]:
        return self.cells + self.claimed

    @property
    def axes(self) -> list[str]:
        longest_first = sorted({tuple(cell.axes): None for cell in self.cells}, key=len, reverse=True)
        return list(dict.fromkeys(axis for axes in longest_first for axis in axes))

    def as_json(self) -> str:
        values = {"format": PLAN_FORMAT, **self.model_dump(mode="json", exclude_defaults=True)}
        return json.dumps(values, indent=1, ensure_ascii=False) + "\n"


def spec_name(table: str, variant: str) -> str:
    return table if variant == DEFAULT else f"{table}.{variant}"


def reproducing(table: str, budget: str, variant: str) -> str:
    options = f" budget={budget}" * (budget != "paper") + f" variant={variant}" * (variant != DEFAULT)
    return f"goodnoise reproduce {table}{options}"


def read_spec(file: Path) -> TableSpec:
    try:
        values = json.loads(file.read_bytes())
        found = int(values.pop("format"))
        check_format(found, PLAN_FORMAT, file)
        if found == 1:
            _from_format_1(values)
    except UserError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError):
        raise UserError(f"{file} is damaged. Delete it; the command that made it writes it again.") from None
    return checked(TableSpec, {**values, "name": file.name.removesuffix(".plan.json")}, str(file))


def _from_format_1(values: dict[str, Any]) -> None:
    """Cells had no metric, bitmasks no mark, and a sweep's baseline could belong to another task."""
    for cell in values["cells"]:
        unit, cell["result_name"] = cell["unit"].lower(), cell.pop("reading")
        known = [("error", "lower"), ("accuracy", "higher")]
        cell["metric"], cell["better"] = next((each for each in known if each[0] in unit), (unit, None))
    if any("regularizer.layers" in cell["axes"] for cell in values["cells"]):
        values["table"]["labels"].setdefault("regularizer.layers", {})["numeric"] = False
    if values["sweep"]:
        values["table"]["baseline"] = baseline_of_sweep([Cell(**cell) for cell in values["cells"]])


def on_validation(unit: str) -> str:
    """A metric's unit, for a number that is not the test set's."""
    name = unit.removeprefix("Test ")
    return unit if unit.startswith("Validation ") else f"Validation {name}"


def sets_the_task(axis: str) -> bool:
    return axis.partition(".")[0] in ("dataset", "test_noise", "measure") and axis not in _AUGMENTATION


def baseline_of_sweep(cells: Sequence[Cell]) -> Selector:
    """The setting that adds nothing, if the sweep has one; or else the first setting of each task."""
    for axis, value in _UNTREATED:
        if any(cell.axes.get(axis) == value for cell in cells):
            return {axis: [value]}
    axes = (axis for cell in cells for axis in cell.axes if not sets_the_task(axis))
    return {axis: [cells[0].axes.get(axis, "")] for axis in axes}


def baselines(cells: Sequence[Cell], baseline: Selector) -> list[int | None]:
    """For each cell, the index of the baseline cell that agrees with it in metric and on the other axes."""
    found: dict[tuple[str, ...], dict[tuple[str | None, ...], int]] = {}
    for i, cell in enumerate(cells):
        if baseline and selects(baseline, cell.axes):
            others = tuple(axis for axis in cell.axes if axis not in baseline)
            found.setdefault(others, {})[cell.metric, *(cell.axes[axis] for axis in others)] = i

    def partner(cell: Cell) -> int | None:
        candidates = (of.get((cell.metric, *map(cell.axes.get, others))) for others, of in found.items())
        return next((index for index in candidates if index is not None), None)

    return [partner(cell) for cell in cells]


def picked(cells: Sequence[Cell], picks: Selector, baseline: Selector) -> set[int]:
    """The indices of the cells that a command's values of the axes choose, and of their baselines."""
    chosen = {i for i, cell in enumerate(cells) if selects(picks, cell.axes)}
    partners = baselines(cells, baseline)
    return chosen | {partner for i in chosen if (partner := partners[i]) is not None}

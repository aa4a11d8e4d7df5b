"""A result's cells and how to present them: `<name>.plan.json`, which lets a report do without Hydra."""

import json
from collections.abc import Sequence
from pathlib import Path

from goodnoise.experiments.config.schema import Settings, checked
from goodnoise.experiments.config.table import Presentation, Selector, selects
from goodnoise.experiments.errors import UserError, check_format

SHEET_FORMAT = 1


class Cell(Settings):
    """`axes` leaves out those that the cell is not on. `settings` are the overrides that compose it."""

    axes: dict[str, str]
    settings: str = ""
    fingerprint: str = ""
    reading: str = ""
    unit: str = ""
    paper: float | None = None


class Sheet(Settings):
    format: int = SHEET_FORMAT
    name: str
    budget: str
    command: str
    differences: str = ""  # the overrides that make it a custom result
    sweep: bool = False
    pictured: bool = False  # its PNG shows data or models, which the cells cannot redraw
    table: Presentation
    cells: list[Cell]

    @property
    def axes(self) -> list[str]:
        longest_first = sorted({tuple(cell.axes): None for cell in self.cells}, key=len, reverse=True)
        return list(dict.fromkeys(axis for axes in longest_first for axis in axes))


def read_sheet(file: Path) -> Sheet:
    try:
        values = json.loads(file.read_bytes())
        found = int(values["format"])
    except (ValueError, KeyError, TypeError):
        raise UserError(f"{file} is damaged. Delete it; the command that made it writes it again.") from None
    check_format(found, SHEET_FORMAT, file)
    return checked(Sheet, {**values, "name": file.name.removesuffix(".plan.json")}, str(file))


def baselines(cells: Sequence[Cell], baseline: Selector) -> list[int | None]:
    """For each cell, the index of the baseline cell that agrees with it on all of that cell's other axes."""
    found: dict[tuple[str, ...], dict[tuple[str | None, ...], int]] = {}
    for i, cell in enumerate(cells):
        if baseline and selects(baseline, cell.axes):
            others = tuple(axis for axis in cell.axes if axis not in baseline)
            found.setdefault(others, {})[tuple(cell.axes[axis] for axis in others)] = i
    return [
        next(
            (of[key] for others, of in found.items() if (key := tuple(map(cell.axes.get, others))) in of),
            None,
        )
        for cell in cells
    ]

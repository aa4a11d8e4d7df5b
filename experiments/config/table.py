"""A table or figure, as its YAML file describes it. docs/tables.md explains the keys."""

import itertools
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from goodnoise.experiments.config.overrides import spelled
from goodnoise.experiments.config.schema import Count, Settings, Target, Text, Whole, checked, suggestion
from goodnoise.experiments.config.yaml_files import PACKAGED, read_yaml
from goodnoise.experiments.errors import UserError


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _texts(value: object) -> list[str]:
    return ["" if item is None else spelled(item) for item in _listed(value)]


def _leaves(value: object) -> list[Any]:
    return [leaf for item in value for leaf in _leaves(item)] if isinstance(value, list) else [value]


# The values, as text, that a cell must have on some axes. The empty text stands for "not on that axis".
Selector = dict[str, Annotated[list[str], BeforeValidator(_texts)]]


def selects(selector: Selector, axes: Mapping[str, str]) -> bool:
    return all(axes.get(axis, "") in values for axis, values in selector.items())


class Grid(Settings):
    """Every combination of the axes' values is a cell. `paper` lists their numbers, last axis fastest."""

    axes: dict[str, Annotated[list[Any], BeforeValidator(_listed), Field(min_length=1)]]
    settings: dict[str, Any] = {}
    paper: Annotated[list[float | None], BeforeValidator(_leaves)] = []

    @model_validator(mode="after")
    def _a_number_a_cell(self) -> Self:
        if self.paper and len(self.paper) != self.size:
            raise ValueError(f"the axes make {self.size} cells, but paper has {len(self.paper)} numbers")
        return self

    @property
    def size(self) -> int:
        return math.prod(map(len, self.axes.values()))

    def points(self) -> Iterator[tuple[dict[str, Any], float | None]]:
        combinations = itertools.product(*self.axes.values())
        for values, paper in itertools.zip_longest(combinations, self.paper):
            yield dict(zip(self.axes, values, strict=True)), paper


class Label(Settings):
    """How an axis and its values are named for readers."""

    name: str | None = None
    values: dict[Text, Text] = {}


class Panel(Settings):
    """One printed table and its plot: the cells of `where`, by `rows` and `columns`."""

    title: str = ""
    where: Selector = {}
    rows: list[str]
    columns: list[str] = []
    unit: str | None = None
    digits: Whole = 2
    minima: bool = False
    plot: Literal["curves", "bars", "gains", "heatmap", "none"] = "bars"
    x: Literal["rows", "columns"] = "rows"
    log_x: bool = False
    log_y: bool = False


class Claim(Settings):
    """That the sum of the means over each `higher` selector exceeds the same sum over `lower`."""

    says: str
    higher: Annotated[list[Selector], BeforeValidator(_listed), Field(min_length=1)]
    lower: Annotated[list[Selector], BeforeValidator(_listed), Field(min_length=1)]


class Presentation(Settings):
    """All that a report needs to know of a table."""

    title: str = ""
    caption: str = ""
    cost: str = ""
    baseline: Selector = {}
    labels: dict[str, Label] = {}
    panels: list[Panel] = []
    lowest_over: list[str] = []
    claims: list[Claim] = []


class Table(Presentation):
    settings: dict[str, Any] = {}
    grids: list[Grid] = []
    seeds: Count = 1
    picture: Target | None = None

    @model_validator(mode="after")
    def _speaks_of_its_own_cells(self) -> Self:
        if not (self.grids or self.picture):
            raise ValueError("a table needs grids or a picture")
        axes = {axis for grid in self.grids for axis in grid.axes}
        named = [axis for panel in self.panels for axis in (*panel.rows, *panel.columns, *panel.where)]
        if strange := [axis for axis in (*named, *self.lowest_over) if axis not in axes]:
            raise ValueError(f"{strange[0]} is not an axis of any grid")
        cells = [{k: spelled(v) for k, v in point.items()} for g in self.grids for point, _ in g.points()]
        selectors = [selector for claim in self.claims for selector in claim.higher + claim.lower]
        for selector in [*selectors, self.baseline]:
            if selector and not any(selects(selector, cell) for cell in cells):
                raise ValueError(f"no cell has {selector}")
        return self

    def presentation(self) -> Presentation:
        return Presentation(**{name: getattr(self, name) for name in Presentation.model_fields})


def table_files(config_dir: Path | None = None) -> dict[str, Path]:
    """By name, in the papers' order, with the user's own last."""
    ours = sorted(PACKAGED.glob("table/*.yaml"), key=lambda f: ("pi-" in f.name, "table" not in f.name, f))
    theirs = sorted(config_dir.glob("table/[!.]*.yaml")) if config_dir else []
    return {file.stem: file for file in ours + theirs}


def load_table(name: str, budget: str, config_dir: Path | None = None) -> Table:
    """The table in its form for `budget`, which adds to `settings` and `caption` and replaces other keys."""
    files = table_files(config_dir)
    if name not in files:
        raise UserError(f"there is no table {name}.{suggestion(name, [*files])} We have {', '.join(files)}.")
    values = read_yaml(files[name])
    if (parent := values.pop("runs_of", None)) is not None:
        if parent not in files:
            raise UserError(f"{files[name]}: runs_of={parent!r} names no table")
        shared = ("settings", "grids", "seeds", "quick", "smoke", "baseline", "labels", "cost")
        values = {key: value for key, value in read_yaml(files[parent]).items() if key in shared} | values
    forms = {key: values.pop(key, None) or {} for key in ("quick", "smoke")}
    table = checked(Table, {"title": name, **values}, str(files[name]))
    if not (form := forms.get(budget)):
        return table
    changed = checked(
        Table, values | form if isinstance(form, dict) else {budget: form}, f"{files[name]}, {budget}"
    )
    caption = f"{table.caption} {form.get('caption', '')}".strip()
    merged = {"title": table.title, "settings": table.settings | changed.settings, "caption": caption}
    return changed.model_copy(update=merged)

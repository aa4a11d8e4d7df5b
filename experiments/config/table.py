"""A table or figure, as its YAML file describes it. docs/tables.md explains the keys."""

import itertools
import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from goodnoise.experiments.config.overrides import as_text
from goodnoise.experiments.config.schema import Count, Settings, Target, Text, Whole, checked, suggestion
from goodnoise.experiments.config.yaml_files import PACKAGED, read_yaml
from goodnoise.experiments.errors import UserError

DEFAULT = "default"  # the variant that a table's file describes before any change
FEWEST_SEEDS = 3  # for a verdict

_SMALLER_BUDGETS = ("medium", "quick", "smoke")

Name = Annotated[Text, Field(pattern=r"^[A-Za-z0-9_-]+$")]
SeedCount = Annotated[int, Field(ge=FEWEST_SEEDS, strict=True)]


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _texts(value: object) -> list[str]:
    return ["" if item is None else as_text(item) for item in _listed(value)]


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
    """How an axis and its values are named for readers. `numeric` is false for codes, such as a bitmask."""

    numeric: bool = True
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
    """That the sum of the means over each `higher` selector exceeds the same sum over `lower`.

    Attributes:
        id: what `claim=` calls it; by default its number in the table.
        seeds: the verdict uses the seeds from 0 up to this count, and no others. None takes the command's.
        planned: whether that count was fixed before any of its runs.
        family: the claims of one family share the 5% chance of a false verdict.
        paper_best_of: the paper's effect is the best of this many, and so had that many chances to be lucky.
        best_higher_of: variants whose `higher` cells the claim must beat as well as its own.
    """

    id: Name = ""
    says: str
    higher: Annotated[list[Selector], BeforeValidator(_listed), Field(min_length=1)]
    lower: Annotated[list[Selector], BeforeValidator(_listed), Field(min_length=1)]
    seeds: SeedCount | None = None
    planned: bool = True
    family: Text = ""
    paper_best_of: Count = 1
    best_higher_of: list[Name] = []

    @property
    def is_control(self) -> bool:
        """Ours, and not the paper's."""
        return self.says.startswith("Control:")

    def uses(self, axes: Mapping[str, str]) -> bool:
        return any(selects(selector, axes) for selector in self.higher + self.lower)


class _PlannedSeeds(Settings):
    planned_seeds: dict[Name, SeedCount]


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
    variants: list[Name] = [DEFAULT]

    @field_validator("claims")
    @classmethod
    def _each_with_an_id(cls, claims: list[Claim]) -> list[Claim]:
        claims = [c.model_copy(update={"id": c.id or str(n)}) for n, c in enumerate(claims, 1)]
        ids = [claim.id for claim in claims]
        if "all" in ids or len(set(ids)) < len(ids):
            raise ValueError(f"each needs an id of its own, other than all, but they have {ids}")
        return claims


class Table(Presentation):
    """`load_table` fills in `budget`, at which the cells are composed, and the keys that the variant sets."""

    budget: str = "paper"
    variant_keys: list[str] = []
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
        cells = [{k: as_text(v) for k, v in point.items()} for g in self.grids for point, _ in g.points()]
        selectors = [selector for claim in self.claims for selector in claim.higher + claim.lower]
        for selector in [*selectors, self.baseline]:
            if selector and not any(selects(selector, cell) for cell in cells):
                raise ValueError(f"no cell has {selector}")
        if strange := [v for claim in self.claims for v in claim.best_higher_of if v not in self.variants]:
            raise ValueError(f"best_higher_of names {strange[0]}, which is no variant")
        return self

    def presentation(self) -> Presentation:
        return Presentation(**{name: getattr(self, name) for name in Presentation.model_fields})


def table_files(config_dir: Path | None = None) -> dict[str, Path]:
    """By name, in the papers' order, with the user's own last."""
    ours = sorted(PACKAGED.glob("table/*.yaml"), key=lambda f: ("pi-" in f.name, "table" not in f.name, f))
    theirs = sorted(config_dir.glob("table/[!.]*.yaml")) if config_dir else []
    return {file.stem: file for file in ours + theirs}


def load_table(name: str, budget: str, config_dir: Path | None = None, variant: str = DEFAULT) -> Table:
    """The table after its form for `budget`, then that of `variant`, then the variant's own for `budget`."""
    file, values = _read_table(name, config_dir)
    forms = _budget_forms(values, str(file))
    variants = _mapping(values.pop("variants", None), f"{file}, variants")
    # Those words mean something else in a command, or in the name of a result's file.
    if taken := [name for name in variants if name in (DEFAULT, "all", "seeds") or name.startswith("runs")]:
        raise UserError(f"{file}: a variant cannot be called {taken[0]}. Rename it.")
    values["variants"] = names = [DEFAULT, *variants]
    if variant not in names:
        raise UserError(
            f"{name} has no variant={variant}.{suggestion(variant, names)} It has {', '.join(names)}."
        )
    table = checked(Table, {"title": name, **values}, str(file))

    if budget == "medium" and budget not in forms:
        budget = "paper"
    table = _in_form(table, forms.get(budget, {}), f"{file}, {budget}")
    variant_keys = []
    if variant != DEFAULT:
        source = f"{file}, variants.{variant}"
        own = _mapping(variants[variant], source)
        for form in (own, _budget_forms(own, source).get(budget, {})):
            table = _in_form(table, form, source)
            variant_keys += list(form.get("settings", {}))
        axes = {axis.lstrip("+") for grid in table.grids for axis in grid.axes}
        if on_an_axis := [key for key in variant_keys if key.lstrip("+") in axes]:
            raise UserError(f"{source} sets {on_an_axis[0]}, which is an axis. Give it `grids` of its own.")
    return table.model_copy(update={"budget": budget, "variant_keys": variant_keys})


def _read_table(name: str, config_dir: Path | None) -> tuple[Path, dict[str, Any]]:
    files = table_files(config_dir)
    if name not in files:
        raise UserError(f"there is no table {name}.{suggestion(name, [*files])} We have {', '.join(files)}.")
    values = read_yaml(files[name])
    if (parent := values.pop("runs_of", None)) is None:
        return files[name], values
    if parent not in files:
        raise UserError(f"{files[name]}: runs_of={parent!r} names no table")
    shared = ("settings", "grids", "seeds", *_SMALLER_BUDGETS, "variants", "baseline", "labels", "cost")
    return files[name], {k: value for k, value in read_yaml(files[parent]).items() if k in shared} | values


def _budget_forms(values: dict[str, Any], source: str) -> dict[str, dict[str, Any]]:
    """Take them out of `values`."""
    present = [budget for budget in _SMALLER_BUDGETS if budget in values]
    return {budget: _mapping(values.pop(budget), f"{source}, {budget}") for budget in present}


def _mapping(value: object, source: str) -> dict[str, Any]:
    if not isinstance(value, dict | None):
        raise UserError(f"{source} should hold lines of `key: value`")
    return {str(key): item for key, item in (value or {}).items()}


def _in_form(table: Table, form: Mapping[str, Any], source: str) -> Table:
    """A form adds to `settings` and `caption`, plans the seeds of claims, and replaces its other keys."""
    if not form:
        return table
    changes = dict(form)
    planned = checked(_PlannedSeeds, {"planned_seeds": changes.pop("planned_seeds", {})}, source)
    changed = checked(Table, dict(table) | changes, source)
    claims = [
        claim.model_copy(update={"seeds": planned.planned_seeds[claim.id], "planned": True})
        if claim.id in planned.planned_seeds
        else claim
        for claim in changed.claims
    ]
    # A figure that is drawn from another table's runs has that table's forms, but not its claims.
    if claims and (strange := planned.planned_seeds.keys() - {claim.id for claim in claims}):
        raise UserError(f"{source}: planned_seeds names {min(strange)}, which is the id of no claim")
    merged = {
        "title": table.title,
        "settings": table.settings | changed.settings,
        "caption": f"{table.caption} {form.get('caption') or ''}".strip(),
        "claims": claims,
    }
    return changed.model_copy(update=merged)

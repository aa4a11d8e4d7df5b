"""Cells arranged in rows and columns, as the paper prints them."""

import itertools
from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from goodnoise.experiments.config.experiment import GROUPS
from goodnoise.experiments.config.table import Label, Panel, Selector, selects
from goodnoise.experiments.report.labels import setting_in_words, with_defaults
from goodnoise.experiments.report.summaries import LOWEST, CellSummary
from goodnoise.experiments.store.specs import TableSpec

Key = tuple[str, ...]

_MOST_SERIES = 8


@dataclass(frozen=True)
class Side:
    """The rows or the columns: some axes, and the combinations of their values that occur."""

    axes: Sequence[str]
    keys: list[Key]
    labels: Mapping[str, Label]

    @property
    def names(self) -> list[str]:
        return [axis if (name := self.labels.get(axis, Label()).name) is None else name for axis in self.axes]

    def words(self, key: Key) -> list[str]:
        return [
            self.labels.get(axis, Label()).values.get(value, "Min." if value == LOWEST else value)
            for axis, value in zip(self.axes, key, strict=True)
        ]

    def text(self, key: Key) -> str:
        return ", ".join(filter(None, self.words(key)))

    def numbers(self) -> dict[Key, float] | None:
        """The position of each key, if the side is one axis of quantities."""
        if len(self.axes) != 1 or not self.labels.get(self.axes[0], Label()).numeric:
            return None
        try:
            return {key: float(key[0]) for key in self.keys if key[0]}
        except ValueError:
            return None


@dataclass(frozen=True)
class Arranged:
    panel: Panel
    rows: Side
    columns: Side
    cells: dict[tuple[Key, Key], CellSummary]

    @property
    def unit(self) -> str:
        return self.panel.unit or " / ".join(dict.fromkeys(each.cell.unit for each in self.cells.values()))

    def transposed(self) -> "Arranged":
        flipped = {(column, row): each for (row, column), each in self.cells.items()}
        return Arranged(self.panel, self.columns, self.rows, flipped)


def arrange(panel: Panel, summaries: Sequence[CellSummary], labels: Mapping[str, Label]) -> Arranged:
    def key(summary: CellSummary, axes: Sequence[str]) -> Key:
        return tuple(summary.cell.axes.get(axis, "") for axis in axes)

    shown = [each for each in summaries if selects(panel.where, each.cell.axes)]
    labels = with_defaults(labels, (each.cell.axes for each in shown))
    # An axis that `rows` and `columns` leave out must not let one cell hide another.
    placed = {*panel.rows, *panel.columns}
    loose = [
        axis for axis in dict.fromkeys(a for each in shown for a in each.cell.axes) if axis not in placed
    ]
    distinct = len({key(each, sorted(placed)) for each in shown}) == len(shown)
    rows = (
        panel.rows
        if distinct
        else [*(a for a in loose if len({*(key(s, [a]) for s in shown)}) > 1), *panel.rows]
    )
    cells = {(key(each, rows), key(each, panel.columns)): each for each in shown}
    return Arranged(
        panel,
        Side(rows, list(dict.fromkeys(row for row, _ in cells)), labels),
        Side(panel.columns, list(dict.fromkeys(column for _, column in cells)), labels),
        cells,
    )


def panels_of(spec: TableSpec, summaries: Sequence[CellSummary]) -> list[Panel]:
    """The table's own that have cells, or one for each searched axis, or else one that suits the axes."""
    own = [p for p in spec.table.panels if any(selects(p.where, each.cell.axes) for each in summaries)]
    if own or not summaries:
        return own
    panels = []
    for where in _comparable_parts(spec, summaries):
        shown = [each for each in summaries if selects(where, each.cell.axes)]
        title = ", ".join(setting_in_words(axis, values[0]) for axis, values in where.items() if values[0])
        axes = [axis for axis in spec.axes if any(axis in each.cell.axes for each in shown)]
        varying = [axis for axis in axes if len(where.get(axis, [])) != 1]
        listed = [axis for axis in varying if axis not in spec.searched]
        suited = [
            Panel(rows=[axis], columns=listed, log_x=scale == "log") for axis, scale in spec.searched.items()
        ] or [_suited(varying, shown, spec.table.labels)]
        panels += [panel.model_copy(update={"where": where, "title": title}) for panel in suited]
    return panels


def _comparable_parts(spec: TableSpec, summaries: Sequence[CellSummary]) -> list[Selector]:
    """Each kind of noise has levels of its own, and each metric a scale, so they must not share a plot."""
    choices: list[list[Selector]] = []
    for group in ("test_noise", "noise"):
        kinds = dict.fromkeys(each.cell.axes[group] for each in summaries if group in each.cell.axes)
        noises = [kind for kind in kinds if kind != "none"]
        if len(noises) > 1 and any(axis.startswith(f"{group}.") for axis in spec.axes):
            choices.append([{group: [kind, *["none"] * ("none" in kinds)]} for kind in noises])
    by_metric: dict[str, dict[str, None]] = {}
    for each in summaries:
        by_metric.setdefault(each.cell.metric, {})[each.cell.axes.get("measure", "")] = None
    if len(by_metric) > 1 and "measure" in spec.axes:
        choices.append([{"measure": list(measures)} for measures in by_metric.values()])
    parts = [dict(ChainMap(*reversed(part))) for part in itertools.product(*choices)]
    return [part for part in parts if any(selects(part, each.cell.axes) for each in summaries)]


def _suited(axes: Sequence[str], summaries: Sequence[CellSummary], labels: Mapping[str, Label]) -> Panel:
    sides = [
        Side([axis], list({(each.cell.axes[axis],) for each in summaries if axis in each.cell.axes}), labels)
        for axis in axes
    ]
    if not sides:
        return Panel(rows=[])
    x = max(sides, key=lambda side: (bool(side.numbers()), len(side.keys)))
    others = [side for side in sides if side is not x]
    columns = [side.axes[0] for side in others]
    series = {tuple(each.cell.axes.get(axis) for axis in columns) for each in summaries}
    ordered = [side for side in sides if len(side.keys) > 2 and side.axes[0] not in (*GROUPS, "measure")]
    if len(series) > _MOST_SERIES or len(ordered) > 1:
        return Panel(rows=list(x.axes), columns=columns, plot="heatmap")
    positions = list((x.numbers() or {}).values())
    if len(positions) < 2:
        return Panel(rows=list(x.axes), columns=columns)
    spans_decades = 0 < 50 * min(positions) < max(positions)
    return Panel(rows=list(x.axes), columns=columns, plot="curves", log_x=spans_decades)

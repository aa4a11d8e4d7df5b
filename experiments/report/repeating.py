"""The commands that repeat a result: the same cells, on the same seeds."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence

from goodnoise.experiments.config.command_line import seeds_override, typed_text
from goodnoise.experiments.config.table import Selector
from goodnoise.experiments.report.summaries import CellSummary
from goodnoise.experiments.store.specs import TableSpec, picked


def commands(spec: TableSpec, summaries: Sequence[CellSummary]) -> list[str]:
    """One for a sweep or a whole table. A table whose seeds have different cells needs several."""
    seeds = sorted({seed for each in summaries for seed in each.seeds})
    if not spec.command:
        filled = (each for each in summaries if each.seeds)
        return [f"goodnoise train -m {each.cell.settings} {seeds_override(each.seeds)}" for each in filled]
    if not seeds:
        return [spec.command]
    if spec.sweep:
        return [f"{spec.command} {seeds_override(seeds)}"]
    seeds_by_cells: dict[frozenset[int], list[int]] = defaultdict(list)
    for seed in seeds:
        seeds_by_cells[frozenset(i for i, each in enumerate(summaries) if seed in each.seeds)].append(seed)
    return [
        " ".join([spec.command, *choice, seeds_override(own)])
        for cells, own in seeds_by_cells.items()
        for choice in _covering(spec, cells, own)
    ]


def _covering(spec: TableSpec, cells: frozenset[int], seeds: Sequence[int]) -> Iterator[list[str]]:
    """Choices that add up to these cells, the largest first. Only a baseline can come along unasked."""
    if len(cells) == len(spec.cells):
        yield []
        return
    choices, left = list(_choices(spec, cells, seeds)), set(cells)
    while left:
        useful = (choice for choice in choices if choice[1] & left)
        words, chosen = min(useful, key=lambda choice: (len(choice[1] - cells), -len(choice[1] & left)))
        left -= chosen
        yield words


def _choices(
    spec: TableSpec, cells: frozenset[int], seeds: Sequence[int]
) -> Iterator[tuple[list[str], set[int]]]:
    """Overrides that choose a part of the table, each with the indices of its cells."""
    for claim in spec.table.claims:
        if claim.seeds and max(seeds) < claim.seeds and not (claim.best_higher_of or spec.claimed):
            yield [f"claim={claim.id}"], {i for i, cell in enumerate(spec.cells) if claim.uses(cell.axes)}

    # An axis that a custom result has given new values cannot be named a second time.
    changed = {word.partition("=")[0].lstrip("+") for word in shlex.split(spec.differences)}
    axes = [axis for axis in spec.axes if axis not in changed]
    selectors: list[Selector] = []
    for axis in axes:
        lacking = {cell.axes.get(axis) for i, cell in enumerate(spec.cells) if i not in cells}
        whole = dict.fromkeys(cell.axes[axis] for cell in spec.cells if axis in cell.axes).keys() - lacking
        if whole:
            selectors.append({axis: sorted(whole)})
    for i in sorted(cells):
        selectors.append({axis: [value] for axis, value in spec.cells[i].axes.items() if axis in axes})
    for selector in selectors:
        words = [
            shlex.quote(f"{axis}={','.join(map(typed_text, values))}") for axis, values in selector.items()
        ]
        yield words, picked(spec.cells, selector, spec.table.baseline)

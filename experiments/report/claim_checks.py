"""Refuse a claim whose contrast would not be the one that its words and selectors suggest."""

from collections.abc import Sequence

from goodnoise.experiments.config.table import Claim, selects
from goodnoise.experiments.errors import UserError
from goodnoise.experiments.store.specs import Cell, TableSpec


def check_claims(spec: TableSpec, default: TableSpec) -> None:
    """`default` is the same table under its default variant. A custom result may lack a claim's cells."""
    cells, default_cells = (each.claimed or each.cells for each in (spec, default))
    for claim in spec.table.claims:
        name = f"the claim {claim.id} of {spec.name}"
        if not (spec.differences or spec.table.lowest_over):
            _check_selectors(name, claim, cells)
        metrics = {cell.metric for cell in (*cells, *default_cells) if claim.uses(cell.axes)}
        if len(metrics) > 1:
            raise UserError(
                f"{name} mixes the metrics {' and '.join(sorted(metrics))}. Name one `measure` in its "
                "selectors, and keep it in every variant."
            )


def _check_selectors(name: str, claim: Claim, cells: Sequence[Cell]) -> None:
    for selector in claim.higher + claim.lower:
        chosen = [cell for cell in cells if selects(selector, cell.axes)]
        for axis, values in selector.items():
            if idle := [
                value for value in values if all(cell.axes.get(axis, "") != value for cell in chosen)
            ]:
                raise UserError(
                    f"in {name}, {axis}={idle[0] or 'null'} selects no cell. Check its spelling, and that "
                    "the selector names no setting that its cells lack, such as ε beside regularizer=none."
                )
    for cell in cells:
        if all(any(selects(each, cell.axes) for each in side) for side in (claim.higher, claim.lower)):
            raise UserError(f"in {name}, the cell {cell.axes} is both higher and lower. Narrow a selector.")

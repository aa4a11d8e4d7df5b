"""A claim stays "planned" only as long as its count of seeds does not change after its runs."""

from pathlib import Path

from goodnoise.experiments.store.rows import indexed, read_rows
from goodnoise.experiments.store.specs import TableSpec, read_spec


def with_history(spec: TableSpec, folder: Path) -> TableSpec:
    """Mark as not planned the claims that the saved plan, which has results, gave another count."""
    file = folder / f"{spec.name}.plan.json"
    if not (spec.table.claims and file.exists()):
        return spec
    earlier = {claim.id: claim for claim in read_spec(file).table.claims if claim.seeds}
    rows, claims = indexed(read_rows(folder / f"{spec.name}.runs.csv")), []
    for claim in spec.table.claims:
        before = earlier.get(claim.id)
        has_results = any(cell.result_key in rows for cell in spec.all_cells if claim.uses(cell.axes))
        changed_since = before and has_results and (before.seeds != claim.seeds or not before.planned)
        claims.append(claim.model_copy(update={"planned": False}) if changed_since else claim)
    return spec.model_copy(update={"table": spec.table.model_copy(update={"claims": claims})})

"""Save a result's plan, and gather the rows of its cells from wherever they are."""

import shutil
from collections.abc import Collection
from pathlib import Path

from filelock import FileLock

from goodnoise.experiments.config.schema import digest
from goodnoise.experiments.files import write_text
from goodnoise.experiments.store.replanning import with_history
from goodnoise.experiments.store.rows import (
    Index,
    Store,
    completed,
    indexed,
    read_rows,
    rows_text,
    seeds_at_hand,
)
from goodnoise.experiments.store.seeds import Seeds, read_seeds, write_seeds
from goodnoise.experiments.store.specs import TableSpec, read_spec

_GIT_ATTRIBUTES = "*.runs.csv merge=union\n*.seeds.csv merge=union\n"


def collect(
    spec: TableSpec, folder: Path, elsewhere: Index, store: Store, asked: Collection[int] | None = None
) -> None:
    """Add to the table's `runs.csv` whatever has finished. `asked` are the command's seeds, if it has any."""
    rows_file, seeds_file = (folder / f"{spec.name}.{kind}.csv" for kind in ("runs", "seeds"))
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lines.lock"):
        spec = with_history(spec, folder)
        earlier, seeds = read_rows(rows_file), None
        if spec.sweep or any(claim.seeds is None for claim in spec.table.claims):
            seeds = _seeds(spec, asked, read_seeds(seeds_file), indexed(earlier), elsewhere, store)
        rows = completed(earlier, spec, elsewhere, store, seeds.used if seeds and spec.sweep else None)
        if len(rows) > len(earlier) or not rows_file.exists():
            write_text(rows_file, rows_text(rows, spec))
        write_text(folder / f"{spec.name}.plan.json", spec.as_json())
        if seeds:
            write_seeds(seeds_file, seeds)
        if not (folder / ".gitattributes").exists():
            write_text(folder / ".gitattributes", _GIT_ATTRIBUTES)


def _seeds(
    spec: TableSpec,
    asked: Collection[int] | None,
    saved: Seeds | None,
    own: Index,
    elsewhere: Index,
    store: Store,
) -> Seeds | None:
    """Those that were asked for. For a report, the saved ones and any that all cells have gained since."""
    at_hand = [seeds_at_hand(cell, [own, elsewhere], store) for cell in spec.all_cells]
    if asked is not None:
        return Seeds(set(asked), set().union(*at_hand) - set(asked))
    if not saved and spec.sweep:
        saved = Seeds({seed for cell in spec.cells for seed in own.get(cell.result_key, {})}, set())
    if not saved:
        return None
    return Seeds(saved.used | (set.intersection(*at_hand) - saved.left_out), saved.left_out)


def set_aside(new: TableSpec, folder: Path, results_dir: Path) -> Path | None:
    """If `new` would hide results that the folder shows under its name, copy them, and return that plan.

    That happens when `name=` is used again for other settings, or when a table's cells have changed.
    """
    plan_file = folder / f"{new.name}.plan.json"
    if not plan_file.exists():
        return None
    old, rows = read_spec(plan_file), indexed(read_rows(folder / f"{new.name}.runs.csv"))
    named = folder.parent != results_dir
    # A table's cell that kept its settings but not its key belongs to other code, which the rows still name.
    same_cell = set() if named else {cell.settings for cell in new.all_cells}
    shown = {
        (key, cell.result_name) for cell in new.all_cells for key in (cell.fingerprint, *cell.superseded)
    }
    hidden = [cell for cell in old.cells if cell.result_key not in shown and cell.settings not in same_cell]
    if not any(cell.result_key in rows for cell in hidden):
        return None

    mark = digest([cell.result_key for cell in old.cells])[:6]
    aside = folder.with_name(f"{folder.name}-{mark}")
    if not named:
        aside = results_dir / "custom" / f"{folder.name}-{new.name}-{mark}"
        old = old.model_copy(update={"command": "", "differences": "an earlier form of the table"})
    aside.mkdir(parents=True, exist_ok=True)
    plots = (f"{plot}.{kind}" for plot in (new.name, "learning_curves") for kind in ("png", "pdf"))
    for name in [f"{new.name}.runs.csv", f"{new.name}.seeds.csv", *plots]:
        if (folder / name).exists():
            shutil.copyfile(folder / name, aside / name)
    write_text(aside / plan_file.name, old.as_json())
    return aside / plan_file.name

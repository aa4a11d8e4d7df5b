"""The finished networks that a command names by their folders, or by the filters of `goodnoise runs`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from goodnoise.experiments.commands.invocation import Invocation
from goodnoise.experiments.errors import UserError
from goodnoise.experiments.runs.listing import list_runs
from goodnoise.experiments.store.keys import split_key
from goodnoise.experiments.store.records import Record, RunFolder, stored_runs

_MOST_NAMED = 5


class Selection(NamedTuple):
    """Sentences say which runs are left out: `refused` ones are faults, and `skipped` ones are not."""

    runs: list[tuple[RunFolder, Record]]
    refused: list[str]
    skipped: list[str]


def select_runs(invocation: Invocation, filters: Mapping[str, Sequence[Any]]) -> Selection:
    command, runs_dir = invocation.command, invocation.command.options.runs_dir
    if command.names_seeds:
        filters = {**filters, "seed": command.seeds(1)}
    if invocation.names and filters:
        raise UserError(f"choose the runs by their folders or by filters such as {min(filters)}, not by both")
    if invocation.names:
        return _by_name(invocation.names, runs_dir)
    runs, refused, skipped = [], [], defaultdict(list)
    for run in list_runs(runs_dir, filters):
        folder = RunFolder(runs_dir / run.key)
        record = folder.record()
        if run.state == "damaged":
            refused.append(f"{run.key}: {folder.record_file} is damaged.")
        elif not record or record.state != "finished":
            skipped[run.state].append(run.key)
        elif record.classes and "error" not in record.results:
            skipped["scored on validation images alone"].append(run.key)
        elif record.classes:
            runs.append((folder, record))
    notes = [f"Left out, as {reason}: {_some_of(keys)}." for reason, keys in skipped.items()]
    if not (runs or refused):
        matching = " that matches the filters" * bool(filters)
        notes += ["If the images have moved, name the runs' folders too."] * ("dataset.path" in filters)
        raise UserError(" ".join([f"{runs_dir} has no finished run of a network{matching}.", *notes]))
    return _without_survivors(Selection(runs, refused, notes), skipped["diverged"])


def _without_survivors(selection: Selection, diverged: Sequence[str]) -> Selection:
    """As in a sweep, a setting has no result if any of its seeds has diverged."""
    unstable = {parts[0] for key in diverged if (parts := split_key(key))}
    survivors = [record.key for _, record in selection.runs if record.fingerprint in unstable]
    note = (
        "Left out, as another seed of their setting diverged and their mean would flatter it: "
        f"{_some_of(survivors)}. Name a run by itself to evaluate it."
    )
    runs = [run for run in selection.runs if run[1].key not in survivors]
    return Selection(runs, selection.refused, selection.skipped + [note] * bool(survivors))


def _some_of(keys: Sequence[str]) -> str:
    more = len(keys) - _MOST_NAMED
    return ", ".join(keys[:_MOST_NAMED]) + f" and {more:,} more" * (more > 0)


def _by_name(names: Sequence[str], runs_dir: Path) -> Selection:
    """A name is a run's folder, or its key."""
    runs: dict[str, tuple[RunFolder, Record]] = {}
    refused, skipped, diverged = [], [], []
    for name in names:
        path = Path(name).expanduser()
        folder = RunFolder(runs_dir / name if (runs_dir / name).is_dir() and not path.is_dir() else path)
        record = folder.record()
        if record and record.state == "diverged":
            diverged.append(record.key)
        if folder.key == "tensorboard" and len(names) > 1:  # as `runs/*` names it
            continue
        if not (record and record.state == "finished" and record.classes):
            advice = f" For all of them, write runs_dir={folder.path}." * bool(stored_runs(folder.path))
            refused.append(f"{name} {folder.why_it_has_no_network()}.{advice}")
        elif record.key in runs:
            skipped.append(f"{name} is left out: it is the same run as {runs[record.key][0].path}.")
        else:
            runs[record.key] = folder, record
    return _without_survivors(Selection(list(runs.values()), refused, skipped), diverged)

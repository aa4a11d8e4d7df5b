"""`<name>.runs.csv`, the lasting record: a row for each run and result. No row is ever dropped."""

import csv
import io
import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from goodnoise.experiments.config.options import BUDGETS
from goodnoise.experiments.errors import UserError, check_format
from goodnoise.experiments.files import csv_text
from goodnoise.experiments.store.keys import split_key
from goodnoise.experiments.store.records import Record, RunFolder
from goodnoise.experiments.store.specs import Cell, TableSpec

ROWS_FORMAT = 1

_RESULT = ("seed", "reading", "state", "result", "validation", "key")
_ORIGIN = ("data_checksum", "commit", "versions", "hardware", "precision", "threads", "seconds")
_OWN = (*_RESULT, "settings", *_ORIGIN, "format")
_CONFLICT_MARKER = re.compile(r"^(<{7}|={7}|>{7})", re.MULTILINE)

Row = dict[str, str]
# By (fingerprint, result's name), then by seed: one row, or one for each machine that got another result.
Index = dict[tuple[str, str], dict[int, list[Row]]]
Store = Mapping[str, Sequence[RunFolder]]


def read_rows(file: Path) -> list[Row]:
    if not file.exists():
        return []
    try:
        text = file.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f'{file} is not UTF-8 text. Save it again as "CSV UTF-8".') from None
    if marker := _CONFLICT_MARKER.search(text):
        number = text.count("\n", 0, marker.start()) + 1
        raise UserError(
            f"{file}, line {number}, has git's conflict marker {marker[0]}. Delete the markers' lines, "
            "and keep the rows of both sides."
        )
    reader = csv.reader(io.StringIO(text, newline=""), strict=True)
    header: list[str] = []
    rows = []
    try:
        for fields in reader:
            # Joined files bring their own headers, each with the mark that a spreadsheet puts first.
            values = [value.strip().removeprefix("\ufeff") for value in fields]
            if "format" in values and "key" in values:
                header = values
            elif header and any(values):
                rows.append(_checked(header, values, f"{file}, line {reader.line_num}"))
            elif any(values):
                raise _no_header(file, values)
    except csv.Error as error:
        raise UserError(f"{file}, line {reader.line_num}, is damaged: {error}.") from None
    if not header:
        raise _no_header(file, [])
    return rows


def _no_header(file: Path, first_row: list[str]) -> UserError:
    if len(first_row) == 1 and any(mark in first_row[0] for mark in ";\t|="):
        return UserError(f"{file} is not separated by commas. Save it again with commas and decimal points.")
    return UserError(f"{file} does not start with its header, which has `key` and `format` in lower case.")


def _checked(header: list[str], fields: list[str], place: str) -> Row:
    if len(fields) < len([name for name in header if name]) or any(fields[len(header) :]):
        raise UserError(f"{place}, is damaged: it has {len(fields)} values for {len(header)} columns.")
    row = {name: value for name, value in zip(header, fields, strict=False) if name or value}
    if row.get("key") == "":
        raise UserError(f"{place}, has no key. Keep totals and notes in another file.")
    check_format(int(_number(row, "format", place)), ROWS_FORMAT, place)
    if absent := [name for name in _RESULT if name not in row]:
        raise UserError(f"{place}, has no column `{absent[0]}`.")
    if not split_key(row["key"]) or row["state"] not in ("finished", "diverged"):
        raise UserError(f"{place}, is damaged: its key is {row['key']!r} and its state {row['state']!r}.")
    if row["state"] == "finished":
        _number(row, "result", place)
    if row["validation"]:
        _number(row, "validation", place)
    return row


def _number(row: Row, column: str, place: str) -> float:
    try:
        if math.isfinite(number := float(row[column])):
            return number
    except ValueError:
        pass
    raise UserError(f"{place}, has {row[column]!r} as its {column}, which should be a number like 1.25.")


def result_folders(results_dir: Path) -> list[Path]:
    """`published/` is not among them: it is a results folder of its own."""
    named = [*results_dir.glob("custom/*"), *results_dir.glob("sweeps/*")]
    return [results_dir / budget for budget in BUDGETS] + sorted(named)


def row_files(folder: Path) -> list[Path]:
    """Also those that were copied in from another machine, such as `table5.runs (1).csv`."""
    return sorted(folder.glob("[!.]*.runs*.csv"))


def all_rows(results_dir: Path) -> list[Row]:
    files = (file for folder in result_folders(results_dir) for file in row_files(folder))
    return [row for file in files for row in read_rows(file)]


def indexed(rows: Iterable[Row]) -> Index:
    index: Index = {}
    for row in rows:
        if parts := split_key(row["key"]):
            _add_repeat(index.setdefault((parts[0], row["reading"]), {}).setdefault(parts[1], []), row)
    return index


def _add_repeat(repeats: list[Row], row: Row) -> bool:
    """Add a row to those of its run and result's name, unless its result is there already."""
    if any(_outcome(other) == _outcome(row) for other in repeats):
        return False
    for other in repeats:
        if _training(other) == _training(row):
            raise UserError(
                f"the run {row['key']} has two rows from one training, with another {row['reading']}: "
                f"{other['result'] or other['state']} and {row['result'] or row['state']}. One was changed "
                "afterwards. Search the *.runs.csv files for that key, and delete the wrong row."
            )
    repeats.append(row)
    return True


def _outcome(row: Row) -> float | None:
    return float(row["result"]) if row["state"] == "finished" else None


def _training(row: Row) -> list[str]:
    """What tells an honest repeat from a copy. A spreadsheet may drop the zeros at the end of a number."""
    return [row.get(column, "").removesuffix(".0") for column in _ORIGIN]


def seeds_at_hand(cell: Cell, indexes: Sequence[Index], store: Store) -> set[int]:
    folders = (folder for folder in store.get(cell.fingerprint, []) if folder.record_file.exists())
    stored = {parts[1] for folder in folders if (parts := split_key(folder.key))}
    return stored.union(*(index.get(cell.result_key, {}) for index in indexes))


def completed(
    rows: list[Row], spec: TableSpec, elsewhere: Index, store: Store, seeds: Collection[int] | None
) -> list[Row]:
    """The rows, then those that other results or the store add to the table's cells, for `seeds` or all."""
    index, added = indexed(rows), []
    records: dict[str, Record | None] = {}
    for cell in spec.all_cells:
        have = index.setdefault(cell.result_key, {})
        found = dict(elsewhere.get(cell.result_key, {}))
        keys = {repeats[0]["key"] for repeats in (*have.values(), *found.values())}
        for folder in store.get(cell.fingerprint, []):
            if folder.key not in keys:
                record = records[folder.key] = records.get(folder.key) or folder.record()
                if record and record.key == folder.key and record.answers(cell.result_name):
                    found[record.seed] = [_row_of(record, cell)]
        for seed in sorted(found.keys() if seeds is None else found.keys() & {*seeds}):
            for row in found[seed]:
                own = {
                    **cell.axes,
                    **{column: row.get(column, "") for column in _OWN},
                    "settings": cell.settings,
                }
                if _add_repeat(have.setdefault(seed, []), own):
                    added.append(own)
    return rows + added


def _row_of(record: Record, cell: Cell) -> Row:
    values = {
        "result": cell.result_name,
        "validation": f"validation {cell.result_name.removeprefix('validation ')}",
    }
    # Few enough digits for a spreadsheet to keep them all.
    numbers = {
        column: f"{record.results[name]:.7g}" for column, name in values.items() if name in record.results
    }
    facts = {column: str(getattr(record, column)) for column in ("seed", "state", "key", *_ORIGIN)}
    return {**facts, **numbers, "reading": cell.result_name, "format": str(ROWS_FORMAT)}


def rows_text(rows: Sequence[Row], spec: TableSpec) -> str:
    others = dict.fromkeys([*spec.axes, *(column for row in rows for column in row)])
    columns = [*(column for column in others if column not in _OWN), *_OWN]
    return csv_text([columns, *([row.get(column, "") for column in columns] for row in rows)])

"""`<name>.runs.csv`, the lasting record: a line for each run and reading. No line is ever dropped."""

import csv
import io
import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from goodnoise.experiments.config.options import BUDGETS
from goodnoise.experiments.errors import UserError, check_format
from goodnoise.experiments.report.escaping import csv_text
from goodnoise.experiments.report.sheet import Cell, Sheet
from goodnoise.experiments.runs.key import split_key
from goodnoise.experiments.runs.store import Record, RunFolder

LINES_FORMAT = 1

_RESULT = ("seed", "reading", "state", "result", "validation", "key")
_ORIGIN = ("data_checksum", "commit", "versions", "hardware", "precision", "threads", "seconds")
_OWN = (*_RESULT, "settings", *_ORIGIN, "format")
_CONFLICT_MARKER = re.compile(r"^(<{7}|={7}|>{7})", re.MULTILINE)

Line = dict[str, str]
# By (fingerprint, reading), then by seed: one line, or one for each machine that got another result.
Index = dict[tuple[str, str], dict[int, list[Line]]]
Store = Mapping[str, Sequence[RunFolder]]


def read_lines(file: Path) -> list[Line]:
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
            "and keep the lines of both sides."
        )
    rows = csv.reader(io.StringIO(text, newline=""), strict=True)
    header: list[str] = []
    lines = []
    try:
        for row in rows:
            # Joined files bring their own headers, each with the mark that a spreadsheet puts first.
            values = [value.strip().removeprefix("\ufeff") for value in row]
            if "format" in values and "key" in values:
                header = values
            elif header and any(values):
                lines.append(_checked(header, values, f"{file}, line {rows.line_num}"))
            elif any(values):
                raise _no_header(file, values)
    except csv.Error as error:
        raise UserError(f"{file}, line {rows.line_num}, is damaged: {error}.") from None
    if not header:
        raise _no_header(file, [])
    return lines


def _no_header(file: Path, first_row: list[str]) -> UserError:
    if len(first_row) == 1 and any(mark in first_row[0] for mark in ";\t|="):
        return UserError(f"{file} is not separated by commas. Save it again with commas and decimal points.")
    return UserError(f"{file} does not start with its header, which has `key` and `format` in lower case.")


def _checked(header: list[str], row: list[str], place: str) -> Line:
    if len(row) < len([name for name in header if name]) or any(row[len(header) :]):
        raise UserError(f"{place}, is damaged: it has {len(row)} values for {len(header)} columns.")
    line = {name: value for name, value in zip(header, row, strict=False) if name or value}
    if line.get("key") == "":
        raise UserError(f"{place}, has no key. Keep totals and notes in another file.")
    check_format(int(_number(line, "format", place)), LINES_FORMAT, place)
    if absent := [name for name in _RESULT if name not in line]:
        raise UserError(f"{place}, has no column `{absent[0]}`.")
    if not split_key(line["key"]) or line["state"] not in ("finished", "diverged"):
        raise UserError(f"{place}, is damaged: its key is {line['key']!r} and its state {line['state']!r}.")
    if line["state"] == "finished":
        _number(line, "result", place)
    if line["validation"]:
        _number(line, "validation", place)
    return line


def _number(line: Line, column: str, place: str) -> float:
    try:
        if math.isfinite(number := float(line[column])):
            return number
    except ValueError:
        pass
    raise UserError(f"{place}, has {line[column]!r} as its {column}, which should be a number like 1.25.")


def result_folders(results_dir: Path) -> list[Path]:
    """`published/` is not among them: it is a results folder of its own."""
    named = [*results_dir.glob("custom/*"), *results_dir.glob("sweeps/*")]
    return [results_dir / budget for budget in BUDGETS] + sorted(named)


def line_files(folder: Path) -> list[Path]:
    """Also those that were copied in from another machine, such as `table5.runs (1).csv`."""
    return sorted(folder.glob("[!.]*.runs*.csv"))


def all_lines(results_dir: Path) -> list[Line]:
    files = (file for folder in result_folders(results_dir) for file in line_files(folder))
    return [line for file in files for line in read_lines(file)]


def indexed(lines: Iterable[Line]) -> Index:
    index: Index = {}
    for line in lines:
        if parts := split_key(line["key"]):
            _add_repeat(index.setdefault((parts[0], line["reading"]), {}).setdefault(parts[1], []), line)
    return index


def _add_repeat(repeats: list[Line], line: Line) -> bool:
    """Add a line to those of its run and reading, unless its result is there already."""
    if any(_outcome(other) == _outcome(line) for other in repeats):
        return False
    for other in repeats:
        if _training(other) == _training(line):
            raise UserError(
                f"the run {line['key']} has two lines from one training, with another {line['reading']}: "
                f"{other['result'] or other['state']} and {line['result'] or line['state']}. One was changed "
                "afterwards. Search the *.runs.csv files for that key, and delete the wrong line."
            )
    repeats.append(line)
    return True


def _outcome(line: Line) -> float | None:
    return float(line["result"]) if line["state"] == "finished" else None


def _training(line: Line) -> list[str]:
    """What tells an honest repeat from a copy. A spreadsheet may drop the zeros at the end of a number."""
    return [line.get(column, "").removesuffix(".0") for column in _ORIGIN]


def seeds_at_hand(cell: Cell, indexes: Sequence[Index], store: Store) -> set[int]:
    folders = (folder for folder in store.get(cell.fingerprint, []) if folder.record_file.exists())
    stored = {parts[1] for folder in folders if (parts := split_key(folder.key))}
    return stored.union(*(index.get(cell.result_key, {}) for index in indexes))


def completed(
    lines: list[Line], sheet: Sheet, elsewhere: Index, store: Store, seeds: Collection[int] | None
) -> list[Line]:
    """The lines, then those that other results or the store add to the sheet's cells, for `seeds` or all."""
    index, added = indexed(lines), []
    records: dict[str, Record | None] = {}
    for cell in sheet.all_cells:
        have = index.setdefault(cell.result_key, {})
        found = dict(elsewhere.get(cell.result_key, {}))
        keys = {repeats[0]["key"] for repeats in (*have.values(), *found.values())}
        for folder in store.get(cell.fingerprint, []):
            if folder.key not in keys:
                record = records[folder.key] = records.get(folder.key) or folder.record()
                if record and record.key == folder.key and record.answers(cell.reading):
                    found[record.seed] = [_line(record, cell)]
        for seed in sorted(found.keys() if seeds is None else found.keys() & {*seeds}):
            for line in found[seed]:
                own = {
                    **cell.axes,
                    **{column: line.get(column, "") for column in _OWN},
                    "settings": cell.settings,
                }
                if _add_repeat(have.setdefault(seed, []), own):
                    added.append(own)
    return lines + added


def _line(record: Record, cell: Cell) -> Line:
    values = {"result": cell.reading, "validation": f"validation {cell.reading}"}
    # Few enough digits for a spreadsheet to keep them all.
    numbers = {
        column: f"{record.results[name]:.7g}" for column, name in values.items() if name in record.results
    }
    facts = {column: str(getattr(record, column)) for column in ("seed", "state", "key", *_ORIGIN)}
    return {**facts, **numbers, "reading": cell.reading, "format": str(LINES_FORMAT)}


def lines_text(lines: Sequence[Line], sheet: Sheet) -> str:
    others = dict.fromkeys([*sheet.axes, *(column for line in lines for column in line)])
    columns = [*(column for column in others if column not in _OWN), *_OWN]
    return csv_text([columns, *([line.get(column, "") for column in columns] for line in lines)])

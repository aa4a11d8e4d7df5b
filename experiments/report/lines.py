"""`<name>.runs.csv`, the lasting record: a line for each run and reading. No line is ever dropped."""

import csv
import io
import math
from collections.abc import Iterable, Mapping, Sequence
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

Line = dict[str, str]
Index = dict[tuple[str, str], dict[int, Line]]  # by (fingerprint, reading), then by seed


def read_lines(file: Path) -> list[Line]:
    if not file.exists():
        return []
    try:
        text = file.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f'{file} is not UTF-8 text. Save it again as "CSV UTF-8".') from None
    rows = csv.reader(io.StringIO(text, newline=""), strict=True)
    try:
        header = [name.strip() for name in next((row for row in rows if any(row)), [])]
        if len(header) == 1 and any(mark in header[0] for mark in ";\t|="):
            raise UserError(
                f"{file} is not separated by commas. Save it again with commas and decimal points."
            )
        if "format" not in header:
            raise UserError(f"{file} does not start with its header, which has `format` in lower case.")
        return [
            _checked(header, row, f"{file}, line {rows.line_num}")
            for row in rows
            if any(value.strip() for value in row) and row != header  # joined files repeat the header
        ]
    except csv.Error as error:
        raise UserError(f"{file}, line {rows.line_num}, is damaged: {error}.") from None


def _checked(header: list[str], row: list[str], place: str) -> Line:
    if len(row) < len([name for name in header if name]) or any(row[len(header) :]):
        raise UserError(f"{place}, is damaged: it has {len(row)} values for {len(header)} columns.")
    line = {name: value.strip() for name, value in zip(header, row, strict=False) if name or value}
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


def all_lines(results_dir: Path) -> list[Line]:
    files = (file for folder in result_folders(results_dir) for file in sorted(folder.glob("[!.]*.runs.csv")))
    return [line for file in files for line in read_lines(file)]


def indexed(lines: Iterable[Line]) -> Index:
    index: Index = {}
    for line in lines:
        if parts := split_key(line["key"]):
            index.setdefault((parts[0], line["reading"]), {}).setdefault(parts[1], line)
    return index


def completed(
    lines: list[Line], sheet: Sheet, elsewhere: Index, store: Mapping[str, Sequence[RunFolder]]
) -> list[Line]:
    """The lines, and after them those that other results or the store can add to the sheet's cells."""
    index, added = indexed(lines), []
    records: dict[str, Record | None] = {}
    for cell in sheet.cells:
        have = index.setdefault((cell.fingerprint, cell.reading), {})
        found = dict(elsewhere.get((cell.fingerprint, cell.reading), {}))
        keys = {line["key"] for line in (*have.values(), *found.values())}
        for folder in store.get(cell.fingerprint, []):
            if folder.key not in keys:
                record = records[folder.key] = records.get(folder.key) or folder.record()
                if record and record.key == folder.key and record.answers(cell.reading):
                    found[record.seed] = _line(record, cell)
        for seed in sorted(found.keys() - have.keys()):
            own = {column: found[seed].get(column, "") for column in _OWN}
            have[seed] = {**cell.axes, **own, "settings": cell.settings}
            added.append(have[seed])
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

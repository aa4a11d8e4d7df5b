"""`metrics.csv`: a run's learning curve."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from goodnoise.experiments.files import csv_text

CURVE_POINTS = 10


class CurvePoint(NamedTuple):
    """A row. At a tenth of the run its loss is the mean over that tenth, and otherwise since the last row."""

    step: int
    learning_rate: float
    train_loss: float
    held_out_error: float | None


def ends_a_tenth(step: int, steps: int) -> bool:
    """Every run has rows at these steps. Those between them follow the clock."""
    return CURVE_POINTS * step // steps > CURVE_POINTS * (step - 1) // steps


def curve_text(points: Iterable[CurvePoint], header: bool = True) -> str:
    rows = [[None if value is None else repr(value) for value in point] for point in points]
    return csv_text([CurvePoint._fields, *rows] if header else rows)


def read_curve(file: Path) -> list[CurvePoint]:
    """Empty if the file is absent or damaged. A row that is still being written is left out."""
    try:
        rows = (line.split(",") for line in file.read_text(encoding="utf-8").split("\n")[1:-1])
        return [
            CurvePoint(int(step), float(rate), float(loss), float(error) if error else None)
            for step, rate, loss, error in rows
        ]
    except (OSError, ValueError):
        return []


def latest(points: Sequence[CurvePoint]) -> CurvePoint:
    """The last point, with the last error that was measured."""
    errors = (point.held_out_error for point in reversed(points) if point.held_out_error is not None)
    return points[-1]._replace(held_out_error=next(errors, None))


def status(point: CurvePoint, steps: int) -> str:
    error = "" if point.held_out_error is None else f", held-out error {point.held_out_error:.3g}%"
    return f"step {point.step:,} of {steps:,}, loss {point.train_loss:.3g}{error}"

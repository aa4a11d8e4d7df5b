"""`comparison.json`: all that a comparison found, so that a report needs neither the runs nor the data."""

import json
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

from goodnoise.experiments.config.schema import Settings, Whole, checked, digest
from goodnoise.experiments.errors import UserError, check_format
from goodnoise.experiments.files import move_aside, write_text

COMPARISON_FORMAT = 1
FILE_NAME = "comparison.json"


class Trial(Settings):
    """A tuning run. It has no validation score if it diverged."""

    settings: str
    key: str
    seed: int
    validation: float | None


class FinalRun(Settings):
    """`correct` has a 1 or a 0 for each test image, and is None if the run diverged."""

    key: str
    seed: int
    correct: Annotated[str, Field(pattern="^[01]+$")] | None
    commit: str
    hardware: str


class Entry(Settings):
    """A regularizer, or the baseline. It has no final runs if all its trials diverged."""

    regularizer: str
    chosen: str
    trials: list[Trial]
    finals: list[FinalRun]

    @property
    def diverged(self) -> bool:
        return not self.finals or any(run.correct is None for run in self.finals)


class Comparison(Settings):
    """One finished comparison.

    Attributes:
        task: the data set, the model and any test noise, in words.
        labels: the class of each test image.
        versions: of the components that were above version 1 when it ran.
    """

    command: str
    budget: str
    task: str
    metric: str
    unit: str
    validation_images: Whole
    versions: dict[str, int]
    baseline: Entry
    rivals: Annotated[list[Entry], Field(min_length=1)]
    labels: list[Whole]

    @model_validator(mode="after")
    def _paired(self) -> Self:
        seeds = [run.seed for run in self.baseline.finals]
        if self.baseline.diverged or len(seeds) < 2:
            raise ValueError("the baseline needs two or more finished runs")
        for entry in self.entries:
            if entry.finals and [run.seed for run in entry.finals] != seeds:
                raise ValueError(f"{entry.regularizer} has other seeds than the baseline")
            if any(run.correct and len(run.correct) != len(self.labels) for run in entry.finals):
                raise ValueError(f"{entry.regularizer} was scored on another number of images")
        return self

    @property
    def entries(self) -> list[Entry]:
        return [self.baseline, *self.rivals]

    @property
    def keys(self) -> set[str]:
        return {run.key for entry in self.entries for runs in (entry.trials, entry.finals) for run in runs}


def comparison_folders(results_dir: Path) -> list[Path]:
    return sorted(file.parent for file in results_dir.glob(f"comparisons/*/{FILE_NAME}"))


def read_comparison(folder: Path) -> Comparison:
    file = folder / FILE_NAME
    try:
        values = json.loads(file.read_bytes())
        found = int(values.pop("format"))
    except (ValueError, KeyError, TypeError, AttributeError):
        raise UserError(f"{file} is damaged. Delete it; the command that made it writes it again.") from None
    check_format(found, COMPARISON_FORMAT, file)
    return checked(Comparison, values, str(file))


def save_comparison(comparison: Comparison, folder: Path) -> Path | None:
    """If the folder shows runs that this comparison lacks, it is moved aside first. Returns where to."""
    aside = None
    if (folder / FILE_NAME).exists() and (earlier := read_comparison(folder).keys) - comparison.keys:
        aside = move_aside(folder, digest(sorted(earlier)))
    values = {"format": COMPARISON_FORMAT, **comparison.model_dump(mode="json")}
    write_text(folder / FILE_NAME, json.dumps(values, indent=1, ensure_ascii=False) + "\n")
    return aside

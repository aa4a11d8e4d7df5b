"""`evaluation.pt` in a run's folder: what `evaluate` has measured, so that it need not measure it again."""

from dataclasses import dataclass, field
from pathlib import Path

from torch import Tensor

from goodnoise.experiments.store.records import RunFolder
from goodnoise.experiments.store.tensor_files import load_tensors, save_tensors

_FORMAT = 1


@dataclass
class Measurements:
    """Each holds only while all that decides it has the same digest.

    Attributes:
        training: the digest of the run's record, less its results.
        files: the checksum of each file of the trained network, by name.
        network: the digest of the code that turns those files and the test images into logits.
        values: by the digest of a condition and a metric.
        predicted, confidence: for each clean test image.
    """

    training: str
    files: dict[str, str]
    network: str
    values: dict[str, float] = field(default_factory=dict)
    predicted: Tensor | None = None
    confidence: Tensor | None = None


def read_measurements(folder: RunFolder) -> Measurements | None:
    """A file that is damaged, or of another format, is as good as none."""
    stored = load_tensors(_file(folder))
    return Measurements(**stored["measurements"]) if stored and stored.get("format") == _FORMAT else None


def save_measurements(measurements: Measurements, folder: RunFolder) -> None:
    save_tensors({"format": _FORMAT, "measurements": vars(measurements)}, _file(folder))


def _file(folder: RunFolder) -> Path:
    return folder.path / "evaluation.pt"

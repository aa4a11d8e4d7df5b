"""What `evaluate` finds out about one run."""

from dataclasses import dataclass

import torch
from torch import Tensor

from goodnoise.experiments.config.network import NetworkExperiment
from goodnoise.experiments.store.records import Record


@dataclass(frozen=True)
class EvaluatedRun:
    """The tensors and `image_names` have an entry for each clean test image.

    Attributes:
        values: by the condition's name, its severity and the metric's name.
        mistakes: the pixels of the most confident mistakes, by index, the most confident first.
        example: the pixels of one test image, 1 x C x H x W, to show the corruptions on.
    """

    record: Record
    experiment: NetworkExperiment
    values: dict[tuple[str, int, str], float]
    image_names: list[str]
    labels: Tensor
    predicted: Tensor
    confidence: Tensor
    mistakes: dict[int, Tensor]
    example: Tensor

    @property
    def fingerprint(self) -> str:
        return self.record.fingerprint

    @property
    def test_set(self) -> tuple[object, ...]:
        """Equal for runs that are tested on the same images. All generated data has one checksum."""
        return self.record.data_checksum, self.example.shape, len(self.record.classes)

    @property
    def confusion(self) -> Tensor:
        """Counts of images: a row for each label, and a column for each predicted class."""
        classes = len(self.record.classes)
        return torch.bincount(self.labels * classes + self.predicted, minlength=classes**2).view(classes, -1)

"""The functions behind `conf/metric/`. Each takes logits, N x classes, and labels, and gives one number."""

import inspect
import math

import torch
from torch import Tensor

from goodnoise.experiments.config.experiment import Metric
from goodnoise.experiments.data.splits import Split
from goodnoise.experiments.errors import UserError

CONFIDENCE_BINS = 15  # as in Guo et al., https://arxiv.org/abs/1706.04599


def compute(metric: Metric, logits: Tensor, split: Split) -> float:
    """A function that names `images` is given them too."""
    assert metric.function
    function = metric.function.function
    images = {"images": split.images} if "images" in inspect.signature(function).parameters else {}
    value = float(function(logits.clone(), split.labels.clone(), **images))
    if not math.isfinite(value):
        raise UserError(f"the metric {metric.name} gave {value}, but a result must be a finite number")
    return value


def error(logits: Tensor, labels: Tensor) -> float:
    return 100 * int((logits.argmax(1) != labels).sum()) / len(labels)


def accuracy(logits: Tensor, labels: Tensor) -> float:
    return 100 - error(logits, labels)


def balanced_accuracy(logits: Tensor, labels: Tensor) -> float:
    """The mean of the accuracies of the classes that have images."""
    images = labels.bincount()
    right = labels.bincount((logits.argmax(1) == labels).double())
    return 100 * float((right / images)[images > 0].mean())


def nll(logits: Tensor, labels: Tensor) -> float:
    """The negative log-likelihood of an image's label, in nats."""
    return float(torch.nn.functional.cross_entropy(logits.double(), labels))


def ece(logits: Tensor, labels: Tensor) -> float:
    """The expected calibration error: the gap between accuracy and confidence, averaged over the bins."""
    _, right, expected = calibration_bins(confidences(logits), logits.argmax(1) == labels)
    return 100 * float((right - expected).abs().sum()) / len(labels)


def confidences(logits: Tensor) -> Tensor:
    """The probability of each image's predicted class."""
    return logits.double().softmax(1).amax(1)


def calibration_bins(confidence: Tensor, is_right: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """For equally wide bins of confidence: the images, those that are right, and their summed confidence."""
    bins = (confidence * CONFIDENCE_BINS).ceil().long() - 1
    images, right, expected = (
        bins.bincount(weights, CONFIDENCE_BINS) for weights in (None, is_right.double(), confidence)
    )
    return images, right, expected


def entropy_plainest(logits: Tensor, labels: Tensor, images: Tensor) -> float:
    return _entropy(logits[plain_to_busy(images)[:1]])


def entropy_busiest(logits: Tensor, labels: Tensor, images: Tensor) -> float:
    return _entropy(logits[plain_to_busy(images)[-1:]])


def entropy_plain_tenth(logits: Tensor, labels: Tensor, images: Tensor) -> float:
    return _entropy(logits[plain_to_busy(images)[: max(1, len(logits) // 10)]])


def entropy_busy_tenth(logits: Tensor, labels: Tensor, images: Tensor) -> float:
    return _entropy(logits[plain_to_busy(images)[-max(1, len(logits) // 10) :]])


def _entropy(logits: Tensor) -> float:
    return float(torch.special.entr(logits.softmax(1)).sum(1).mean())  # Eq. 8 of Positive-incentive Noise


def plain_to_busy(images: Tensor) -> Tensor:
    """Indices, by the summed absolute difference between neighbouring pixels."""
    chunks = (chunk.short() for chunk in images.split(100))
    edges = [sum(chunk.diff(dim=dim).abs_().sum((1, 2, 3)) for dim in (2, 3)) for chunk in chunks]
    return torch.cat([torch.as_tensor(edge) for edge in edges]).argsort(stable=True)

"""What a regularizer may do to training."""

from collections.abc import Callable
from typing import NamedTuple

from torch import Tensor, nn


class Task(NamedTuple):
    """What a regularizer is told about the run.

    Attributes:
        image_shape: channels, height and width.
        stages: the model's stages, as patterns for `attach`.
        own_stream: wraps a layer so that it acts only in training, and draws from a random stream of its own.
    """

    num_classes: int
    image_shape: tuple[int, int, int]
    stages: list[str]
    own_stream: Callable[[nn.Module], nn.Module]


class Regularizer(nn.Module):
    """Override any of the methods. Its parameters are trained and saved with the model's.

    It may draw from the global generators of PyTorch, NumPy and Python, which the run seeds for it alone.

    Attributes:
        mixes_images: whether it blends the images of a batch, and their targets, with one another.
        owns_batch: set by the run if nothing else holds the images, so that `forward` may overwrite them.
    """

    mixes_images = False
    owns_batch = False

    def setup(self, model: nn.Module, task: Task) -> None:
        """Once, before training: put layers into the model, or make weights that depend on the task."""

    def forward(self, images: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Change a training batch: preprocessed images, N x C x H x W, and probabilities, N x classes."""
        return images, targets

    def penalty(self, logits: Tensor) -> Tensor | float:
        """A term to add to the loss."""
        return 0.0

    def predict(self, classify: Callable[[Tensor], Tensor], images: Tensor) -> Tensor:
        """Logits at test time, when there are no labels to be had."""
        return classify(images)

    def objection_to(self, other: "Regularizer") -> str | None:
        """Why it cannot be joined with `other`, or None if it can."""
        return None

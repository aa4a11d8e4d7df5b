"""A model and its regularizers as one module, which is all that the optimizer and a checkpoint see."""

import functools
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor, nn

from goodnoise.experiments.errors import UserError
from goodnoise.experiments.training.layers import Streams
from goodnoise.regularizers import Regularizer


class Method(nn.Module):
    """Takes preprocessed images. The fast path may set `bf16`, `channels_last` and `kernels`."""

    def __init__(
        self, model: nn.Module, regularizers: Sequence[Regularizer], streams: Streams, classes: int
    ) -> None:
        super().__init__()
        self.model, self.regularizers = model, nn.ModuleList(regularizers)
        self.streams, self.classes = streams, classes
        self.bf16 = self.channels_last = False
        self.kernels: Callable[[], AbstractContextManager[object]] = nullcontext

    def loss(self, images: Tensor, labels: Tensor) -> Tensor:
        images, targets = self._in_layout(images), nn.functional.one_hot(labels, self.classes).float()
        for regularizer in self.parts:
            with self.streams.of(regularizer, "batch"):
                images, targets = regularizer(images, targets)
        with torch.autocast(images.device.type, torch.bfloat16, enabled=self.bf16), self.kernels():
            logits = _one_tensor(self.model(images)).float()
        loss = nn.functional.cross_entropy(logits, targets)
        for regularizer in self.parts:
            with self.streams.of(regularizer, "penalty"):
                loss = loss + regularizer.penalty(logits)
        return loss

    def predict(self, images: Tensor) -> Tensor:
        """Logits. The first regularizer sees the images first, as in training."""
        classify: Callable[[Tensor], Tensor] = self.model
        for regularizer in reversed(self.parts):
            classify = functools.partial(regularizer.predict, classify)
        return classify(self._in_layout(images))

    def forward_backward(self, images: Tensor, labels: Tensor) -> Tensor:
        """Set the gradients anew, and return the loss."""
        self.zero_grad()
        loss = self.loss(images, labels)
        loss.backward()
        return loss.detach()

    def reseed(self, seed: int, step: int) -> None:
        self.streams.reseed(seed, step)

    @property
    def parts(self) -> list[Regularizer]:
        """`regularizers`, as a typed list."""
        return list(self.regularizers)  # type: ignore[arg-type]

    def _in_layout(self, images: Tensor) -> Tensor:
        # Preprocessed images are channels-last. `contiguous` would leave the strides of a one-channel image.
        return images if self.channels_last else images.clone(memory_format=torch.contiguous_format)


def _one_tensor(output: object) -> Tensor:
    if not isinstance(output, Tensor):
        raise UserError(
            f"in training the model returns a {type(output).__name__}, but the loss takes one tensor of "
            "logits. Turn off its auxiliary outputs; for torchvision's, add +model.aux_logits=false."
        )
    return output

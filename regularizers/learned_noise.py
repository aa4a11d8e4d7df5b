"""Learned π-noise: Zhang, Huang, Guo and Li, Variational Positive-incentive Noise.

https://arxiv.org/abs/2306.07651
"""

import copy
import math
from collections.abc import Callable

import torch
from torch import Tensor, nn

from goodnoise.regularizers.arguments import positive
from goodnoise.regularizers.base import Regularizer, Task
from goodnoise.regularizers.gaussian import standard_normal

_CONTROLS = ("none", "no_label", "gaussian")
_WIDTH = 1024


class LearnedNoise(Regularizer):
    """Adds σ(x, y) ⊙ z to an image x of class y, with z ~ N(0, I). The classifier's loss also trains σ.

    Args:
        label_scale: the generator is given x + label_scale · y / (classes - 1).
        weight_sd: of the generator's initial weights.
        control: `no_label` keeps y from the generator. `gaussian` gives the model one σ for all pixels and
            images: at each step, the mean of the σ that the method has learned with a copy of the model.

    Attributes:
        mean_sigma: over the latest training batch.
    """

    mean_sigma: Tensor

    def __init__(self, label_scale: float = 0.01, weight_sd: float = 0.002, control: str = "none") -> None:
        super().__init__()
        if control not in _CONTROLS:
            raise ValueError(f"control should be one of {', '.join(_CONTROLS)}, not {control!r}")
        self.label_scale = positive("label_scale", label_scale) * (control != "no_label")
        self.weight_sd, self.control = positive("weight_sd", weight_sd), control
        self.register_buffer("mean_sigma", torch.zeros(()))
        self._twins_loss = torch.zeros(())

    def setup(self, model: nn.Module, task: Task) -> None:
        self.classes, size = task.num_classes, math.prod(task.image_shape)
        layers = [nn.Linear(size, _WIDTH), nn.Linear(_WIDTH, _WIDTH), nn.Linear(_WIDTH, size)]
        for layer in layers:
            nn.init.normal_(layer.weight, std=self.weight_sd)
            nn.init.zeros_(layer.bias)
        self.generator = nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), layers[2])
        if self.control == "gaussian":
            self.twin = copy.deepcopy(model)

    def sigma(self, images: Tensor, labels: Tensor) -> Tensor:
        hint = self.label_scale * labels[:, None] / (self.classes - 1)
        output: Tensor = self.generator(images.flatten(1) + hint)
        return output.abs().view(images.shape)

    def forward(self, images: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        sigma, z = self.sigma(images, targets.argmax(1)), standard_normal(images)
        self.mean_sigma = sigma.detach().mean()
        if self.control == "gaussian":
            self._twins_loss = nn.functional.cross_entropy(self.twin(images + sigma * z), targets)
            sigma = self.mean_sigma
        return images + sigma * z, targets

    def penalty(self, logits: Tensor) -> Tensor | float:
        """It trains the twin and the generator. Its value is zero, so that curves show the model's loss."""
        return self._twins_loss - self._twins_loss.detach() if self.control == "gaussian" else 0.0

    def predict(self, classify: Callable[[Tensor], Tensor], images: Tensor) -> Tensor:
        """Each class is scored by its log-probability under the noise that an image of it would get."""
        scores = []
        for candidate in range(self.classes):
            labels = torch.full((len(images),), candidate, device=images.device)
            sigma = self.mean_sigma if self.control == "gaussian" else self.sigma(images, labels)
            logits = classify(images + sigma * standard_normal(images))
            scores.append(logits.float().log_softmax(1)[:, candidate])
        return torch.stack(scores, 1)

    def objection_to(self, other: Regularizer) -> str | None:
        if other.mixes_images:
            return "its noise is for an image of one class, and a mixed image has two"
        if self.control == "gaussian":
            return "control=gaussian trains a copy of the model, on which nothing else would act"
        return None

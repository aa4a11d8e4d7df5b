"""The small classifiers of Variational Positive-incentive Noise (https://arxiv.org/abs/2306.07651)."""

import itertools
from collections.abc import Sequence

from torch import Tensor, nn


class Perceptron(nn.Module):
    """Hidden layers of these `widths` with ReLU, then the classifier. With none, it is softmax regression."""

    cuda_graph = True

    def __init__(
        self, in_channels: int = 1, image_size: int = 28, num_classes: int = 10, widths: Sequence[int] = ()
    ) -> None:
        super().__init__()
        if any(width < 1 for width in widths):
            raise ValueError(f"widths must be positive, got {list(widths)}")
        sizes = [in_channels * image_size**2, *widths]
        self.hidden = nn.Sequential(
            *(nn.Sequential(nn.Linear(*pair), nn.ReLU()) for pair in itertools.pairwise(sizes))
        )
        self.classifier = nn.Linear(sizes[-1], num_classes)

    def forward(self, x: Tensor) -> Tensor:
        logits: Tensor = self.classifier(self.hidden(x.flatten(1)))
        return logits

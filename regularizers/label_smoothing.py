"""Label smoothing: Szegedy et al. (2016), section 7 of https://arxiv.org/abs/1512.00567."""

from torch import Tensor

from goodnoise.regularizers.arguments import share
from goodnoise.regularizers.base import Regularizer


class LabelSmoothing(Regularizer):
    """Spreads the share `smoothing` of each target evenly over all classes."""

    def __init__(self, smoothing: float = 0.1) -> None:
        super().__init__()
        self.smoothing = share("smoothing", smoothing)

    def forward(self, images: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        return images, (1 - self.smoothing) * targets + self.smoothing / targets.shape[1]

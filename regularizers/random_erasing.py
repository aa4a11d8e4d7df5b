"""Random erasing: Zhong, Zheng, Kang, Li and Yang (2020), https://arxiv.org/abs/1708.04896."""

import torch
from torch import Tensor

from goodnoise.regularizers.arguments import share
from goodnoise.regularizers.base import Regularizer
from goodnoise.regularizers.boxes import Boxes
from goodnoise.regularizers.cutout import cutout

_ATTEMPTS = 10  # to draw a box that fits; an image for which none does is left alone


class RandomErasing(Regularizer):
    """With `probability`, sets a box that lies wholly inside an image to zero.

    Args:
        min_area, max_area: the box's share of the image is uniform between them.
        min_aspect: its height over its width is log-uniform from this to its inverse, as in torchvision.
    """

    def __init__(
        self, probability: float = 0.5, min_area: float = 0.02, max_area: float = 0.4, min_aspect: float = 0.3
    ) -> None:
        super().__init__()
        self.probability, self.min_aspect = share("probability", probability), share("min_aspect", min_aspect)
        self.min_area, self.max_area = share("min_area", min_area), share("max_area", max_area)
        if min_area > max_area or min_area == 1:
            raise ValueError(f"min_area should be below 1 and at most max_area={max_area}, not {min_area}")

    def draw(self, count: int, height: int, width: int) -> Boxes:
        areas = height * width * torch.empty(count, _ATTEMPTS).uniform_(self.min_area, self.max_area)
        aspects = self.min_aspect ** torch.empty(count, _ATTEMPTS).uniform_(-1, 1)
        heights, widths = (areas * aspects).sqrt().round().long(), (areas / aspects).sqrt().round().long()
        fits, first = ((heights < height) & (widths < width)).max(1, keepdim=True)
        erased = fits[:, 0] & (torch.rand(count) < self.probability)
        heights, widths = (erased * sides.gather(1, first)[:, 0] for sides in (heights, widths))
        top = (torch.rand(count) * (height - heights + 1)).long()
        left = (torch.rand(count) * (width - widths + 1)).long()
        return Boxes(top, left, top + heights, left + widths)

    def forward(self, images: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        return cutout(images, self.draw(len(images), *images.shape[2:])), targets

"""Random erasing: Zhong, Zheng, Kang, Li and Yang (2020), https://arxiv.org/abs/1708.04896."""

import numpy as np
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
        # In NumPy, whose small operations take a fraction of PyTorch's time.
        of_area, of_aspect = torch.rand(2, count, _ATTEMPTS).numpy()
        of_switch, of_top, of_left = torch.rand(3, count).double().numpy()
        areas = height * width * (self.min_area + (self.max_area - self.min_area) * of_area)
        aspects = self.min_aspect ** (2 * of_aspect - 1)
        heights, widths = np.sqrt(areas * aspects).round(), np.sqrt(areas / aspects).round()
        fits = (heights < height) & (widths < width)
        first = np.arange(count), fits.argmax(1)
        erased = fits[first] & (of_switch < self.probability)
        heights, widths = erased * heights[first], erased * widths[first]
        top, left = np.floor(of_top * (height - heights + 1)), np.floor(of_left * (width - widths + 1))
        return Boxes(*torch.from_numpy(np.array([top, left, top + heights, left + widths], np.int64)))

    def forward(self, images: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        return cutout(images, self.draw(len(images), *images.shape[2:]), self.owns_batch), targets

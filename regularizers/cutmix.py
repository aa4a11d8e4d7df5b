"""CutMix: Yun et al. (2019), https://arxiv.org/abs/1905.04899."""

import torch
from torch import Tensor

from goodnoise.regularizers.arguments import positive, share
from goodnoise.regularizers.base import Regularizer
from goodnoise.regularizers.boxes import Boxes, suits_slices
from goodnoise.regularizers.mixup import draw_lambdas, mixup


def cutmix(images: Tensor, targets: Tensor, boxes: Boxes, inplace: bool = False) -> tuple[Tensor, Tensor]:
    """Fill a box of each image from the image before it, and mix their targets by the box's real area."""
    lambdas = 1 - boxes.areas / (images.shape[2] * images.shape[3])
    if not (inplace and suits_slices(images)):
        return images.roll(1, 0).lerp_(images, boxes.outside(images)), mixup(targets, lambdas)
    pixels = images.numpy()
    last = pixels[-1].copy("K")
    for box in reversed(boxes.slices()):  # so that the image before is still as it came
        pixels[box] = (pixels[box[0] - 1] if box[0] else last)[box[1:]]
    return images, mixup(targets, lambdas)


class CutMix(Regularizer):
    """With `probability`, an image gets a box of the share 1 - λ of its area, with λ ~ Beta(alpha, alpha)."""

    mixes_images = True

    def __init__(self, alpha: float = 1.0, probability: float = 0.5) -> None:
        super().__init__()
        self.alpha, self.probability = positive("alpha", alpha), share("probability", probability)

    def draw(self, count: int, height: int, width: int) -> Boxes:
        chosen = torch.rand(count) < self.probability
        share_of_side = chosen * (1 - draw_lambdas(count, self.alpha)).sqrt()
        heights, widths = ((share_of_side * side).long() for side in (height, width))
        return Boxes.centred_anywhere(heights, widths, height, width)

    def forward(self, images: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        return cutmix(images, targets, self.draw(len(images), *images.shape[2:]), self.owns_batch)

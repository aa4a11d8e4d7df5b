"""A transform that was written for one image, as a layer for batches."""

import torch
from torch import Tensor, nn


class PerImage(nn.Module):
    """In training, call `transform` once for each image, as a batch of one.

    Most of torchvision's transforms draw once a call, and so would treat all images of a batch alike.
    """

    def __init__(self, transform: nn.Module) -> None:
        super().__init__()
        self.transform = transform

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return x
        # Copies, since autograd does not let a transform change the views of `split` in place.
        return torch.cat([self.transform(image.clone()) for image in x.split(1)])

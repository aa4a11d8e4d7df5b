"""Caffe's layers and initialisation, where they differ from PyTorch's."""

import math

from torch import Tensor, nn

Weighted = nn.Conv2d | nn.Linear


def xavier_(layer: Weighted) -> None:
    """Caffe's rule counts the fan-in alone, unlike `nn.init.xavier_uniform_`."""
    bound = math.sqrt(3 / layer.weight[0].numel())
    nn.init.uniform_(layer.weight, -bound, bound)
    _zero_bias(layer)


def gaussian_(layer: Weighted, std: float) -> None:
    nn.init.normal_(layer.weight, std=std)
    _zero_bias(layer)


def _zero_bias(layer: Weighted) -> None:
    if layer.bias is not None:
        nn.init.zeros_(layer.bias)


def max_pool() -> nn.Module:
    """3x3 with stride 2. Caffe rounds the output size up, so the last window hangs over the edge."""
    return nn.MaxPool2d(3, 2, ceil_mode=True)


def average_pool() -> nn.Module:
    """As `max_pool`; a window over the edge is divided by the area that is left of it."""
    # There is no padding to count, but with the default the compiler's backward pass divides every window
    # by 9 (PyTorch issue 198119).
    return nn.AvgPool2d(3, 2, ceil_mode=True, count_include_pad=False)


class WithinChannelLRN(nn.Module):
    """Normalise by the 3x3 neighbourhood in one channel. `nn.LocalResponseNorm` works across channels."""

    def __init__(self, alpha: float = 5e-5, beta: float = 0.75) -> None:
        super().__init__()
        self.alpha, self.beta = alpha, beta

    def forward(self, x: Tensor) -> Tensor:
        wide = x.float()  # the squares overflow float16, and 1 + alpha * x² rounds to 1 in bfloat16
        # The pool's own padding shifts a channels-last gradient on CUDA (PyTorch issue 188344).
        squares = nn.functional.pad(wide * wide, (1, 1, 1, 1))
        energy = nn.functional.avg_pool2d(squares, 3, stride=1)
        return (wide * (1 + self.alpha * energy).log().mul(-self.beta).exp()).to(x.dtype)

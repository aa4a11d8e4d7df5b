"""The paper's three ResNets (He et al., https://arxiv.org/abs/1512.03385 and /1603.05027)."""

import math
from collections.abc import Sequence

from torch import Tensor, nn


class ResNet(nn.Module):
    """Stages of two-convolution units, with no ReLU after a unit's sum.

    Args:
        depth: the number of weighted layers: two a unit, plus the stem and the classifier.
        widths: the channels of each stage. Every stage after the first halves the maps.
        preactivation: put batch norm and ReLU before each convolution (PreAct), not after (Modified).
        stem_kernel, stem_stride: of the first convolution.
        dropout: the share of features dropped before the classifier.
        flatten: give the classifier the last stage's maps as they are, in place of their averages.
        image_size: the side of the images, which only `flatten` needs to know.
    """

    cuda_graph = True

    def __init__(
        self,
        in_channels: int = 3,
        num_classes: int = 10,
        depth: int = 110,
        widths: Sequence[int] = (16, 32, 64),
        preactivation: bool = False,
        stem_kernel: int = 3,
        stem_stride: int = 1,
        dropout: float = 0.0,
        flatten: bool = False,
        image_size: int = 32,
    ) -> None:
        super().__init__()
        if not widths or min(widths) < 1 or sorted(widths) != list(widths):
            raise ValueError(f"widths must be positive and never fall, got {list(widths)}")
        units, rest = divmod(depth - 2, 2 * len(widths))
        if units < 1 or rest:
            raise ValueError(f"with {len(widths)} stages, depth must be {2 * len(widths)}n + 2, got {depth}")

        self.stem = nn.Sequential(
            _conv(in_channels, widths[0], stem_stride, stem_kernel), *_activation(widths[0])
        )
        self.stages = nn.Sequential()
        channels = widths[0]
        for stage, width in enumerate(widths):
            self.stages.append(stack := nn.Sequential())
            for unit in range(units):
                stride = 2 if stage and not unit else 1
                stack.append(Unit(channels, width, stride, preactivation, first=not stage and not unit))
                channels = width
        self.activation = nn.Sequential(*_activation(channels)) if preactivation else nn.Identity()
        self.dropout = nn.Dropout(dropout)
        self.flatten = flatten
        last_side = math.ceil(image_size / (stem_stride * 2 ** (len(widths) - 1)))
        self.classifier = nn.Linear(channels * last_side**2 if flatten else channels, num_classes)
        nn.init.zeros_(self.classifier.bias)

    def forward(self, x: Tensor) -> Tensor:
        x = self.activation(self.stages(self.stem(x)))
        features = x.flatten(1) if self.flatten else x.mean((2, 3))
        logits: Tensor = self.classifier(self.dropout(features))
        return logits


class Unit(nn.Module):
    """A residual unit. The output of `first_half` is where the paper shuffles feature maps."""

    def __init__(self, channels: int, width: int, stride: int, preactivation: bool, first: bool) -> None:
        super().__init__()
        self.stride, self.new_channels = stride, width - channels
        # The stem has activated the first unit's input already.
        before = _activation(channels) if preactivation and not first else []
        after = [] if preactivation else [nn.BatchNorm2d(width)]
        self.first_half = nn.Sequential(*before, _conv(channels, width, stride), *_activation(width))
        self.second_half = nn.Sequential(_conv(width, width), *after)

    def forward(self, x: Tensor) -> Tensor:
        residual: Tensor = self.second_half(self.first_half(x))
        if self.stride > 1:  # option A: subsample, and append channels of zeros
            # With the channels last, or the gradient of the slices would be laid out the slow way.
            pixels = x.permute(0, 2, 3, 1)[:, :: self.stride, :: self.stride]
            x = nn.functional.pad(pixels, (0, self.new_channels)).permute(0, 3, 1, 2)
        return residual + x


def _conv(channels: int, width: int, stride: int = 1, kernel: int = 3) -> nn.Conv2d:
    conv = nn.Conv2d(channels, width, kernel, stride, padding=kernel // 2, bias=False)
    nn.init.kaiming_normal_(conv.weight, mode="fan_out")
    return conv


def _activation(width: int) -> list[nn.Module]:
    return [nn.BatchNorm2d(width), nn.ReLU(inplace=True)]

"""Caffe's LeNet (PatchShuffle's Table 5) and LeNet-5 (Positive-incentive Noise's Figure 3)."""

from torch import Tensor, nn

from goodnoise.models import caffe
from goodnoise.models.kernels import conv_pool


class ConvPool(nn.Conv2d):
    """A convolution and a 2x2 max pool, as one module so that no shuffle comes between and is undone."""

    use_own_kernels = True

    def forward(self, x: Tensor) -> Tensor:
        if self.use_own_kernels and conv_pool.applies_to(x):
            assert self.bias is not None
            return conv_pool.conv_pool(x, self.weight, self.bias, self.training)
        return nn.functional.max_pool2d(super().forward(x), 2)


class LeNet(nn.Module):
    """The network of Caffe's MNIST example, whose convolutions have no activation."""

    cuda_graph = True

    def __init__(self, in_channels: int = 1, image_size: int = 28, num_classes: int = 10) -> None:
        super().__init__()
        self.stage1 = ConvPool(in_channels, 20, 5)
        self.stage2 = ConvPool(20, 50, 5)
        self.hidden = nn.Linear(50 * _last_side(image_size) ** 2, 500)
        self.classifier = nn.Linear(500, num_classes)
        for layer in (self.stage1, self.stage2, self.hidden, self.classifier):
            caffe.xavier_(layer)

    def forward(self, x: Tensor) -> Tensor:
        x = self.stage2(self.stage1(x))
        logits: Tensor = self.classifier(self.hidden(x.flatten(1)).relu())
        return logits


class LeNet5(nn.Module):
    """LeNet-5 as PyTorch users write it: ReLU, max pooling and PyTorch's initialisation."""

    cuda_graph = True

    def __init__(self, in_channels: int = 3, image_size: int = 96, num_classes: int = 10) -> None:
        super().__init__()
        self.stage1 = ConvPool(in_channels, 6, 5)
        self.stage2 = ConvPool(6, 16, 5)
        self.hidden1 = nn.Linear(16 * _last_side(image_size) ** 2, 120)
        self.hidden2 = nn.Linear(120, 84)
        self.classifier = nn.Linear(84, num_classes)

    def forward(self, x: Tensor) -> Tensor:
        # ReLU commutes with max pooling, and after it has a quarter of the work.
        x = self.stage2(self.stage1(x).relu()).relu()
        logits: Tensor = self.classifier(self.hidden2(self.hidden1(x.flatten(1)).relu()).relu())
        return logits


def _last_side(image_size: int) -> int:
    """The side of the maps after two rounds of 5x5 convolution and 2x2 pooling."""
    if image_size < 16:
        raise ValueError(f"a LeNet needs images of at least 16x16, got {image_size}x{image_size}")
    return ((image_size - 4) // 2 - 4) // 2

"""Network in Network (Lin et al., https://arxiv.org/abs/1312.4400), as in its Caffe release."""

from torch import Tensor, nn

from goodnoise.models import caffe


class NetworkInNetwork(nn.Module):
    """Three blocks of a convolution and two 1x1 convolutions. Even the last one has a ReLU.

    The release's small starting weights keep it near chance for hundreds of steps, and with small batches
    that last ReLU can die. Short schedules need `he_init`, for He et al.'s weights, and no `last_relu`.
    """

    cuda_graph = True

    def __init__(
        self, in_channels: int = 3, num_classes: int = 10, he_init: bool = False, last_relu: bool = True
    ) -> None:
        super().__init__()
        self.last_relu = last_relu
        self.block1 = _block(5, in_channels, 192, 160, 96)
        self.pool1 = nn.Sequential(caffe.max_pool(), nn.Dropout(0.5))
        self.block2 = _block(5, 96, 192, 192, 192)
        self.pool2 = nn.Sequential(caffe.average_pool(), nn.Dropout(0.5))
        self.block3 = _block(3, 192, 192, 192)
        self.classifier = nn.Conv2d(192, num_classes, 1)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d):
                caffe.gaussian_(layer, (2 / layer.weight[0].numel()) ** 0.5 if he_init else 0.05)

    def forward(self, x: Tensor) -> Tensor:
        x = self.pool1(self.block1(x))
        x = self.pool2(self.block2(x))
        maps: Tensor = self.classifier(self.block3(x))
        return (maps.relu() if self.last_relu else maps).mean((2, 3))


def _block(kernel: int, *widths: int) -> nn.Sequential:
    block = nn.Sequential()
    for i, size in enumerate([kernel] + [1] * (len(widths) - 2)):
        block.extend([nn.Conv2d(widths[i], widths[i + 1], size, padding=size // 2), nn.ReLU(inplace=True)])
    return block

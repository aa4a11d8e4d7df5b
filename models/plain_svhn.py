"""Plain-SVHN: the "full" network of Caffe's CIFAR-10 example."""

from torch import Tensor, nn

from goodnoise.models import caffe


class PlainSVHN(nn.Module):
    """Expects centred pixels on the scale 0 to 255: the first weights and the LRN constant assume it."""

    cuda_graph = True

    def __init__(self, in_channels: int = 3, image_size: int = 32, num_classes: int = 10) -> None:
        super().__init__()
        if image_size < 8:
            raise ValueError(f"Plain-SVHN needs images of at least 8x8, got {image_size}x{image_size}")
        self.conv1 = nn.Conv2d(in_channels, 32, 5, padding=2)
        self.conv2 = nn.Conv2d(32, 32, 5, padding=2)
        self.conv3 = nn.Conv2d(32, 64, 5, padding=2)
        self.classifier = nn.Linear(64 * (image_size // 8) ** 2, num_classes)
        self.max_pool = caffe.max_pool()
        self.average_pool = caffe.average_pool()
        self.normalise = caffe.WithinChannelLRN()
        caffe.gaussian_(self.conv1, 0.0001)
        for layer in (self.conv2, self.conv3, self.classifier):
            caffe.gaussian_(layer, 0.01)

    def forward(self, x: Tensor) -> Tensor:
        x = self.normalise(self.max_pool(self.conv1(x)).relu())
        x = self.normalise(self.average_pool(self.conv2(x).relu()))
        x = self.average_pool(self.conv3(x).relu())
        logits: Tensor = self.classifier(x.flatten(1))
        return logits

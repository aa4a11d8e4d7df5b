"""The networks of both papers. The classical learners that scikit-learn lacks are in `linear`.

Every network takes `in_channels` and `num_classes`, and `image_size` if it needs it, and names its last
layer `classifier`. `cuda_graph = True` declares that every step launches the same kernels, so that a GPU may
record one step and replay it.
"""

from goodnoise.models.lenet import LeNet, LeNet5
from goodnoise.models.nin import NetworkInNetwork
from goodnoise.models.perceptron import Perceptron
from goodnoise.models.plain_svhn import PlainSVHN
from goodnoise.models.resnet import ResNet

__all__ = ["LeNet", "LeNet5", "NetworkInNetwork", "Perceptron", "PlainSVHN", "ResNet"]

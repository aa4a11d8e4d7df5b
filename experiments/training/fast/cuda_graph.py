"""A step's two passes as a CUDA graph. Launching their kernels one by one takes longer than running them."""

import gc
from collections.abc import Callable

import torch
from torch import Tensor, nn

_WARM_UP_STEPS = 2  # compiling and cuDNN's search for algorithms cannot be recorded


class Replay:
    """Stands in for `forward_backward`, which sets the method's gradients anew and returns the loss.

    Only work on the GPU is repeated. Whatever Python decided during the recording stays as it was.
    """

    def __init__(
        self,
        forward_backward: Callable[[Tensor, Tensor], Tensor],
        method: nn.Module,
        images: Tensor,
        labels: Tensor,
    ) -> None:
        self.images, self.labels, self.graph = images, labels, torch.cuda.CUDAGraph()
        statistics = [buffer.clone() for buffer in method.buffers()]
        side = torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            for _ in range(_WARM_UP_STEPS):
                forward_backward(images, labels)
        gc.collect()  # freeing an earlier run's graph would break the recording
        with torch.cuda.graph(self.graph, stream=side):
            self.loss = forward_backward(images, labels)
        for buffer, before in zip(method.buffers(), statistics, strict=True):
            buffer.copy_(before)

    def __call__(self, images: Tensor, labels: Tensor) -> Tensor:
        self.images.copy_(images)
        self.labels.copy_(labels)
        self.graph.replay()
        return self.loss

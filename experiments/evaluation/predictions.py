"""A trained method's logits for a whole split."""

import sys
from contextlib import nullcontext
from typing import Protocol

import torch
from torch import Tensor

from goodnoise.experiments.data.preprocessing import Preprocessor
from goodnoise.experiments.data.splits import Split
from goodnoise.experiments.generators import forked_generators, seed_generators

_PIXELS_ON_A_CPU, _PIXELS_ON_A_GPU = 2**17, 2**20  # a batch; small ones stay in the processor's cache


class Predictor(Protocol):
    def eval(self) -> object: ...

    def predict(self, images: Tensor) -> Tensor: ...


@torch.no_grad()
def predict(method: Predictor, preprocessor: Preprocessor, split: Split, bf16: bool = False) -> Tensor:
    """Logits, on the CPU. The method is left in evaluation mode. If it draws, it always draws the same."""
    method.eval()
    device, logits = preprocessor.mean.device, []
    pixels = _PIXELS_ON_A_CPU if device.type == "cpu" else _PIXELS_ON_A_GPU
    _, height, width = split.image_shape
    with (
        # Compiling again would cost more than it saves, and `load_run` could not repeat it.
        torch.compiler.set_stance("force_eager") if compiler_is_loaded() else nullcontext(),
        torch.backends.cudnn.flags(enabled=True, benchmark=False, allow_tf32=False),
        forked_generators(device),
    ):
        seed_generators(device, 0)
        for images in split.chunks(max(1, pixels // (height * width))):
            inputs = preprocessor(images.to(device))
            with torch.autocast(device.type, torch.bfloat16, enabled=bf16):
                logits.append(method.predict(inputs).float())
    return torch.cat(logits).cpu()


def compiler_is_loaded() -> bool:
    """Asking the compiler anything would load it, which takes seconds."""
    return "torch._dynamo" in sys.modules

"""What is measured on a trained network."""

import torch
from torch import Tensor, nn

from goodnoise.experiments.data.preprocessing import Preprocessor
from goodnoise.experiments.data.splits import Split
from goodnoise.experiments.training.fast.tuning import eagerly
from goodnoise.experiments.training.fast.tuning import in_layout

_PIXELS_ON_A_CPU, _PIXELS_ON_A_GPU = 2**17, 2**20  # a batch; small ones stay in the processor's cache


@torch.no_grad()
def predict(
    model: nn.Module,
    preprocessor: Preprocessor,
    images: Tensor,
    bf16: bool = False,
    channels_last: bool = True,
) -> Tensor:
    """Logits, on the CPU. The model is left in evaluation mode."""
    model.eval()
    device, logits = preprocessor.mean.device, []
    pixels = _PIXELS_ON_A_CPU if device.type == "cpu" else _PIXELS_ON_A_GPU
    with eagerly(), torch.backends.cudnn.flags(enabled=True, benchmark=False, allow_tf32=False):
        for batch in images.split(max(1, pixels // (images.shape[2] * images.shape[3]))):
            inputs = in_layout(preprocessor(batch.to(device)), channels_last)
            with torch.autocast(device.type, torch.bfloat16, enabled=bf16):
                logits.append(model(inputs).float())
    return torch.cat(logits).cpu()


def error_rate(logits: Tensor, labels: Tensor) -> float:
    return 100 * int((logits.argmax(1) != labels).sum()) / len(labels)


def measure(name: str, logits: Tensor, split: Split) -> float:
    if not name.startswith("entropy_"):
        error = error_rate(logits, split.labels)
        return 100 - error if name == "accuracy" else error
    order, tenth = plain_to_busy(split.images), max(1, len(logits) // 10)
    chosen = {
        "plainest": order[:1],
        "busiest": order[-1:],
        "plain_tenth": order[:tenth],
        "busy_tenth": order[-tenth:],
    }
    probabilities = logits[chosen[name.removeprefix("entropy_")]].softmax(1)
    return float(torch.special.entr(probabilities).sum(1).mean())  # Eq. 8 of Positive-incentive Noise


def plain_to_busy(images: Tensor) -> Tensor:
    """Indices, by the summed absolute difference between neighbouring pixels."""
    chunks = (chunk.short() for chunk in images.split(100))
    edges = [sum(chunk.diff(dim=dim).abs_().sum((1, 2, 3)) for dim in (2, 3)) for chunk in chunks]
    return torch.cat([torch.as_tensor(edge) for edge in edges]).argsort(stable=True)

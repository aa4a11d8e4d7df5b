"""Trials of a run's model on made-up images, and how their gradients are compared."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from goodnoise.experiments.config.network import NetworkExperiment
from goodnoise.experiments.data.preprocessing import Preprocessor
from goodnoise.experiments.data.splits import Split
from goodnoise.experiments.training.fast.tuning import Tuning
from goodnoise.experiments.training.setup import build_trainer
from goodnoise.experiments.training.train import Trainer

# Some gradients are zero but for rounding, such as that of a bias before batch norm. So a difference counts
# against at least this share of the largest gradient.
_NEGLIGIBLE_SHARE = 1e-3


def trial_trainer(
    experiment: NetworkExperiment, classes: int, device: torch.device, tuning: Tuning, batch_size: int
) -> Trainer:
    """A new copy of the run's model, with random images for three batches. They are always the same."""
    dataset, count, generator = experiment.dataset, 3 * batch_size, torch.Generator().manual_seed(0)
    shape = (count, dataset.size, dataset.size, dataset.channels)
    images = torch.randint(256, shape, dtype=torch.uint8, generator=generator).permute(0, 3, 1, 2)
    train = Split(images, torch.randint(classes, (count,), generator=generator))
    recipe = experiment.recipe.model_copy(update={"batch_size": batch_size})
    preprocessor = Preprocessor(torch.tensor(128.0), torch.tensor(128.0))
    experiment = experiment.model_copy(update={"recipe": recipe})
    trainer = build_trainer(experiment, 0, train, classes, preprocessor, device, tuning)
    for name, parameter in trainer.method.model.named_parameters():
        if not name.endswith("bias") and not parameter.any():  # zeros would hide the layers before them
            parameter.data.copy_(0.1 * torch.randn(parameter.shape, generator=generator))
    return trainer


def loss_and_gradients(trainer: Trainer, step: int) -> dict[str, Tensor]:
    """Copies on the CPU, by the names that a message gives them. The weights do not change."""
    tensors = {"the loss": trainer.compute_gradients(step)}
    for name, parameter in trainer.method.named_parameters():
        gradient = torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
        tensors[f"the gradient of {name.removeprefix('model.')}"] = gradient
    return {name: tensor.to("cpu", copy=True) for name, tensor in tensors.items()}


def relative_errors(found: dict[str, Tensor], expected: dict[str, Tensor]) -> dict[str, float]:
    """Tensor by tensor, since one small tensor can be wrong without moving the whole gradient's norm."""
    norms = {name: tensor.norm() for name, tensor in expected.items()}
    largest = max(norm for name, norm in norms.items() if name != "the loss")
    errors = {
        name: (found[name] - tensor).norm() / max(norms[name], _NEGLIGIBLE_SHARE * largest, 1e-30)
        for name, tensor in expected.items()
    }
    return {name: float(error.nan_to_num(nan=torch.inf)) for name, error in errors.items()}


_DRAWS = (
    *(nn.functional.dropout, nn.functional.alpha_dropout, torch.dropout),
    *(torch.rand_like, torch.randn_like, torch.randint_like, torch.normal, torch.poisson),
    *(torch.bernoulli, Tensor.bernoulli),
)
_DRAWS_IN_PLACE = (Tensor.bernoulli_, Tensor.normal_, Tensor.uniform_, Tensor.random_, Tensor.exponential_)


class SameDrawsInEveryLayout(TorchFunctionMode):
    """PyTorch fills a tensor with random numbers in the order of its memory, so a layout changes them.

    Under this mode they are drawn for a contiguous copy, and the result is put back into the tensor's layout.
    """

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        in_place = function in _DRAWS_IN_PLACE
        if not ((in_place or function in _DRAWS) and args and isinstance(args[0], Tensor)):
            return function(*args, **kwargs)
        tensor = args[0]
        drawn = function(tensor.clone(memory_format=torch.contiguous_format), *args[1:], **kwargs)
        if drawn.shape != tensor.shape:  # the other arguments were larger
            return drawn
        if in_place or kwargs.get("inplace"):
            return tensor.copy_(drawn)
        return torch.empty_like(tensor, dtype=drawn.dtype).copy_(drawn)

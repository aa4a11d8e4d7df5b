"""Stochastic depth: Huang, Sun, Liu, Sedra and Weinberger (2016), https://arxiv.org/abs/1603.09382."""

import re

import torch
from torch import Tensor, nn

from goodnoise.regularizers.arguments import share
from goodnoise.regularizers.base import Regularizer, Task
from goodnoise.regularizers.sites import attach

# For each kind of residual unit, the module whose output is added to the shortcut.
_BRANCH_ENDS = {
    "goodnoise.models.resnet.Unit": "second_half",
    "torchvision.models.resnet.BasicBlock": "bn2",
    "torchvision.models.resnet.Bottleneck": "bn3",
    "timm.models.resnet.BasicBlock": "bn2",
    "timm.models.resnet.Bottleneck": "bn3",
}


class Gate(nn.Module):
    """In training, multiplies each image's residual branch by its factor: 0 if dropped, else 1 / survival."""

    factors: Tensor

    def forward(self, branch: Tensor) -> Tensor:
        if not self.training:
            return branch
        return branch * self.factors.to(branch.dtype).view(-1, *[1] * (branch.ndim - 1))


class StochasticDepth(Regularizer):
    """Of L residual units, unit l is skipped with probability rate · l / L (Eq. 4).

    As in timm and torchvision, each image has its own draw, and the scaling is done in training.

    Args:
        branches: patterns for `attach` that name the last module of each residual branch. Our ResNets,
            torchvision's and most models of timm need none.
    """

    def __init__(self, rate: float = 0.5, branches: str | list[str] | None = None) -> None:
        super().__init__()
        if share("rate", rate) == 1:
            raise ValueError("rate should be below 1, or the last unit would never be trained")
        self.rate, self.branches = rate, branches
        self.gates: list[nn.Module] = []  # they belong to the model

    def setup(self, model: nn.Module, task: Task) -> None:
        branches = self.branches or _known_branches(model)
        if not branches:
            raise ValueError(
                "this model has no residual units that it knows. Name the last module of each residual "
                "branch in regularizer.branches."
            )
        self.gates = attach(model, branches, Gate)

    def draw(self, count: int) -> Tensor:
        """The factors, units x images."""
        units = len(self.gates)
        survival = 1 - self.rate * torch.arange(1, units + 1)[:, None] / units
        return (torch.rand(units, count) < survival) / survival

    def forward(self, images: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        factors = self.draw(len(images)).to(images.device, non_blocking=True)
        for gate, own in zip(self.gates, factors, strict=True):
            gate.factors = own
        return images, targets


def _known_branches(model: nn.Module) -> list[str]:
    kinds = {name: f"{type(unit).__module__}.{type(unit).__name__}" for name, unit in model.named_modules()}
    ends = [f"{name}.{_BRANCH_ENDS[kind]}" for name, kind in kinds.items() if kind in _BRANCH_ENDS]
    # timm's other models mark each branch's end with a module for their own stochastic depth.
    return ends or [name for name in kinds if re.search(r"\.drop_path\d?$", name)]

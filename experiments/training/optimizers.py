"""Caffe's SGD, with a rate that is a pure function of the step."""

from collections import defaultdict
from fnmatch import fnmatchcase

import torch
from torch import Tensor, nn
from torch.optim.sgd import sgd

from goodnoise.experiments.config.network import Recipe


def learning_rate(recipe: Recipe, step: int) -> float:
    schedule = recipe.schedule
    begun = [factor for start, factor in schedule.factors if step * schedule.length >= start * recipe.steps]
    time = step * schedule.length / recipe.steps
    return recipe.lr * (begun[-1] if begun else 1) * float((1 + schedule.gamma * time) ** -schedule.power)


class Solver:
    """It calls PyTorch's fused update directly: `torch.optim.SGD` loads the compiler, which takes seconds."""

    def __init__(self, model: nn.Module, recipe: Recipe) -> None:
        self.recipe = recipe
        self.velocities = {name: torch.zeros_like(parameter) for name, parameter in model.named_parameters()}
        self.groups: dict[tuple[float, float], dict[str, Tensor]] = defaultdict(dict)  # by (rate, decay)
        for name, parameter in model.named_parameters():
            rules = [rule for rule in recipe.multipliers if fnmatchcase(name, rule.parameters)]
            self.groups[(rules[-1].rate, rules[-1].decay) if rules else (1, 1)][name] = parameter

    @torch.no_grad()
    def update(self, step: int) -> None:
        lr = learning_rate(self.recipe, step)
        # Caffe keeps the rate inside the velocity and PyTorch outside it. Scaling the momentum by the
        # change in rate makes them equal.
        momentum = self.recipe.momentum * learning_rate(self.recipe, max(step - 1, 0)) / lr
        for (rate, decay), group in self.groups.items():
            gradients = {name: p.grad for name, p in group.items() if p.grad is not None}
            sgd(
                [group[name] for name in gradients],
                list(gradients.values()),
                [self.velocities[name] for name in gradients],
                lr=lr * rate,
                momentum=momentum,
                weight_decay=self.recipe.weight_decay * decay,
                dampening=0,
                nesterov=False,
                maximize=False,
                fused=True,
            )

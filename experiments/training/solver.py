"""Caffe's SGD, with a rate that is a pure function of the step."""

from collections import defaultdict
from fnmatch import fnmatchcase

import torch
from torch import nn

from goodnoise.experiments.config.network import Recipe


def learning_rate(recipe: Recipe, step: int) -> float:
    schedule = recipe.schedule
    begun = [factor for start, factor in schedule.factors if step * schedule.length >= start * recipe.steps]
    time = step * schedule.length / recipe.steps
    return recipe.lr * (begun[-1] if begun else 1) * float((1 + schedule.gamma * time) ** -schedule.power)


class Solver:
    def __init__(self, model: nn.Module, recipe: Recipe) -> None:
        groups = defaultdict(list)
        for name, parameter in model.named_parameters():
            rules = [rule for rule in recipe.multipliers if fnmatchcase(name, rule.parameters)]
            groups[(rules[-1].rate, rules[-1].decay) if rules else (1, 1)].append(parameter)
        self.recipe = recipe
        self.optimizer = torch.optim.SGD(
            [
                {"params": parameters, "rate": rate, "weight_decay": decay * recipe.weight_decay}
                for (rate, decay), parameters in groups.items()
            ],
            fused=True,
        )

    def update(self, step: int) -> None:
        rate = learning_rate(self.recipe, step)
        # Caffe keeps the rate inside the velocity and PyTorch outside it. Scaling the momentum by the
        # change in rate makes them equal.
        momentum = self.recipe.momentum * learning_rate(self.recipe, max(step - 1, 0)) / rate
        for group in self.optimizer.param_groups:
            group.update(lr=rate * group["rate"], momentum=momentum)
        self.optimizer.step()
        self.optimizer.zero_grad()

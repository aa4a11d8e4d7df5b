"""The optimizer that a recipe names, and its learning rate, which is a pure function of the step."""

import math
from collections import defaultdict
from fnmatch import fnmatchcase
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.sgd import sgd

from goodnoise.experiments.config.network import Recipe


def learning_rate(recipe: Recipe, step: int) -> float:
    schedule = recipe.schedule
    begun = [factor for start, factor in schedule.factors if step * schedule.length >= start * recipe.steps]
    time = step * schedule.length / recipe.steps
    rate = recipe.lr * (begun[-1] if begun else 1) * float((1 + schedule.gamma * time) ** -schedule.power)
    return rate * float(schedule.shape.function(step, recipe.steps)) if schedule.shape else rate


class CaffeSGD:
    """SGD with Caffe's momentum rule. It is no `torch.optim.Optimizer`, which takes seconds to import."""

    def __init__(self, groups: list[dict[str, Any]], momentum: float = 0) -> None:
        self.param_groups, self.momentum = groups, momentum
        named = (pair for group in groups for pair in zip(group["names"], group["params"], strict=True))
        self.velocities = {name: torch.zeros_like(parameter) for name, parameter in named}

    @torch.no_grad()
    def step(self) -> None:
        for group in self.param_groups:
            named = zip(group["names"], group["params"], strict=True)
            used = {name: parameter for name, parameter in named if parameter.grad is not None}
            sgd(
                list(used.values()),
                [parameter.grad for parameter in used.values()],
                [self.velocities[name] for name in used],
                lr=group["lr"],
                # Caffe keeps the learning rate inside the velocity and PyTorch outside it. Scaling the
                # momentum by the change in the rate makes them equal.
                momentum=self.momentum * group["previous_lr"] / group["lr"],
                weight_decay=group["weight_decay"],
                dampening=0,
                nesterov=False,
                maximize=False,
                fused=True,
            )

    def state_dict(self) -> dict[str, Tensor]:
        return self.velocities

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        for name, velocity in self.velocities.items():
            velocity.copy_(state[name])


Optimizer = CaffeSGD | torch.optim.Optimizer


def build_optimizer(method: nn.Module, recipe: Recipe) -> Optimizer:
    """With a parameter group for each pair of multipliers, which match the model's own names."""
    by_multipliers: dict[tuple[float, float], dict[str, Tensor]] = defaultdict(dict)
    for full_name, parameter in method.named_parameters():
        name = full_name.removeprefix("model.")
        rules = [rule for rule in recipe.multipliers if fnmatchcase(name, rule.parameters)]
        by_multipliers[(rules[-1].rate, rules[-1].decay) if rules else (1, 1)][name] = parameter
    groups = [
        {
            "params": list(parameters.values()),
            "names": list(parameters),
            "lr": recipe.lr * rate,
            "lr_multiplier": rate,
            "weight_decay": recipe.weight_decay * decay,
        }
        for (rate, decay), parameters in by_multipliers.items()
    ]
    make = recipe.optimizer.partial() if recipe.optimizer else CaffeSGD
    optimizer: Optimizer = make(groups, momentum=recipe.momentum) if recipe.momentum else make(groups)
    return optimizer


def set_learning_rate(optimizer: Optimizer, recipe: Recipe, step: int) -> None:
    rate, previous = learning_rate(recipe, step), learning_rate(recipe, max(step - 1, 0))
    for group in optimizer.param_groups:
        group["lr"], group["previous_lr"] = rate * group["lr_multiplier"], previous * group["lr_multiplier"]


def warmup_cosine(step: int, steps: int, warmup: float = 0.1) -> float:
    """A schedule's shape: a line up to 1 over the share `warmup` of the steps, then half a cosine wave down.

    It would be 0 one step before the first and one after the last, so that no step is wasted.
    """
    if not 0 <= warmup < 1:
        raise ValueError(f"warmup should be a share of the steps, from 0 to below 1, got {warmup!r}")
    rising = int(warmup * steps)
    if step < rising:
        return (step + 1) / rising
    # This is (1 + cos x) / 2, in a form that rounding never turns into 0.
    return math.cos(math.pi / 2 * (step - rising) / (steps - rising)) ** 2

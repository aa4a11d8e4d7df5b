"""Training, from batch to optimizer step to evaluation. `setup` builds a trainer, and `consumers` runs it."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from goodnoise.experiments.config.network import Recipe
from goodnoise.experiments.data.batches import Batches
from goodnoise.experiments.data.splits import Split
from goodnoise.experiments.evaluation.metrics import error
from goodnoise.experiments.evaluation.predictions import predict
from goodnoise.experiments.store.curves import CurvePoint, ends_a_tenth
from goodnoise.experiments.training.method import Method
from goodnoise.experiments.training.optimizers import build_optimizer, learning_rate, set_learning_rate


class DivergedError(Exception):
    """The loss or the predictions are no longer finite."""


class Trainer:
    """Every random draw follows from the seed and the step, so no generator's state needs saving."""

    def __init__(self, method: Method, batches: Batches, recipe: Recipe, seed: int) -> None:
        self.method, self.batches, self.recipe, self.seed = method, batches, recipe, seed
        self.optimizer = build_optimizer(method, recipe)
        self.step = 0
        self.curve: list[CurvePoint] = []
        self.loss_sum = torch.zeros((), device=batches.device)  # since the curve's last point
        # On a GPU, `setup` may put a recording of the same two passes here.
        self.forward_backward: Callable[[Tensor, Tensor], Tensor] = method.forward_backward

    def train(self, held_out: Split) -> Iterator[int]:
        """Take the remaining steps, and yield the count after each."""
        while self.step < self.recipe.steps:
            self.train_step()
            if ends_a_tenth(self.step, self.recipe.steps):
                self.evaluate(held_out)
            yield self.step

    def train_step(self) -> None:
        self.loss_sum += self.compute_gradients(self.step)
        set_learning_rate(self.optimizer, self.recipe, self.step)
        self.optimizer.step()
        self.step += 1

    def compute_gradients(self, step: int) -> Tensor:
        """Set the gradients for that step's batch and random draws, and return the loss."""
        images, labels = self.batches[step]
        self.method.reseed(self.seed, step)
        return self.forward_backward(images, labels)

    def evaluate(self, held_out: Split) -> None:
        logits = predict(self.method, self.batches.preprocessor, held_out, self.method.bf16)
        self.method.train()
        if not (self.loss_sum.isfinite() and logits.isfinite().all()):
            raise DivergedError
        steps_since = self.step - (self.curve[-1].step if self.curve else 0)
        rate, loss = learning_rate(self.recipe, self.step - 1), float(self.loss_sum) / steps_since
        self.curve.append(CurvePoint(self.step, rate, loss, error(logits, held_out.labels)))
        self.loss_sum.zero_()

"""The training loop: steps, the learning curve, checkpoints, and stopping on a signal."""

import math
import time
from typing import Any, NamedTuple

import torch

from goodnoise.experiments.data.splits import Split
from goodnoise.experiments.runs.runner import RunContext
from goodnoise.experiments.store.provenance import processor
from goodnoise.experiments.signals import held_signals
from goodnoise.experiments.store.records import RECORD_FORMAT
from goodnoise.experiments.evaluation.predictions import error_rate
from goodnoise.experiments.evaluation.predictions import predict
from goodnoise.experiments.training.optimizers import learning_rate
from goodnoise.experiments.store.tensor_files import save_tensors
from goodnoise.experiments.training.train import Trainer

_CURVE_POINTS = 10
_CURVE_IMAGES = 1000
_TICK_SECONDS = 0.5


class Point(NamedTuple):
    """A line of `metrics.csv`. The loss is the mean since the last point."""

    step: int
    learning_rate: float
    train_loss: float
    held_out_error: float


class Loop:
    def __init__(
        self, trainer: Trainer, held_out: Split, context: RunContext, checkpoint: dict[str, Any] | None
    ) -> None:
        self.trainer, self.context = trainer, context
        spread = math.ceil(len(held_out.labels) / _CURVE_IMAGES)
        self.held_out = Split(held_out.images[::spread], held_out.labels[::spread])
        self.curve: list[Point] = []
        self.earlier_seconds = 0.0
        if checkpoint:
            trainer.load_state_dict(checkpoint)
            self.curve = [Point(*point) for point in checkpoint["curve"]]
            self.earlier_seconds = checkpoint["seconds"]
        self.diverged = False
        self.ticked = self.saved = time.monotonic()

    def run(self) -> None:
        steps = self.trainer.recipe.steps
        while self.trainer.step < steps and not self.diverged:
            self._advance()  # the first step may compile for minutes, and a signal then loses nothing
            with held_signals() as caught:
                while self.trainer.step < steps and not (self.diverged or caught):
                    self._advance()
                if not self.diverged:
                    self._save()

    def _advance(self) -> None:
        trainer, steps = self.trainer, self.trainer.recipe.steps
        trainer.train_step()
        at_point = trainer.step * _CURVE_POINTS % steps < _CURVE_POINTS
        now = time.monotonic()
        due = now - self.saved >= self.context.options.checkpoint_seconds
        if at_point or due or now - self.ticked >= _TICK_SECONDS:  # reading the loss makes a GPU wait
            self.ticked, self.diverged = now, not trainer.loss_sum.isfinite()
            self.context.progress(trainer.step / steps)
        if at_point and not self.diverged:
            self._add_point()
        if due and not self.diverged:
            self._save()

    def _add_point(self) -> None:
        trainer, tuning = self.trainer, self.trainer.tuning
        logits = predict(
            trainer.model, trainer.preprocessor, self.held_out.images, tuning.bf16, tuning.channels_last
        )
        trainer.model.train()
        loss = float(trainer.loss_sum) / (trainer.step - (self.curve[-1].step if self.curve else 0))
        rate = learning_rate(trainer.recipe, trainer.step - 1)
        self.curve.append(Point(trainer.step, rate, loss, error_rate(logits, self.held_out.labels)))
        self.diverged = not torch.isfinite(logits).all()
        trainer.loss_sum.zero_()

    def _save(self) -> None:
        own = {
            "format": RECORD_FORMAT,
            "curve": [list(point) for point in self.curve],
            "seconds": self.earlier_seconds + self.context.seconds,
            "machine": [processor(), self.trainer.device.type],
        }
        save_tensors(self.trainer.state_dict() | own, self.context.folder.checkpoint)
        self.saved = time.monotonic()

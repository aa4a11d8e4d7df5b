"""The training loop: steps, the learning curve, checkpoints, and stopping on a signal."""

import math
import time
from typing import Any, NamedTuple

import torch

from goodnoise.experiments.data.splits import Split
from goodnoise.experiments.runs.job import Job
from goodnoise.experiments.runs.provenance import processor
from goodnoise.experiments.runs.signals import held_signals
from goodnoise.experiments.runs.store import RECORD_FORMAT
from goodnoise.experiments.training.evaluation import error_rate, predict
from goodnoise.experiments.training.solver import learning_rate
from goodnoise.experiments.training.tensor_files import save_tensors
from goodnoise.experiments.training.trainer import Trainer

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
        self, trainer: Trainer, held_out: Split, job: Job, checkpoint: dict[str, Any] | None
    ) -> None:
        self.trainer, self.job = trainer, job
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
        trainer.advance()
        at_point = trainer.step * _CURVE_POINTS % steps < _CURVE_POINTS
        now = time.monotonic()
        due = now - self.saved >= self.job.options.checkpoint_seconds
        if at_point or due or now - self.ticked >= _TICK_SECONDS:  # reading the loss makes a GPU wait
            self.ticked, self.diverged = now, not trainer.loss_sum.isfinite()
            self.job.progress(trainer.step / steps)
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
            "seconds": self.earlier_seconds + self.job.seconds,
            "machine": [processor(), self.trainer.device.type],
        }
        save_tensors(self.trainer.state_dict() | own, self.job.folder.checkpoint)
        self.saved = time.monotonic()

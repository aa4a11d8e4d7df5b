"""The learning curve as it grows: the trainer's points at each tenth, and more between them by the clock."""

import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from goodnoise.experiments.data.splits import Split
from goodnoise.experiments.evaluation.metrics import error
from goodnoise.experiments.evaluation.predictions import predict
from goodnoise.experiments.files import write_text
from goodnoise.experiments.store.curves import CurvePoint, curve_text, latest, status
from goodnoise.experiments.training.optimizers import learning_rate
from goodnoise.experiments.training.train import Trainer

_SECONDS_BETWEEN_POINTS = 15
# Predicting an image costs under half as much as training on one, so this keeps the cost to about 2%.
_TRAINED_FOR_EACH_PREDICTED = 25


class LiveCurve:
    """A consumer that keeps `metrics.csv` up to date.

    It starts from the points of the checkpoint, so rows that a killed run wrote after that are dropped.

    Attributes:
        between: the points between the tenths, which a checkpoint must keep.
    """

    def __init__(
        self,
        trainer: Trainer,
        held_out: Split,
        between: Sequence[CurvePoint],
        file: Path,
        on_point: Callable[[CurvePoint], None],
    ) -> None:
        self.trainer, self.held_out, self.file, self.on_point = trainer, held_out, file, on_point
        self.between = list(between)
        self.points = sorted([*trainer.curve, *between])
        self._due = time.monotonic() + _SECONDS_BETWEEN_POINTS
        self.write()
        for point in self.points:
            on_point(point)

    def __call__(self) -> None:
        trainer = self.trainer
        if trainer.curve and trainer.curve[-1].step == trainer.step:
            self._add(trainer.curve[-1])
        elif time.monotonic() >= self._due and math.isfinite((point := self._now()).train_loss):
            if self._can_afford_an_error():
                point = point._replace(held_out_error=self._error_without_side_effects())
            self.between.append(point)
            self._add(point)

    def write(self) -> None:
        write_text(self.file, curve_text(self.points))

    def status(self) -> str:
        has_a_point = self.points and self.points[-1].step == self.trainer.step
        points = self.points if has_a_point else [*self.points, self._now()]
        return status(latest(points), self.trainer.recipe.steps)

    def _add(self, point: CurvePoint) -> None:
        self.points.append(point)
        with self.file.open("a", encoding="utf-8") as file:
            file.write(curve_text([point], header=False))
        self.on_point(point)
        self._due = time.monotonic() + _SECONDS_BETWEEN_POINTS

    def _now(self) -> CurvePoint:
        """The trainer sums the loss since the last tenth, and earlier points account for a part of that."""
        trainer = self.trainer
        last_step, loss_sum = trainer.curve[-1].step if trainer.curve else 0, float(trainer.loss_sum)
        for point in self.between:
            if point.step > last_step:
                loss_sum -= point.train_loss * (point.step - last_step)
                last_step = point.step
        rate = learning_rate(trainer.recipe, trainer.step - 1)
        return CurvePoint(trainer.step, rate, loss_sum / (trainer.step - last_step), None)

    def _can_afford_an_error(self) -> bool:
        measured_at = max(
            (point.step for point in self.points if point.held_out_error is not None), default=0
        )
        trained = (self.trainer.step - measured_at) * self.trainer.recipe.batch_size
        return trained >= _TRAINED_FOR_EACH_PREDICTED * len(self.held_out)

    def _error_without_side_effects(self) -> float:
        """The clock chose this step, so it must leave no trace, even in a model that keeps statistics."""
        method = self.trainer.method
        modes = {module: module.training for module in method.modules()}
        state = {name: tensor.clone() for name, tensor in method.state_dict().items()}
        logits = predict(method, self.trainer.batches.preprocessor, self.held_out, method.bf16)
        method.load_state_dict(state)
        for module, training in modes.items():
            module.training = training
        return error(logits, self.held_out.labels)

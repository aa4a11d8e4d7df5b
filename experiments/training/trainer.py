"""A run's state, and the one training step."""

from typing import Any

import torch
from torch import Tensor

from goodnoise.experiments.config.network import NetworkExperiment
from goodnoise.experiments.data.batches import Batches
from goodnoise.experiments.data.preprocessing import Preprocessor
from goodnoise.experiments.data.splits import Split
from goodnoise.experiments.streams import stream
from goodnoise.experiments.training.hardware import Tuning, loss_function
from goodnoise.experiments.training.network import Regularization, build_model, seed_generator
from goodnoise.experiments.training.replay import Replay
from goodnoise.experiments.training.solver import Solver


class Trainer:
    """Every draw follows from the seed and the step, so no generator's state needs saving."""

    def __init__(
        self,
        experiment: NetworkExperiment,
        seed: int,
        train: Split,
        classes: int,
        preprocessor: Preprocessor,
        device: torch.device,
        tuning: Tuning,
    ) -> None:
        self.recipe, self.seed, self.device, self.tuning = experiment.recipe, seed, device, tuning
        torch.default_generator.manual_seed(stream(seed, "weights"))
        self.model = build_model(
            experiment.model, experiment.dataset.channels, experiment.dataset.size, classes
        )
        self.regularization = Regularization(self.model, experiment, device)
        self.loss = loss_function(self.model, device, tuning, experiment.model.compile_parts)
        self.preprocessor = preprocessor.to(device)
        self.batches = Batches(train, self.preprocessor, self.recipe, seed, device)
        self.solver = Solver(self.model, self.recipe)
        self.step = 0
        self.loss_sum = torch.zeros((), device=device)  # since the learning curve's last point
        self.replay = None
        if device.type == "cuda" and experiment.model.replayable and self.regularization.replayable:
            self.replay = Replay(self._passes, self.model, *self.batches[0])

    def advance(self) -> None:
        images, labels = self.batches[self.step]
        self.regularization.reseed(self.seed, self.step)
        seed_generator(self.device, stream(self.seed, "dropout", self.step))
        self.loss_sum += (self.replay or self._passes)(images, labels)
        self.solver.update(self.step)
        self.step += 1

    def _passes(self, images: Tensor, labels: Tensor) -> Tensor:
        self.model.zero_grad()
        loss = self.loss(self.regularization.on_input(images), labels)
        loss.backward()
        return loss.detach()

    def state_dict(self) -> dict[str, Any]:
        return {
            "step": self.step,
            "loss_sum": self.loss_sum,
            "tuning": self.tuning._asdict(),
            "model": self.model.state_dict(),
            "velocities": self.solver.velocities,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.step, self.loss_sum = state["step"], state["loss_sum"].to(self.device)
        self.model.load_state_dict(state["model"])
        for name, velocity in self.solver.velocities.items():
            velocity.copy_(state["velocities"][name])

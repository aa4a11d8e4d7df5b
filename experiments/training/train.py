"""A run's state, and the one training step."""

from typing import Any

import torch
from torch import Tensor, nn

from goodnoise.experiments.config.network import NetworkExperiment
from goodnoise.experiments.data.batches import Batches
from goodnoise.experiments.data.preprocessing import Preprocessor
from goodnoise.experiments.data.splits import Split
from goodnoise.experiments.errors import UserError
from goodnoise.experiments.streams import stream
from goodnoise.experiments.training.fast.tuning import Tuning, in_layout, tune_model
from goodnoise.experiments.generators import seed_generators
from goodnoise.experiments.training.method import Regularization, build_model
from goodnoise.experiments.training.fast.cuda_graph import Replay
from goodnoise.experiments.training.optimizers import Solver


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
        seed_generators(device, stream(seed, "weights"))
        self.model = build_model(
            experiment.model, experiment.dataset.channels, experiment.dataset.size, classes
        )
        self.regularization = Regularization(self.model, experiment, device, tuning.kernels)
        tune_model(self.model, device, tuning, experiment.model.compile_parts)
        self.preprocessor = preprocessor.to(device)
        self.batches = Batches(train, self.preprocessor, self.recipe, seed, device)
        self.solver = Solver(self.model, self.recipe)
        self.step = 0
        self.loss_sum = torch.zeros((), device=device)  # since the learning curve's last point
        self.replay = None
        replayable = device.type == "cuda" and experiment.model.replayable and self.regularization.replayable
        if tuning.cuda_graph and replayable:
            self.replay = Replay(self._passes, self.model, *self.batch(0))

    def advance(self) -> None:
        self.loss_sum += self.compute_gradients(self.step)
        self.solver.update(self.step)
        self.step += 1

    def compute_gradients(self, step: int) -> Tensor:
        """Set the model's gradients for that step's batch and draws, and return the loss."""
        images, labels = self.batch(step)
        self.regularization.reseed(self.seed, step)
        seed_generators(self.device, stream(self.seed, "dropout", step))
        return (self.replay or self._passes)(images, labels)

    def batch(self, step: int) -> tuple[Tensor, Tensor]:
        images, labels = self.batches[step]
        return in_layout(images, self.tuning.channels_last), labels

    def loss(self, images: Tensor, labels: Tensor) -> Tensor:
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.tuning.bf16):
            logits = self.model(images)
        if not isinstance(logits, Tensor):
            raise UserError(
                f"in training the model returns a {type(logits).__name__}, but the loss takes one tensor of "
                "logits. Turn off its auxiliary outputs; for torchvision's, add +model.aux_logits=false."
            )
        return nn.functional.cross_entropy(logits.float(), labels)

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

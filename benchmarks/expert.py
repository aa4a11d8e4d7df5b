"""A step on one core, beside that of an expert's script."""

import copy

import torch
from torch import Tensor, nn

from benchmarks import plain
from benchmarks.timing import CPU, configured, medians, table, trainer
from goodnoise.experiments.config.network import NetworkExperiment
from goodnoise.experiments.data.splits import Split
from goodnoise.experiments.training.fast.hardware import has_bf16
from goodnoise.regularizers.sites import matching_modules

# The settings, and the steps of one turn.
_CASES: dict[str, tuple[dict[str, object], int]] = {
    "LeNet": ({"dataset": "mnist"}, 40),
    "ResNet-20": ({"dataset": "cifar10", "model.depth": 20}, 2),
    "ResNet-110": ({"dataset": "cifar10"}, 1),
}
_TURNS = 7


class Script:
    """The data as one tensor, channels-last, bf16 where the processor has it, and a fused optimizer."""

    def __init__(self, model: nn.Module, experiment: NetworkExperiment, train: Split) -> None:
        self.model = model.to(memory_format=torch.channels_last)
        self.optimizer = torch.optim.SGD(model.parameters(), 0.001, 0.9, weight_decay=1e-4, fused=True)
        self.recipe, self.labels = experiment.recipe, train.labels
        self.images = nn.functional.pad(train.images, [self.recipe.pad] * 4)
        self.size = experiment.dataset.size

    def train_step(self) -> None:
        chosen = torch.randint(len(self.labels), (self.recipe.batch_size,))
        images = self._augmented(self.images[chosen]).contiguous(memory_format=torch.channels_last)
        with torch.autocast("cpu", torch.bfloat16, enabled=has_bf16(CPU)):
            loss = nn.functional.cross_entropy(self.model(images / 255), self.labels[chosen])
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()

    def _augmented(self, images: Tensor) -> Tensor:
        """One crop and one flip for the whole batch, which favours the script."""
        top, left = torch.randint(2 * self.recipe.pad + 1, (2,)).tolist()
        images = images[..., top : top + self.size, left : left + self.size]
        return images.flip(3) if self.recipe.flip and torch.rand(()) < 0.5 else images


def _row(name: str) -> list[str]:
    settings, steps = _CASES[name]
    ours, (experiment, _) = trainer(settings), configured(settings)
    eager = plain.model_of(experiment)
    compiled, parts = copy.deepcopy(eager), experiment.model.compile_parts
    for module in matching_modules(compiled, parts).values() if parts else [compiled]:
        module.compile(dynamic=False)
    torch._dynamo.config.recompile_limit = 64
    steps_of = {"ours": ours.train_step}
    for form, model in [("eager", eager), ("compiled", compiled)]:
        steps_of[form] = Script(model, experiment, ours.batches.train).train_step
    turns = {form: lambda step=step: [step() for _ in range(steps)] for form, step in steps_of.items()}
    times = {form: seconds / steps for form, seconds in medians(turns, _TURNS).items()}
    speed_up = min(times["eager"], times["compiled"]) / times["ours"]
    return [name, *(f"{1000 * seconds:,.1f}" for seconds in times.values()), f"**{speed_up:.2f}x**"]


def measure() -> str:
    header = ["Network", "Ours (ms)", "The script's (ms)", "Compiled (ms)", "Speed-up over the faster"]
    return table(header, map(_row, _CASES))

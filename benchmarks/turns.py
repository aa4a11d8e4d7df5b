"""Whether one process gains by taking turns over several runs, each with its own CUDA graph and stream.

The launcher does not work like this. It should only if this table beats `gpu-networks`.
"""

import torch

from benchmarks.timing import GPU, seconds, table, trainer
from goodnoise.experiments.training.train import Trainer

_MODELS = {"resnet110_modified": "cifar10", "resnet_stl10": "stl10"}
_RUNS_AT_ONCE = (1, 2, 4, 8)
_STEPS = 50


def _steps_a_second(runs: list[tuple[Trainer, torch.cuda.Stream]]) -> float:
    def take_turns(steps: int) -> None:
        for run, stream in runs * steps:
            with torch.cuda.stream(stream):
                run.train_step()

    torch.cuda.synchronize()  # the runs were set up on the default stream
    take_turns(3)
    return len(runs) * _STEPS / seconds(lambda: take_turns(_STEPS))


def measure(device: torch.device = GPU) -> str:
    rows = []
    for model, dataset in _MODELS.items():
        settings = {"dataset": dataset, "model": model}
        runs = [(trainer(settings, device), torch.cuda.Stream()) for _ in range(max(_RUNS_AT_ONCE))]
        rows.append([f"`{model}`", *(f"{_steps_a_second(runs[:count]):,.0f}" for count in _RUNS_AT_ONCE)])
    return table(["Steps a second, by the number of runs", *map(str, _RUNS_AT_ONCE)], rows)

"""The baselines: what a competent researcher writes with PyTorch and torchvision alone."""

import itertools
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, TensorDataset
from torchvision import datasets, transforms

from benchmarks.timing import CPU, seconds
from goodnoise.experiments import machine
from goodnoise.experiments.config.network import NetworkExperiment
from goodnoise.experiments.training.setup import build_model


def patch_shuffle(x: Tensor, patch: tuple[int, int], epsilon: float) -> Tensor:
    """Picks maps with a mask, and sorts random keys for those alone. The patches must divide the map."""
    (height, width), rows, columns = patch, x.shape[2] // patch[0], x.shape[3] // patch[1]
    mask = torch.rand(x.shape[:2], device=x.device) < epsilon
    patches = x[mask].view(-1, rows, height, columns, width).transpose(2, 3).reshape(-1, height * width)
    shuffled = patches.gather(1, torch.rand(patches.shape, device=x.device).argsort(1))
    out = x.clone()
    out[mask] = shuffled.view(-1, rows, columns, height, width).transpose(2, 3).reshape(-1, *x.shape[2:])
    return out


class _Stl10(datasets.STL10):  # type: ignore[misc]
    def _check_integrity(self) -> bool:
        return True  # torchvision would demand, and checksum, 2.7 GB of unlabelled images


def _images(experiment: NetworkExperiment, root: Path, train: bool) -> Any:
    steps = [transforms.ToTensor()]
    if experiment.dataset.name == "mnist":
        return datasets.MNIST(root, train, transforms.Compose(steps))
    steps.append(transforms.Normalize([0.5] * 3, [0.5] * 3))
    if experiment.dataset.name == "stl10":
        return _Stl10(root, "train" if train else "test", transform=transforms.Compose(steps))
    if experiment.recipe.pad and train:
        steps[:0] = [transforms.RandomCrop(32, experiment.recipe.pad), transforms.RandomHorizontalFlip()]
    images = datasets.CIFAR10(root, train, transforms.Compose(steps))
    if experiment.recipe.preprocessing.whiten:  # whitened beforehand, at a cost that is not counted
        return TensorDataset(torch.randn(5000, 3, 32, 32), torch.tensor(images.targets[:5000]))
    return images


def model_of(experiment: NetworkExperiment) -> nn.Module:
    """Our LeNets have a fast pool, so they are written out. Our other models are plain PyTorch."""
    if experiment.model.name == "lenet":
        convolutions = [nn.Conv2d(1, 20, 5), nn.MaxPool2d(2), nn.Conv2d(20, 50, 5), nn.MaxPool2d(2)]
        return nn.Sequential(*convolutions, nn.Flatten(), nn.Linear(800, 500), nn.ReLU(), nn.Linear(500, 10))
    if experiment.model.name == "lenet5":
        first = [nn.Conv2d(3, 6, 5), nn.ReLU(), nn.MaxPool2d(2)]
        second = [nn.Conv2d(6, 16, 5), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()]
        head = [nn.Linear(7056, 120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU(), nn.Linear(84, 10)]
        return nn.Sequential(*first, *second, *head)
    return build_model(experiment.model, experiment.dataset.channels, experiment.dataset.size, 10)


class Loop:
    """fp32, all cores, and a `DataLoader` with the number of workers that proves best in a trial."""

    def __init__(
        self, experiment: NetworkExperiment, root: Path, trial_steps: int, device: torch.device = CPU
    ) -> None:
        torch.set_num_threads(machine.cores())
        torch.backends.cudnn.benchmark = True
        start = time.perf_counter()
        self.train, self.test = (_images(experiment, root, train) for train in (True, False))
        self.model, self.batch_size = model_of(experiment).to(device), experiment.recipe.batch_size
        self.device = device
        self.optimizer = torch.optim.SGD(self.model.parameters(), 0.001, 0.9, weight_decay=1e-4)
        self.setup_seconds = time.perf_counter() - start
        # A GPU leaves the cores to the loader.
        others = [0, 1] if device == CPU else [machine.cores() * 3 // 4]
        counts = sorted({*others, min(4, machine.cores())})
        self.workers = min(counts, key=lambda workers: self.step_seconds(trial_steps, workers))

    def step_seconds(self, steps: int, workers: int | None = None) -> float:
        batches = self._batches(workers)
        self._train(batches, 1)  # it starts the workers, and is not counted
        return seconds(lambda: self._train(batches, steps)) / steps

    def _train(self, batches: Iterator[tuple[Tensor, Tensor]], steps: int) -> None:
        for batch in itertools.islice(batches, steps):
            images, labels = (each.to(self.device, non_blocking=True) for each in batch)
            self.optimizer.zero_grad()
            nn.functional.cross_entropy(self.model(images), labels).backward()
            self.optimizer.step()

    @torch.no_grad()
    def evaluation_seconds(self) -> float:
        start = time.perf_counter()
        self.model.eval()
        for images, labels in DataLoader(self.test, 500, num_workers=self.workers):
            (self.model(images).argmax(1) == labels).sum()
        self.model.train()
        return time.perf_counter() - start

    def _batches(self, workers: int | None) -> Iterator[tuple[Tensor, Tensor]]:
        workers = self.workers if workers is None else workers
        loader = DataLoader(
            self.train,
            self.batch_size,
            True,
            num_workers=workers,
            pin_memory=self.device != CPU,
            drop_last=True,
            multiprocessing_context="fork" if workers else None,
            persistent_workers=workers > 0,
        )
        while True:
            yield from loader

"""A regularizer that is a layer at some sites, and the random streams that keep regularizers apart."""

import functools
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor, nn

from goodnoise.experiments.config.regularizers import LayerSettings
from goodnoise.experiments.generators import forked_generators, seed_generators
from goodnoise.experiments.streams import stream
from goodnoise.regularizers import PatchShuffle, Regularizer, Task, attach

Site = tuple[int | str, ...]


class Streams:
    """Gives each regularizer and layer its own draws, so that adding one changes nothing else in a run."""

    def __init__(self, device: torch.device, kernels: bool) -> None:
        self.device, self.kernels = device, kernels
        self.seeds: dict[Site, Tensor] = {}
        self._sites: dict[nn.Module, Site] = {}

    @property
    def replayable(self) -> bool:
        """Whether every seed is read on the GPU, so that a CUDA graph draws afresh."""
        return all(seed.is_cuda for seed in self.seeds.values())

    def reseed(self, seed: int, step: int) -> None:
        for site, tensor in self.seeds.items():
            tensor.fill_(stream(seed, "regularizer", *site, step))
        seed_generators(self.device, stream(seed, "dropout", step))

    def add_layer(self, place: int | str, layer: nn.Module) -> nn.Module:
        """PatchShuffle takes its seed as a tensor. Any other layer gets the global generators seeded."""
        takes_a_seed = isinstance(layer, PatchShuffle)
        seeded = layer if takes_a_seed else _OwnStream(layer)
        on_gpu = takes_a_seed and self.kernels and self.device.type == "cuda"
        seeded.seed = self.seeds[self._new_site(place, self.device if on_gpu else "cpu")]
        return seeded

    def add_regularizer(self, regularizer: Regularizer) -> None:
        self._sites[regularizer] = self._new_site(type(regularizer).__name__, "cpu")

    def of(self, regularizer: Regularizer, purpose: str) -> AbstractContextManager[None]:
        if regularizer not in self._sites:  # it draws only in its layers
            return nullcontext()
        return _drawing_from(stream(int(self.seeds[self._sites[regularizer]]), purpose), self.device)

    def _new_site(self, place: int | str, device: torch.device | str) -> Site:
        site = (place, sum(other[0] == place for other in self.seeds))
        self.seeds[site] = torch.zeros((), dtype=torch.int64, device=device)
        return site


class Layers(Regularizer):
    """One layer for the images, and one after each module of the chosen stages."""

    def __init__(self, settings: LayerSettings, streams: Streams) -> None:
        super().__init__()
        self.settings, self.streams = settings, streams
        self.on_input: nn.Module = nn.Identity()
        self.by_place: list[tuple[int, nn.Module]] = []  # with their places in the bitmask

    def setup(self, model: nn.Module, task: Task) -> None:
        for place, pattern in self.settings.sites(task.stages).items():
            if place == 0:
                self.on_input = self._new_layer(place, **self.settings.on_input)
            else:
                attach(model, pattern, functools.partial(self._new_layer, place))

    def forward(self, images: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        return self.on_input(images), targets

    def _new_layer(self, place: int, /, **changes: Any) -> nn.Module:
        layer = self.settings.layer.partial()(**changes)
        self.by_place.append((place, layer))
        return self.streams.add_layer(place, layer)


class _OwnStream(nn.Module):
    seed: Tensor

    def __init__(self, layer: nn.Module) -> None:
        super().__init__()
        self.layer = layer

    def forward(self, x: Tensor) -> Tensor:
        if self.training:
            x = (torch.compiler.disable(self._drawn) if torch.compiler.is_compiling() else self._drawn)(x)
        return x

    def _drawn(self, x: Tensor) -> Tensor:
        with _drawing_from(int(self.seed), x.device):
            output: Tensor = self.layer(x)
        return output


@contextmanager
def _drawing_from(seed: int, device: torch.device) -> Iterator[None]:
    with forked_generators(device):
        seed_generators(device, seed)
        yield

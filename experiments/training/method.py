"""A model fitted to its data, and the regularizer's layers in it."""

import functools
import inspect
from typing import Any

import torch
from torch import Tensor, nn

from goodnoise.experiments.config.network import Network, NetworkExperiment
from goodnoise.experiments.errors import UserError
from goodnoise.experiments.streams import stream
from goodnoise.experiments.generators import forked_generators
from goodnoise.experiments.generators import seed_generators
from goodnoise.regularizers import PatchShuffle, attach


def build_model(network: Network, channels: int, size: int, classes: int) -> nn.Module:
    """Every model is given `num_classes`, and `in_channels` and `image_size` if it names them."""
    make = network.partial()
    named = inspect.signature(make).parameters
    shape = {"in_channels": channels, "image_size": size}
    model = make(num_classes=classes, **{name: value for name, value in shape.items() if name in named})
    if not isinstance(model, nn.Module):
        raise UserError(f"model={network.name} makes a {type(model).__name__}, not a torch module")
    return model


class Regularization:
    """Puts the layers into `model`. `on_input` stays outside it, and is the caller's to apply."""

    def __init__(
        self, model: nn.Module, experiment: NetworkExperiment, device: torch.device, kernels: bool = True
    ) -> None:
        self.device, self.kernels = device, kernels
        self.on_input: nn.Module = nn.Identity()
        # Both by the place in the bitmask, and the layer's number within that stage.
        self.layers: dict[tuple[int, int], nn.Module] = {}
        self.seeds: dict[tuple[int, int], Tensor] = {}
        if not (regularizer := experiment.regularizer):
            return
        make = regularizer.layer.partial()
        for place, pattern in experiment.sites.items():
            if place == 0:
                self.on_input = self._seeded(place, make, **regularizer.on_input)
            else:
                attach(model, pattern, functools.partial(self._seeded, place, make))

    @property
    def replayable(self) -> bool:
        """Whether every layer reads its seed on the GPU, so that a CUDA graph draws afresh."""
        return all(seed.is_cuda for seed in self.seeds.values())

    def reseed(self, seed: int, step: int) -> None:
        for site, tensor in self.seeds.items():
            tensor.fill_(stream(seed, "regularizer", *site, step))

    def _seeded(self, place: int, make: Any, /, **changes: Any) -> nn.Module:
        layer = make(**changes)
        if layer.state_dict():
            raise UserError(f"a regularizer's layer may hold no weights, but {type(layer).__name__} does")
        seeded = layer if isinstance(layer, PatchShuffle) else _OwnStream(layer)
        if isinstance(layer, PatchShuffle):
            layer.use_own_kernels = self.kernels
        number = sum(site[0] == place for site in self.seeds)
        self.layers[place, number] = layer
        reads_seed_on_gpu = seeded is layer and self.kernels and self.device.type == "cuda"
        device = self.device if reads_seed_on_gpu else "cpu"
        seeded.seed = self.seeds[place, number] = torch.zeros((), dtype=torch.int64, device=device)
        return seeded


class _OwnStream(nn.Module):
    """Keeps a layer that draws from the global generators from shifting the draws of the model's dropout."""

    seed: Tensor

    def __init__(self, layer: nn.Module) -> None:
        super().__init__()
        self.layer = layer

    def forward(self, x: Tensor) -> Tensor:
        if self.training:
            x = (torch.compiler.disable(self._drawn) if torch.compiler.is_compiling() else self._drawn)(x)
        return x

    def _drawn(self, x: Tensor) -> Tensor:
        with forked_generators(x.device):
            seed_generators(x.device, int(self.seed))
            output: Tensor = self.layer(x)
        return output

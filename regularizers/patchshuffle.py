"""PatchShuffle (Kang et al., https://arxiv.org/abs/1707.07103), as a function and as a module."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, Literal, get_args

import torch
from torch import Tensor, nn

from goodnoise.regularizers.kernels.shuffle import Settings, shuffle
from goodnoise.regularizers.kernels.shuffle import triton_failure as triton_failure
from goodnoise.regularizers.layouts import Layout, MapLayout

PatchSize = int | Sequence[int] | str
Permute = Literal["elements", "rows_and_columns"]


def algorithm_1(x: Tensor, switches: Tensor, scores: Tensor, height: int, width: int) -> Tensor:
    """The paper's Algorithm 1 in plain PyTorch, for an N x C x H x W batch.

    The layer runs the faster form in `kernels/`, which the tests hold to this definition.

    Args:
        switches: N x C x 1 x 1. A map is shuffled where its switch r is true, which has probability ε.
        scores: N x C x H x W, uniform from 0 to 1. Sorting a patch by them gives it a random order.
        height, width: of a patch.
    """
    rows, columns = x.shape[2:]
    patch_number = (torch.arange(rows) // height)[:, None] * columns + torch.arange(columns) // width
    in_order = patch_number.flatten().argsort(stable=True)  # the positions, patch by patch
    # Scores are below 1, so they reorder the positions of a patch and never mix two patches.
    in_random_order = (patch_number + scores.double()).flatten(2).argsort()
    shuffled = x.flatten(2).clone()
    shuffled[..., in_order] = x.flatten(2).gather(2, in_random_order)
    return torch.where(switches, shuffled.view(x.shape), x)


def patch_shuffle(
    x: Tensor,
    patch_size: PatchSize = 2,
    epsilon: float = 0.05,
    training: bool = True,
    *,
    per_channel: bool = True,
    permute: Permute = "elements",
    layout: Layout | None = None,
    prefix: int = 0,
    grid: Sequence[int] | None = None,
    generator: torch.Generator | None = None,
) -> Tensor:
    """With probability `epsilon`, shuffle the elements within every patch of a map, as `algorithm_1` does.

    Args:
        x: a tensor of any dtype, with the dimensions that `layout` names. It is left unchanged.
        patch_size: `n`, `(height, width)` or `"HxW"`. The grid starts at the top left, and the smaller
            patches at the other two edges shuffle within themselves.
        epsilon: the probability that a map is shuffled.
        training: if false, return `x`.
        per_channel: give each channel its own switch and orders, as the paper does for feature maps.
            If false, an image has one switch and a pixel's colours move together.
        permute: `"elements"` draws from all orders of a patch, as the paper's text says;
            `"rows_and_columns"` draws only those that Eq. 3 reaches.
        layout: `"NCHW"`, `"NHWC"`, `"CHW"`, or `"tokens"` for a transformer's N x L x C. By default a
            batch is N x C x H x W, and three dimensions are one image.
        prefix: how many tokens come before the grid, such as a class token. They stay where they are.
        grid: the `(height, width)` of the other tokens; by default a square.
        generator: draws the one seed that decides the shuffle; by default the global one, which
            for a tensor on a CUDA device is that device's.
    """
    patch = _checked(patch_size, epsilon, per_channel, permute)
    maps = MapLayout(layout, prefix, grid)
    if not training or epsilon == 0:
        return x
    settings = Settings(*patch, epsilon, per_channel, permute == "rows_and_columns", True)
    return _shuffle(x, _draw_seed(x, generator), maps, settings)


class PatchShuffle(nn.Module):
    """`patch_shuffle` in training mode, the identity in evaluation. It has no parameters or buffers.

    Attributes:
        seed: None, to draw from the global generator at each call, or an int64 scalar that decides the
            shuffle. Whoever sets it must refill it before each step. A CUDA graph needs it on the GPU.
        use_own_kernels: if False, a CUDA tensor is shuffled without Triton, by orders drawn on the CPU.
    """

    maps = MapLayout()
    use_own_kernels = True

    def __init__(
        self,
        patch_size: PatchSize = 2,
        epsilon: float = 0.05,
        *,
        per_channel: bool = True,
        permute: Permute = "elements",
        layout: Layout | None = None,
        prefix: int = 0,
        grid: Sequence[int] | None = None,
    ) -> None:
        super().__init__()
        self.patch_size = _checked(patch_size, epsilon, per_channel, permute)
        self.epsilon = float(epsilon)
        self.per_channel = per_channel
        self.permute = permute
        self.maps = MapLayout(layout, prefix, grid)
        self.seed: Tensor | None = None

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or self.epsilon == 0:
            return x
        return self._shuffled(x)

    @torch.jit.unused  # so that the layer can be scripted for evaluation
    def _shuffled(self, x: Tensor) -> Tensor:
        seed = _draw_seed(x, None) if self.seed is None else self.seed
        rows_and_columns = self.permute == "rows_and_columns"
        settings = Settings(
            *self.patch_size, self.epsilon, self.per_channel, rows_and_columns, self.use_own_kernels
        )
        return _shuffle(x, seed, self.maps, settings)

    def extra_repr(self) -> str:
        return (
            f"patch_size={self.patch_size}, epsilon={self.epsilon}, "
            f"per_channel={self.per_channel}, permute={self.permute!r}, layout={self.maps.layout!r}"
        )


def _checked(patch_size: PatchSize, epsilon: float, per_channel: bool, permute: str) -> tuple[int, int]:
    """Refuse bad arguments, and return the patch as (height, width)."""
    sides: Sequence[Any]
    if isinstance(patch_size, str):
        sides = [int(side) if side.isdecimal() else side for side in patch_size.split("x")]
    else:
        sides = patch_size if isinstance(patch_size, Sequence) else (patch_size, patch_size)
    if len(sides) != 2 or not all(_is(side, Integral) and int(side) >= 1 for side in sides):
        raise ValueError(
            f"patch_size must be a positive integer, (height, width) or 'HxW', got {patch_size!r}"
        )
    if not (_is(epsilon, Real) and 0 <= epsilon <= 1):
        raise ValueError(f"epsilon must be a probability from 0 to 1, got {epsilon!r}")
    if not isinstance(per_channel, bool):
        raise ValueError(f"per_channel must be True or False, got {per_channel!r}")
    if permute not in _PERMUTE:
        raise ValueError(f"permute must be one of {_PERMUTE}, got {permute!r}")
    return int(sides[0]), int(sides[1])


_PERMUTE = get_args(Permute)


def _is(value: object, kind: type) -> bool:
    return type(value) is int or (isinstance(value, kind) and not isinstance(value, bool))


def _draw_seed(x: Tensor, generator: torch.Generator | None) -> Tensor:
    # All randomness enters through this one ordinary draw, which the compiler, activation
    # checkpointing, CUDA graphs and loader workers each know how to handle.
    if generator is None:
        return torch.randint(2**62, (), device=x.device if isinstance(x, Tensor) and x.is_cuda else "cpu")
    return torch.randint(2**62, (), generator=generator, device=generator.device)


def _shuffle(x: Tensor, seed: Tensor, maps: MapLayout, settings: Settings) -> Tensor:
    if not isinstance(x, Tensor):
        raise TypeError(
            f"PatchShuffle takes a tensor, got {type(x).__name__}; convert images to tensors first"
        )
    batch = maps.to_nchw(x)
    if batch.numel() == 0:
        return x
    return maps.from_nchw(shuffle(batch, seed, settings), like=x)

"""PatchShuffle (Kang et al., https://arxiv.org/abs/1707.07103), as a function and as a module."""

import functools
import warnings
from collections.abc import Sequence
from importlib import import_module
from numbers import Integral, Real
from typing import Any, Literal, get_args

import torch
from torch import Tensor, nn

from goodnoise.regularizers.layouts import Layout, MapLayout

PatchSize = int | Sequence[int] | str
Permute = Literal["elements", "rows_and_columns"]

# Moving needs only an element's width, and the integer kernels exist on every device.
_INTEGER_OF_WIDTH = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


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
    """With probability `epsilon`, shuffle the elements within every patch of a map (Algorithm 1).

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
    settings = (*patch, epsilon, per_channel, permute == "rows_and_columns", True)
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
        seed = _draw_seed(x, None) if self.seed is None else self.seed
        rows_and_columns = self.permute == "rows_and_columns"
        settings = (*self.patch_size, self.epsilon, self.per_channel, rows_and_columns, self.use_own_kernels)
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


def _shuffle(x: Tensor, seed: Tensor, maps: MapLayout, settings: tuple[Any, ...]) -> Tensor:
    if not isinstance(x, Tensor):
        raise TypeError(
            f"PatchShuffle takes a tensor, got {type(x).__name__}; convert images to tensors first"
        )
    batch = maps.to_nchw(x)
    if batch.numel() == 0:
        return x
    if torch.compiler.is_compiling():
        shuffled = _CompiledShuffle.apply(batch, seed, settings)
    else:
        shuffled = _EagerShuffle.apply(batch, seed.clone(), settings, False)
    return maps.from_nchw(shuffled, like=x)


@functools.cache
def triton_failure(device: torch.device) -> str | None:
    """Why the Triton kernel cannot run on a CUDA device, or None if it can."""
    try:
        batch = torch.zeros(1, 1, 2, 2, dtype=torch.int32, device=device)
        seed = torch.zeros((), dtype=torch.int64, device=device)
        kernel = import_module(".cuda_swaps", __package__)
        kernel.shuffle_(batch, seed, [((2, 2), (1, 1))], 1.0, True, False)
    except Exception as error:  # Triton may be absent, lack a C compiler, or not know the card
        return f"{type(error).__name__}: {error}"
    return None


def _triton_runs_on(device: torch.device) -> bool:
    if device.type != "cuda":
        return False
    if failure := triton_failure(device):
        warnings.warn(f"PatchShuffle is slower here, since Triton cannot run ({failure})", stacklevel=1)
    return not failure


def _in_place(x: Tensor, seed: Tensor, settings: tuple[Any, ...], inverse: bool) -> bool:
    """False if it is certain that nothing moved."""
    height, width, epsilon, per_channel, rows_and_columns, use_own_kernels = settings
    # Eq. 3 shuffles each column of a patch in one way, and each row in another.
    separately = [((height, 1), (1, width)), ((1, width), (height, 1))]
    passes = separately if rows_and_columns else [((height, width), (1, 1))]
    x = x.view(_INTEGER_OF_WIDTH.get(x.itemsize, x.dtype))
    with_triton = use_own_kernels and not x.is_complex() and _triton_runs_on(x.device)
    # Imported at first use, since Numba and Triton each take a second to start.
    kernel = import_module(".cuda_swaps" if with_triton else ".swaps", __package__)
    return bool(kernel.shuffle_(x, seed, passes, epsilon, per_channel, inverse))


class _EagerShuffle(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, seed: Tensor, settings: tuple[Any, ...], inverse: bool) -> Tensor:
        ctx.seed, ctx.settings, ctx.inverse = seed, settings, inverse
        ctx.moved = _in_place(copy := x.clone(), seed, settings, inverse)
        return copy

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        if ctx.moved and torch.is_grad_enabled():  # for a second derivative
            gradient = _EagerShuffle.apply(gradient, ctx.seed, ctx.settings, not ctx.inverse)
        elif ctx.moved:
            _in_place(gradient := gradient.clone(), ctx.seed, ctx.settings, not ctx.inverse)
        return gradient, None, None, None


class _CompiledShuffle(torch.autograd.Function):
    """The copies are in the graph, where the compiler fuses them into their neighbours or drops them."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, seed: Tensor, settings: tuple[Any, ...]) -> Tensor:
        ctx.save_for_backward(seed)
        ctx.settings = settings
        _shuffle_(copy := x.clone(), seed, *settings, False)
        return copy

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        _shuffle_(copy := gradient.clone(), *ctx.saved_tensors, *ctx.settings, True)
        return copy, None, None


@torch.library.custom_op("goodnoise::patch_shuffle_", mutates_args=["x"])
def _shuffle_(
    x: Tensor,
    seed: Tensor,
    height: int,
    width: int,
    epsilon: float,
    per_channel: bool,
    rows_and_columns: bool,
    use_own_kernels: bool,
    inverse: bool,
) -> None:
    _in_place(x, seed, (height, width, epsilon, per_channel, rows_and_columns, use_own_kernels), inverse)

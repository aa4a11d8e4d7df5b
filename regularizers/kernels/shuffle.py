"""PatchShuffle's fast form: swaps in place, whose gradient is the same swaps in reverse."""

import functools
import warnings
from importlib import import_module
from typing import Any, NamedTuple, cast

import torch
from torch import Tensor

# Moving needs only an element's width, and the integer kernels exist on every device.
_INTEGER_OF_WIDTH = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


class Settings(NamedTuple):
    height: int
    width: int
    epsilon: float
    per_channel: bool
    rows_and_columns: bool
    use_triton: bool


def shuffle(batch: Tensor, seed: Tensor, settings: Settings) -> Tensor:
    """A shuffled copy of an N x C x H x W batch. The seed decides the switches and the orders."""
    if torch.compiler.is_compiling():
        return cast(Tensor, _CompiledShuffle.apply(batch, seed, tuple(settings)))
    if torch._C._are_functorch_transforms_active():
        return cast(Tensor, _TransformedShuffle.apply(batch, seed.clone(), settings, False))
    return cast(Tensor, _EagerShuffle.apply(batch, seed.clone(), settings, False))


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
    height, width, epsilon, per_channel, rows_and_columns, use_triton = settings
    # Eq. 3 shuffles each column of a patch in one way, and each row in another.
    separately = [((height, 1), (1, width)), ((1, width), (height, 1))]
    passes = separately if rows_and_columns else [((height, width), (1, 1))]
    x = x.view(_INTEGER_OF_WIDTH.get(x.itemsize, x.dtype))
    with_triton = use_triton and not x.is_complex() and _triton_runs_on(x.device)
    # Imported at first use, since Numba and Triton each take a second to start.
    kernel = import_module(".cuda_swaps" if with_triton else ".cpu_swaps", __package__)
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


class _TransformedShuffle(torch.autograd.Function):
    """In the form that `torch.func` needs, which is slower to call and cannot skip a backward pass."""

    @staticmethod
    def forward(x: Tensor, seed: Tensor, settings: Settings, inverse: bool) -> Tensor:
        _in_place(copy := x.clone(), seed, settings, inverse)
        return copy

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        _, ctx.seed, ctx.settings, ctx.inverse = inputs

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        return _TransformedShuffle.apply(gradient, ctx.seed, ctx.settings, not ctx.inverse), None, None, None

    @staticmethod
    def jvp(ctx: Any, tangent: Tensor, *_: object) -> Tensor:
        return cast(Tensor, _TransformedShuffle.apply(tangent, ctx.seed, ctx.settings, ctx.inverse))

    @staticmethod
    def vmap(info: Any, dims: tuple[Any, ...], x: Tensor, seed: Tensor, *others: Any) -> tuple[Tensor, int]:
        """With `randomness="different"`, each slice has a seed of its own."""
        slices, seeds = (
            [tensor] * info.batch_size if dim is None else tensor.unbind(dim)
            for tensor, dim in [(x, dims[0]), (seed, dims[1])]
        )
        pairs = zip(slices, seeds, strict=True)
        return torch.stack([_TransformedShuffle.apply(*pair, *others) for pair in pairs]), 0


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
    use_triton: bool,
    inverse: bool,
) -> None:
    _in_place(x, seed, (height, width, epsilon, per_channel, rows_and_columns, use_triton), inverse)

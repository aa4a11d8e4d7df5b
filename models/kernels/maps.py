"""Channels-last maps as Numba's kernels take them, and a kernel's work shared among threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import torch
from numpy.typing import NDArray
from torch import Tensor

Result = TypeVar("Result")


def pixels(maps: Tensor) -> NDArray[Any]:
    """N x H x W x C. It shares the memory of channels-last maps, and copies others."""
    return maps.detach().permute(0, 2, 3, 1).contiguous().numpy()


def empty_maps(*shape: int) -> Tensor:
    return torch.empty(shape, dtype=torch.float32, memory_format=torch.channels_last)


def refuse_second_derivatives() -> None:
    """For a backward pass. PyTorch's `once_differentiable` would at times drop them without a word."""
    if torch.is_grad_enabled():
        raise RuntimeError("the kernels have no second derivatives")


def on_threads(kernel: Callable[..., Result], *batches: NDArray[Any]) -> list[Result]:
    """Give each of as many threads as PyTorch has the same part of every batch."""
    size = -(-len(batches[0]) // torch.get_num_threads())
    first, *others = ([batch[i : i + size] for batch in batches] for i in range(0, len(batches[0]), size))
    with ThreadPoolExecutor(1 + len(others)) as pool:
        started = [pool.submit(kernel, *part) for part in others]
        return [kernel(*first), *(each.result() for each in started)]

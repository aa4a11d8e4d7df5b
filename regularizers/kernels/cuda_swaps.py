"""The draws and swaps of `swaps` as one Triton kernel, for NVIDIA's GPUs.

The seed is read on the GPU and nothing waits for it, so a CUDA graph can hold the kernel.
"""

import math
from collections.abc import Sequence

import torch
import triton
import triton.language as tl
from torch import Tensor

Pair = tuple[int, int]

_LANES = 128  # one patch a thread, so that its swaps happen in order


def shuffle_(
    batch: Tensor,
    seed: Tensor,
    passes: Sequence[tuple[Pair, Pair]],
    epsilon: float,
    per_channel: bool,
    inverse: bool,
) -> bool:
    """As `swaps.shuffle_`, but always true: only the GPU knows whether a map was chosen."""
    count, channels, rows, columns = batch.shape
    for (height, width), alike in passes:
        lanes = count * channels * math.ceil(rows / height) * math.ceil(columns / width)
        with torch.cuda.device_of(batch):
            _swap[(math.ceil(lanes / _LANES),)](
                *(batch, seed.to(batch.device), lanes, channels, rows, columns, *batch.stride()),
                *(min(height, rows), min(width, columns), *alike, math.ceil(epsilon * 2**53)),
                *(int(per_channel), int(inverse), channels if batch.stride(1) == 1 else 1, _LANES),
            )
    return True


@triton.jit
def _hash(key: tl.tensor, counter: tl.tensor) -> tl.tensor:
    z = key + (counter.to(tl.uint64) + 1) * 0x9E3779B97F4A7C15
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB
    return z ^ (z >> 31)


@triton.jit(do_not_specialize=range(2, 18))  # or each new shape could compile it again
def _swap(
    memory: tl.tensor,
    seed: tl.tensor,
    lanes: tl.tensor,
    channels: tl.tensor,
    rows: tl.tensor,
    columns: tl.tensor,
    image_stride: tl.tensor,
    channel_stride: tl.tensor,
    row_stride: tl.tensor,
    column_stride: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    alike_rows: tl.tensor,
    alike_columns: tl.tensor,
    threshold: tl.tensor,
    per_channel: tl.tensor,
    inverse: tl.tensor,
    interleaved: tl.tensor,
    block: tl.constexpr,
) -> None:
    """Neighbouring threads take neighbouring memory: the same patch of `interleaved` maps."""
    lane = tl.program_id(0).to(tl.int64) * block + tl.arange(0, block)
    across = tl.cdiv(columns, width)
    patches = tl.cdiv(rows, height) * across
    patch = (lane // interleaved % patches).to(tl.int32)
    number = lane // interleaved // patches * interleaved + lane % interleaved
    image, top, left = number // channels, patch // across * height, patch % across * width

    key = _hash(tl.load(seed).to(tl.uint64), tl.where(per_channel != 0, number, image))
    chosen = (lane < lanes) & ((key >> 11).to(tl.int64) < threshold)
    corner = memory + image * image_stride + number % channels * channel_stride
    wide = tl.minimum(width, columns - left)
    size = tl.where(chosen, tl.minimum(height, rows - top) * wide, 0)

    last = tl.max(size)
    for turn in range(1, last):
        own = tl.where(inverse != 0, last - turn, turn)
        y, x = top + own // wide, left + own % wide
        draw = _hash(key, (y - y % alike_rows).to(tl.int64) * columns + x - x % alike_columns)
        partner = own - (((draw >> 32) * (own + 1).to(tl.uint64)) >> 32).to(tl.int32)
        other_y, other_x = top + partner // wide, left + partner % wide
        here = corner + y.to(tl.int64) * row_stride + x.to(tl.int64) * column_stride
        there = corner + other_y.to(tl.int64) * row_stride + other_x.to(tl.int64) * column_stride
        moves = (own < size) & (partner != own)
        first, second = tl.load(here, moves), tl.load(there, moves)
        tl.store(here, second, moves)
        tl.store(there, first, moves)

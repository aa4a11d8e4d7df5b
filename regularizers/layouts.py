"""Where a tensor keeps its feature maps, and the way to N x C x H x W and back."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

Layout = Literal["NCHW", "NHWC", "CHW", "tokens"]

_DIMENSIONS = {"NCHW": "NCHW", "NHWC": "NHWC", "CHW": "CHW", "tokens": "NLC"}


@dataclass(frozen=True)
class MapLayout:
    """The arguments `layout`, `prefix` and `grid` of `patch_shuffle`."""

    layout: Layout | None = None
    prefix: int = 0
    grid: Sequence[int] | None = None

    def __post_init__(self) -> None:
        if self.layout not in (None, *_DIMENSIONS):
            raise ValueError(f"layout must be one of {tuple(_DIMENSIONS)}, got {self.layout!r}")
        if type(self.prefix) is not int or self.prefix < 0:
            raise ValueError(f"prefix must be a number of tokens, got {self.prefix!r}")
        if self.grid is not None and not _is_height_and_width(self.grid):
            raise ValueError(f"grid must be (height, width), got {self.grid!r}")
        if self.layout != "tokens" and (self.prefix or self.grid):
            raise ValueError(f"prefix and grid need layout='tokens', got layout={self.layout!r}")

    def to_nchw(self, x: Tensor) -> Tensor:
        layout = self._layout_of(x)
        if layout == "tokens":
            tokens = x[:, self.prefix :]
            return torch.unflatten(tokens, 1, self._grid_of(tokens.shape[1])).permute(0, 3, 1, 2)
        if layout == "NHWC":
            return x.permute(0, 3, 1, 2)
        return x.unsqueeze(0) if layout == "CHW" else x

    def from_nchw(self, batch: Tensor, like: Tensor) -> Tensor:
        """Undo `to_nchw(like)`."""
        layout = self._layout_of(like)
        if layout == "tokens":
            return torch.cat([like[:, : self.prefix], batch.permute(0, 2, 3, 1).flatten(1, 2)], 1)
        if layout == "NHWC":
            return batch.permute(0, 2, 3, 1)
        return batch.squeeze(0) if layout == "CHW" else batch

    def _layout_of(self, x: Tensor) -> str:
        layout = self.layout or ("CHW" if x.dim() == 3 else "NCHW")
        if x.dim() != len(_DIMENSIONS[layout]):
            raise ValueError(
                f"PatchShuffle expects {' x '.join(_DIMENSIONS[layout])}, got shape {tuple(x.shape)}. Its "
                "`layout` can be 'NCHW', 'NHWC', 'CHW', or 'tokens' for a transformer's N x L x C."
            )
        return layout

    def _grid_of(self, tokens: int) -> tuple[int, int]:
        height, width = self.grid or (int(math.sqrt(tokens)),) * 2
        if height * width != tokens or not tokens:
            shape = f"a grid of {height} x {width}" if self.grid else "a square"
            raise ValueError(
                f"the {tokens} tokens after prefix={self.prefix} do not form {shape}. Set `prefix` to the "
                "number of class and register tokens, and `grid` to the (height, width) of the rest."
            )
        return height, width


def _is_height_and_width(grid: object) -> bool:
    return isinstance(grid, Sequence) and len(grid) == 2 and all(type(n) is int and n > 0 for n in grid)

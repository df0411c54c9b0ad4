"""The anchors of a feature pyramid, made on the device."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from mmcrpn.ops import boxes


class AnchorGrid(NamedTuple):
    anchors: Tensor  # (N, 4)
    origins: Tensor  # (N, 2): the top left corner of each anchor's cell.


class Anchors(nn.Module):
    """An `AnchorGenerator`'s anchors. Its own `grid_priors` waits for a copy at each level."""

    base: Tensor

    def __init__(self, generator: Any) -> None:
        super().__init__()
        self.strides = generator.strides
        self.register_buffer("base", torch.stack(generator.base_anchors), persistent=False)

    def forward(self, sizes: Sequence[tuple[int, int]]) -> AnchorGrid:
        levels = map(boxes.tile_anchors, self.base, sizes, self.strides)
        return AnchorGrid(*map(torch.cat, zip(*levels, strict=True)))

    def at(self, level: int, places: Tensor, width: int) -> Tensor:
        """The (..., 4) anchors at some places of one level, whose grid has that width."""
        count = self.base.shape[1]
        cells = places.div(count, rounding_mode="trunc")
        rows = cells.div(width, rounding_mode="trunc")
        step_x, step_y = self.strides[level]
        left, top = (cells - rows * width) * step_x, rows * step_y
        return self.base[level][places - cells * count] + torch.stack([left, top] * 2, dim=-1)

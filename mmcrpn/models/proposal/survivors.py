"""Running a cascade's later stages only where its first stage left an anchor.

The results at those places are the same as from whole maps. Lists of cells have a length that
depends on the image, so this is for predicting on a CPU.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, logsigmoid, max_pool2d, pad, relu

from mmcrpn.ops import buckets, cascade, devices

# With a larger share of the cells alive, whole convolutions are faster.
MAX_SHARE = 0.5


def few_alive(head: Any, first: Tensor) -> Tensor | None:
    """(B, H, W): the cells where the first stage leaves an anchor, if it pays to know."""
    if (
        head.training
        or head.num_stages == 1
        or head.gate is not None
        or head.num_convs > 1
        or torch.is_grad_enabled()
        or torch.jit.is_tracing()
        or not devices.on_host(first)
    ):
        return None
    margin = head.margin(head.early_stages[0].rpn_cls(first))
    highest = margin.view(len(first), *first.shape[2:], -1).amax(dim=-1)
    alive = logsigmoid(-highest) < cascade.log_limit(head.loss_cls.reject_threshold)
    return alive if alive.float().mean() <= MAX_SHARE else None


def run(head: Any, alive: Tensor, maps: list[Tensor], first: Tensor) -> tuple[Tensor, Tensor, None]:
    """A `CRPNHead`'s outputs for one level. Where no anchor is alive, it is sure of background."""
    stages, anchors = head.num_stages, head.num_base_priors
    scores = torch.zeros(stages, alive.numel(), anchors, 2)
    scores[..., cascade.OBJECT] = -math.inf
    deltas = torch.zeros(alive.numel(), anchors, 4)
    if alive.any():
        convs = [stage.rpn_conv for stage in [*head.early_stages[1:], head]]
        found = head.read_out(_hidden_at(alive, convs, maps, first, head.feature_rate))
        cells = alive.flatten().nonzero()[:, 0]
        scores[:, cells] = found[0].view(stages, -1, anchors, 2)[:, : len(cells)].float()
        deltas[cells] = found[1].view(-1, anchors, 4)[: len(cells)].float()
    return scores.view(stages, len(alive), -1, 2), deltas.view(len(alive), -1, 4), None


def _hidden_at(
    alive: Tensor, convs: Sequence[nn.Conv2d], maps: Sequence[Tensor], first: Tensor, rate: float
) -> list[Tensor]:
    """Each stage's hidden features at the `alive` (B, H, W) cells, as padded (1, C, n, 1) maps.

    Args:
        convs: The 3x3 convolutions of the stages after the first.
        maps: What each stage reads, or one map if stages add their hidden features to it.
        first: The first stage's hidden features.
        rate: The feature chain's.
    """
    # The last stage is needed where cells are alive, and each one before a cell further out.
    masks = [alive]
    for _ in convs:
        masks.insert(0, max_pool2d(masks[0].float(), 3, 1, 1) > 0)
    cells = [mask.nonzero(as_tuple=True) for mask in masks]
    _, height, width = alive.shape
    places = [
        (image * (height + 2) + row + 1) * (width + 2) + column + 1 for image, row, column in cells
    ]
    around = torch.tensor(
        [row * (width + 2) + column for row in (-1, 0, 1) for column in (-1, 0, 1)]
    )

    def read(values: Tensor, stage: int) -> Tensor:
        return values.permute(0, 2, 3, 1)[cells[stage]]

    # Each cell's row in the current lists. Cells off the map read a last row, of zeros.
    slots = torch.full((len(alive) * (height + 2) * (width + 2),), -1)
    current = chained = read(maps[0], 0)
    hidden, found = read(first, 0), [read(first, -1)]
    slots[places[0]] = torch.arange(len(hidden))
    for stage, conv in enumerate(convs, start=1):
        current = current + hidden if len(maps) == 1 else read(maps[stage], stage - 1)
        chained = cascade.feature_chain(chained, current, rate)
        rows = _padded(slots[places[stage][:, None] + around])
        patches = pad(chained.to(hidden.dtype), (0, 0, 0, 1))[rows].flatten(1)
        weights = conv.weight.permute(0, 2, 3, 1).flatten(1)
        hidden = relu(linear(patches, weights, conv.bias))[: len(places[stage])]
        kept = slots[places[stage]]
        current, chained = current[kept], chained[kept]
        slots[places[stage]] = torch.arange(len(hidden))
        found.append(hidden[slots[places[-1]]])
    return [_padded(features).T[None, :, :, None] for features in found]


def _padded(rows: Tensor) -> Tensor:
    return pad(rows, (0, 0, 0, buckets.round_up(len(rows)) - len(rows)))

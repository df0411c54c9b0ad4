"""Box geometry. Wherever `anchors` is (N, 4), each image can have its own, as (B, N, 4)."""

import math
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

# The most box pairs compared at once. It bounds memory however many objects an image holds.
# A CPU is fastest on what fits its cache, and a GPU on few, large steps.
MAX_PAIRS = 2**21
MAX_GPU_PAIRS = 2**25
_MIN_AREA = 1e-6
# mmdet's bound on how much a decoded box grows or shrinks.
_MAX_LOG_GROWTH = math.log(1000 / 16)


def pad_boxes(boxes: Sequence[Tensor]) -> Tensor:
    """Stack each image's boxes as (B, G, 4), G >= 1. Padding has no area, so overlaps nothing."""
    return pad_sequence([*boxes, boxes[0].new_zeros(1, 4)], batch_first=True)[:-1]


def tile_anchors(base: Tensor, size: Sequence[int], stride: Sequence[int]) -> tuple[Tensor, Tensor]:
    """Repeat (A, 4) anchors over an (H, W) grid: (N, 4), and their cells' (N, 2) corners."""
    xs = torch.arange(size[1], device=base.device) * stride[0]
    ys = torch.arange(size[0], device=base.device) * stride[1]
    corners = torch.stack(torch.meshgrid(xs, ys, indexing="xy"), dim=-1).view(-1, 1, 2)
    anchors = corners.repeat(1, 1, 2) + base
    return anchors.flatten(0, 1), corners.expand(-1, len(base), -1).flatten(0, 1)


def area(boxes: Tensor) -> Tensor:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def intersection(labelled: Tensor, anchors: Tensor) -> Tensor:
    """Shared area of (B, G, 4) and (N, 4) boxes, as (B, G, N)."""
    left, top, right, bottom = labelled[..., None].unbind(-2)
    sides = anchors.movedim(-1, 0).contiguous()[..., None, :]
    anchor_left, anchor_top, anchor_right, anchor_bottom = sides
    width = right.minimum(anchor_right).sub_(left.maximum(anchor_left)).clamp_(min=0)
    height = bottom.minimum(anchor_bottom).sub_(top.maximum(anchor_top)).clamp_(min=0)
    return width.mul_(height)


def iou(labelled: Tensor, anchors: Tensor) -> Tensor:
    """Intersection over union of (B, G, 4) and (N, 4) boxes, as (B, G, N)."""
    shared = intersection(labelled, anchors)
    union = (area(labelled)[..., None] + area(anchors)[..., None, :]).sub_(shared)
    return shared.div_(union.clamp_(min=_MIN_AREA))


def chunks(labelled: Tensor, anchors: Tensor) -> Iterator[tuple[int, Tensor]]:
    """Split (B, G, 4) along G into parts of a bounded number of pairs, with their first indices."""
    pairs = MAX_PAIRS if anchors.device.type == "cpu" else MAX_GPU_PAIRS
    size = max(1, pairs // max(1, len(labelled) * anchors.shape[-2]))
    for start in range(0, labelled.shape[1], size):
        yield start, labelled[:, start : start + size]


def covered_share(regions: Tensor, anchors: Tensor) -> Tensor:
    """The largest share of each of (N, 4) anchors that lies in one of (B, G, 4) regions."""
    covered = anchors.new_zeros(len(regions), anchors.shape[-2])
    for _, part in chunks(regions, anchors):
        covered = covered.maximum(intersection(part, anchors).amax(1))
    return covered / area(anchors).clamp(min=_MIN_AREA)


def inside_image(anchors: Tensor, image_sizes: Tensor, margin: float) -> Tensor:
    """Which (N, 4) anchors stay within `margin` of images of (B, 2) width and height: (B, N)."""
    starts_inside = (anchors[:, :2] >= -margin).all(-1)
    return starts_inside & (anchors[:, 2:] < image_sizes[:, None] + margin).all(-1)


def encode_deltas(anchors: Tensor, targets: Tensor) -> Tensor:
    """R-CNN's regression targets, (..., 4): centre shift in anchor sizes, then log size ratio."""
    anchor_size = anchors[..., 2:] - anchors[..., :2]
    corner_shift = targets - anchors
    centre_shift = (corner_shift[..., :2] + corner_shift[..., 2:]) / 2
    growth = (targets[..., 2:] - targets[..., :2]) / anchor_size
    return torch.cat([centre_shift / anchor_size, growth.log()], dim=-1)


def decode_deltas(anchors: Tensor, deltas: Tensor) -> Tensor:
    """The inverse of `encode_deltas`."""
    anchor_size = anchors[..., 2:] - anchors[..., :2]
    centre = (anchors[..., :2] + anchors[..., 2:]) / 2 + anchor_size * deltas[..., :2]
    half = anchor_size * deltas[..., 2:].clamp(-_MAX_LOG_GROWTH, _MAX_LOG_GROWTH).exp() / 2
    return torch.cat([centre - half, centre + half], dim=-1)

"""From scored boxes to the best few: ranking, NMS and a cap, at a fixed size."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from mmcrpn.ops import buckets, devices, nms
from mmcrpn.ops.boxes import pad_boxes


class Found(NamedTuple):
    """Each image's boxes, best first. Padding follows, with a score of 0."""

    boxes: Tensor  # (B, K, 4)
    scores: Tensor  # (B, K)
    labels: Tensor  # (B, K)


def take(values: Tensor, places: Tensor) -> Tensor:
    """Pick (..., K) places from (..., N, C) values."""
    return values.gather(-2, places[..., None].expand(*places.shape, values.shape[-1]))


def best(scores: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The `count` highest of (..., N) scores and their places, with scores of 0 if N is less."""
    scores, places = pad(scores, (0, count), value=-1.0).topk(count)
    return scores.clamp(min=0), places * (scores >= 0)


def select(boxes: Tensor, scores: Tensor, threshold: float, limit: int) -> Found:
    """NMS within each of S groups, then each image's `limit` best, labelled by their group.

    The (B, S, N, 4) boxes are sorted by their (B, S, N) scores. Those that score 0 are left out.
    """
    groups = scores.shape[1]
    room = min(limit, scores.shape[2])
    kept = nms.keep_best(boxes.flatten(0, 1), scores.flatten(0, 1) > 0, threshold, room)
    kept = kept.view(-1, groups, room)
    places = kept.clamp(min=0)
    scores, order = best((scores.gather(2, places) * (kept >= 0)).flatten(1), limit)
    boxes = take(take(boxes, places).flatten(1, 2), order)
    return Found(boxes, scores, order.div(room, rounding_mode="trunc"))


def trim(found: Found) -> Found:
    """On a CPU, drop most of the padding that all images share. One column always stays."""
    if not devices.on_host(found.scores):
        return found
    used = (found.scores > 0).sum(dim=1).max().clamp(min=1)
    length = used if torch.jit.is_tracing() else buckets.round_up(int(used))
    return Found(*(part[:, :length] for part in found))


def stack(boxes: list[Tensor]) -> Found:
    """Pad each image's boxes to one length. Each scores 1."""
    padded = pad_boxes(boxes)
    scores = pad_boxes([torch.ones_like(corners) for corners in boxes])[..., 0]
    return Found(padded, scores, torch.zeros_like(scores, dtype=torch.long))

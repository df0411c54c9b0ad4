"""Which anchors are objects, which are background, and which do not train."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from mmcrpn.ops import boxes


@dataclass(frozen=True)
class MatchRule:
    """Faster R-CNN's assignment thresholds.

    Attributes:
        positive_iou: An anchor that overlaps an object this much is positive.
        negative_iou: An anchor whose best overlap is in this half-open range is negative.
        best_anchor_iou: An object's best anchors are also positive if they overlap it this much.
        ignore_share: An anchor with more than this share of its area in an ignore region does
            not train.
    """

    positive_iou: float
    negative_iou: tuple[float, float]
    best_anchor_iou: float | None
    ignore_share: float | None


class Assignment(NamedTuple):
    """All (B, N). `matched` indexes the objects, and means something only where `positive`."""

    positive: Tensor
    negative: Tensor
    matched: Tensor
    best_iou: Tensor


def assign(
    anchors: Tensor, usable: Tensor, objects: Tensor, ignore_regions: Tensor, rule: MatchRule
) -> Assignment:
    """Match (N, 4) or (B, N, 4) anchors, `usable` (B, N), with padded (B, G, 4) objects.

    This equals mmdet's `MaxIoUAssigner` but for two cases. Ignore regions also hold in an image
    with no objects, and an object that touches no anchor claims none.
    """
    if rule.ignore_share is not None:
        usable = usable & (boxes.covered_share(ignore_regions, anchors) <= rule.ignore_share)
    best_iou = anchors.new_zeros(usable.shape)
    matched = torch.zeros_like(usable, dtype=torch.long)
    claimed_by = torch.zeros_like(matched)
    for start, part in boxes.chunks(objects, anchors):
        iou = boxes.iou(part, anchors).mul_(usable[:, None])
        part_iou, part_match = iou.max(dim=1)
        matched = torch.where(part_iou > best_iou, part_match + start, matched)
        best_iou = best_iou.maximum(part_iou)
        if rule.best_anchor_iou is not None:
            claimed_by = claimed_by.maximum(_claim_best_anchors(iou, start, rule.best_anchor_iou))

    claimed = claimed_by > 0
    positive = claimed | (best_iou >= rule.positive_iou) & (best_iou > 0)
    low, high = rule.negative_iou
    negative = usable & ~positive & (best_iou >= low) & (best_iou < high)
    return Assignment(positive, negative, torch.where(claimed, claimed_by - 1, matched), best_iou)


def _claim_best_anchors(iou: Tensor, start: int, min_iou: float) -> Tensor:
    """For each anchor, 1 + the last object that has no better anchor, or 0: (B, N)."""
    best = iou.amax(dim=2, keepdim=True)
    numbers = torch.arange(start + 1, start + 1 + iou.shape[1], device=iou.device)[:, None]
    numbers = (numbers * ((best >= min_iou) & (best > 0))).int()
    return ((iou == best) * numbers).amax(dim=1)

"""Exact non-maximum suppression of many lists at once, which stops when it has enough boxes."""

import ctypes
import warnings
from collections.abc import Callable
from functools import cache

import torch
import torchvision
from torch import Tensor
from torch.nn.functional import pad


def keep_best(boxes: Tensor, usable: Tensor, threshold: float, limit: int) -> Tensor:
    """Suppress within each of S lists of (S, N, 4) boxes, which are sorted best first.

    Returns the (S, limit) places of the survivors in order, then -1. Boxes that are not `usable`
    (S, N) neither survive nor suppress.
    """
    # mmcv compares in fp32, which decides the overlaps that equal the threshold.
    threshold = ctypes.c_float(threshold).value
    kernel = _device_kernel(boxes.device) if boxes.is_cuda else None
    if kernel is not None:
        return kernel(boxes, usable, threshold, limit)
    kept = [_keep_in_list(*pair, threshold, limit) for pair in zip(boxes, usable, strict=True)]
    return torch.stack([pad(places, (0, limit), value=-1)[:limit] for places in kept])


def _keep_in_list(boxes: Tensor, usable: Tensor, threshold: float, limit: int) -> Tensor:
    """A box's fate depends only on better ones, so a prefix with enough survivors is enough."""
    places = usable.nonzero()[:, 0]
    length = None if torch.jit.is_tracing() else limit + limit // 2
    while True:
        prefix = places[:length]
        kept = prefix[torchvision.ops.nms(boxes[prefix], 1 / (prefix + 1.0), threshold)]
        if length is None or len(kept) >= limit or length >= len(places):
            return kept
        length *= 2


@cache
def _device_kernel(device: torch.device) -> Callable[..., Tensor] | None:
    """Triton is not on every platform, and needs a C compiler when it first runs."""
    try:
        from mmcrpn.ops.nms_kernel import keep_best_on_device

        boxes = torch.zeros(1, 1, 4, device=device)
        keep_best_on_device(boxes, boxes[..., 0] == 0, 0.5, 1)
    except Exception as error:
        warnings.warn(f"NMS will be slower, since Triton cannot run here: {error}", stacklevel=1)
        return None
    return keep_best_on_device

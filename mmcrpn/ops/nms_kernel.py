"""`mmcrpn.ops.nms.keep_best` as a Triton kernel, which needs no value on the host."""

import torch
import triton
import triton.language as tl
from torch import Tensor

BLOCK = 64


def keep_best_on_device(boxes: Tensor, usable: Tensor, threshold: float, limit: int) -> Tensor:
    lists, length = usable.shape
    kept = torch.full((lists, limit), -1, dtype=torch.int32, device=boxes.device)
    with torch.cuda.device_of(boxes):
        suppress[(lists,)](
            boxes.float().contiguous(),
            usable.int().contiguous(),
            kept,
            threshold,
            length,
            limit,
            block=BLOCK,
            num_warps=8,
            enable_fp_fusion=False,  # Fused multiply-adds round otherwise than torchvision does.
        )
    return kept.long()


@triton.jit
def _overlaps(boxes, rows, columns, threshold):  # type: ignore[no-untyped-def]
    """Whether the box at each place in `rows` overlaps that at each place in `columns`."""
    first, second = boxes + 4 * rows[:, None], boxes + 4 * columns[None, :]
    left, top = tl.load(first), tl.load(first + 1)
    right, bottom = tl.load(first + 2), tl.load(first + 3)
    other_left, other_top = tl.load(second), tl.load(second + 1)
    other_right, other_bottom = tl.load(second + 2), tl.load(second + 3)
    width = tl.maximum(tl.minimum(right, other_right) - tl.maximum(left, other_left), 0.0)
    height = tl.maximum(tl.minimum(bottom, other_bottom) - tl.maximum(top, other_top), 0.0)
    areas = (right - left) * (bottom - top) + (other_right - other_left) * (
        other_bottom - other_top
    )
    return tl.math.div_rn(width * height, areas - width * height) > threshold


@triton.jit(do_not_specialize=["length", "limit"])
def suppress(boxes, usable, kept, threshold, length, limit, block: tl.constexpr):  # type: ignore[no-untyped-def]
    """One program for each list. It takes a block of boxes at a time, and appends the survivors."""
    boxes += tl.program_id(0) * length * 4
    usable += tl.program_id(0) * length
    kept += tl.program_id(0) * limit
    lanes = tl.arange(0, block)
    start = tl.full((), 0, tl.int32)
    count = tl.full((), 0, tl.int32)
    while (start < length) & (count < limit):
        places = tl.minimum(start + lanes, length - 1)
        alive = tl.load(usable + start + lanes, mask=start + lanes < length, other=0)
        if tl.max(alive, axis=0) > 0:
            done = tl.full((), 0, tl.int32)
            while done < count:
                earlier = tl.load(kept + tl.minimum(done + lanes, count - 1), volatile=True)
                alive *= 1 - tl.max(_overlaps(boxes, earlier, places, threshold).to(tl.int32), 0)
                done += block

            # Within the block, each round settles at least one more box.
            beats = _overlaps(boxes, places, places, threshold) & (lanes[:, None] < lanes[None, :])
            survives = alive
            changes = tl.full((), 1, tl.int32)
            while changes > 0:
                settled = alive * (1 - tl.max(beats.to(tl.int32) * survives[:, None], axis=0))
                changes = tl.sum(tl.abs(settled - survives), axis=0)
                survives = settled

            slots = count + tl.cumsum(survives, axis=0) - 1
            tl.store(kept + slots, places, mask=(survives > 0) & (slots < limit))
            count += tl.sum(survives, axis=0)
            tl.debug_barrier()  # The next block reads what other threads have just stored.
        start += block

"""Cutting a large image into overlapping tiles, and joining what was found in them."""

import math
from itertools import product
from typing import NamedTuple

import torch
import torchvision
from torch import Tensor

from mmcrpn.ops.selection import Found

# Tiles start on the grid of the coarsest map, so that they see an object as the whole image does.
ALIGNMENT = 32
# Two tiles can put an object's centre on different sides of their seam. Both keep it up to this
# share of the overlap past the seam, and NMS then chooses.
LEEWAY = 1 / 8


class Tile(NamedTuple):
    """Both are (x1, y1, x2, y2). The cores of all tiles cover the plane once."""

    extent: tuple[int, int, int, int]
    core: tuple[float, float, float, float]
    leeway: float


def plan_tiles(width: int, height: int, size: int, overlap: int) -> list[list[Tile]]:
    """Rows of as few and as even tiles as cover the image, with sides of about `size` at most."""
    overlap += -overlap % ALIGNMENT
    columns, rows = _spans(width, size, overlap), _spans(height, size, overlap)
    tiles = [
        Tile((x[0], y[0], x[1], y[1]), (x[2], y[2], x[3], y[3]), LEEWAY * overlap)
        for y, x in product(rows, columns)
    ]
    return [tiles[start : start + len(columns)] for start in range(0, len(tiles), len(columns))]


def _spans(length: int, size: int, overlap: int) -> list[tuple[int, int, float, float]]:
    """Along one axis, where each tile and its core start and end."""
    if length <= size:
        return [(0, length, -math.inf, math.inf)]
    count = math.ceil((length - overlap) / max(size - overlap, ALIGNMENT))
    step = ALIGNMENT * max(1, math.ceil((length - overlap) / count / ALIGNMENT))
    starts = range(0, max(1, length - overlap), step)
    seams = [-math.inf, *(start + overlap / 2 for start in starts[1:]), math.inf]
    return [
        (start, min(start + step + overlap, length), seams[index], seams[index + 1])
        for index, start in enumerate(starts)
    ]


def claim(found: Found, tiles: list[Tile]) -> tuple[Found, Tensor]:
    """Of (B, K) boxes in the image's pixels, those that belong to their tile, as one list.

    Also returns which of them lie on a seam.
    """
    cores = found.boxes.new_tensor([tile.core for tile in tiles])[:, None]
    low, high, leeway = cores[..., :2], cores[..., 2:], tiles[0].leeway
    starts, ends = found.boxes[..., :2], found.boxes[..., 2:]
    centres = (starts + ends) / 2
    owned = ((centres >= low - leeway) & (centres < high + leeway)).all(-1) & (found.scores > 0)
    on_seam = ((starts < low + leeway) | (ends > high - leeway)).any(-1)
    return pick(found, owned), on_seam[owned]


def join(rows: list[tuple[Found, Tensor]], threshold: float) -> Found:
    """Join what each row of tiles claimed, best first, with each object on a seam once.

    A row is compared only with the one above, so the time grows in step with the image.
    """
    done, above = [], pick(rows[0][0], slice(0))
    for found, on_seam in rows:
        pool = concatenate([above, pick(found, on_seam)])
        kept = torchvision.ops.batched_nms(
            pool.boxes.double(), pool.scores.double(), pool.labels, threshold
        )
        is_above = kept < len(above.scores)
        done += [pick(pool, kept[is_above]), pick(found, ~on_seam)]
        above = pick(pool, kept[~is_above])
    joined = concatenate([*done, above])
    return pick(joined, joined.scores.argsort(descending=True, stable=True))


def pick(found: Found, rows: Tensor | slice | int) -> Found:
    return Found(*(part[rows] for part in found))


def concatenate(parts: list[Found]) -> Found:
    return Found(*map(torch.cat, zip(*parts, strict=True)))

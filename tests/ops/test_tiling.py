import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from mmcrpn.ops import tiling
from mmcrpn.ops.selection import Found


@given(st.integers(1, 3000), st.integers(1, 3000), st.integers(256, 1100), st.integers(1, 128))
def test_tiles_cover_the_image_and_keep_to_their_size(width, height, size, overlap):
    covered, owners = np.zeros((height, width), bool), np.zeros((height, width), np.uint8)
    for row in tiling.plan_tiles(width, height, size, overlap):
        for (left, top, right, bottom), core, _ in row:
            assert left % 32 == top % 32 == 0
            assert 0 < right - left < size + 32 and 0 < bottom - top < size + 32
            covered[top:bottom, left:right] = True
            x1, y1, x2, y2 = np.clip(core, 0, [width, height] * 2).astype(int)
            owners[y1:y2, x1:x2] += 1
            assert left == 0 or x1 - left >= overlap / 2
            assert right == width or right - x2 >= overlap / 2
    assert covered.all() and (owners == 1).all()


@pytest.mark.parametrize("size", [128, 160, 200, 300, 1000])
@pytest.mark.parametrize("shift", [0, 5, 13, 27])
def test_each_object_is_found_once_wherever_the_seams_fall(size, shift):
    """Touching pairs of objects. A tile sees those in it a little off, and cut ones as parts."""
    torch.manual_seed(0)
    corners = torch.cartesian_prod(*[torch.arange(0.0, 440, 53)] * 2) + shift
    corners = torch.cat([corners, corners + torch.tensor([20, 0])])
    objects = torch.cat([corners, corners + 20], dim=1)
    rows = []
    for row in tiling.plan_tiles(500, 500, size, 32):
        extents = torch.tensor([tile.extent for tile in row], dtype=torch.float32)[:, None]
        seen = objects + torch.rand(len(row), *objects.shape) * 2 - 1
        seen = seen.clamp(extents[..., [0, 1, 0, 1]], extents[..., [2, 3, 2, 3]])
        scores = torch.rand(seen.shape[:2]) * (seen[..., 2:] > seen[..., :2]).all(-1)
        rows.append(tiling.claim(Found(seen, scores, torch.zeros_like(scores).long()), row))

    found = tiling.join(rows, 0.5)

    assert len(found.boxes) == len(objects)
    assert torch.cdist(objects, found.boxes, p=float("inf")).amin(1).max() <= 1
    assert torch.equal(found.scores, found.scores.sort(descending=True)[0])

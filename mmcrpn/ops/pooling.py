"""RoIAlign as a weighted look-up of rows, which suits channels-last maps on a CPU."""

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag


def roi_align(
    maps: Tensor, rois: Tensor, size: tuple[int, int], scale: float, samples: int
) -> Tensor:
    """torchvision's `roi_align` with `aligned=True` and a `sampling_ratio` of `samples` >= 1."""
    _, channels, height, width = maps.shape
    corners = rois[:, 1:] * scale - 0.5
    rows, row_weights = _taps(corners[:, 1], corners[:, 3], size[0], samples, height)
    columns, column_weights = _taps(corners[:, 0], corners[:, 2], size[1], samples, width)
    rows = (rows + rois[:, 0, None, None].long() * height) * width
    cells = rows[:, :, None, :, None] + columns[:, None, :, None, :]
    weights = row_weights[:, :, None, :, None] * column_weights[:, None, :, None, :]
    pooled = embedding_bag(
        cells.view(-1, 4 * samples**2),
        maps.permute(0, 2, 3, 1).reshape(-1, channels),
        per_sample_weights=weights.view(-1, 4 * samples**2),
        mode="sum",
    )
    return pooled.view(-1, *size, channels).permute(0, 3, 1, 2)


def _taps(
    starts: Tensor, ends: Tensor, bins: int, samples: int, length: int
) -> tuple[Tensor, Tensor]:
    """Along one axis, the cells that each bin reads and their weights: (K, bins, 2 * samples)."""
    steps = (torch.arange(bins * samples, device=starts.device) + 0.5) / (bins * samples)
    points = (starts[:, None] + (ends - starts)[:, None] * steps).view(-1, bins, samples)
    inside = (points >= -1) & (points <= length)
    points = points.nan_to_num().clamp(0, length - 1)
    before = points.floor()
    share = points - before
    cells = torch.cat([before, (before + 1).clamp(max=length - 1)], dim=-1).long()
    return cells, torch.cat([(1 - share) * inside, share * inside], dim=-1) / samples

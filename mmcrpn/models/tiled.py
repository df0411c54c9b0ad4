"""Predicting on images of any size, a few tiles at a time."""

from logging import WARNING
from typing import Any

import torch
from mmdet.registry import MODELS
from mmdet.structures import SampleList
from mmengine.logging import print_log
from mmengine.model import stack_batch
from torch import Tensor
from torch.nn.functional import interpolate

from mmcrpn.errors import check_setting
from mmcrpn.models.batch import unpad
from mmcrpn.models.detector import TunedFasterRCNN
from mmcrpn.models.preprocessor import AsyncPreprocessor
from mmcrpn.models.settings import nms_threshold
from mmcrpn.ops import devices, tiling
from mmcrpn.ops.selection import Found

GPU_TILES_AT_ONCE = 8
# A tile that had to drop a proposal with this score runs again, with the next multiple of room.
SATURATED_SCORE = 0.5
ROOMS = (1, 4, 16, 64)
SATURATED = "a tile has more likely objects than there is room for; lower model.tile_size"


@MODELS.register_module()
class TiledFasterRCNN(TunedFasterRCNN):
    """A `TunedFasterRCNN` that validates, tests and predicts in tiles, and trains as usual.

    Args:
        tile_size: The longest side of a tile, after scaling.
        tile_overlap: After scaling. An object up to this long is whole in the tile that reports it.
        tile_scale: What each tile is enlarged by. The test pipeline then needs no `Resize`.
    """

    def __init__(
        self,
        *args: Any,
        tile_size: int = 1024,
        tile_overlap: int = 128,
        tile_scale: float = 1.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, **kwargs)
        check_setting(64 <= tile_size <= 8192, "model.tile_size", tile_size, "64 to 8192")
        fits = 0 < tile_overlap <= tile_size / 2
        check_setting(fits, "model.tile_overlap", tile_overlap, "1 to half of tile_size")
        check_setting(0.01 <= tile_scale <= 8, "model.tile_scale", tile_scale, "0.01 to 8")
        batched = self.is_batched("predicts") and isinstance(
            self.data_preprocessor, AsyncPreprocessor
        )
        check_setting(batched, "model.type", "TiledFasterRCNN", "TunedFasterRCNN for these heads")
        cap = self.test_cfg.rcnn.max_per_img
        check_setting(cap <= 0, "test_cfg.rcnn.max_per_img", cap, "-1 with tiles")
        self.tile_size, self.tile_overlap, self.tile_scale = tile_size, tile_overlap, tile_scale

    def val_step(self, data: dict[str, Any]) -> SampleList:
        return self.test_step(data)

    @torch.no_grad()
    def test_step(self, data: dict[str, Any]) -> SampleList:
        for image, sample in zip(data["inputs"], data["data_samples"], strict=True):
            meta = {"scale_factor": (1.0, 1.0)} | sample.metainfo
            *found, saturated = self.find_in_tiles(image.permute(1, 2, 0))
            sample.set_metainfo({"saturated": saturated})
            if saturated:
                print_log(f"{meta.get('img_path', 'An image')}: {SATURATED}", "current", WARNING)
            sample.pred_instances, sample.pred_proposals = (
                unpad(Found(*(values[None] for values in part)), [meta], rescale=True)[0]
                for part in found
            )
        return data["data_samples"]

    def find_in_tiles(self, pixels: Tensor) -> tuple[Found, Found, bool]:
        """The detections and the proposals in (H, W, 3) bytes, and whether room ran out."""
        size, overlap = (
            round(side / self.tile_scale) for side in (self.tile_size, self.tile_overlap)
        )
        pixels = pixels.to(self.data_preprocessor.device, non_blocking=True)
        at_once = 1 if devices.on_host(pixels) else GPU_TILES_AT_ONCE
        plan = tiling.plan_tiles(pixels.shape[1], pixels.shape[0], size, overlap)
        detections: list[tuple[Found, Tensor]] = []
        proposals: list[tuple[Found, Tensor]] = []
        saturated = False
        for row in plan:
            batches = [row[start : start + at_once] for start in range(0, len(row), at_once)]
            *lists, full = zip(*(self._claim(pixels, tiles) for tiles in batches), strict=True)
            saturated |= any(full)
            for rows, parts in zip((detections, proposals), lists, strict=True):
                found, on_seam = zip(*parts, strict=True)
                rows.append((tiling.concatenate(list(found)), torch.cat(on_seam)))
        return (
            tiling.join(detections, nms_threshold(self.test_cfg.rcnn)),
            tiling.join(proposals, nms_threshold(self.test_cfg.rpn)),
            saturated,
        )

    def _claim(self, pixels: Tensor, tiles: list[tiling.Tile]) -> tuple[Any, ...]:
        """What `tiling.claim` gives for the detections and the proposals, then the saturation."""
        preprocessor = self.data_preprocessor
        images = []
        for left, top, right, bottom in (tile.extent for tile in tiles):
            image = preprocessor.normalise(pixels[None, top:bottom, left:right])
            images.append(scale_image(image, self.tile_scale)[0])
        sizes = torch.tensor([image.shape[:0:-1] for image in images]).to(pixels.device)
        batch = stack_batch(images, preprocessor.pad_size_divisor, preprocessor.pad_value)
        for room in ROOMS:
            findings = self.find(batch, sizes, room)
            if not (saturated := bool(findings.dropped.max() >= SATURATED_SCORE)):
                break

        extents = batch.new_tensor([tile.extent for tile in tiles])
        factors = ((extents[:, 2:] - extents[:, :2]) / sizes).repeat(1, 2)[:, None]
        corners = extents[:, :2].repeat(1, 2)[:, None]
        claimed = (
            tiling.claim(found._replace(boxes=found.boxes * factors + corners), tiles)
            for found in (findings.detections, findings.proposals)
        )
        return *claimed, saturated


def scale_image(images: Tensor, scale: float) -> Tensor:
    """As `RandomWindow` resizes in training: bilinear, to whole pixels."""
    if scale == 1:
        return images
    size = [max(1, round(side * scale)) for side in images.shape[2:]]
    return interpolate(images, size, mode="bilinear")

"""Training on windows of an image, so that a step costs the same for any size of photo."""

from collections.abc import Sequence
from typing import Any

import mmcv
import numpy as np
import torch
from mmcv.transforms import BaseTransform
from mmdet.registry import TRANSFORMS

from mmcrpn.errors import check_setting

# An object with less of its area in the window is neither object nor background.
MIN_VISIBLE = 0.6


@TRANSFORMS.register_module()
class RandomWindow(BaseTransform):
    """Cut a window and resize it. Only the window's pixels are read. Follows `LoadAnnotations`.

    Args:
        size: The side of the result. An image too small to fill it gives a smaller one.
        scale: What the pixels are enlarged by.
        jitter: The range of a random factor on `scale`.
        object_share: The share of windows placed on an object. The rest fall anywhere.
    """

    def __init__(
        self,
        size: int,
        scale: float = 1.0,
        jitter: Sequence[float] = (0.8, 1.25),
        object_share: float = 0.75,
    ) -> None:
        check_setting(size >= 32, "RandomWindow.size", size, "32 or more")
        check_setting(scale > 0, "RandomWindow.scale", scale, "above 0")
        check_setting(
            len(jitter) == 2 and 0 < jitter[0] <= jitter[1],
            "RandomWindow.jitter",
            jitter,
            "a lowest and a highest factor, both above 0",
        )
        check_setting(0 <= object_share <= 1, "RandomWindow.object_share", object_share, "0 to 1")
        self.size = size
        self.log_scales = np.log(scale * np.asarray(jitter))
        self.object_share = object_share

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        image_size = np.array(results["img"].shape[1::-1])
        factor = np.exp(np.random.uniform(*self.log_scales))
        extent = np.minimum(max(1, round(self.size / factor)), image_size)
        size = np.where(extent < image_size, self.size, np.round(extent * factor))
        size = size.clip(1, self.size).astype(int)
        objects = results["gt_bboxes"].numpy()[~results["gt_ignore_flags"]]
        left, top = self._place(extent, image_size, objects)

        pixels = results["img"][top : top + extent[1], left : left + extent[0]]
        results["img"] = mmcv.imresize(np.ascontiguousarray(pixels), tuple(size.tolist()))
        results["img_shape"] = results["img"].shape[:2]
        results["scale_factor"] = tuple((size / extent).tolist())
        _move_boxes(results, float(left), float(top))
        return results

    def _place(self, extent: np.ndarray, image_size: np.ndarray, objects: np.ndarray) -> np.ndarray:
        """The window's top left corner."""
        if len(objects) and np.random.rand() < self.object_share:
            box = objects[np.random.randint(len(objects))]
            first, last = box[2:] - extent, box[:2]
        else:
            # Overhanging, then pushed back in, so that an image's rim is seen as often as the rest.
            first, last = -extent / 2, image_size - extent / 2
        corner = first + np.random.rand(2) * (last - first)
        return np.round(corner).clip(0, image_size - extent).astype(int)


def _move_boxes(results: dict[str, Any], left: float, top: float) -> None:
    boxes = results["gt_bboxes"].clone()
    boxes.clip_(results["ori_shape"])
    boxes.translate_((-left, -top))
    boxes.rescale_(results["scale_factor"])
    whole = boxes.areas
    boxes.clip_(results["img_shape"])
    cut = (boxes.areas < MIN_VISIBLE * whole).numpy()
    kept = (boxes.areas > 0).numpy()
    results["gt_bboxes"] = boxes[torch.from_numpy(kept)]
    results["gt_bboxes_labels"] = results["gt_bboxes_labels"][kept]
    results["gt_ignore_flags"] = (results["gt_ignore_flags"] | cut)[kept]

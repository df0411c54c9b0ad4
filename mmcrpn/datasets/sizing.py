"""Choosing the recipe's image scale, pyramid levels and anchors from the sizes of the objects."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from mmengine.config import Config

from mmcrpn.errors import InputError

# Images are resized only to bring the side of the small objects into this range of pixels.
SMALL_SIDE = (8, 24)
MAX_ENLARGEMENT = 2.0
# Small objects under this side need stride 4; the rest do with stride 8.
STRIDE_4_SIDE = 20
# Data in which 1% of objects pass this side is not only of small objects.
LARGE_SIDE = 224
RESNET_STRIDES = (4, 8, 16, 32)
RESNET18_CHANNELS = (64, 128, 256, 512)
MAX_STRIDE = 128
TILE_SIZE = 1024
MAX_TILE_OVERLAP = 1024
# Anchor sizes and shapes are this factor apart, which leaves every object an overlap above 0.5.
ANCHOR_STEP = math.sqrt(2)


@dataclass(frozen=True)
class Sizes:
    """Lengths are in pixels of the resized image.

    Attributes:
        scale: What images are resized by.
        small: The side, as the root of the area, that 5% of objects are under.
        large: The side that 1% are over.
        longest: The width or height that 1% of objects are over.
        ratios: Height over width of the anchors.
    """

    scale: float
    small: float
    large: float
    longest: float
    ratios: tuple[float, ...]

    @property
    def strides(self) -> list[int]:
        """A level for each doubling of size. There is always one at 16, for context."""
        strides = [4 if self.small < STRIDE_4_SIDE else 8]
        while strides[-1] < 16 or (
            strides[-1] < MAX_STRIDE and 2 * self.small * strides[-1] / strides[0] < self.large
        ):
            strides.append(2 * strides[-1])
        return strides

    @property
    def tiles(self) -> dict[str, Any]:
        """Tiles overlap by the longest objects and a little of their surroundings."""
        overlap = min(32 * math.ceil(1.3 * self.longest / 32), MAX_TILE_OVERLAP)
        size = max(TILE_SIZE, 3 * overlap)
        return {"tile_size": size, "tile_overlap": overlap, "tile_scale": self.scale}

    def anchors(self, strides: list[int]) -> dict[str, Any]:
        """`AnchorGenerator` settings for a pyramid, or for one map that takes every size."""
        count = 2 if len(strides) > 1 else int(math.log(self.large / self.small, ANCHOR_STEP)) + 1
        scales = [round(self.small * ANCHOR_STEP**step / strides[0], 2) for step in range(count)]
        return {"strides": strides, "scales": scales, "ratios": list(self.ratios)}

    def recipe_settings(self, strides: list[int] | None = None) -> dict[str, Any]:
        """What to merge into the recipe, by default at the fitted strides."""
        strides = strides or self.strides
        stages = [index for index, stride in enumerate(RESNET_STRIDES) if stride in strides]
        depth = stages[-1] + 1
        model = {
            **self.tiles,
            "backbone": {
                "num_stages": depth,
                "strides": (1, 2, 2, 2)[:depth],
                "dilations": (1,) * depth,
                "out_indices": tuple(stages),
            },
            "neck": {
                "in_channels": [RESNET18_CHANNELS[index] for index in stages],
                "num_outs": len(strides),
            },
            "rpn_head": {"anchor_generator": self.anchors(strides)},
            "roi_head": {"bbox_roi_extractor": {"featmap_strides": strides[:1]}},
        }
        settings = Config({"model": model})
        if self.large >= LARGE_SIDE:
            settings.merge_from_dict(_for_large_objects(strides[: len(stages)]))
        return settings.to_dict()


def _for_large_objects(strides: list[int]) -> dict[str, Any]:
    """They are told apart by ImageNet's deep features, which the usual learning rates wipe out."""
    width = 256
    rates = {"backbone": 0.04, "neck": 0.2, "shared_fcs": 0.2}
    return {
        "model.backbone.frozen_stages": 1,
        "model.neck": {"out_channels": width, "norm_cfg": None},
        "model.rpn_head": {
            "in_channels": width,
            "feat_channels": width,
            "loss_cls": {"loss_weight": 0.5},
            "loss_bbox": {"loss_weight": 1},
        },
        "model.roi_head.bbox_roi_extractor": {
            "out_channels": width,
            "featmap_strides": strides,
            "finest_scale": 28,
        },
        "model.roi_head.bbox_head": {"in_channels": width, "loss_bbox": {"loss_weight": 0.3}},
        "optim_wrapper.paramwise_cfg.custom_keys": {
            name: {"lr_mult": rate} for name, rate in rates.items()
        },
    }


def object_sizes(dataset: Any) -> np.ndarray:
    """(objects, 2): the width and height of every box that trains in an mmdet data set."""
    boxes = [
        instance["bbox"]
        for index in range(len(dataset))
        for instance in dataset.get_data_info(index)["instances"]
        if not instance["ignore_flag"]
    ]
    corners = np.array(boxes, dtype=float).reshape(-1, 4)
    return corners[:, 2:] - corners[:, :2]


def choose_sizes(objects: np.ndarray) -> Sizes:
    """Fit (objects, 2) widths and heights."""
    objects = objects[(objects > 0).all(axis=1)]
    if len(objects) == 0:
        raise InputError("The training images hold no boxes. Label some objects first.")
    small, large = np.quantile(np.sqrt(objects.prod(axis=1)), [0.05, 0.99]).tolist()
    wanted = min(max(small, SMALL_SIDE[0]), SMALL_SIDE[1])
    scale = float(f"{min(wanted / small, MAX_ENLARGEMENT):.2g}")
    longest = float(np.quantile(objects.max(axis=1), 0.99))
    return Sizes(scale, small * scale, large * scale, longest * scale, _ratios(objects))


def _ratios(objects: np.ndarray) -> tuple[float, ...]:
    """The median shape, and the flat and tall ones where they differ from it."""
    flat, usual, tall = np.quantile(objects[:, 1] / objects[:, 0], [0.125, 0.5, 0.875]).tolist()
    distinct = [
        ratio
        for ratio in (flat, usual, tall)
        if ratio == usual or max(ratio / usual, usual / ratio) > ANCHOR_STEP
    ]
    return tuple(sorted({float(f"{ratio:.2g}") for ratio in distinct}))

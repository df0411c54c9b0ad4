"""RoI pooling that needs no mmcv, reads channels-last maps and never waits for the device."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
import torchvision.ops
from mmdet.models import SingleRoIExtractor
from mmdet.registry import MODELS
from torch import Tensor, nn

from mmcrpn.errors import check_setting
from mmcrpn.ops import devices, pooling

LAYERS = ("RoIAlign", "RoIPool", "PSRoIPool", "PSRoIAlign")
# A RoI here pools zeros from any map, and sends no gradient back.
OFF_THE_MAP = -1e5


class RoIAlign(torchvision.ops.RoIAlign):
    """With mmcv's defaults."""

    def __init__(self, output_size: Any, spatial_scale: float, sampling_ratio: int = 0) -> None:
        super().__init__(output_size, spatial_scale, sampling_ratio, aligned=True)

    def forward(self, maps: Tensor, rois: Tensor) -> Tensor:
        if self.sampling_ratio < 1 or not devices.on_host(maps) or torch.jit.is_tracing():
            return super().forward(maps, rois)
        size, scale = self.output_size, self.spatial_scale
        return pooling.roi_align(maps, rois, size, scale, self.sampling_ratio)


@MODELS.register_module()
class TorchvisionRoIExtractor(SingleRoIExtractor):
    """`SingleRoIExtractor` whose `roi_layer` is one of torchvision's four."""

    def build_roi_layers(
        self, layer_cfg: Mapping[str, Any], featmap_strides: Sequence[int]
    ) -> nn.ModuleList:
        kind = layer_cfg["type"]
        check_setting(kind in LAYERS, "roi_layer.type", kind, f"one of {LAYERS}")
        layer = RoIAlign if kind == "RoIAlign" else getattr(torchvision.ops, kind)
        layer_cfg = {**layer_cfg, "type": layer}
        if kind.endswith("Pool"):
            layer_cfg.pop("sampling_ratio", None)  # Inherited from a RoIAlign config.
        layers = super().build_roi_layers(layer_cfg, featmap_strides)
        for layer in layers:
            layer.output_size = nn.modules.utils._pair(layer.output_size)
        return layers

    def forward(
        self, feats: Sequence[Tensor], rois: Tensor, roi_scale_factor: float | None = None
    ) -> Tensor:
        rois = rois.type_as(feats[0])
        if len(feats) == 1:
            return self.roi_layers[0](feats[0], rois)
        if devices.on_host(rois) and not torch.jit.is_tracing():
            return super().forward(feats, rois, roi_scale_factor)
        # Sorting the RoIs by level would wait for the device, so each level takes them all.
        levels = self.map_roi_levels(rois, len(feats))[:, None]
        if roi_scale_factor is not None:
            rois = self.roi_rescale(rois, roi_scale_factor)
        elsewhere = torch.cat([rois[:, :1], torch.full_like(rois[:, 1:], OFF_THE_MAP)], dim=1)
        pooled = [
            layer(maps, torch.where(levels == level, rois, elsewhere))
            for level, (layer, maps) in enumerate(zip(self.roi_layers, feats, strict=True))
        ]
        return sum(pooled[1:], pooled[0])

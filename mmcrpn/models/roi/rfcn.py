"""R-FCN (Dai et al., 2016): every layer runs on the whole image; a RoI only pools and votes."""

from collections.abc import Sequence
from typing import Any

from mmdet.models import BBoxHead
from mmdet.registry import MODELS
from torch import Tensor, cat, nn
from torch.nn.functional import relu

from mmcrpn.errors import check_setting
from mmcrpn.models.roi.head import BatchedRoIHead


@MODELS.register_module()
class RFCNBBoxHead(BBoxHead):
    """Position-sensitive maps for the classes and for one box, and the vote over their bins.

    Args:
        feat_channels: Of the 1x1 convolution that reduces the backbone's last map.
        roi_feat_size: The number of bins along each side of a RoI.
    """

    def __init__(self, feat_channels: int = 1024, **kwargs: Any) -> None:
        init_cfg = {"type": "Normal", "layer": "Conv2d", "std": 0.01}
        super().__init__(reg_class_agnostic=True, with_avg_pool=True, init_cfg=init_cfg, **kwargs)
        self.reduce = nn.Conv2d(self.in_channels, feat_channels, 1)
        self.fc_cls = nn.Conv2d(feat_channels, (self.num_classes + 1) * self.roi_feat_area, 1)
        self.fc_reg = nn.Conv2d(feat_channels, 4 * self.roi_feat_area, 1)

    def score_maps(self, features: Tensor) -> Tensor:
        hidden = relu(self.reduce(features))
        return cat([self.fc_cls(hidden), self.fc_reg(hidden)], dim=1)

    def forward(self, pooled: Tensor) -> tuple[Tensor, Tensor]:
        votes = pooled.mean(dim=(2, 3))
        return votes[:, :-4], votes[:, -4:]


@MODELS.register_module()
class RFCNRoIHead(BatchedRoIHead):
    """Pools the score maps that an `RFCNBBoxHead` makes of the backbone's last output."""

    def init_bbox_head(self, bbox_roi_extractor: dict[str, Any], bbox_head: dict[str, Any]) -> None:
        pooled_channels = bbox_head["num_classes"] + 1 + 4
        super().init_bbox_head({**bbox_roi_extractor, "out_channels": pooled_channels}, bbox_head)
        bins = self.bbox_roi_extractor.roi_layers[0].output_size
        check_setting(
            bins == self.bbox_head.roi_feat_size,
            "roi_layer.output_size",
            bins,
            f"bbox_head.roi_feat_size, {self.bbox_head.roi_feat_size}",
        )

    def _bbox_forward(self, x: Sequence[Tensor], rois: Tensor) -> dict[str, Tensor]:
        return super()._bbox_forward([self.bbox_head.score_maps(x[-1])], rois)

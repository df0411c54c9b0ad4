"""Reading mmdet's sampler, coder and NMS settings, and refusing those that would be lost."""

from collections.abc import Mapping
from typing import Any

import torch
from mmdet.models.task_modules import DeltaXYWHBBoxCoder, RandomSampler
from torch import Tensor, nn

from mmcrpn.errors import check_setting
from mmcrpn.ops import boxes


class BoxDeltas(nn.Module):
    """A `DeltaXYWHBBoxCoder` for whole batches, whose constants stay on the device."""

    means: Tensor
    stds: Tensor

    def __init__(self, coder: Any) -> None:
        super().__init__()
        kind = type(coder)
        check_setting(
            kind is DeltaXYWHBBoxCoder, "bbox_coder.type", kind.__name__, "DeltaXYWHBBoxCoder"
        )
        check_setting(not coder.add_ctr_clamp, "bbox_coder.add_ctr_clamp", True, "False")
        self.clips = coder.clip_border
        self.register_buffer("means", torch.tensor(coder.means).float(), persistent=False)
        self.register_buffer("stds", torch.tensor(coder.stds).float(), persistent=False)

    def regression_pair(
        self, deltas: Tensor, anchors: Tensor, objects: Tensor, trains: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The (..., 4) deltas and their targets, both 0 but where `trains`.

        Given a weight instead, mmdet's losses would read it back to the host.
        """
        targets = (boxes.encode_deltas(anchors, objects) - self.means) / self.stds
        return deltas.where(trains[..., None], 0), targets.where(trains[..., None], 0)

    def decode(self, anchors: Tensor, deltas: Tensor, image_sizes: Tensor) -> Tensor:
        """(B, S, N, 4) boxes, in images of (B, 2) width and height."""
        decoded = boxes.decode_deltas(anchors, deltas * self.stds + self.means)
        if not self.clips:
            return decoded
        return decoded.clamp(min=0).minimum(image_sizes.repeat(1, 2)[:, None, None].to(decoded))


def nms_threshold(cfg: Mapping[str, Any]) -> float:
    """The overlap at which a `test_cfg` part's plain NMS suppresses."""
    nms = {"type": "nms", **(cfg.get("nms") or {})}
    nms.pop("split_thr", None)  # It only saves memory.
    plain = nms["type"] == "nms" and nms.keys() == {"type", "iou_threshold"}
    check_setting(plain, "nms", cfg.get("nms"), 'dict(type="nms", iou_threshold=...)')
    return nms["iou_threshold"]


def check_plain_training(sampler: Any, train_cfg: Any, head: Any, stage: str) -> None:
    kind, name = type(sampler), f"train_cfg.{stage}"
    check_setting(kind is RandomSampler, f"{name}.sampler.type", kind.__name__, "RandomSampler")
    settings: list[tuple[str, Any, list[Any]]] = [
        (f"{name}.sampler.neg_pos_ub", sampler.neg_pos_ub, [-1]),
        (f"{name}.pos_weight", train_cfg.get("pos_weight", -1), [-1, 0, 1]),
        ("reg_decoded_bbox", head.reg_decoded_bbox, [False]),
    ]
    for setting, value, neutral in settings:
        check_setting(value in neutral, setting, value, f"{neutral[0]} for {type(head).__name__}")

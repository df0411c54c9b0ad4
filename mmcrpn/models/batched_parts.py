"""Replacing mmdet's parts of a detector with batched ones that have the same weights."""

from collections.abc import Mapping
from typing import Any

from mmdet.models import RPNHead
from mmdet.registry import MODELS
from mmengine.config import ConfigDict
from mmengine.logging import print_log
from torch import nn

from mmcrpn.errors import InputError


def _is(cfg: Mapping[str, Any] | None, kind: str) -> bool:
    return isinstance(cfg, Mapping) and str(cfg.get("type")).removeprefix("mmdet.") == kind


def batched_preprocessor(cfg: Any) -> Any:
    return {**cfg, "type": "AsyncPreprocessor"} if _is(cfg, "DetDataPreprocessor") else cfg


def batched_roi_head(cfg: Any) -> Any:
    cfg = ConfigDict({**cfg})
    if _is(cfg, "StandardRoIHead"):
        cfg.type = "BatchedRoIHead"
    extractor = cfg.get("bbox_roi_extractor")
    if _is(extractor, "SingleRoIExtractor") and _is(extractor.roi_layer, "RoIAlign"):
        plain = extractor.roi_layer.keys() <= {"type", "output_size", "sampling_ratio"}
        if plain:
            cfg.bbox_roi_extractor = {**extractor, "type": "TorchvisionRoIExtractor"}
    return cfg


def batched_rpn_head(head: nn.Module, cfg: Mapping[str, Any]) -> nn.Module:
    """A `CRPNHead` with one stage is an `RPNHead`, though it takes fewer settings."""
    if type(head) is not RPNHead:
        return head
    settings = {"train_cfg": head.train_cfg, "test_cfg": head.test_cfg, "num_stages": 1}
    # The two heads' default losses differ.
    loss = cfg.get("loss_cls", {"use_sigmoid": True})
    try:
        return MODELS.build({**cfg, **settings, "loss_cls": loss, "type": "CRPNHead"})
    except InputError as reason:
        print_log(f"The proposal stage runs one image at a time. For batches, {reason}", "current")
        return head

"""Rebuilding a detector from its checkpoint, without running code from the file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import torch
from mmdet.registry import MODELS
from mmengine.config import Config, ConfigDict
from mmengine.device import get_device
from mmengine.registry import init_default_scope

from mmcrpn import models
from mmcrpn.engine.checkpoint import check_format, find_misfits, refuse_misfits
from mmcrpn.engine.config_tree import nested_dicts
from mmcrpn.errors import InputError
from mmcrpn.models.roi.extractor import LAYERS

# What a stored config may build. Being registered is not enough: some of mmdet's types run
# another config file, or download code.
_SAFE_TYPES = {
    *models.__all__,
    *LAYERS,
    *("FasterRCNN", "CascadeRCNN", "MaskRCNN", "DetDataPreprocessor"),
    *("ResNet", "ResNetV1d", "ResNeXt", "FPN", "BN", "GN", "SyncBN"),
    *("RPNHead", "AnchorGenerator", "DeltaXYWHBBoxCoder", "nms", "soft_nms"),
    *("StandardRoIHead", "CascadeRoIHead", "SingleRoIExtractor", "RoIAlign"),
    *("Shared2FCBBoxHead", "Shared4Conv1FCBBoxHead", "FCNMaskHead"),
    *("MaxIoUAssigner", "BboxOverlaps2D", "RandomSampler", "OHEMSampler", "PseudoSampler"),
    *("CrossEntropyLoss", "FocalLoss", "L1Loss", "SmoothL1Loss"),
}
# The steps of a test pipeline that change the pixels, and those that do not.
_PIXEL_STEPS = ("Resize", "FixScaleResize", "Pad")
_OTHER_STEPS = ("LoadImageFromFile", "LoadAnnotations", "PackDetInputs")


class TrainedDetector(NamedTuple):
    model: torch.nn.Module
    classes: tuple[str, ...]
    resizing: list[dict[str, Any]]
    threshold: float | None


def load_detector(
    path: Path, config: Path | None = None, device: str | None = None
) -> TrainedDetector:
    """Load a checkpoint for prediction, with the config stored in it unless one is given."""
    checkpoint = read_checkpoint(path)
    meta = checkpoint.get("meta", {})
    init_default_scope("mmdet")
    if config is not None:
        cfg = Config.fromfile(config)
    elif "mmcrpn" in meta:
        cfg = ConfigDict(meta["mmcrpn"]["config"])
        _check_types(cfg.model, path)
    else:
        raise InputError(f"{path} holds no config as plain data. Give its config with --config.")
    model = MODELS.build(cfg.model)
    refuse_misfits(find_misfits(model, checkpoint))
    model.load_state_dict(checkpoint["state_dict"], strict=False)
    return TrainedDetector(
        model.to(device or get_device()).eval(),
        _classes(meta, cfg.model),
        _resizing(cfg, path),
        meta.get("mmcrpn", {}).get("score_threshold"),
    )


def _classes(meta: dict[str, Any], model_cfg: Any) -> tuple[str, ...]:
    """A name for every label that the model can give."""
    names = list(map(str, meta.get("dataset_meta", {}).get("classes") or ()))
    count = max((part.get("num_classes", 0) for part in nested_dicts(model_cfg)), default=0)
    return (*names, *(f"class {label}" for label in range(len(names), count)))


def read_checkpoint(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        try:
            checkpoint = torch.load(file, map_location="cpu", weights_only=True)
        except Exception as error:
            raise InputError(
                f"{path} is damaged, is not a checkpoint, or holds Python objects that are unsafe "
                "to load. Use a .pth file that training wrote with mmcrpn installed."
            ) from error
    if not isinstance(checkpoint, dict) or "state_dict" not in checkpoint:
        raise InputError(f"{path} has no state_dict. Use a .pth file that training wrote.")
    check_format(checkpoint)
    return checkpoint


def _check_types(model_cfg: Any, path: Path) -> None:
    """mmengine imports any `type` or `_scope_` that it does not know, and mmcv evals an NMS's."""
    unsafe = []
    for node in nested_dicts(model_cfg):
        node.pop("init_cfg", None)  # Only training reads these.
        node.pop("pretrained", None)
        kind, scope = node.get("type"), node.get("_scope_", "mmdet")
        if kind is not None and (
            str(kind).removeprefix("mmdet.") not in _SAFE_TYPES or scope != "mmdet"
        ):
            unsafe.append(kind)
    for value in [*unsafe, *_odd_values(model_cfg)]:
        raise InputError(
            f"{path} asks for {value!r}, which is not a type that mmcrpn knows to be safe. "
            "If you trust its code, give the config with --config."
        )


def _odd_values(node: Any) -> Iterator[Any]:
    """All but numbers and single words. A module's path could become a `type` from any place."""
    if isinstance(node, dict | list | tuple):
        for child in node.items() if isinstance(node, dict) else node:
            yield from _odd_values(child)
    elif isinstance(node, str):
        if not node.removeprefix("mmdet.").isidentifier():
            yield node
    elif not isinstance(node, int | float | None):
        yield node


def _resizing(cfg: Any, path: Path) -> list[dict[str, Any]]:
    dataset = (cfg.get("test_dataloader") or cfg.get("val_dataloader") or {}).get("dataset", {})
    while "pipeline" not in dataset:
        if not dataset:
            raise InputError(f"The config of {path} has no test pipeline. Give one with --config.")
        dataset = dataset.get("dataset") or dataset.get("datasets", [{}])[0]
    steps = [{**step, "_scope_": "mmdet"} for step in dataset["pipeline"]]
    for step in steps:
        if step["type"] not in _PIXEL_STEPS + _OTHER_STEPS:
            raise InputError(
                f"The test pipeline of {path} has a {step['type']} step. Give a config with "
                f"--config whose steps are among {', '.join(_PIXEL_STEPS + _OTHER_STEPS)}."
            )
    return [step for step in steps if step["type"] in _PIXEL_STEPS]

"""Starting from a trained model, for a new season or new classes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from mmdet.registry import MODELS
from mmengine.registry import init_default_scope

from mmcrpn.data_converters.classes import class_key
from mmcrpn.errors import InputError
from mmcrpn.files import atomic_write
from mmcrpn.inference.loading import read_checkpoint

CLASSIFIER = ("roi_head.bbox_head.fc_cls.weight", "roi_head.bbox_head.fc_cls.bias")


def write_start(source: Path, model_cfg: Any, classes: Sequence[str], path: Path) -> str:
    """Save the weights of `source` that fit the new model, and say what they are."""
    checkpoint = read_checkpoint(source)
    stored = checkpoint["state_dict"]
    init_default_scope("mmdet")
    new = MODELS.build(model_cfg).state_dict()
    fitting = {
        name: stored[name]
        for name in new
        if name in stored and stored[name].shape == new[name].shape
    }
    if len(fitting) < len(new) / 2:
        raise InputError(f"{source} is another kind of model. Give --from one that `fit` trained.")
    old_classes = checkpoint.get("meta", {}).get("dataset_meta", {}).get("classes", ())
    rows = {class_key(name): row for row, name in enumerate(old_classes)}
    known = {
        row: rows[class_key(name)] for row, name in enumerate(classes) if class_key(name) in rows
    }
    for name in CLASSIFIER:
        fitting.pop(name, None)
        if name in stored and stored[name].shape[1:] == new[name].shape[1:]:
            fitting[name] = torch.zeros_like(new[name])
            fitting[name][[*known, -1]] = stored[name][[*known.values(), -1]]  # -1 is background.
    with atomic_write(path) as file:
        torch.save({"state_dict": fitting}, file)
    return (
        f"Starting from {len(fitting)} of {len(new)} weight tensors of {source}, which knows "
        f"{len(known)} of the {len(classes)} classes."
    )

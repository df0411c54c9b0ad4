"""What a proposal head makes of one image, as arrays in the image's own pixels."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.dataset import Compose
from torch import Tensor
from torch.nn.functional import interpolate

from mmcrpn.errors import InputError
from mmcrpn.inference.loading import TrainedDetector
from mmcrpn.inference.pixels import read_pixels
from mmcrpn.models import CRPNHead

# The maps are for drawing, and no figure has more pixels than this across a panel.
MAX_MAP_SIDE = 1024


@dataclass
class Inspection:
    """Maps cover the image, perhaps at a lower resolution."""

    image: np.ndarray  # (H, W, 3), RGB.
    boxes: np.ndarray  # The detections, with `scores` and `names`.
    scores: np.ndarray
    names: list[str]
    rejected_maps: list[np.ndarray]  # The share of anchors gone after each early stage, by place.
    rejected_shares: list[float]  # The same over all anchors.
    weight_map: np.ndarray | None = None  # The gate's highest weight at each place.
    weights: np.ndarray | None = None  # (N,), one for each of `weighted_boxes`.
    weighted_boxes: np.ndarray | None = None


@torch.no_grad()
def inspect_image(detector: TrainedDetector, path: Path) -> Inspection:
    model: Any = detector.model
    head = getattr(model, "rpn_head", None)
    if not isinstance(head, CRPNHead) or (head.num_stages == 1 and head.gate is None):
        raise InputError("This model has no cascade and no gate. Use a C-RPNs or ProbaNet one.")
    image = read_pixels(path)
    whole = {"type": "Resize", "scale_factor": float(getattr(model, "tile_scale", 1))}
    steps = [*(detector.resizing or [whole]), {"type": "PackDetInputs"}]
    packed = Compose([{"type": "LoadImageFromNDArray"}, *steps])(
        {"img": image, "scale_factor": (1.0, 1.0)}
    )
    seen = []
    with head.register_forward_hook(lambda _head, _inputs, outputs: seen.append(outputs)):
        batch = model.data_preprocessor({key: [value] for key, value in packed.items()})
        (sample,) = model(**batch, mode="predict")
    (outputs,) = seen

    found = sample.pred_instances.cpu().numpy()
    rejected = ~head.stages_reached(outputs.log_scores)[1:]
    result = Inspection(
        image[..., ::-1],
        found.bboxes,
        found.scores,
        [detector.classes[label] for label in found.labels],
        [_by_place(head, stage, outputs.grid_sizes, sample).mean(0).numpy() for stage in rejected],
        rejected.float().mean(dim=(1, 2)).tolist(),
    )
    if outputs.gate_weights is not None:
        anchors = torch.cat(head.prior_generator.grid_priors(outputs.grid_sizes, device="cpu"))
        boxes = head.bbox_coder.decode(anchors, outputs.deltas[0].cpu(), sample.img_shape)
        result.weighted_boxes = boxes.numpy() / np.tile(sample.scale_factor, 2)
        result.weights = outputs.gate_weights[0].cpu().numpy()
        maps = _by_place(head, outputs.gate_weights, outputs.grid_sizes, sample)
        result.weight_map = maps.amax(0).numpy()
    return result


def _by_place(head: CRPNHead, values: Tensor, grid_sizes: Any, sample: Any) -> Tensor:
    """Lay (1, N) anchor values over the image: a map for each anchor shape of each level."""
    covered = np.multiply(sample.ori_shape[:2], sample.scale_factor[::-1])
    zoom = min(1, MAX_MAP_SIDE / covered.max())
    height, width = np.ceil(covered * zoom).astype(int)
    levels = head.as_maps(values.float().cpu()[..., None], grid_sizes)
    maps = []
    for level, (stride, _) in zip(levels, head.prior_generator.strides, strict=True):
        # A map can stop short of the image by part of a cell, so its edge is repeated.
        level = torch.nn.functional.pad(level, (0, 1, 0, 1), mode="replicate")
        maps.append(interpolate(level, scale_factor=stride * zoom)[0, :, :height, :width])
    return torch.cat(maps)

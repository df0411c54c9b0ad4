"""Between mmdet's lists of samples and the padded tensors that the heads work on."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch
from mmdet.structures import SampleList
from mmdet.structures.bbox import get_box_tensor
from mmengine.structures import InstanceData
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from mmcrpn.ops.boxes import pad_boxes
from mmcrpn.ops.selection import Found


class BatchTruth(NamedTuple):
    objects: Tensor  # (B, G, 4)
    labels: Tensor  # (B, G), and -1 for padding.
    ignore_regions: Tensor  # (B, G, 4)
    image_sizes: Tensor  # (B, 2): width and height before padding.
    padded_sizes: Tensor  # (B, 2): the same, rounded up to the preprocessor's divisor.


def gather_truth(
    objects: list[InstanceData],
    ignored: list[InstanceData | None] | None,
    metas: Sequence[Mapping[str, Any]],
) -> BatchTruth:
    boxes, regions = pad_truth(objects, ignored)
    labels = [instances.labels for instances in objects]
    padded = pad_sequence([*labels, labels[0].new_zeros(1)], batch_first=True, padding_value=-1)
    sizes = [sizes_of(metas, boxes.device, key) for key in ("img_shape", "pad_shape")]
    return BatchTruth(boxes, padded[:-1], regions, *sizes)


def truth_of(samples: SampleList) -> BatchTruth:
    return gather_truth(
        [sample.gt_instances for sample in samples],
        [sample.get("ignored_instances") for sample in samples],
        [{"pad_shape": sample.img_shape} | sample.metainfo for sample in samples],
    )


def pad_truth(
    objects: list[InstanceData], ignored: list[InstanceData | None] | None
) -> tuple[Tensor, Tensor]:
    """A batch's objects and ignore regions, each as (B, G, 4)."""
    boxes = [get_box_tensor(instances.bboxes) for instances in objects]
    regions = [
        boxes[0][:0] if instances is None else get_box_tensor(instances.bboxes)
        for instances in ignored or [None] * len(objects)
    ]
    return pad_boxes(boxes), pad_boxes(regions)


def sizes_of(
    metas: Sequence[Mapping[str, Any]], device: torch.device, key: str = "img_shape"
) -> Tensor:
    """(B, 2) widths and heights."""
    return torch.tensor([[meta[key][1], meta[key][0]] for meta in metas]).to(
        device, non_blocking=True
    )


def unpad(found: Found, metas: Sequence[Mapping[str, Any]], rescale: bool) -> list[InstanceData]:
    """Each image's real boxes, with `rescale` in the pixels of the original image."""
    boxes = found.boxes
    if rescale:
        factors = [[1 / factor for factor in meta["scale_factor"]] * 2 for meta in metas]
        boxes = boxes * torch.tensor(factors).to(boxes, non_blocking=True)[:, None]
    counts = (found.scores > 0).sum(dim=1).tolist()
    # Copies, or a kept result would keep the whole batch's padding in memory.
    return [
        InstanceData(
            bboxes=boxes[image, :count].clone(),
            scores=found.scores[image, :count].clone(),
            labels=found.labels[image, :count].clone(),
        )
        for image, count in enumerate(counts)
    ]

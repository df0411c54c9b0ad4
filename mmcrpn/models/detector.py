"""Faster R-CNN as one fixed-shape computation for the whole batch."""

from typing import Any, NamedTuple

import torch
from mmdet.models import BaseRoIExtractor, FasterRCNN
from mmdet.registry import MODELS
from mmdet.structures import SampleList
from mmdet.structures.bbox import get_box_tensor, scale_boxes
from mmengine.structures import InstanceData
from torch import Tensor

from mmcrpn.compat.bf16 import cpu_has_bf16, keep_predictions_in_fp32
from mmcrpn.errors import check_setting
from mmcrpn.models import batched_parts
from mmcrpn.models.batch import BatchTruth, sizes_of, truth_of, unpad
from mmcrpn.models.convolution import use_winograd
from mmcrpn.models.graphs import StepGraphs
from mmcrpn.models.proposal.crpn_head import CRPNHead
from mmcrpn.models.roi.extractor import TorchvisionRoIExtractor
from mmcrpn.ops import buckets
from mmcrpn.ops.selection import Found

PRECISIONS = ("auto", "bf16", "fp32")
FIRST_GPU_WITH_BF16 = (8, 0)


class Findings(NamedTuple):
    detections: Found
    proposals: Found
    dropped: Tensor  # (B,): see `CRPNHead.propose`.


@MODELS.register_module()
class TunedFasterRCNN(FasterRCNN):
    """A faster `FasterRCNN`, whose predictions also hold `pred_proposals`.

    Its weights and other arguments are `FasterRCNN`'s. It builds batched forms of mmdet's heads
    where their settings allow, and runs channels-last. See docs/performance.md.

    Args:
        cpu_precision: For the dense layers on a CPU. "auto" is bf16 where the processor has it.
            Scores, boxes, NMS and losses are always fp32.
        gpu_precision: The same for a GPU.
        cuda_graphs: Whether a GPU pads batches to a few sizes and replays each as a CUDA graph.
    """

    rpn_head: Any

    def __init__(
        self,
        backbone: Any,
        rpn_head: Any,
        roi_head: Any,
        *args: Any,
        data_preprocessor: Any = None,
        cpu_precision: str = "auto",
        gpu_precision: str = "auto",
        cuda_graphs: bool = True,
        **kwargs: Any,
    ) -> None:
        for name, value in [("cpu_precision", cpu_precision), ("gpu_precision", gpu_precision)]:
            check_setting(value in PRECISIONS, f"model.{name}", value, f"one of {PRECISIONS}")
        kwargs["data_preprocessor"] = batched_parts.batched_preprocessor(data_preprocessor)
        super().__init__(
            backbone, rpn_head, batched_parts.batched_roi_head(roi_head), *args, **kwargs
        )
        if self.with_rpn:
            self.rpn_head = batched_parts.batched_rpn_head(self.rpn_head, rpn_head)
        self.cpu_bf16 = cpu_has_bf16() if cpu_precision == "auto" else cpu_precision == "bf16"
        self.gpu_precision = gpu_precision
        self.graphs = StepGraphs() if cuda_graphs else None
        keep_predictions_in_fp32(self)
        use_winograd(self)
        self.to(memory_format=torch.channels_last)
        for part in self.modules():
            if isinstance(part, BaseRoIExtractor) and type(part) is not TorchvisionRoIExtractor:
                part.register_forward_pre_hook(_make_maps_contiguous)

    def is_batched(self, task: str) -> bool:
        """Whether both heads have a batched form that "trains" or "predicts"."""
        cascade = self.with_rpn and isinstance(self.rpn_head, CRPNHead)
        return cascade and getattr(self.roi_head, f"{task}_batched", False)

    def forward(self, inputs: Tensor, *args: Any, step: str | None = None, **kwargs: Any) -> Any:
        """`step` names a method that takes tensors alone, to call in place of mmdet's modes."""
        with self._autocast(inputs.device):
            inputs = inputs.contiguous(memory_format=torch.channels_last)
            return (getattr(self, step) if step else super().forward)(inputs, *args, **kwargs)

    def _autocast(self, device: torch.device) -> torch.autocast:
        # With the cache, a graph would keep stale weights, and older torch would train through
        # the casts of OHEM's no-gradient pass.
        if device.type != "cuda":
            return torch.autocast("cpu", torch.bfloat16, self.cpu_bf16, cache_enabled=False)
        has_bf16 = torch.cuda.get_device_capability(device) >= FIRST_GPU_WITH_BF16
        if self.gpu_precision == "bf16" or (self.gpu_precision == "auto" and has_bf16):
            return torch.autocast("cuda", torch.bfloat16, cache_enabled=False)
        return torch.autocast("cuda", enabled=torch.is_autocast_enabled(), cache_enabled=False)

    def _run(self, step: str, images: Tensor, *others: Tensor, **options: Any) -> dict[str, Tensor]:
        if self.graphs is None or not self.graphs.active(images):
            return self.forward(images, *others, step=step, **options)
        threshold = self.rpn_head.loss_cls.reject_threshold
        settings = f"{self.train_cfg} {self.test_cfg} {threshold} {torch.is_autocast_enabled()}"
        return self.graphs(
            self, settings, buckets.pad_images(images), *others, step=step, **options
        )

    def loss(self, batch_inputs: Tensor, batch_data_samples: SampleList) -> dict[str, Any]:
        if not self.is_batched("trains"):
            return self._loss_by_image(batch_inputs, batch_data_samples)
        truth = truth_of(batch_data_samples)
        if self.graphs is not None and self.graphs.active(batch_inputs):
            truth = truth._replace(
                objects=buckets.pad_rows(truth.objects),
                labels=buckets.pad_rows(truth.labels, -1),
                ignore_regions=buckets.pad_rows(truth.ignore_regions),
            )
        return self._run("_loss_step", batch_inputs, *truth)

    def _loss_step(self, images: Tensor, *tensors: Tensor) -> dict[str, Tensor]:
        truth = BatchTruth(*tensors)
        features = self.extract_feat(images)
        outputs = self.rpn_head(features)
        cfg = self.train_cfg.get("rpn_proposal", self.test_cfg.rpn)
        proposals, _ = self.rpn_head.propose(outputs, truth.image_sizes, cfg)
        losses = self.rpn_head.batch_loss(outputs, truth)
        return losses | self.roi_head.batch_loss(features, proposals, truth)

    def _loss_by_image(self, images: Tensor, samples: SampleList) -> dict[str, Any]:
        losses = super().loss(images, samples)
        if not any(name.endswith("loss_cls") and "rpn" not in name for name in losses):
            # Every RoI lay in an ignore region. DDP still waits for each parameter's gradient.
            unused = [*self.roi_head.parameters(), *self.backbone.parameters()]
            losses["loss_cls"] = sum(weights.sum() for weights in unused) * 0
        return losses

    def predict(
        self, batch_inputs: Tensor, batch_data_samples: SampleList, rescale: bool = True
    ) -> SampleList:
        if "proposals" in batch_data_samples[0]:
            return super().predict(batch_inputs, batch_data_samples, rescale)
        if not self.is_batched("predicts"):
            return self._predict_by_image(batch_inputs, batch_data_samples, rescale)
        metas = [sample.metainfo for sample in batch_data_samples]
        found = self.find(batch_inputs, sizes_of(metas, batch_inputs.device))
        proposals = unpad(found.proposals, metas, rescale)
        for sample, instances in zip(batch_data_samples, proposals, strict=True):
            sample.pred_proposals = instances
        detections = unpad(found.detections, metas, rescale)
        return self.add_pred_to_datasample(batch_data_samples, detections)

    @torch.no_grad()
    def find(self, images: Tensor, image_sizes: Tensor, room: int = 1) -> Findings:
        """Detect in normalised images of (B, 2) width and height. `room` multiplies the caps."""
        *parts, dropped = self._run("_find_step", images, image_sizes, room=room).values()
        return Findings(Found(*parts[:3]), Found(*parts[3:]), dropped)

    def _find_step(self, images: Tensor, image_sizes: Tensor, room: int) -> dict[str, Tensor]:
        cfg = dict(self.test_cfg.rpn)
        cfg |= {cap: room * cfg[cap] for cap in ("nms_pre", "max_per_img") if cap in cfg}
        features = self.extract_feat(images)
        proposals, dropped = self.rpn_head.propose(self.rpn_head(features), image_sizes, cfg)
        detections = self.roi_head.detect(features, proposals, image_sizes)
        named = {f"proposal_{name}": part for name, part in proposals._asdict().items()}
        return detections._asdict() | named | {"dropped": dropped}

    def _predict_by_image(self, images: Tensor, samples: SampleList, rescale: bool) -> SampleList:
        features = self.extract_feat(images)
        proposals = self.rpn_head.predict(features, samples, rescale=False)
        for sample, found in zip(samples, proposals, strict=True):
            boxes = get_box_tensor(found.bboxes)
            if rescale:
                boxes = scale_boxes(boxes, [1 / factor for factor in sample.scale_factor])
            sample.pred_proposals = InstanceData(bboxes=boxes, scores=found.scores)
        detections = self.roi_head.predict(features, proposals, samples, rescale=rescale)
        return self.add_pred_to_datasample(samples, detections)


def _make_maps_contiguous(extractor: BaseRoIExtractor, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    """mmcv's compiled RoIAlign ignores strides, and would pool channels-last maps as noise."""
    maps, *others = inputs
    return [level.contiguous() for level in maps], *others

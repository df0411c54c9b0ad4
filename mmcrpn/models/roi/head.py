"""The RoI stage for a whole batch at once, at a fixed size."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from mmdet.models import BBoxHead, CrossEntropyLoss, L1Loss, SmoothL1Loss, StandardRoIHead
from mmdet.registry import MODELS
from mmdet.structures import SampleList
from mmdet.structures.bbox import get_box_tensor
from mmengine.logging import print_log
from mmengine.structures import InstanceData
from torch import Tensor
from torch.nn.modules.batchnorm import _BatchNorm

from mmcrpn.errors import InputError, check_setting
from mmcrpn.models.assigner import match_rule
from mmcrpn.models.batch import BatchTruth, sizes_of, truth_of, unpad
from mmcrpn.models.settings import BoxDeltas, check_plain_training, nms_threshold
from mmcrpn.ops import sampling, selection
from mmcrpn.ops.assignment import Assignment, assign
from mmcrpn.ops.gating import masked_mean
from mmcrpn.ops.selection import Found, take

# A box head that changes one of these has its own idea of targets or detections.
_REPLACED_METHODS = (
    *("loss_and_target", "loss", "get_targets", "_get_targets_single"),
    *("predict_by_feat", "_predict_by_feat_single"),
)


@MODELS.register_module()
class BatchedRoIHead(StandardRoIHead):
    """`StandardRoIHead` with no loop over images and no wait for the device.

    With a setting that it has no batched form of, such as OHEM, masks or soft NMS, it logs that
    setting and runs as `StandardRoIHead`.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.predicts_batched = _passes(self._prepare_prediction)
        self.trains_batched = (
            self.predicts_batched and bool(self.train_cfg) and _passes(self._prepare_training)
        )

    def _prepare_prediction(self) -> None:
        check_setting(self.with_bbox and not self.with_mask, "mask_head", "set", "None")
        head, kind = self.bbox_head, type(self.bbox_head)
        plain = all(getattr(kind, name, 0) is getattr(BBoxHead, name) for name in _REPLACED_METHODS)
        plain = plain and head.with_cls and head.with_reg
        check_setting(plain, "bbox_head", kind.__name__, "one with BBoxHead's losses and results")
        loss = head.loss_cls
        softmax = type(loss) is CrossEntropyLoss and not loss.use_sigmoid
        check_setting(softmax, "bbox_head.loss_cls", loss, "a softmax CrossEntropyLoss")
        nms_threshold(self.test_cfg or {})
        self.deltas = BoxDeltas(head.bbox_coder)

    def _prepare_training(self) -> None:
        check_plain_training(self.bbox_sampler, self.train_cfg, self.bbox_head, "rcnn")
        loss = self.bbox_head.loss_bbox
        check_setting(type(loss) in (L1Loss, SmoothL1Loss), "loss_bbox", loss, "L1 or smooth L1")
        counts_padding = any(isinstance(layer, _BatchNorm) for layer in self.modules())
        check_setting(not counts_padding, "bbox_head.norm_cfg", "BN", "None or GN")
        self.rule = match_rule(self.bbox_assigner)

    def loss(
        self,
        x: Sequence[Tensor],
        rpn_results_list: list[InstanceData],
        batch_data_samples: SampleList,
    ) -> dict[str, Tensor]:
        if not self.trains_batched:
            return super().loss(x, rpn_results_list, batch_data_samples)
        return self.batch_loss(x, _stack(rpn_results_list), truth_of(batch_data_samples))

    def predict_bbox(
        self,
        x: Sequence[Tensor],
        batch_img_metas: list[dict[str, Any]],
        rpn_results_list: list[InstanceData],
        rcnn_test_cfg: Any,
        rescale: bool = False,
    ) -> list[InstanceData]:
        if not self.predicts_batched or rcnn_test_cfg is not self.test_cfg:
            return super().predict_bbox(
                x, batch_img_metas, rpn_results_list, rcnn_test_cfg, rescale
            )
        found = self.detect(x, _stack(rpn_results_list), sizes_of(batch_img_metas, x[0].device))
        return unpad(found, batch_img_metas, rescale)

    def batch_loss(
        self, x: Sequence[Tensor], proposals: Found, truth: BatchTruth
    ) -> dict[str, Tensor]:
        head, sampler = self.bbox_head, self.bbox_sampler
        candidates, assignment = self.assign(proposals, truth)
        priority = torch.rand_like(assignment.best_iou)
        sampled = sampling.sample_balanced(
            assignment.positive, assignment.negative, priority, sampler.num, sampler.pos_fraction
        )
        chosen, real = sampling.draw(sampled, priority, sampler.num)
        rois, matched = take(candidates, chosen), assignment.matched.gather(1, chosen)
        positive = assignment.positive.gather(1, chosen) & real
        labels = truth.labels.gather(1, matched).where(positive, head.num_classes)

        logits, deltas = self._score(x, rois)
        deltas = take(deltas, labels.clamp(max=deltas.shape[2] - 1)[..., None])[:, :, 0]
        pair = self.deltas.regression_pair(deltas, rois, take(truth.objects, matched), positive)
        count = real.sum().clamp(min=1)
        return {
            "loss_cls": head.loss_cls(
                logits.flatten(0, 1), labels.flatten(), real.flatten(), avg_factor=count
            ),
            "acc": 100 * masked_mean(logits.argmax(-1) == labels, real),
            "loss_bbox": head.loss_bbox(*pair, avg_factor=count),
        }

    def assign(self, proposals: Found, truth: BatchTruth) -> tuple[Tensor, Assignment]:
        """The (B, N, 4) boxes to sample from, and what each is."""
        usable = proposals.scores > 0
        found = assign(proposals.boxes, usable, truth.objects, truth.ignore_regions, self.rule)
        if not self.bbox_sampler.add_gt_as_proposals:
            return proposals.boxes, found
        real = truth.labels >= 0
        itself = torch.arange(real.shape[1], device=real.device).expand_as(real)
        objects = Assignment(real, torch.zeros_like(real), itself, real.to(found.best_iou))
        joined = (torch.cat(parts, dim=1) for parts in zip(objects, found, strict=True))
        return torch.cat([truth.objects, proposals.boxes], dim=1), Assignment(*joined)

    def detect(self, x: Sequence[Tensor], proposals: Found, image_sizes: Tensor) -> Found:
        cfg, classes = self.test_cfg, self.bbox_head.num_classes
        most = proposals.scores.shape[1]
        proposals = selection.trim(proposals)
        logits, deltas = self._score(x, proposals.boxes)
        scores = logits.softmax(-1)[..., :-1].transpose(1, 2)
        counts = (scores > cfg.score_thr) & (proposals.scores[:, None] > 0)
        scores, order = selection.best(scores * counts, most)
        boxes = self.deltas.decode(proposals.boxes[:, None], deltas.transpose(1, 2), image_sizes)
        boxes = take(boxes.expand(-1, classes, -1, -1), order)
        limit = cfg.max_per_img if cfg.max_per_img > 0 else classes * most
        return selection.select(boxes, scores, nms_threshold(cfg), limit)

    def _score(self, x: Sequence[Tensor], boxes: Tensor) -> tuple[Tensor, Tensor]:
        """For (B, K, 4) boxes: (B, K, classes + 1) logits, and (B, K, classes or 1, 4) deltas."""
        images, count = boxes.shape[:2]
        index = torch.arange(images, device=boxes.device)[:, None, None].expand(-1, count, 1)
        results = self._bbox_forward(x, torch.cat([index.to(boxes), boxes], dim=2).flatten(0, 1))
        logits, deltas = results["cls_score"].float(), results["bbox_pred"].float()
        return logits.reshape(images, count, -1), deltas.reshape(images, count, -1, 4)


def _passes(preparation: Callable[[], None]) -> bool:
    try:
        preparation()
    except InputError as reason:
        print_log(f"The RoI stage runs one image at a time. For batches, {reason}", "current")
        return False
    return True


def _stack(proposals: list[InstanceData]) -> Found:
    """Their own scores are not needed, and proposals from a file may have none."""
    boxes = [get_box_tensor(found.bboxes) for found in proposals]
    return selection.stack(boxes)

"""mmdet's assigner settings, applied by `mmcrpn.ops.assignment`."""

from typing import Any

import torch
from mmdet.models.task_modules import AssignResult, BboxOverlaps2D, MaxIoUAssigner
from mmdet.registry import TASK_UTILS
from mmdet.structures.bbox import get_box_tensor
from mmengine.structures import InstanceData

from mmcrpn.errors import check_setting
from mmcrpn.models.batch import pad_truth
from mmcrpn.ops.assignment import MatchRule, assign


@TASK_UTILS.register_module()
class IgnoreAwareAssigner(MaxIoUAssigner):
    """`MaxIoUAssigner` that honours ignore regions by default, even in an image with no objects.

    Its memory does not grow with the number of objects.
    """

    def __init__(self, *args: Any, ignore_iof_thr: float = 0.5, **kwargs: Any) -> None:
        super().__init__(*args, ignore_iof_thr=ignore_iof_thr, **kwargs)
        self.rule = match_rule(self)

    def assign(
        self,
        pred_instances: InstanceData,
        gt_instances: InstanceData,
        gt_instances_ignore: InstanceData | None = None,
        **kwargs: Any,
    ) -> AssignResult:
        priors = get_box_tensor(pred_instances.priors)
        if len(priors) == 0:
            return super().assign(pred_instances, gt_instances)
        usable = priors.new_ones(1, len(priors), dtype=torch.bool)
        objects, regions = pad_truth([gt_instances], [gt_instances_ignore])
        found = assign(priors, usable, objects, regions, self.rule)
        # mmdet's coding: -1 does not train, 0 is background, and objects count from 1.
        numbers = torch.where(found.positive, found.matched + 1, found.negative.long() - 1)[0]
        labels = torch.cat([gt_instances.labels.new_full((1,), -1), gt_instances.labels])
        return AssignResult(
            len(gt_instances), numbers, found.best_iou[0], labels[numbers.clamp(min=0)]
        )


def match_rule(assigner: object) -> MatchRule:
    """Read the thresholds of a `MaxIoUAssigner`, and refuse settings that would be lost."""
    check_setting(
        type(assigner) in (MaxIoUAssigner, IgnoreAwareAssigner),
        "assigner.type",
        type(assigner).__name__,
        "IgnoreAwareAssigner or MaxIoUAssigner",
    )
    settings = vars(assigner)
    fixed = {"gt_max_assign_all": True, "ignore_wrt_candidates": True, "perm_repeat_gt_cfg": None}
    for name, default in fixed.items():
        check_setting(settings[name] == default, f"assigner.{name}", settings[name], str(default))
    overlap = type(settings["iou_calculator"])
    check_setting(
        overlap is BboxOverlaps2D, "assigner.iou_calculator", overlap.__name__, "BboxOverlaps2D"
    )
    negative = settings["neg_iou_thr"]
    low, high = negative if isinstance(negative, tuple | list) else (0.0, negative)
    positive = settings["pos_iou_thr"]
    check_setting(0 < positive <= 1, "assigner.pos_iou_thr", positive, "above 0 and at most 1")
    check_setting(0 <= low < high <= 1, "assigner.neg_iou_thr", negative, "above 0 and at most 1")
    return MatchRule(
        positive_iou=positive,
        negative_iou=(low, high),
        best_anchor_iou=settings["min_pos_iou"] if settings["match_low_quality"] else None,
        ignore_share=settings["ignore_iof_thr"] if settings["ignore_iof_thr"] > 0 else None,
    )

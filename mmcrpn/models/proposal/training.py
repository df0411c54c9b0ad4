"""How the proposal heads train: assignment, sampling and the losses, for a whole batch at once."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from mmcrpn.errors import check_setting
from mmcrpn.models.assigner import match_rule
from mmcrpn.models.batch import BatchTruth
from mmcrpn.models.proposal.anchors import AnchorGrid
from mmcrpn.models.settings import check_plain_training
from mmcrpn.ops import boxes, cascade, sampling
from mmcrpn.ops.assignment import Assignment, assign
from mmcrpn.ops.gating import masked_mean
from mmcrpn.ops.selection import take

SAMPLINGS = ("nested", "refill")
# A sample is hard when its true class gets less than this probability.
HARD_SCORE = 0.5


class CascadeCriterion:
    """The training policy of a `CRPNHead`, read from its `train_cfg`.

    A call has fixed shapes and never waits for the device.
    """

    def __init__(self, head: Any, stage_batches: Sequence[int] | None, mode: str) -> None:
        check_plain_training(head.sampler, head.train_cfg, head, "rpn")
        check_setting(mode in SAMPLINGS, "rpn_head.sampling", mode, f"one of {SAMPLINGS}")
        stages = head.num_stages
        self.batches = stage_batches or [head.sampler.num * left for left in range(stages, 0, -1)]
        check_setting(
            len(self.batches) == stages and min(self.batches) >= 1,
            "rpn_head.stage_batches",
            stage_batches,
            f"a size of 1 or more for each of the {stages} stages (num_stages)",
        )
        self.head = head
        self.refill = mode == "refill"
        self.rule = match_rule(head.assigner)
        self.positive_share = head.sampler.pos_fraction
        self.allowed_border = head.train_cfg.get("allowed_border", -1)

    def __call__(
        self,
        log_scores: Tensor,
        deltas: Tensor,
        gate_weights: Tensor | None,
        grid: AnchorGrid,
        truth: BatchTruth,
    ) -> dict[str, Tensor]:
        """The losses and the figures to log, for a head's `CascadeOutputs`."""
        assignment = self.assign(grid, truth)
        priority = torch.rand_like(assignment.best_iou)
        reached = self.head.loss_cls.reaches_stage(log_scores, assignment.positive)
        sampled = self.sample(assignment, reached, gate_weights, priority)

        sizes: list[Any] = [size * len(deltas) for size in self.batches]
        if len(sizes) == 1 and gate_weights is None:
            # As `RPNHead` counts: the samples found, and at least one of each kind in an image.
            kinds = torch.stack([assignment.positive, assignment.negative])
            sizes = [(kinds & sampled).sum(dim=2).clamp(min=1).sum()]
        losses = self.head.loss_cls(log_scores, assignment.positive, sampled, sizes, per_stage=True)
        logged = {
            f"loss_rpn_cls_{stage}" if len(losses) > 1 else "loss_rpn_cls": loss
            for stage, loss in enumerate(losses, start=1)
        }
        pair = self._regression_pair(deltas, grid, truth, assignment, priority)
        logged["loss_rpn_bbox"] = self.head.loss_bbox(*pair, avg_factor=sizes[-1])
        if gate_weights is not None:
            logged |= self.head.gate.loss(gate_weights, assignment, losses[-1])
        return logged | _mining_figures(log_scores, assignment, reached, sampled)

    def assign(self, grid: AnchorGrid, truth: BatchTruth) -> Assignment:
        usable = (grid.origins < truth.padded_sizes[:, None]).all(-1)
        if self.allowed_border >= 0:
            usable &= boxes.inside_image(grid.anchors, truth.image_sizes, self.allowed_border)
        return assign(grid.anchors, usable, truth.objects, truth.ignore_regions, self.rule)

    def sample(
        self, assignment: Assignment, reached: Tensor, gate_weights: Tensor | None, priority: Tensor
    ) -> Tensor:
        """(T, B, N): each stage's batch. The gate truncates that of the last stage."""
        if gate_weights is not None:
            kept = self.head.gate.keeps(gate_weights, assignment)
            reached = torch.cat([reached[:-1], reached[-1:] & kept])
        return sampling.sample_stages(
            assignment.positive,
            assignment.negative,
            reached,
            priority,
            self.batches,
            self.positive_share,
            self.refill,
        )

    def _regression_pair(
        self,
        deltas: Tensor,
        grid: AnchorGrid,
        truth: BatchTruth,
        assignment: Assignment,
        priority: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """Regress a plain RPN's batch of positives. Unlike in the paper, rejected ones count."""
        size = self.batches[-1]
        chosen, real = sampling.draw(assignment.positive, priority, int(size * self.positive_share))
        objects = take(truth.objects, assignment.matched.gather(1, chosen))
        anchors = grid.anchors[chosen]
        return self.head.deltas.regression_pair(take(deltas, chosen), anchors, objects, real)


@torch.no_grad()
def _mining_figures(
    log_scores: Tensor, assignment: Assignment, reached: Tensor, sampled: Tensor
) -> dict[str, Tensor]:
    """The share of anchors rejected up to each stage, and of hard ones in the last batch."""
    figures = {}
    for stage, survives in enumerate(reached[1:], start=1):
        figures[f"rejected_pos_{stage}"] = masked_mean(~survives, assignment.positive)
        figures[f"rejected_neg_{stage}"] = masked_mean(~survives, assignment.negative)
    hard = cascade.true_class_scores(log_scores[-1], assignment.positive) < math.log(HARD_SCORE)
    figures["hard_share"] = masked_mean(hard, sampled[-1])
    return figures

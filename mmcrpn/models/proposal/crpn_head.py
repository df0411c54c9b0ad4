"""C-RPNs: a cascade of region proposal networks."""

from collections.abc import Mapping, Sequence
from inspect import signature
from typing import Any, NamedTuple

import torch
from mmdet.models import RPNHead
from mmdet.registry import MODELS
from mmdet.structures import SampleList
from mmengine.structures import InstanceData
from torch import Tensor, nn
from torch.nn.functional import logsigmoid, relu

from mmcrpn.errors import check_setting
from mmcrpn.models.batch import BatchTruth, gather_truth, sizes_of, unpad
from mmcrpn.models.proposal import survivors
from mmcrpn.models.proposal.anchors import Anchors
from mmcrpn.models.proposal.gate import ProbaNetGate
from mmcrpn.models.proposal.loss import CascadeRejectionLoss
from mmcrpn.models.proposal.taps import read_taps
from mmcrpn.models.proposal.training import CascadeCriterion
from mmcrpn.models.settings import BoxDeltas, nms_threshold
from mmcrpn.ops import cascade, gating, selection
from mmcrpn.ops.selection import Found

MAX_STAGES = 4
LOWEST_LOG_SCORE = -80.0


class CascadeOutputs(NamedTuple):
    """What the head computes for the anchors of all levels, in mmdet's anchor order."""

    log_scores: Tensor  # (T, B, N, 2): s_t, background first.
    deltas: Tensor  # (B, N, 4)
    gate_weights: Tensor | None  # (B, N)
    grid_sizes: tuple[tuple[int, int], ...]  # (H, W) of each level.


@MODELS.register_module()
class CRPNHead(RPNHead):
    """A proposal head whose early stages reject easy anchors, so that later ones see hard ones.

    The last stage has `RPNHead`'s layers and alone regresses boxes; with one stage the two heads
    are the same. Arguments not listed are `RPNHead`'s.

    Args:
        num_stages: T, from 1 to 4.
        taps: The backbone outputs that the stages read, by name or position, shallow first; the
            last `num_stages` are used. With None, the cascade runs on every level of a pyramid,
            and a stage reads the input of the stage before plus that stage's hidden features.
        feature_chain: Whether a stage mixes in the features of the stage before.
        score_chain: Whether a stage mixes in the scores of the stage before.
        fusion_rate: lambda_f, the share that either chain takes from the stage before.
        stage_batches: Anchors that each stage trains on, per image. By default multiples of
            `train_cfg.sampler.num`, as in the paper's 1024, 768, 512 and 256.
        sampling: "nested" draws a stage's batch from the batch before; "refill" from all anchors
            that have not been rejected.
        gate: Arguments of `ProbaNetGate`, to weight the last stage's scores. None for no gate.
        loss_cls: A `CascadeRejectionLoss`. A `CrossEntropyLoss` is read as one with defaults.
    """

    def __init__(
        self,
        in_channels: int,
        num_stages: int = MAX_STAGES,
        taps: Sequence[str | int] | None = None,
        feature_chain: bool = True,
        score_chain: bool = True,
        fusion_rate: float = 0.1,
        stage_batches: Sequence[int] | None = None,
        sampling: str = "nested",
        gate: Mapping[str, Any] | None = None,
        loss_cls: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(in_channels, loss_cls=_as_cascade_loss(loss_cls or {}), **kwargs)
        self.num_stages = num_stages
        self._check_stages(taps, fusion_rate)
        self.taps = None if taps is None else tuple(taps[-num_stages:])
        self.feature_rate = fusion_rate if feature_chain else 0.0
        self.score_rate = fusion_rate if score_chain else 0.0
        self.early_stages = nn.ModuleList(self._make_stage() for _ in range(num_stages - 1))
        self.gate = (
            None if gate is None else ProbaNetGate(self.feat_channels, self.num_base_priors, **gate)
        )
        self.anchors = Anchors(self.prior_generator)
        self.deltas = BoxDeltas(self.bbox_coder)
        if self.test_cfg:
            nms_threshold(self.test_cfg)
        if self.train_cfg:
            self.criterion = CascadeCriterion(self, stage_batches, sampling)

    def _check_stages(self, taps: Sequence[str | int] | None, fusion_rate: float) -> None:
        stages = self.num_stages
        check_setting(stages in range(1, MAX_STAGES + 1), "rpn_head.num_stages", stages, "1 to 4")
        check_setting(
            0 <= fusion_rate < 1, "rpn_head.fusion_rate", fusion_rate, "at least 0 and under 1"
        )
        self.loss_cls.weights(stages)
        if taps is None:
            check_setting(
                stages == 1 or self.feat_channels == self.in_channels,
                "rpn_head.feat_channels",
                self.feat_channels,
                f"in_channels ({self.in_channels}) when several stages run without taps",
            )
        else:
            check_setting(
                not isinstance(taps, str) and len(taps) >= stages,
                "rpn_head.taps",
                taps,
                f"a list with an entry for each of the {stages} stages (num_stages)",
            )

    def _make_stage(self) -> nn.Module:
        outputs = self.num_base_priors * self.cls_out_channels
        return nn.ModuleDict(
            {
                "rpn_conv": nn.Conv2d(self.in_channels, self.feat_channels, 3, padding=1),
                "rpn_cls": nn.Conv2d(self.feat_channels, outputs, 1),
            }
        )

    def forward(self, x: Sequence[Tensor]) -> CascadeOutputs:
        levels = [[level] for level in x] if self.taps is None else [read_taps(x, self.taps)]
        self._check_levels(levels)
        log_scores, deltas, weights = zip(*map(self._run_level, levels), strict=True)
        return CascadeOutputs(
            torch.cat(log_scores, dim=2),
            torch.cat(deltas, dim=1),
            None if self.gate is None else torch.cat(weights, dim=1),
            tuple((level[-1].shape[2], level[-1].shape[3]) for level in levels),
        )

    def _check_levels(self, levels: list[list[Tensor]]) -> None:
        check_setting(
            len(levels) == self.prior_generator.num_levels,
            "rpn_head.anchor_generator.strides",
            [stride for stride, _ in self.prior_generator.strides],
            f"one stride for each of the {len(levels)} maps that the head runs on (if those are "
            "layers for the stages to read, set rpn_head.taps)",
        )
        channels = [int(found.shape[1]) for level in levels for found in level]
        check_setting(
            set(channels) == {self.in_channels},
            "rpn_head.in_channels",
            self.in_channels,
            f"the channel count of every map that the head reads, {channels}",
        )

    def _run_level(self, maps: list[Tensor]) -> tuple[Tensor, Tensor, Any]:
        stages = [*self.early_stages, self]
        current = chained = maps[0]
        hidden = [relu(stages[0].rpn_conv(chained))]
        if (alive := survivors.few_alive(self, hidden[0])) is not None:
            return survivors.run(self, alive, maps, hidden[0])
        for index, stage in enumerate(stages[1:], start=1):
            current = current + hidden[-1] if self.taps is None else maps[index]
            chained = cascade.feature_chain(chained, current, self.feature_rate)
            hidden.append(relu(stage.rpn_conv(chained)))
        return self.read_out(hidden)

    def read_out(self, hidden: list[Tensor]) -> tuple[Tensor, Tensor, Any]:
        """One level's part of `CascadeOutputs`, from each stage's hidden features."""
        pairs = zip([*self.early_stages, self], hidden, strict=True)
        scores = torch.stack([self._log_scores(stage.rpn_cls(maps)) for stage, maps in pairs])
        scores = cascade.score_chain(scores, self.score_rate)
        deltas = _per_anchor(self.rpn_reg(hidden[-1]), 4)
        if self.gate is None:
            return scores, deltas, None
        logits = _per_anchor(self.gate(hidden[-1]), 1)[..., 0]
        scores = torch.cat([scores[:-1], gating.weight_scores(scores[-1], logits)[None]])
        return scores, deltas, logits.sigmoid()

    def margin(self, logits: Tensor) -> Tensor:
        """(B, N): the log odds of an object."""
        # mmdet puts the object class first. A two-class softmax is the sigmoid of the difference.
        logits = _per_anchor(logits, self.cls_out_channels)
        return logits[..., 0] if self.use_sigmoid_cls else logits[..., 0] - logits[..., 1]

    def _log_scores(self, logits: Tensor) -> Tensor:
        margin = self.margin(logits)
        return logsigmoid(torch.stack([-margin, margin], dim=-1))

    def loss_by_feat(
        self,
        log_scores: Tensor,
        deltas: Tensor,
        gate_weights: Tensor | None,
        grid_sizes: tuple[tuple[int, int], ...],
        batch_gt_instances: list[InstanceData],
        batch_img_metas: list[dict[str, Any]],
        batch_gt_instances_ignore: list[InstanceData | None] | None = None,
    ) -> dict[str, Tensor]:
        truth = gather_truth(batch_gt_instances, batch_gt_instances_ignore, batch_img_metas)
        return self.batch_loss(CascadeOutputs(log_scores, deltas, gate_weights, grid_sizes), truth)

    def batch_loss(self, outputs: CascadeOutputs, truth: BatchTruth) -> dict[str, Tensor]:
        log_scores, deltas, gate_weights, grid_sizes = outputs
        return self.criterion(log_scores, deltas, gate_weights, self.anchors(grid_sizes), truth)

    def loss_and_predict(
        self, x: Sequence[Tensor], batch_data_samples: SampleList, proposal_cfg: Any = None
    ) -> tuple[dict[str, Tensor], list[InstanceData]]:
        losses, proposals = super().loss_and_predict(x, batch_data_samples, proposal_cfg)
        # With no RoI at all, mmdet's RoI heads give some parameters no gradient and DDP fails.
        return losses, [
            found if len(found) else _whole_image(sample.img_shape, found)
            for found, sample in zip(proposals, batch_data_samples, strict=True)
        ]

    def stages_reached(self, log_scores: Tensor) -> Tensor:
        """(T, B, N): which anchors reach each stage when the true class is unknown.

        Only confident background is rejected; confident objects are the best proposals.
        """
        background = log_scores[..., cascade.BACKGROUND]
        return cascade.reaches_stage(background, self.loss_cls.reject_threshold)

    def predict_by_feat(
        self,
        *outputs: Any,
        batch_img_metas: list[dict[str, Any]],
        cfg: Any = None,
        rescale: bool = False,
    ) -> list[InstanceData]:
        sizes = sizes_of(batch_img_metas, outputs[0].device)
        found, _ = self.propose(CascadeOutputs(*outputs), sizes, cfg or self.test_cfg)
        return unpad(found, batch_img_metas, rescale)

    @torch.no_grad()
    def propose(
        self, outputs: CascadeOutputs, image_sizes: Tensor, cfg: Mapping[str, Any]
    ) -> tuple[Found, Tensor]:
        """`RPNHead`'s proposals, of the anchors that no stage rejected.

        Also returns (B,): a bound on the score of any anchor that was dropped for lack of room.
        """
        # A score of 0 would mean padding.
        scores = outputs.log_scores[-1, ..., cascade.OBJECT].clamp(min=LOWEST_LOG_SCORE).exp()
        scores = scores * self.stages_reached(outputs.log_scores)[-1]
        room = cfg["nms_pre"] if cfg.get("nms_pre", -1) > 0 else scores.shape[1]
        levels, start = [], 0
        for level, (height, width) in enumerate(outputs.grid_sizes):
            end = start + height * width * self.num_base_priors
            best, places = selection.best(scores[:, start:end], room)
            deltas = selection.take(outputs.deltas, places + start)
            levels.append((best, self.anchors.at(level, places, width), deltas))
            start = end
        scores, anchors, deltas = (torch.stack(part, dim=1) for part in zip(*levels, strict=True))
        boxes = self.deltas.decode(anchors, deltas, image_sizes)
        sides = boxes[..., 2:] - boxes[..., :2]
        large = sides.amin(dim=-1) > cfg.get("min_bbox_size", -1)
        found = selection.select(boxes, scores * large, nms_threshold(cfg), cfg["max_per_img"])
        dropped = scores[..., -1].amax(dim=1).maximum(found.scores[:, -1])
        return found._replace(labels=torch.zeros_like(found.labels)), dropped

    def as_maps(self, values: Tensor, grid_sizes: Sequence[tuple[int, int]]) -> list[Tensor]:
        """Turn (B, N, C) into one (B, A * C, H, W) map for each level."""
        counts = [height * width * self.num_base_priors for height, width in grid_sizes]
        return [
            level.reshape(len(values), *size, -1).permute(0, 3, 1, 2)
            for level, size in zip(values.split(counts, dim=1), grid_sizes, strict=True)
        ]


def _per_anchor(maps: Tensor, channels: int) -> Tensor:
    """(B, A * C, H, W) to (B, N, C), in at least fp32."""
    values = maps.permute(0, 2, 3, 1).reshape(len(maps), -1, channels)
    return values.to(torch.promote_types(values.dtype, torch.float32))


def _as_cascade_loss(loss_cls: Mapping[str, Any]) -> dict[str, Any]:
    """Accept the `CrossEntropyLoss` that a config inherits when only the head's type changes."""
    kind = loss_cls.get("type", "CascadeRejectionLoss")
    if str(kind).removeprefix("mmdet.") in ("CrossEntropyLoss", "CascadeRejectionLoss"):
        unknown = loss_cls.keys() - {"type", "_scope_", *signature(CascadeRejectionLoss).parameters}
        check_setting(
            not unknown, "rpn_head.loss_cls", dict(loss_cls), f"without {sorted(unknown)}"
        )
        return {**loss_cls, "type": "CascadeRejectionLoss"}
    check_setting(
        hasattr(MODELS.get(kind) if isinstance(kind, str) else kind, "reaches_stage"),
        "rpn_head.loss_cls.type",
        kind,
        "CascadeRejectionLoss or a subclass",
    )
    return dict(loss_cls)


def _whole_image(image_shape: Sequence[int], like: InstanceData) -> InstanceData:
    height, width = image_shape[:2]
    return InstanceData(
        bboxes=like.scores.new_tensor([[0, 0, width, height]]),
        scores=like.scores.new_zeros(1),
        labels=like.labels.new_zeros(1).long(),
    )

"""The detectors of the study: a shipped config each, and what is changed in its model."""

from dataclasses import dataclass, field
from typing import Any

RECIPE = "crpn_r18_recipe.py"


@dataclass(frozen=True)
class Row:
    title: str
    config: str = RECIPE
    changes: dict[str, Any] = field(default_factory=dict)
    strides: list[int] | None = None  # In place of the recipe's fitted ones.


def _stages(weights: list[float]) -> dict[str, Any]:
    return {"rpn_head.num_stages": len(weights), "rpn_head.loss_cls.stage_weights": weights}


def _chains(feature: bool, score: bool) -> dict[str, Any]:
    return {"rpn_head.feature_chain": feature, "rpn_head.score_chain": score}


HEADLINE = {
    "vgg16": Row("Faster R-CNN, VGG16", "faster-rcnn_vgg16_voc.py"),
    "r50-fpn": Row("Faster R-CNN, R50-FPN", "faster-rcnn_r50_fpn_coco.py"),
    "recipe": Row("Recipe"),
    "1-stage": Row("Recipe with one stage", changes=_stages([1])),
}
PAPERS = {
    "crpn": Row("With C-RPNs' published cascade", "crpn_vgg16_voc.py"),
    "probanet": Row("With ProbaNet's published gate", "probanet_vgg16_voc.py"),
    "ohem": Row("With OHEM", "faster-rcnn_vgg16_ohem_10e_voc07.py"),
    "focal": Row("With focal loss", "faster-rcnn_vgg16_focal_10e_voc07.py"),
}
CASCADE = {
    "2-stages": Row("Two stages", changes=_stages([0.5, 1])),
    "3-stages": Row("Three stages", changes=_stages([0.25, 0.5, 1])),
    "no-chains": Row("Neither chain", changes=_chains(False, False)),
    "feature-chain": Row("Feature chain alone", changes=_chains(True, False)),
    "score-chain": Row("Score chain alone", changes=_chains(False, True)),
    "paper-cascade": Row(
        "The paper's weights, sampling and rejection",
        changes={
            "rpn_head.sampling": "nested",
            "rpn_head.loss_cls": {"stage_weights": None, "reject_positives": True},
        },
    ),
    "gate": Row("With ProbaNet's gate", changes={"rpn_head.gate": {}}),
}
INGREDIENTS = {
    "stride-16": Row("One map at stride 16, not a pyramid from 4", strides=[16]),
    "stock-anchors": Row(
        "MMDetection's anchors",
        changes={"rpn_head.anchor_generator": {"scales": [8], "ratios": [0.5, 1, 2]}},
    ),
    "stock-assignment": Row(
        "MMDetection's overlap thresholds",
        changes={
            "train_cfg.rpn.assigner": {"pos_iou_thr": 0.7, "neg_iou_thr": 0.3, "min_pos_iou": 0.3}
        },
    ),
    "plain-features": Row(
        "A frozen first stage, and no BN in the pyramid",
        changes={"backbone.frozen_stages": 1, "neck.norm_cfg": None},
    ),
}
ROWS = HEADLINE | PAPERS | CASCADE | INGREDIENTS
TABLES = {
    "headline": list(HEADLINE),
    "voc": ["vgg16", "recipe"],
    "papers": ["vgg16", *PAPERS],
    "cascade": ["recipe", "1-stage", *CASCADE],
    "ingredients": ["recipe", *INGREDIENTS],
}

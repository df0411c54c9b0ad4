"""The detectors of the study: a shipped config each, and what is changed in its model."""

from dataclasses import dataclass, field
from typing import Any

RECIPE = "crpn_r18_recipe.py"


@dataclass(frozen=True)
class Row:
    title: str
    config: str
    changes: dict[str, Any] = field(default_factory=dict)


def _stages(weights: list[float]) -> dict[str, Any]:
    return {"rpn_head.num_stages": len(weights), "rpn_head.loss_cls.stage_weights": weights}


HEADLINE = {
    "vgg16": Row("Faster R-CNN, VGG16", "faster-rcnn_vgg16_voc.py"),
    "r50-fpn": Row("Faster R-CNN, R50-FPN", "faster-rcnn_r50_fpn_coco.py"),
    "recipe": Row("Recipe", RECIPE),
    "1-stage": Row("Recipe with one stage", RECIPE, _stages([1])),
}
ROWS = HEADLINE
TABLES = {"headline": list(HEADLINE)}

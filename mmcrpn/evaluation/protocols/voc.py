"""Pascal VOC's average precision at IoU 0.5."""

from collections.abc import Callable

import numpy as np

from mmcrpn.evaluation.curves import Curve, mean_defined
from mmcrpn.evaluation.matching import MATCH_IOU, Matches, class_curves, match
from mmcrpn.evaluation.overlaps import find_pairs
from mmcrpn.evaluation.records import Detections, Objects, Truth
from mmcrpn.evaluation.scores import Scores


def score(truth: Truth, detections: Detections, average: Callable[[Curve], float]) -> Scores:
    counts = np.bincount(detections.label, minlength=len(truth.classes)).tolist()
    rows = {
        name: {
            "objects": curve.objects,
            "detections": count,
            "recall": curve.final_recall,
            "ap50": average(curve),
        }
        for name, curve, count in zip(truth.classes, curves(truth, detections), counts, strict=True)
    }
    return Scores({"ap50": mean_defined(row["ap50"] for row in rows.values())}, "classes", rows)


def curves(truth: Truth, detections: Detections) -> list[Curve]:
    detections = detections.best_first()
    matches = match_objects(truth.objects, detections)
    return class_curves(truth, detections, matches, truth.objects.ignored)


def match_objects(objects: Objects, detections: Detections) -> Matches:
    """Offer each detection only its closest object, even if that is taken or difficult."""
    pairs = find_pairs(detections, objects, MATCH_IOU)
    on_region = objects.region[pairs.object]
    choices = pairs[~on_region & (pairs.iou >= MATCH_IOU)].closest()
    matches = match(choices, len(detections), objects.ignored, reusable=objects.ignored)
    # VOC itself has no ignore regions. Other sets do, and they excuse as in COCO and Caltech.
    return matches.excusing(pairs.detection[on_region])

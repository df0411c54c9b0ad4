"""How well a detector counts, and the score threshold at which it counts best."""

import numpy as np

from mmcrpn.evaluation.protocols.voc import match_objects
from mmcrpn.evaluation.records import Boxes, Detections, Truth

THRESHOLDS = np.arange(5, 100) / 100


def countable(truth: Truth, detections: Detections) -> Detections:
    """Leave out the detections on ignore regions and difficult objects, which have no count."""
    detections = detections.best_first()
    matches = match_objects(truth.objects, detections)
    return detections[matches.true | matches.false]


def count(truth: Truth, boxes: Boxes) -> np.ndarray:
    """(images, classes)."""
    shape = len(truth.images), len(truth.classes)
    cells = boxes.image * shape[1] + boxes.label
    return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)


def true_counts(truth: Truth) -> np.ndarray:
    return count(truth, truth.objects[~truth.objects.ignored])


def best_threshold(truth: Truth, detections: Detections) -> float:
    """The middle one of those with the least error, summed over photos and classes."""
    wanted, found = true_counts(truth), countable(truth, detections)
    errors = np.array(
        [abs(count(truth, found[found.score >= score]) - wanted).sum() for score in THRESHOLDS]
    )
    best = THRESHOLDS[errors == errors.min()]
    return float(best[len(best) // 2])

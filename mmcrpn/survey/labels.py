"""Detections as labels, beside a copy of each photo, to correct and then train on."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mmcrpn.evaluation.records import from_corners
from mmcrpn.files import atomic_write, write_text
from mmcrpn.inference.detector import Result
from mmcrpn.survey.photos import Photo

LABELME_VERSION = "5.5.0"


def write_labels(folder: Path, kind: str, photo: Photo, result: Result) -> bool:
    """Returns False for a label file that exists, since someone may have corrected it."""
    image = folder / f"{photo.stem}{photo.path.suffix}"
    labels = folder / f"{photo.stem}{'.json' if kind == 'labelme' else '.txt'}"
    if labels.exists():
        return False
    with photo.path.open("rb") as source, atomic_write(image, durable=False) as copy:
        shutil.copyfileobj(source, copy)
    text = _labelme(result, image.name) if kind == "labelme" else _yolo(result)
    write_text(labels, text, durable=False)
    return True


def write_yolo_classes(folder: Path, classes: Sequence[str]) -> None:
    if not (path := folder / "classes.txt").exists():
        write_text(path, "".join(f"{' '.join(name.split())}\n" for name in classes))


def _labelme(result: Result, image_name: str) -> str:
    corners = result.boxes.astype(float).round(2).reshape(-1, 2, 2).tolist()
    shapes = [
        {
            "label": result.classes[label],
            "points": points,
            "group_id": None,
            "description": f"model-labelled, score {score:.2f}",
            "shape_type": "rectangle",
            "flags": {},
        }
        for points, score, label in zip(corners, result.scores, result.labels, strict=True)
    ]
    content = {"version": LABELME_VERSION, "flags": {}, "shapes": shapes, "imagePath": image_name}
    width, height = result.size
    return json.dumps(content | {"imageData": None, "imageHeight": height, "imageWidth": width})


def _yolo(result: Result) -> str:
    boxes = from_corners(result.boxes)
    boxes[:, :2] += boxes[:, 2:] / 2
    rows = zip(result.labels, boxes / np.tile(result.size, 2), strict=True)
    return "".join(f"{label} {x:.7f} {y:.7f} {w:.7f} {h:.7f}\n" for label, (x, y, w, h) in rows)

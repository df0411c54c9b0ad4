"""Choosing what to train on and what to validate on."""

import math
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from mmcrpn.data_converters.folders import store_image
from mmcrpn.data_converters.records import Box, Picture, Rect, Splits
from mmcrpn.data_converters.repairs import clip
from mmcrpn.errors import InputError
from mmcrpn.inference.pixels import read_pixels

# One in this many photos, or of a photo's objects, is held out.
ONE_IN = 5
FEWEST_PHOTOS = 10
MOST_HELD_OUT = 200
# Photos that follow each other look alike, so they are held out in about this many runs.
RUNS = 10


def choose_splits(splits: Splits, regions: Path) -> tuple[Splits, str]:
    """Return train, val and perhaps test, and a sentence on where val came from."""
    apart = {
        name: _each_once(splits[name])
        for name in ("val", "test")
        if _labelled(splits.get(name, []))
    }
    taken = {picture.path for pictures in apart.values() for picture in pictures}
    unlabelled = {name for name in ("val", "test") if name not in apart}
    rest = [one for name, split in splits.items() if name not in unlabelled for one in split]
    train = _each_once([picture for picture in rest if picture.path not in taken])
    if not _labelled(train):
        raise InputError(
            "No labelled photo is left to train on. Photos that are in val or test do not train, "
            "so label others, or leave those splits out."
        )
    if "val" in apart:
        return {"train": train, **apart}, "Validating on the folder's own val split."
    if len(_labelled(train)) >= FEWEST_PHOTOS or not any(map(_choose_strip, train)):
        train, val = _hold_out_photos(train)
        how = f"Holding out {len(val):,} whole photos for validation."
    else:
        train, val = _hold_out_regions(train, regions)
        how = "There are few photos, so a strip of each is held out for validation."
    if not _labelled(train) or not _labelled(val):
        raise InputError("There are too few boxes to both train and validate. Label more objects.")
    return {"train": train, "val": val, **apart}, how


def _each_once(pictures: list[Picture]) -> list[Picture]:
    found: dict[Path, Picture] = {}
    for picture in pictures:
        first = found.setdefault(picture.path, picture)
        if first is not picture and first.boxes != picture.boxes:
            raise InputError(f"Two label files give {picture.path} different boxes. Remove one.")
    return list(found.values())


def _labelled(pictures: list[Picture]) -> list[Picture]:
    return [picture for picture in pictures if any(not box.ignore for box in picture.boxes)]


def _hold_out_photos(pictures: list[Picture]) -> tuple[list[Picture], list[Picture]]:
    labelled = {picture.path for picture in _labelled(pictures)}
    one_in = max(ONE_IN, math.ceil(len(pictures) / MOST_HELD_OUT))
    held = set()
    for paths in (labelled, {picture.path for picture in pictures} - labelled):
        period = min(one_in, max(ONE_IN, len(paths)))
        run = max(1, len(paths) // (period * RUNS))
        ordered = enumerate(sorted(paths))
        held |= {path for index, path in ordered if index // run % period == period // 2}
    train = [picture for picture in pictures if picture.path not in held]
    return train, [picture for picture in pictures if picture.path in held]


def _hold_out_regions(pictures: list[Picture], folder: Path) -> tuple[list[Picture], list[Picture]]:
    """Training sees a strip as an ignore region. Validation has it as an image of its own."""
    train, val = [], []
    for number, picture in enumerate(pictures, start=1):
        if (strip := _choose_strip(picture)) is None:
            train.append(picture)
            continue
        left, top, width, height = strip
        path = folder / f"{number}_{picture.path.stem}.png"
        pixels = read_pixels(picture.path)[top : top + height, left : left + width]
        store_image(path, cv2.imencode(".png", pixels)[1].tobytes())
        outside, inside = [Box(picture.boxes[0].category, strip, ignore=True)], []
        for box in picture.boxes:
            moved = (box.bbox[0] - left, box.bbox[1] - top, *box.bbox[2:])
            part = clip(moved, width, height)
            if min(part[2:]) <= 0:
                outside.append(box)
            elif part == moved:
                inside.append(Box(box.category, part, box.ignore))
            else:
                outside.append(Box(box.category, box.bbox, ignore=True))
                inside.append(Box(box.category, part, ignore=True))
        train.append(replace(picture, boxes=outside))
        val.append(Picture(path.stem, path, width, height, inside, picture.origin))
    return train, val


def _choose_strip(picture: Picture) -> Rect | None:
    """Of the four strips along an edge that hold a fifth of the objects, the most typical."""
    boxes = np.array([box.bbox for box in picture.boxes if not box.ignore]).reshape(-1, 4)
    size, count = (picture.width, picture.height), len(boxes) // ONE_IN
    if count == 0:
        return None
    strips = []
    for axis, length in enumerate(size):
        first = math.ceil(np.sort(boxes[:, axis] + boxes[:, axis + 2])[count - 1])
        last = math.floor(np.sort(boxes[:, axis])[-count])
        for start, end in [(0, min(first, length)), (max(last, 0), length)]:
            strip = [0, 0, *size]
            strip[axis], strip[axis + 2] = start, end - start
            strips.append((abs(math.log((end - start) / length * ONE_IN)), tuple(strip)))
    return min(strips)[1]

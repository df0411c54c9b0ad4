"""What `mmcrpn fit` does before it trains: read the labels, split them and write the config."""

import argparse
import hashlib
import os
from pathlib import Path
from typing import NamedTuple

from mmengine.config import Config

from mmcrpn.cli.convert import read_source
from mmcrpn.data_converters.classes import ClassList
from mmcrpn.data_converters.coco import read_coco
from mmcrpn.data_converters.convert import choose_classes, write_collection
from mmcrpn.data_converters.folders import progress_bar
from mmcrpn.data_converters.recognise import read_coco_folder, recognise
from mmcrpn.data_converters.records import Collection, Notes, Picture
from mmcrpn.data_converters.repairs import check_repeats
from mmcrpn.errors import InputError
from mmcrpn.files import write_text
from mmcrpn.inference.pixels import read_ahead, read_pixels
from mmcrpn.survey.holdout import choose_splits
from mmcrpn.survey.plan import config_text, make_plan
from mmcrpn.survey.transfer import write_start

MOST_DECODING_THREADS = 8


class Labels(NamedTuple):
    kind: str
    collection: Collection
    classes: ClassList
    notes: Notes

    @property
    def pictures(self) -> list[Picture]:
        return [picture for split in self.collection.splits.values() for picture in split]

    def digest(self) -> str:
        """Changes when a photo or a box is added, removed or moved."""
        digest = hashlib.sha256()
        for split, pictures in self.collection.splits.items():
            for picture in pictures:
                boxes = [(box.category, box.bbox, box.ignore) for box in picture.boxes]
                digest.update(ascii([split, str(picture.path), boxes]).encode())
        return digest.hexdigest()


def read_labels(args: argparse.Namespace) -> Labels:
    if (args.data / ".mmcrpn-predict").exists():
        raise InputError(
            f"{args.data} holds results. Give its labelme or yolo folder, once corrected."
        )
    notes = Notes()
    kind = args.format or recognise(args.data, args.out)
    print(f"Reading {args.data} as {kind}.", flush=True)
    if kind == "coco":
        collection = read_coco_folder(args.data, args.out, notes, args.rescale)
    else:
        options = {**vars(args), "out": args.out / "data", "notes": notes}
        collection = read_source(kind, args.data, options)
    classes = choose_classes(collection, args.classes, args.ignore_class)
    labels = Labels(kind, collection, classes, notes)
    if missing := [picture for picture in labels.pictures if not picture.path.is_file()]:
        raise InputError(
            f"{len(missing):,} labelled images are missing, from {missing[0].path} on. Add them, "
            "or remove their labels."
        )
    for picture in labels.pictures:
        check_repeats(picture, notes, merge=True)
        classes.mark_ignored(picture)
    return labels


def prepare(labels: Labels, out: Path, start_from: Path | None) -> None:
    """Write the splits and the config."""
    data, (kind, collection, classes, notes) = out / "data", labels
    _decode_all(labels.pictures)
    for stale in data.glob("*.json"):
        stale.unlink()
    splits, how = choose_splits(collection.splits, data / "regions")
    report = write_collection(collection._replace(splits=splits), classes, data, kind, notes, True)
    unused = [
        f"The {name} split has no boxes, so it is left out."
        for name, split in collection.splits.items()
        if name in ("val", "test") and not any(picture.boxes for picture in split)
    ]
    plan = make_plan(read_coco(data / "train.json", data).pictures, len(classes.names))
    print("\n".join([*report, *unused, how, *plan.describe()]), flush=True)
    start = start_from and data / "start.pth"
    write_text(out / "config.py", config_text(plan, data, start))
    if start_from and start:
        print(write_start(start_from, read_config(out / "config.py").model, classes.names, start))


def _decode_all(pictures: list[Picture]) -> None:
    """A damaged photo would otherwise stop the training when its turn came."""
    threads = min(os.cpu_count() or 1, MOST_DECODING_THREADS)
    shapes = read_ahead(pictures, lambda picture: read_pixels(picture.path).shape, threads)
    bar = progress_bar(shapes, "Checking", len(pictures))
    if errors := [str(error) for _, shape in bar if (error := shape.exception())]:
        raise InputError("\n".join(errors))


def read_config(path: Path) -> Config:
    try:
        return Config.fromfile(path)
    except (SyntaxError, NameError) as error:
        raise InputError(f"{path} has a mistake: {error}. Mend it, then run this again.") from None

"""From what a reader found to COCO files and a report."""

from collections.abc import Sequence
from pathlib import Path

from mmcrpn.errors import InputError

from .classes import ClassList, categories_for, class_key, distinct_classes
from .coco_output import is_output, write_splits
from .folders import name_apart
from .records import Collection, Notes, Picture
from .repairs import check_repeats
from .summary import describe

CLASS_ADVICE = "Add it to --classes, or make its boxes ignore regions with --ignore-class."


def choose_classes(
    collection: Collection, listed: Sequence[str], ignored: Sequence[str]
) -> ClassList:
    """The listed classes, else those that the source declares, else those used, alphabetically."""
    # A YOLO class that no file names has to be listed, to give its number, even if it is ignored.
    ignored_keys = set(map(class_key, ignored))
    names = [name for name in listed if class_key(name) not in ignored_keys]
    names = names or distinct_classes(collection.classes, ignored)
    if not names:
        used = (box.category for picture in _each_once(collection) for box in picture.boxes)
        names = sorted(distinct_classes(used, ignored), key=class_key)
    if not names:
        raise InputError("The source has no boxes to take classes from. Name them with --classes.")
    return ClassList(names, ignored, CLASS_ADVICE)


def write_collection(
    collection: Collection,
    classes: ClassList,
    out: Path,
    source_format: str,
    notes: Notes,
    merge_repeats: bool = False,
    brief: bool = False,
) -> list[str]:
    """Write `out`/SPLIT.json for each split, and return the report's lines.

    A `brief` report has a line for each kind of repair, not for each file.
    """
    labelled = {}
    for picture in _each_once(collection):
        check_repeats(picture, notes, merge_repeats)
        labelled[id(picture)] = picture, list(classes.label_boxes(picture, notes))
    files = {}
    for split, pictures in collection.splits.items():
        if pictures:
            name_apart(pictures)
            files[out / f"{split}.json"] = [labelled[id(picture)] for picture in pictures]
        else:
            notes.add(out / f"{split}.json", "not written, as the split has no images")
    if not files:
        raise InputError("No split of the source has any images. Check its lists and frame step.")
    write_splits(files, categories_for(classes.names, collection.categories), source_format)
    for path in sorted(out.glob("*.json")):
        if path not in files and path.is_file() and is_output(path):
            notes.add(path, "from an earlier run, and left as it was")
    summaries = (describe(path, pictures, classes.names) for path, pictures in files.items())
    repairs = notes.digest() if brief else notes.lines()
    return [*repairs, *(line for summary in summaries for line in summary)]


def _each_once(collection: Collection) -> list[Picture]:
    """A picture can be in several splits, as in train and trainval."""
    return list({id(one): one for split in collection.splits.values() for one in split}.values())

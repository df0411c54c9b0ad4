"""Reading COCO JSON, whoever wrote it, for converting, training and scoring alike."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from mmcrpn.errors import InputError

from .coco_output import FORMAT_VERSION
from .folders import name_apart, progress
from .pedestrians import visible_share
from .records import Box, Category, Collection, Id, Notes, Picture
from .repairs import fit_to_image, rect_between
from .text import as_rect, class_name, expecting, flag, number, read_json
from .tree import portable

LABELS = ("truncated", "occluded", "occlusion", "pose", "views", "parts", "track_id", "label")
ANNOTATION_SHAPE = "image_id, category_id and bbox [x, y, width, height], and numbers for sizes"


class CocoFile(NamedTuple):
    """Each box's details hold its `category_id`. `source_format` is "" unless mmcrpn wrote it."""

    pictures: list[Picture]
    categories: list[Category]
    source_format: str


def read_coco(path: Path, image_folder: Path) -> CocoFile:
    if not path.exists():
        raise InputError(f"{path} was not found. Give a COCO .json file of labels.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give one COCO .json file of labels.")
    content = read_json(path)
    if isinstance(content, list):
        raise InputError(f"{path} is a list, as detections are. Give the file of labels here.")
    with expecting(path, "COCO JSON: an object with images, annotations and categories"):
        images, listed = list(content["images"]), list(content["categories"])
        annotations = list(content.get("annotations", []))
        source_format = _source_format(content.get("info"), path)
    with expecting(path, "every image to have id, file_name, width and height"):
        pictures = [_picture(image, path, image_folder) for image in images]
    with expecting(path, "every category to have id and name"):
        categories = list(map(_category, listed))
        if not source_format:  # A converter lists them in the order of --classes.
            categories.sort(key=lambda category: category.id)
    name_apart(pictures)
    by_image, by_category = _by_id(pictures, path, "image"), _by_id(categories, path, "category")
    uses: Counter[Id] = Counter()
    for position, annotation in enumerate(annotations, 1):
        with expecting(f"{path}, annotation {position}", ANNOTATION_SHAPE):
            category = _find(by_category, annotation, "category_id")
            _find(by_image, annotation, "image_id").boxes.append(_box(annotation, category))
        uses[category.id] += 1
    return CocoFile(pictures, [c._replace(uses=uses[c.id]) for c in categories], source_format)


def read_coco_split(
    source: Path,
    notes: Notes,
    images: Path | None = None,
    rescale: bool = False,
    locate: Callable[[Path], Path] = Path,
) -> Collection:
    """The file's boxes, repaired as those of any labelling tool are."""
    coco = read_coco(source, images or source.parent)
    for picture in coco.pictures:
        picture.path = locate(picture.path)
    if not any(picture.path.is_file() for picture in coco.pictures):
        notes.add(source, "none of its images was found; name their folder with --images")
    pictures = []
    for picture in progress(coco.pictures, "images"):
        for box in picture.boxes:
            x, y, w, h = box.bbox
            if min(w, h) < 0:
                box.bbox = rect_between(x, y, x + w, y + h, picture.path, notes)
            del box.details["category_id"]  # Its class may be merged with another.
            box.details.pop("area", None)  # It may be a mask's, or that of the box before repair.
        pictures.append(fit_to_image(replace(picture, origin=picture.path), notes, rescale))
    names = [category.name for category in coco.categories]
    return Collection({source.stem: pictures}, names, coco.categories)


def _source_format(info: Any, path: Path) -> str:
    ours = info.get("mmcrpn") if isinstance(info, dict) else None
    if not isinstance(ours, dict):
        return ""
    if ours.get("format_version", FORMAT_VERSION) != FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {ours['format_version']!r}, and this mmcrpn reads "
            f"{FORMAT_VERSION}. Upgrade mmcrpn or convert the data again."
        )
    return str(ours.get("source_format", ""))


def _id(record: dict[str, Any]) -> Id:
    value = record["id"]
    if isinstance(value, float) and value.is_integer():  # As pandas writes a column with a gap.
        return int(value)
    if not isinstance(value, int | str):
        raise ValueError(f"the id {value!r:.40} is neither a whole number nor text")
    return value


def _by_id(records: list[Any], path: Path, kind: str) -> dict[Id, Any]:
    """By id, and by the id in quotes."""
    for id_, count in Counter(record.id for record in records).most_common(1):
        if count > 1:
            raise InputError(f"{path}: {kind} id {id_!r} is used {count} times. Number them apart.")
    return {str(record.id): record for record in records} | {r.id: r for r in records}


def _find(records: dict[Id, Any], annotation: dict[str, Any], key: str) -> Any:
    if found := records.get(annotation[key]) or records.get(str(annotation[key])):
        return found
    raise ValueError(f"the file lists no {key} {annotation[key]!r:.40}")


def _picture(image: dict[str, Any], origin: Path, folder: Path) -> Picture:
    id_ = _id(image)
    # The official CityPersons file has im_name in place of file_name.
    file = image.get("file_name") or image.get("im_name") or f"{id_}.no_file_name"
    path = folder / portable(file)
    width, height = (round(number(image.get(side) or 0)) for side in ("width", "height"))
    return Picture(str(image.get("name") or path.stem), path, width, height, [], origin, id_)


def _category(category: dict[str, Any]) -> Category:
    id_ = _id(category)
    name = class_name(f"class {id_}" if category["name"] in (None, "") else category["name"])
    return Category(id_, name, str(category.get("supercategory") or ""))


def _box(annotation: dict[str, Any], category: Category) -> Box:
    bbox = as_rect(annotation["bbox"])
    details = {key: annotation[key] for key in LABELS if key in annotation}
    details["category_id"] = category.id
    if annotation.get("vis_bbox") is not None:
        visible = as_rect(annotation["vis_bbox"])
        details |= {"vis_bbox": list(visible), "vis_ratio": visible_share(bbox, visible)}
    if annotation.get("vis_ratio") is not None:
        details["vis_ratio"] = number(annotation["vis_ratio"])
    if (area := number(annotation.get("area") or 0)) > 0:  # Tools that draw no masks write 0.
        details["area"] = area
    if "difficult" in annotation:
        details["difficult"] = int(flag(annotation["difficult"]))
    ignore = any(flag(annotation[k]) for k in ("iscrowd", "ignore", "difficult") if k in annotation)
    return Box(category.name, bbox, ignore, details)

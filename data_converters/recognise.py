"""Telling a folder's label format from its files, and reading a folder of COCO files."""

import os
import re
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

from mmcrpn.errors import InputError

from .coco import read_coco, read_coco_split
from .labelme import MAX_FILE_BYTES
from .records import Collection, Notes, Picture
from .text import read_json
from .tree import SPLIT_FOLDERS, Tree, fold

# The images of a COCO file that are looked for, to find their folder.
IMAGES_TRIED = 50
FEW_FILES = 20


def recognise(source: Path, skip: Path) -> str:
    """Return "voc", "yolo", "labelme" or "coco"."""
    if not source.is_dir():
        return "coco"
    tree = Tree(source, skip)
    paired = {
        kind: next((file for file in tree.files(suffix) if tree.images_named(file.stem)), None)
        for kind, suffix in [("voc", ".xml"), ("yolo", ".txt"), ("labelme", ".json")]
    }
    paired["coco"] = next(iter(_coco_files(tree)), None)
    if paired["labelme"] and not _has_key(paired["labelme"], "shapes"):
        paired["labelme"] = None
    found = {kind: file for kind, file in paired.items() if file}
    if len(found) > 1:
        examples = " and ".join(f"{kind} ({file})" for kind, file in found.items())
        raise InputError(f"{source} holds labels as {examples}. Choose one with --format.")
    if not found:
        raise InputError(
            f"{source} has no VOC .xml, YOLO .txt or LabelMe .json file named after an image, and "
            "no COCO .json file. Give the folder that holds both images and labels, or --format."
        )
    return next(iter(found))


def _has_key(file: Path, key: str) -> bool:
    content = read_json(file, MAX_FILE_BYTES) if key == "shapes" else read_json(file)
    return isinstance(content, dict) and key in content


def _coco_files(tree: Tree) -> list[Path]:
    files = tree.files(".json")
    # Those named after an image are LabelMe's, unless they are few, as with one mosaic.
    unpaired = [file for file in files if not tree.images_named(file.stem)]
    likely = files if len(files) <= FEW_FILES else unpaired
    others = ("captions_", "person_keypoints_")  # COCO's own, for other tasks.
    return [
        file for file in likely if not file.name.startswith(others) and _has_key(file, "images")
    ]


def read_coco_folder(source: Path, skip: Path, notes: Notes, rescale: bool) -> Collection:
    """One COCO file, or all in a folder, each in the split that its name or folder says."""
    tree = Tree(source if source.is_dir() else source.parent, skip)
    splits: dict[str, list[Picture]] = defaultdict(list)
    classes: list[str] = []
    for file in _coco_files(tree) if source.is_dir() else [source]:
        split = _split_in(file.relative_to(tree.root)) if source.is_dir() else "all"
        folder = _image_folder(file, tree)
        collection = read_coco_split(file, notes, folder, rescale, partial(_locate, tree))
        (pictures,) = collection.splits.values()
        for picture in pictures:
            picture.id = None  # Several files may use the same ids.
        splits[split] += pictures
        classes += [category.name for category in collection.categories if category.uses]
    return Collection(splits, classes)


def _split_in(path: Path) -> str:
    words = re.findall(r"[a-z]+", fold(path.as_posix()))
    return next((SPLIT_FOLDERS[word] for word in reversed(words) if word in SPLIT_FOLDERS), "all")


def _locate(tree: Tree, stated: Path) -> Path:
    """The image in other letter case, or the only one of its name if the path is another PC's."""
    path = Path(os.path.normpath(stated))
    if path.is_file():
        return path
    if found := tree.find(str(path)):
        return found
    named = [image for image in tree.images_named(path.name) if fold(image.name) == fold(path.name)]
    is_foreign = not path.is_relative_to(tree.root) or any(":" in part for part in path.parts[1:])
    return named[0] if is_foreign and len(named) == 1 else path


def _image_folder(file: Path, tree: Tree) -> Path:
    """The folder under which most of the file's images are."""
    names = [picture.path for picture in read_coco(file, Path()).pictures[:IMAGES_TRIED]]
    if all(_locate(tree, file.parent / name).is_file() for name in names):
        return file.parent
    votes = Counter(
        image.parents[len(name.parts) - 1]
        for name in names
        for image in tree.images_named(name.name)
        if fold(image.as_posix()).endswith(fold(f"/{name.as_posix()}"))
    )
    if not votes:
        raise InputError(
            f"{file} names images such as {names[0]}, which are not in {tree.root}. Give the "
            "folder that holds both the labels and the images."
        )
    best = [folder for folder, count in votes.items() if count == max(votes.values())]
    split = _split_in(file.relative_to(tree.root))
    best = [one for one in best if _split_in(one.relative_to(tree.root)) == split] or best
    if len(best) > 1:
        raise InputError(f"The images of {file} could be in {best[0]} or {best[1]}. Move one out.")
    return best[0]

"""Finding the photos to predict on, and naming them apart."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from mmcrpn.data_converters.folders import names_apart
from mmcrpn.data_converters.records import Notes
from mmcrpn.data_converters.tree import IMAGE_SUFFIXES, Tree, fold
from mmcrpn.errors import InputError

UNREAD_SUFFIXES = (
    *(".heic", ".heif", ".avif", ".jxl", ".jp2", ".jfif", ".jpe", ".gif"),
    *(".dng", ".arw", ".cr2", ".cr3", ".nef", ".orf", ".raf", ".rw2", ".iiq"),
)


class Photo(NamedTuple):
    """
    Attributes:
        name: The path from the folder that all inputs share.
        id: The name that `mmcrpn convert` gives the image, which is its stem if no other has it.
        stem: `name` without its suffix, unless that would be another photo's too.
    """

    path: Path
    name: str
    id: str
    stem: str


def common_root(inputs: Sequence[Path]) -> str:
    return os.path.commonpath([path if path.is_dir() else path.parent for path in inputs])


def find_photos(inputs: Sequence[Path], out: Path, notes: Notes) -> list[Photo]:
    """Each image under the inputs once, in the order of their paths."""
    found: set[Path] = set()
    for path in inputs:
        if not path.exists():
            raise InputError(f"{path} was not found. Give images, or folders of them.")
        if path.resolve().is_relative_to(out.resolve()):
            raise InputError(f"{path} is in the --out folder. Give --out a new folder.")
        images = _images_in(Tree(path, skip=out), notes) if path.is_dir() else [path]
        if not images:
            raise InputError(f"{path} holds no {', '.join(IMAGE_SUFFIXES)} files.")
        found.update(images)
    paths = sorted(found, key=Path.as_posix)
    root = common_root(inputs)
    names = [path.relative_to(root).as_posix() for path in paths]
    ids = names_apart([path.stem for path in paths], paths)
    return list(map(Photo, paths, names, ids, _stems_apart(names)))


def _images_in(tree: Tree, notes: Notes) -> list[Path]:
    for path in tree.files(*UNREAD_SUFFIXES):
        if not tree.images_named(path.stem):  # Cameras save a raw file beside each JPEG.
            notes.add(path, "not counted; save it as .jpg, .png or .tif")
    return tree.images


def _stems_apart(names: list[str]) -> list[str]:
    """Distinct even where letter case does not count."""
    stems = [os.path.splitext(name)[0] for name in names]
    uses = Counter(map(fold, [*stems, "classes"]))  # YOLO has a classes.txt.
    taken = {stem for stem, count in uses.items() if count == 1}
    for row, name in enumerate(names):
        if uses[fold(stems[row])] > 1:
            stems[row] += f"_{os.path.splitext(name)[1][1:]}"
            while fold(stems[row]) in taken:
                stems[row] += "_"
            taken.add(fold(stems[row]))
    return stems

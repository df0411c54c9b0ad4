"""Finding the files of a data set, however its folders are named and nested."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from mmcrpn.errors import InputError

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp")
# Folders named for a kind of file, passed over so that labels/a/1.txt pairs with images/a/1.jpg.
KIND_FOLDERS = {"annotations", "images", "img", "imgs", "jpegimages", "json", "labels", "xml"}
MASK_FOLDERS = {"segmentationclass", "segmentationobject"}  # VOC names its masks after the photos.
SYSTEM_FOLDERS = {"__macosx", "$recycle.bin", "lost+found", "system volume information"}
SKIPPED_FOLDERS = MASK_FOLDERS | SYSTEM_FOLDERS
# What `mmcrpn fit` and `predict` wrote holds one of these, and is not more data.
JOB_MARKS = {".mmcrpn-fit", ".mmcrpn-predict"}
SPLIT_FOLDERS = {
    **{name: name for name in ("train", "trainval", "val", "test")},
    **{"training": "train", "valid": "val", "validation": "val", "testing": "test"},
}


def fold(name: str) -> str:
    """`name` without the differences of case and accent encoding that file systems introduce."""
    return unicodedata.normalize("NFC", name).casefold()


def portable(reference: str) -> Path:
    """A path that was written on any system."""
    return Path(reference.replace("\\", "/"))


def stem_of(reference: str) -> str:
    """The image name in a path, with or without a suffix."""
    name = portable(reference).name
    stem, suffix = os.path.splitext(name)
    return stem if suffix.lower() in IMAGE_SUFFIXES else name


class Tree:
    """Every file under `root`, listed once, with a look-up from a label file to its image."""

    def __init__(self, root: Path, skip: Path | None = None) -> None:
        if not root.is_dir():
            raise InputError(f"{root} is not a folder. Give the folder that holds the data set.")
        self.root = root
        self._by_suffix: dict[str, list[Path]] = defaultdict(list)
        self._places: dict[Path, tuple[str, ...]] = {}
        for path, place in _walk(root, skip):
            self._by_suffix[path.suffix.lower()].append(path)
            self._places[path] = place
        self.images = self.files(*IMAGE_SUFFIXES)
        self._by_place: dict[tuple[str, ...], list[Path]] = defaultdict(list)
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        for image in self.images:
            self._by_place[(*self.place(image), fold(image.stem))].append(image)
            self._by_stem[fold(image.stem)].append(image)

    def __contains__(self, file: Path) -> bool:
        return file in self._places

    def files(self, *suffixes: str) -> list[Path]:
        found = (path for suffix in suffixes for path in self._by_suffix[suffix])
        return sorted(found, key=Path.as_posix)

    def place(self, file: Path) -> tuple[str, ...]:
        """The folded names of the folders from the root to `file`, without the KIND_FOLDERS."""
        return self._places[file]

    def split_of(self, file: Path) -> str | None:
        """The split that a folder above `file` is named after."""
        return next(
            (SPLIT_FOLDERS[name] for name in self.place(file) if name in SPLIT_FOLDERS), None
        )

    def find(self, path: str) -> Path | None:
        """The file or folder at `path`, in whatever case Windows or macOS let it be typed."""
        return self._by_path.get(path) or self._by_folded_path.get(fold(path))

    @cached_property
    def _by_path(self) -> dict[str, Path]:
        folders = {
            above
            for folder in {file.parent for file in self._places}
            for above in (folder, *folder.parents)
        }
        inside = [folder for folder in sorted(folders) if folder.is_relative_to(self.root)]
        return {str(path): path for path in (*inside, *self._places)}

    @cached_property
    def _by_folded_path(self) -> dict[str, Path]:
        return {fold(name): path for name, path in self._by_path.items()}

    def images_named(self, reference: str) -> list[Path]:
        return self._by_stem.get(fold(stem_of(reference)), [])

    def image_for(self, labels: Path, stated_name: str = "") -> Path | None:
        """The image with the label file's name, else the one with the name stated inside it."""
        for stem in (fold(labels.stem), fold(stem_of(stated_name))):
            found = self._by_place.get((*self.place(labels), stem)) or self._by_stem.get(stem, [])
            if len(found) > 1:
                stated = fold(portable(stated_name).name)
                found = [image for image in found if fold(image.name) == stated] or found
            if len(found) > 1:
                raise InputError(
                    f"{labels} could describe {found[0]} or {found[1]}. Rename or remove one."
                )
            if found:
                return found[0]
        return None


def _walk(root: Path, skip: Path | None) -> Iterator[tuple[Path, tuple[str, ...]]]:
    """Each visible file and its place. Links are followed, but no folder is entered twice."""
    seen = {skip.resolve()} if skip else set()
    for name, subfolders, files in os.walk(root, onerror=_raise, followlinks=True):
        folder = Path(name)
        is_job = folder != root and not JOB_MARKS.isdisjoint(subfolders)
        if (real := folder.resolve()) in seen or is_job:
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(
            sub for sub in subfolders if sub[0] != "." and fold(sub) not in SKIPPED_FOLDERS
        )
        parts = map(fold, folder.relative_to(root).parts)
        place = tuple(part for part in parts if part not in KIND_FOLDERS)
        yield from ((folder / file, place) for file in files if file[0] != ".")


def _raise(error: OSError) -> None:
    raise error

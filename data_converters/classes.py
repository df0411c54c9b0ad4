"""Matching the class names in label files to a list of classes."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count

from mmcrpn.errors import InputError

from .records import Box, Category, Notes, Picture
from .tree import fold


def class_key(name: str) -> str:
    """Equal for names that differ only in case or spaces."""
    return "".join(fold(name).split())


def distinct_classes(names: Iterable[str], ignored: Iterable[str] = ()) -> list[str]:
    """One name for each class, in order of first use, in its commonest spelling."""
    counts = Counter(names)
    spellings: dict[str, str] = {}
    for name, uses in counts.items():
        key = class_key(name)
        if key not in spellings or uses > counts[spellings[key]]:
            spellings[key] = name
    ignored_keys = set(map(class_key, ignored))
    return [name for key, name in spellings.items() if key not in ignored_keys]


def categories_for(names: Sequence[str], listed: Sequence[Category]) -> list[Category]:
    """Keep the `listed` ids, so that detections made with them still score, and number the rest."""
    # Roboflow repeats a name for an unused parent category, so the most used one has to win.
    exact = {one.name: one for one in sorted(listed, key=lambda category: category.uses)}
    loose = {class_key(name): category for name, category in exact.items()}
    spare = count(1 + max((one.id for one in listed if isinstance(one.id, int)), default=0))
    found = ((name, exact.get(name) or loose.get(class_key(name))) for name in names)
    return [one._replace(name=name) if one else Category(next(spare), name) for name, one in found]


class ClassList:
    """The classes to detect, and the names that mark regions to ignore.

    `advice` says how to list or ignore a class, in the terms of the command or config in use.
    """

    def __init__(self, names: Sequence[str], ignored: Iterable[str], advice: str) -> None:
        self.names = list(names)
        self._ignored = set(map(class_key, ignored))
        self._advice = advice
        self._exact = {name: label for label, name in enumerate(names)}
        self._loose = {class_key(name): label for label, name in enumerate(names)}
        if len(self._exact) < len(names):
            raise InputError(f"The classes {self.names} hold a name twice. Remove the repeat.")
        if both := [name for name in names if class_key(name) in self._ignored]:
            raise InputError(f"'{both[0]}' is both a class and an ignored class. Keep it in one.")

    def mark_ignored(self, picture: Picture) -> None:
        for box in picture.boxes:
            box.ignore = box.ignore or class_key(box.category) in self._ignored

    def label_boxes(self, picture: Picture, notes: Notes) -> Iterator[tuple[int, Box]]:
        """Each box with its class's index. A box of an ignored class masks every class."""
        for box in picture.boxes:
            if (label := self._exact.get(box.category)) is not None:
                yield label, box
            elif (key := class_key(box.category)) in self._ignored:
                region = replace(box, ignore=True, details={"label": box.category})
                yield from ((label, region) for label in range(len(self.names)))
            elif (label := self._loose.get(key)) is not None:
                notes.add(picture.origin, f"class '{box.category}' read as '{self.names[label]}'")
                yield label, replace(box, details={"label": box.category, **box.details})
            else:
                raise InputError(
                    f"{picture.origin} has a box of class {box.category!r:.80}, which is not among "
                    f"{', '.join(self.names)}. {self._advice}"
                )

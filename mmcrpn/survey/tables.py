"""detections.json and counts.csv."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from mmcrpn.evaluation.records import from_corners
from mmcrpn.files import atomic_write
from mmcrpn.inference.detector import Result
from mmcrpn.survey.exif import Capture
from mmcrpn.survey.photos import Photo

# A spreadsheet takes a cell that starts with one of these for a formula.
FORMULA_STARTS = ("=", "+", "-", "@")


class Sighting(NamedTuple):
    photo: Photo
    result: Result
    capture: Capture


def write_detections(path: Path, sightings: Iterable[Sighting]) -> None:
    """A COCO result list, one detection to a line."""
    with atomic_write(path) as file:
        file.write(b"[")
        for number, record in enumerate(_records(sightings)):
            file.write(f"{',' if number else ''}\n{json.dumps(record)}".encode())
        file.write(b"\n]\n")


def _records(sightings: Iterable[Sighting]) -> Iterator[dict[str, Any]]:
    for photo, result, _ in sightings:
        columns = from_corners(result.boxes).round(2), result.scores, result.labels
        for box, score, label in zip(*(column.tolist() for column in columns), strict=True):
            yield {
                "image_id": photo.id,
                "file_name": photo.name,
                "category_id": label + 1,
                "category_name": result.classes[label],
                "bbox": box,
                "score": round(score, 5),
            }


def write_counts(path: Path, sightings: Iterable[Sighting]) -> None:
    rows = (
        (photo.name, name, count, *capture)
        for photo, result, capture in sightings
        for name, count in result.counts.items()
    )
    write_csv(path, ["image", "class", "count", *Capture._fields], rows)


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """With the byte-order mark that makes Excel read UTF-8, and text kept as text."""
    text = io.StringIO()
    csv.writer(text).writerows([header, *(map(_as_cell, row) for row in rows)])
    with atomic_write(path) as file:
        file.write(text.getvalue().encode("utf-8-sig", errors="backslashreplace"))


def _as_cell(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    # Where semicolons or tabs separate cells, what follows one starts a cell too.
    pieces = re.split(r"(?<=[;\t\r\n])", value)
    return "".join(
        f"'{one}" if one.lstrip(' "').startswith(FORMULA_STARTS) else one for one in pieces
    )

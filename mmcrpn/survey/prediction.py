"""Predicting on a list of photos, each once however often the job is interrupted."""

import hashlib
import json
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from mmcrpn.data_converters.folders import progress_bar
from mmcrpn.data_converters.records import Notes
from mmcrpn.errors import InputError
from mmcrpn.files import atomic_write
from mmcrpn.inference.detector import Detector, Result
from mmcrpn.inference.pixels import read_ahead, read_pixels
from mmcrpn.models.tiled import SATURATED
from mmcrpn.reports.annotated import draw_result
from mmcrpn.survey.exif import read_capture
from mmcrpn.survey.folder import JobFolder
from mmcrpn.survey.labels import write_labels
from mmcrpn.survey.photos import Photo
from mmcrpn.survey.tables import Sighting

KEPT_NOTE = "labels exist, and were left as they are"


@dataclass
class Outcome:
    sightings: list[Sighting] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    notes: Notes = field(default_factory=Notes)


@dataclass
class Survey:
    """Keeps every detection in a photo, so that a new threshold needs no new search."""

    detector: Detector
    folder: JobFolder
    pictures: bool
    labels: Sequence[str]

    def run(self, photos: Sequence[Photo], show_progress: bool) -> Outcome:
        outcome = Outcome()
        loading = read_ahead(
            photos, lambda photo: self._load(photo, outcome.notes), self.detector.decoding_threads
        )
        disable = None if show_progress else True
        for photo, loaded in progress_bar(loading, "Photos", len(photos), disable=disable):
            try:
                result, pixels = loaded.result()
                capture = read_capture(photo.path)
            except (InputError, OSError) as error:
                outcome.failures.append(str(error))
                continue
            if result is None:
                result = self.detector.find(pixels)
                self._store(photo, result)
            outcome.notes.add(photo.path, f"counted too low, as {SATURATED}", result.saturated)
            result = result.above(self.detector.threshold)
            self._write_extras(photo, result, pixels, outcome.notes)
            outcome.sightings.append(Sighting(photo, result, capture))
        return outcome

    def _load(self, photo: Photo, notes: Notes) -> tuple[Result | None, np.ndarray | None]:
        result = self._recall(photo)
        needs_pixels = result is None or self._needs_picture(photo)
        return result, read_pixels(photo.path, notes) if needs_pixels else None

    def _write_extras(self, photo: Photo, result: Result, pixels: np.ndarray, notes: Notes) -> None:
        if self._needs_picture(photo):
            draw_result(pixels, result, self._picture(photo))
            with atomic_write(self._entry(photo, ".drawn"), durable=False) as file:
                file.write(self._drawing(photo))
        for kind in self.labels:
            if not write_labels(self.folder.path / kind, kind, photo, result):
                notes.add(self.folder.path / kind / photo.stem, KEPT_NOTE)

    def _picture(self, photo: Photo) -> Path:
        return self.folder.path / "pictures" / f"{photo.stem}.jpg"

    def _drawing(self, photo: Photo) -> bytes:
        return json.dumps([self.detector.threshold, photo.stem]).encode()

    def _needs_picture(self, photo: Photo) -> bool:
        if not self.pictures:
            return False
        drawn = self._entry(photo, ".drawn")
        exists = self._picture(photo).exists() and drawn.exists()
        return not exists or drawn.read_bytes() != self._drawing(photo)

    def _entry(self, photo: Photo, suffix: str) -> Path:
        """A photo that has changed has another entry."""
        status = photo.path.stat()
        key = json.dumps([str(photo.path), status.st_size, status.st_mtime_ns])
        return self.folder.state / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}{suffix}"

    def _store(self, photo: Photo, result: Result) -> None:
        with atomic_write(self._entry(photo, ".npz"), durable=False) as file:
            np.savez(
                file, result.boxes, result.scores, result.labels, result.size, result.saturated
            )

    def _recall(self, photo: Photo) -> Result | None:
        try:
            with np.load(self._entry(photo, ".npz")) as arrays:
                boxes, scores, labels, size, saturated = arrays.values()
        except (FileNotFoundError, EOFError, ValueError, zipfile.BadZipFile):
            return None  # Not searched yet, or emptied by a power cut.
        classes = self.detector.classes
        return Result(boxes, scores, labels, classes, tuple(size.tolist()), bool(saturated))

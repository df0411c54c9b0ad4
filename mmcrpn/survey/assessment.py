"""What `mmcrpn fit` ends with: the model's threshold, its scores and counts, and the report."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch

from mmcrpn.data_converters.folders import progress_bar
from mmcrpn.evaluation.diagnosis.comparison import Comparison
from mmcrpn.evaluation.metrics.samples import join_images
from mmcrpn.evaluation.records import Detections, Truth, from_corners
from mmcrpn.evaluation.scores import format_table
from mmcrpn.evaluation.truth_file import read_truth
from mmcrpn.files import atomic_write
from mmcrpn.inference.detector import Detector
from mmcrpn.inference.loading import read_checkpoint
from mmcrpn.reports.diagnosis import write_report
from mmcrpn.survey import counting
from mmcrpn.survey.tables import write_csv

PHOTOS_SHOWN = 10


def assess(checkpoint: Path, config: Path, splits: list[Path], out: Path) -> dict[str, Any]:
    """Write model.pth, with the threshold that suits the first split, and each split's report."""
    detector = Detector(checkpoint, threshold=0, config=config)
    summary: dict[str, Any] = {"splits": {}}
    for path in splits:
        truth = read_truth(path)
        detections = _detect(detector, truth)
        if "threshold" not in summary:
            summary["threshold"] = counting.best_threshold(truth, detections)
            _write_model(checkpoint, summary["threshold"], out / "model.pth")
        comparison = Comparison(truth, "voc12", {})
        scores = comparison.add("model", detections).scores
        write_report(comparison, path.name, out / f"{path.stem}_report.html")
        found = counting.countable(truth, detections)
        counts = counting.count(truth, found[found.score >= summary["threshold"]])
        rows = list(_count_rows(truth, counting.true_counts(truth), counts))
        write_csv(
            out / f"{path.stem}_counts.csv", ["image", "class", "labelled", "found", "error"], rows
        )
        summary["splits"][path.stem] = {
            "scores": scores.to_json(),
            "count_error": sum(abs(row[4]) for row in rows) / sum(row[2] for row in rows),
            "text": f"{scores.table()}\n{scores.summary()}\n\n{_worst_counts(rows)}",
        }
    return summary


def _detect(detector: Detector, truth: Truth) -> Detections:
    results = detector.predict_many(picture.path for picture in truth.images)
    return join_images(
        [
            Detections(
                from_corners(one.boxes), one.labels * 0, one.labels, one.scores.astype(float)
            )
            for one in progress_bar(results, "Scoring", len(truth.images))
        ]
    )


def _write_model(checkpoint: Path, threshold: float, path: Path) -> None:
    stored = read_checkpoint(checkpoint)
    stored["meta"]["mmcrpn"]["score_threshold"] = threshold
    with atomic_write(path) as file:
        torch.save({key: stored[key] for key in ("meta", "state_dict")}, file)


def _count_rows(truth: Truth, wanted: np.ndarray, found: np.ndarray) -> Iterator[tuple[Any, ...]]:
    for image, label in np.ndindex(wanted.shape):
        pair = int(wanted[image, label]), int(found[image, label])
        yield truth.images[image].name, truth.classes[label], *pair, pair[1] - pair[0]


def _worst_counts(rows: list[tuple[Any, ...]]) -> str:
    worst = sorted(rows, key=lambda row: -abs(row[4]))[:PHOTOS_SHOWN]
    return format_table(["largest count errors", "class", "labelled", "found", "error"], worst)

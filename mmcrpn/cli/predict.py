"""`mmcrpn predict MODEL INPUT... --out DIR`."""

import argparse
import hashlib
import os
import sys
from collections import Counter
from datetime import timedelta
from pathlib import Path
from typing import Any

from mmcrpn.cli.convert import full_path
from mmcrpn.data_converters.records import Notes
from mmcrpn.errors import InputError, check_setting

# How long a process that has finished its share waits for the slowest.
PATIENCE = timedelta(days=7)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    parser.add_argument(
        "inputs", type=full_path, nargs="+", metavar="INPUT", help="images or folders"
    )
    parser.add_argument(
        "--out", type=full_path, required=True, metavar="DIR", help="for counts.csv and the rest"
    )
    parser.add_argument("--pictures", action="store_true", help="also draw the boxes on each photo")
    parser.add_argument(
        "--labels",
        choices=["labelme", "yolo"],
        action="append",
        default=[],
        help="also write labels to correct and train on, with copies of the photos",
    )


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=full_path, metavar="MODEL", help="a .pth checkpoint")
    parser.add_argument(
        "--threshold",
        type=float,
        help="the lowest score that counts (default: the model's, or 0.5)",
    )
    parser.add_argument(
        "--config", type=full_path, help="run this config, not the checkpoint's own"
    )


def run(args: argparse.Namespace) -> None:
    from mmcrpn.survey.folder import JobFolder
    from mmcrpn.survey.photos import common_root, find_photos

    valid = args.threshold is None or 0 <= args.threshold <= 1
    check_setting(valid, "--threshold", args.threshold, "from 0 to 1")
    folder = JobFolder(args.out, "predict")
    notes, earlier = Notes(), folder.read()
    photos = find_photos(args.inputs, args.out, notes)
    job = {"model": _digest(args.model, args.config), "root": common_root(args.inputs)}
    _check_same_job(args.out, earlier, job, {str(photo.path) for photo in photos})
    rank, processes = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
    detector = _load(args, processes)

    from mmcrpn.survey.prediction import Survey

    with folder.lock(f"rank-{rank}"):
        if rank == 0:
            folder.write(earlier | job)
        survey = Survey(detector, folder, args.pictures, list(dict.fromkeys(args.labels)))
        outcomes = _gather(survey.run(photos[rank::processes], rank == 0), rank, processes)
        if rank == 0:
            counted = [str(one.photo.path) for outcome in outcomes for one in outcome.sightings]
            folder.write(job | {"counted": counted})
            _report(outcomes, survey, notes)


def _digest(*paths: Path | None) -> str:
    digest = hashlib.sha256()
    for path in filter(None, paths):
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    return digest.hexdigest()


def _check_same_job(
    out: Path, earlier: dict[str, Any], job: dict[str, str], photos: set[str]
) -> None:
    """A job can gain photos or change its threshold. Any other change would lose results."""
    earlier = job | earlier
    if earlier["model"] != job["model"]:
        raise InputError(f"{out} holds another model's results. Give --out a new folder.")
    for path in sorted(set(earlier.get("counted", [])) - photos):
        raise InputError(
            f"{out} holds results for {path}, which is not among the inputs. Put it back, or give "
            "--out a new folder."
        )
    has_files = any((out / name).exists() for name in ("pictures", "labelme", "yolo"))
    if has_files and earlier["root"] != job["root"]:
        raise InputError(
            f"The pictures and labels in {out} are named from {earlier['root']}, and these inputs "
            "would rename them. Give --out a new folder."
        )


def _load(args: argparse.Namespace, processes: int) -> Any:
    import torch

    from mmcrpn.inference.detector import Detector

    if processes > 1:
        torch.distributed.init_process_group("gloo", timeout=PATIENCE)
        if torch.cuda.is_available():
            torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count())
    return Detector(args.model, args.threshold, config=args.config)


def _gather(outcome: Any, rank: int, processes: int) -> list[Any]:
    import torch.distributed

    outcomes = [outcome] * processes
    if processes > 1:
        torch.distributed.gather_object(outcome, outcomes if rank == 0 else None)
        torch.distributed.destroy_process_group()
    return outcomes


def _report(outcomes: list[Any], survey: Any, notes: Notes) -> None:
    from mmcrpn.survey.labels import write_yolo_classes
    from mmcrpn.survey.tables import write_counts, write_detections

    out = survey.folder.path
    sightings = [sighting for outcome in outcomes for sighting in outcome.sightings]
    sightings.sort(key=lambda sighting: sighting.photo.name)
    failures = sorted(failure for outcome in outcomes for failure in outcome.failures)
    write_detections(out / "detections.json", sightings)
    write_counts(out / "counts.csv", sightings)
    if "yolo" in survey.labels:
        write_yolo_classes(out / "yolo", survey.detector.classes)

    remarks = [notes, *(outcome.notes for outcome in outcomes)]
    for line in [*(line for some in remarks for line in some.digest()), *failures]:
        print(line, file=sys.stderr)
    totals: Counter[str] = Counter()
    for sighting in sightings:
        totals.update(sighting.result.counts)
    found = ", ".join(f"{count:,} {name}" for name, count in totals.items() if count) or "nothing"
    threshold = survey.detector.threshold
    print(f"Found {found} in {len(sightings):,} photos, at scores of {threshold:g} or more.")
    print(f"Wrote {out / 'counts.csv'} and {out / 'detections.json'}")
    if failures:
        raise InputError(f"{len(failures):,} files could not be read, and are not in the counts.")

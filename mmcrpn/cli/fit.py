"""`mmcrpn fit DATA --out DIR`."""

import argparse
import json
import os
import time
from pathlib import Path
from typing import Any

from mmcrpn.cli.convert import FORMAT_OPTIONS, add_class_options, full_path, read_source
from mmcrpn.errors import InputError, check_setting
from mmcrpn.files import atomic_write

# What makes a run another run.
IDENTITY = {
    "data": "DATA",
    "format": "--format",
    "classes": "--classes",
    "ignore_class": "--ignore-class",
    "rescale": "--rescale",
    "start": "--from",
}
MAX_MINUTES = 100_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data", type=full_path, metavar="DATA", help="a labelled folder, or one COCO file"
    )
    parser.add_argument("--out", type=full_path, required=True, metavar="DIR", help="a new folder")
    parser.add_argument("--minutes", type=float, metavar="N", help="end in about this much time")
    parser.add_argument(
        "--from", type=full_path, dest="start", metavar="MODEL", help="start from a trained model"
    )
    parser.add_argument("--dry-run", action="store_true", help="stop once the config is written")
    parser.add_argument(
        "--format", choices=["voc", "coco", "yolo", "labelme"], help="if DATA holds several"
    )
    add_class_options(parser)
    parser.add_argument("--rescale", **FORMAT_OPTIONS["rescale"])


def run(args: argparse.Namespace) -> None:
    started = time.monotonic()
    valid = args.minutes is None or 0 < args.minutes <= MAX_MINUTES
    check_setting(valid, "--minutes", args.minutes, f"above 0 and at most {MAX_MINUTES:,}")
    for path in filter(None, [args.data, args.start]):
        if not path.exists():
            raise InputError(f"{path} was not found.")
    # Threads that spin while they wait make a step six times slower on a busy machine.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    from mmcrpn.survey.folder import JobFolder

    folder = JobFolder(args.out, "fit")
    with folder.lock():
        job = folder.read()
        identity = {option: str(vars(args)[name]) for name, option in IDENTITY.items()}
        if changed := [key for key, value in job.get("run", {}).items() if identity[key] != value]:
            raise InputError(
                f"{args.out} holds a run with another {changed[0]} ({job['run'][changed[0]]}). "
                "Repeat its command to go on with it, or give --out a new folder."
            )
        if not job:
            _prepare(args)
            job = {"run": identity}
            folder.write(job)
        print(f"Config: {args.out / 'config.py'}")
        if not args.dry_run:
            _finish(args, folder, job, started)


def _prepare(args: argparse.Namespace) -> None:
    """Write the splits and the config."""
    from mmengine.config import Config

    from mmcrpn.survey.plan import config_text, make_plan
    from mmcrpn.survey.transfer import write_start

    train, classes = _write_splits(args)
    plan = make_plan(train, len(classes))
    print("\n".join(plan.describe()))
    start = args.start and args.out / "data" / "start.pth"
    _write_text(args.out / "config.py", config_text(plan, args.out / "data", start))
    if start:
        print(
            write_start(args.start, Config.fromfile(args.out / "config.py").model, classes, start)
        )


def _write_splits(args: argparse.Namespace) -> tuple[list[Any], list[str]]:
    """Returns the training pictures as training will load them, and the classes."""
    from mmcrpn.data_converters.coco import read_coco
    from mmcrpn.data_converters.convert import choose_classes, write_collection
    from mmcrpn.data_converters.recognise import read_coco_folder, recognise
    from mmcrpn.data_converters.records import Notes
    from mmcrpn.data_converters.repairs import check_repeats
    from mmcrpn.survey.holdout import choose_splits

    data, notes = args.out / "data", Notes()
    kind = args.format or recognise(args.data, args.out)
    print(f"Reading {args.data} as {kind}.", flush=True)
    if kind == "coco":
        collection = read_coco_folder(args.data, args.out, notes, args.rescale)
    else:
        collection = read_source(kind, args.data, {**vars(args), "out": data, "notes": notes})
    pictures = [picture for split in collection.splits.values() for picture in split]
    if missing := [picture for picture in pictures if not picture.path.is_file()]:
        raise InputError(
            f"{len(missing):,} labelled images are missing, from {missing[0].path} on. Add them, "
            "or remove their labels."
        )
    classes = choose_classes(collection, args.classes, args.ignore_class)
    for picture in pictures:
        check_repeats(picture, notes, merge=True)
        classes.mark_ignored(picture)
    splits, how = choose_splits(collection.splits, data / "regions")
    collection = collection._replace(splits=splits)
    report = write_collection(collection, classes, data, kind, notes, brief=True)
    print("\n".join([*report, how]), flush=True)
    return read_coco(data / "train.json", data).pictures, classes.names


def _finish(args: argparse.Namespace, folder: Any, job: dict[str, Any], started: float) -> None:
    from mmengine.config import Config

    from mmcrpn.survey.assessment import assess
    from mmcrpn.survey.training import train

    config, training = args.out / "config.py", args.out / "training"
    if "summary" not in job:
        if (training / "last_checkpoint").exists():
            print("Going on from the last checkpoint, with the schedule that it had.", flush=True)
        elif args.minutes:
            _set_schedule(config, started + 60 * args.minutes, folder.state)
        best = train(Config.fromfile(config), training)
        splits = [args.out / "data" / f"{split}.json" for split in ("val", "test")]
        job["summary"] = assess(best, config, [path for path in splits if path.exists()], args.out)
        _write_text(args.out / "summary.json", json.dumps(job["summary"], indent=1))
        folder.write(job)
    for split, figures in job["summary"]["splits"].items():
        print(f"\nOn {split}:\n{figures['text']}")
        print(f"Counts are off by {figures['count_error']:.1%}, summed over photos and classes.")
        print(f"See {args.out / f'{split}_counts.csv'} and {args.out / f'{split}_report.html'}")
    threshold = job["summary"]["threshold"]
    print(f"\nModel: {args.out / 'model.pth'}, which counts scores of {threshold:g} or more.")


def _set_schedule(config: Path, deadline: float, scratch: Path) -> None:
    from mmengine.config import Config

    from mmcrpn.survey.plan import with_schedule
    from mmcrpn.survey.training import fit_to_budget

    steps, validations = fit_to_budget(Config.fromfile(config), deadline, scratch)
    _write_text(config, with_schedule(config.read_text("utf-8-sig"), steps, validations))
    if Config.fromfile(config).train_cfg.max_iters != steps:
        raise InputError(f"--minutes needs a line train_cfg = dict(max_iters=NUMBER) in {config}.")
    print(f"There is time for {steps:,} steps.", flush=True)


def _write_text(path: Path, text: str) -> None:
    with atomic_write(path) as file:
        file.write(text.encode())

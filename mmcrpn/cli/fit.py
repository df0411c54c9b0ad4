"""`mmcrpn fit DATA --out DIR`."""

import argparse
import json
import os
import time
from pathlib import Path
from typing import Any

from mmcrpn.cli.convert import FORMAT_OPTIONS, add_class_options, full_path
from mmcrpn.errors import InputError, check_setting
from mmcrpn.files import write_text

# What makes a run another run.
IDENTITY = {
    "data": "DATA",
    "format": "--format",
    "classes": "--classes",
    "ignore_class": "--ignore-class",
    "rescale": "--rescale",
    "start": "--from",
    "out": "--out",  # Its config and checkpoints hold full paths, so a copy would write to it.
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
        job = _open_job(args, folder)
        print(f"Config: {args.out / 'config.py'}")
        if not args.dry_run:
            _finish(args, folder, job, started)


def _open_job(args: argparse.Namespace, folder: Any) -> dict[str, Any]:
    """Start a run, or check that this is the one in the folder."""
    job, config = folder.read(), args.out / "config.py"
    identity = {option: str(vars(args)[name]) for name, option in IDENTITY.items()}
    if changed := [key for key, value in job.get("run", {}).items() if identity[key] != value]:
        raise InputError(
            f"{args.out} holds a run with another {changed[0]} ({job['run'][changed[0]]}). "
            "Repeat its command to go on with it, or give --out a new folder."
        )
    from mmcrpn.survey.preparation import prepare, read_labels

    labels = read_labels(args)
    digest = labels.digest()
    if job.get("labels") == digest:
        return job
    is_used = (args.out / "training").exists()
    if job and (is_used or config.read_text("utf-8-sig") != job["config"]):
        raise InputError(
            f"{args.data} has changed since the run in {args.out} began. Give --out a new folder."
        )
    prepare(labels, args.out, args.start)
    job = {"run": identity, "labels": digest, "config": config.read_text("utf-8")}
    folder.write(job)
    return job


def _finish(args: argparse.Namespace, folder: Any, job: dict[str, Any], started: float) -> None:
    from mmcrpn.survey.assessment import assess
    from mmcrpn.survey.preparation import read_config
    from mmcrpn.survey.training import train

    config, training = args.out / "config.py", args.out / "training"
    if "summary" not in job or not (args.out / "model.pth").exists():
        if (training / "last_checkpoint").exists():
            print("Going on from the last checkpoint, with the schedule that it had.", flush=True)
        elif args.minutes:
            _set_schedule(config, started + 60 * args.minutes, folder.state)
        best = train(read_config(config), training)
        splits = [args.out / "data" / f"{split}.json" for split in ("val", "test")]
        job["summary"] = assess(best, config, [path for path in splits if path.exists()], args.out)
        write_text(args.out / "summary.json", json.dumps(job["summary"], indent=1))
        folder.write(job)
    for split, figures in job["summary"]["splits"].items():
        print(f"\nOn {split}:\n{figures['text']}")
        print(f"Counts are off by {figures['count_error']:.1%}, summed over photos and classes.")
        print(f"See {args.out / f'{split}_counts.csv'} and {args.out / f'{split}_report.html'}")
    threshold = job["summary"]["threshold"]
    print(f"\nModel: {args.out / 'model.pth'}, which counts scores of {threshold:g} or more.")


def _set_schedule(config: Path, deadline: float, scratch: Path) -> None:
    from mmcrpn.survey.plan import with_schedule
    from mmcrpn.survey.preparation import read_config
    from mmcrpn.survey.training import fit_to_budget

    steps, validations = fit_to_budget(read_config(config), deadline, scratch)
    write_text(config, with_schedule(config.read_text("utf-8-sig"), steps, validations))
    if read_config(config).train_cfg.max_iters != steps:
        raise InputError(f"--minutes needs a line train_cfg = dict(max_iters=NUMBER) in {config}.")
    print(f"There is time for {steps:,} steps.", flush=True)

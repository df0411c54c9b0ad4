"""`mmcrpn export MODEL --out FILE.onnx`."""

import argparse
import logging
from importlib.util import find_spec

from mmcrpn.cli.convert import full_path
from mmcrpn.cli.predict import add_model_arguments
from mmcrpn.data_converters.records import Notes
from mmcrpn.errors import InputError
from mmcrpn.files import atomic_write

CALIBRATION_PHOTOS = 32


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    parser.add_argument(
        "--out", type=full_path, required=True, metavar="FILE", help="ends in .onnx"
    )
    parser.add_argument(
        "--int8",
        type=full_path,
        nargs="+",
        metavar="INPUT",
        help="run the convolutions in 8 bits, calibrated on these images or folders",
    )


def run(args: argparse.Namespace) -> None:
    if args.out.suffix.lower() != ".onnx" or args.out.is_dir():
        raise InputError(f"--out {args.out} must be a file ending in .onnx.")
    if not all(map(find_spec, ["onnx", "onnxruntime"])):
        raise InputError("Exporting needs two more packages. Run: pip install onnx onnxruntime")
    from mmcrpn.survey.photos import find_photos

    photos = find_photos(args.int8, args.out, Notes()) if args.int8 else []
    photos = photos[:: max(1, len(photos) // CALIBRATION_PHOTOS)][:CALIBRATION_PHOTOS]

    from mmcrpn.inference.detector import Detector
    from mmcrpn.inference.export import export
    from mmcrpn.inference.pixels import read_pixels

    logging.getLogger().setLevel(logging.ERROR)  # ONNX Runtime gives advice meant for developers.
    detector = Detector(args.model, args.threshold, "cpu", args.config)
    content = export(detector, (read_pixels(photo.path) for photo in photos) if photos else None)
    with atomic_write(args.out) as file:
        file.write(content)
    print(f"Wrote {args.out}, which reports scores of {detector.threshold:g} or more.")

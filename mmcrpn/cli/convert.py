"""`mmcrpn convert FORMAT SOURCE --out DIR`."""

import argparse
import os
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from mmcrpn.errors import InputError


class Format(NamedTuple):
    """`reader` is MODULE.FUNCTION in data_converters; it takes the source, then `arguments`."""

    summary: str
    reader: str
    arguments: tuple[str, ...]


FORMATS = {
    "caltech": Format(
        "Caltech .vbb annotations, with or without the .seq videos",
        "caltech.read_caltech",
        ("out", "notes", "train_step", "test_step", "extra"),
    ),
    "idl": Format(
        "an ETH or TUD-Brussels .idl file, or a folder of them", "idl.read_idl", ("notes",)
    ),
    "citypersons": Format(
        "CityPersons .mat or JSON annotations", "citypersons.read_citypersons", ("notes", "images")
    ),
    "bsbdv": Format("BSBDV 2017, as VOC XML", "voc.read_bsbdv", ("notes", "rescale")),
    "voc": Format("a folder of Pascal VOC XML and images", "voc.read_voc", ("notes", "rescale")),
    "yolo": Format(
        "a folder of YOLO .txt labels and images", "yolo.read_yolo", ("notes", "classes")
    ),
    "labelme": Format(
        "a folder of LabelMe JSON and images", "labelme.read_labelme", ("out", "notes", "rescale")
    ),
    "coco": Format(
        "one COCO JSON file, to check and clean",
        "coco.read_coco_split",
        ("notes", "images", "rescale"),
    ),
}


def full_path(text: str) -> Path:
    return Path(os.path.abspath(os.path.expanduser(text)))


def frame_step(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


FORMAT_OPTIONS: dict[str, dict[str, Any]] = {
    "train_step": dict(
        type=frame_step, metavar="K", help="take every Kth frame of set00-05 (default: 5)"
    ),
    "test_step": dict(
        type=frame_step, metavar="K", help="take every Kth frame of set06-10 (default: 30)"
    ),
    "extra": dict(
        type=full_path,
        action="append",
        metavar="PATH",
        help="add every frame of an .idl or .vbb set, such as ETH, to train.json; repeatable",
    ),
    "images": dict(type=full_path, metavar="DIR", help="where the images are, if not with SOURCE"),
    "rescale": dict(action="store_true", help="scale the boxes of images resized since labelling"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    formats = parser.add_subparsers(dest="format", required=True, metavar="FORMAT")
    for name, spec in FORMATS.items():
        options = formats.add_parser(
            name, help=spec.summary, description=f"Convert {spec.summary}."
        )
        options.add_argument("source", type=full_path, metavar="SOURCE", help="it is only read")
        options.add_argument(
            "--out", type=full_path, required=True, metavar="DIR", help="where to write SPLIT.json"
        )
        for key in spec.arguments:
            if key in FORMAT_OPTIONS:
                options.add_argument(f"--{key.replace('_', '-')}", **FORMAT_OPTIONS[key])
        add_class_options(options)
        options.add_argument(
            "--merge-repeats", action="store_true", help="keep one of each set of identical boxes"
        )


def add_class_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--classes",
        nargs="+",
        default=[],
        metavar="NAME",
        help="the classes, in order (default: all found)",
    )
    parser.add_argument(
        "--ignore-class",
        action="append",
        default=[],
        metavar="NAME",
        help="make this class's boxes ignore regions for every class; repeatable",
    )


def read_source(name: str, source: Path, given: dict[str, Any]) -> Any:
    """Read a source in the named format, passing on what its reader takes of `given`."""
    module, _, function = FORMATS[name].reader.partition(".")
    read = getattr(import_module(f"mmcrpn.data_converters.{module}"), function)
    wanted = FORMATS[name].arguments
    return read(source, **{key: given[key] for key in wanted if given.get(key) is not None})


def run(args: argparse.Namespace) -> None:
    from mmcrpn.data_converters.convert import choose_classes, write_collection
    from mmcrpn.data_converters.records import Notes

    if not args.source.exists():
        raise InputError(f"{args.source} was not found. Give {FORMATS[args.format].summary}.")
    if args.out.is_file():
        raise InputError(f"{args.out} is a file. Give --out a folder.")
    if args.source.resolve() == (args.out / f"{args.source.stem}.json").resolve():
        raise InputError(f"The result would replace {args.source}. Choose another --out folder.")
    notes = Notes()
    collection = read_source(args.format, args.source, {**vars(args), "notes": notes})
    classes = choose_classes(collection, args.classes, args.ignore_class)
    report = write_collection(collection, classes, args.out, args.format, notes, args.merge_repeats)
    print("\n".join(report))

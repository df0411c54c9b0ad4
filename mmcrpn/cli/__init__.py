"""The `mmcrpn` command.

Each command is a module here with `add_arguments(parser)` and `run(args)`. Only the chosen one
is imported, and it leaves heavy imports to `run`, so that help appears at once.
"""

import argparse
import io
import sys
from collections.abc import Sequence
from importlib import import_module

from mmcrpn import __version__
from mmcrpn.errors import InputError

COMMANDS = {
    "fit": "train a detector on a labelled folder",
    "predict": "find and count the objects in photos",
    "export": "write a detector as one ONNX graph",
    "demo": "train C-RPNs on synthetic scenes and draw what it finds",
    "convert": "turn a labelled data set into COCO JSON",
    "evaluate": "score detections by a benchmark's official protocol",
    "diagnose": "write an HTML report of what detectors get wrong",
    "explain": "draw what the cascade rejects, or ProbaNet's weights, for an image",
}


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else list(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Class names can be in any script.
    parser = argparse.ArgumentParser(prog="mmcrpn", description="Find small objects.")
    parser.add_argument("--version", action="version", version=f"mmcrpn {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = commands.add_parser(name, help=summary, description=summary)
        if argv[:1] == [name]:
            command = import_module(f"mmcrpn.cli.{name}")
            command.add_arguments(subparser)
    args = parser.parse_args(argv)
    try:
        command.run(args)
    except (InputError, OSError) as error:
        print(f"mmcrpn: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0

"""The config that `mmcrpn fit` writes: the recipe, with sizes that suit the data."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from mmcrpn.data_converters.records import Picture
from mmcrpn.datasets.sizing import Sizes, choose_sizes

RECIPE = "crpn_r18_recipe.py"
# Windows in a batch, and their least side, on a CPU and on a GPU.
CPU_BATCH, GPU_BATCH = (2, 256), (8, 512)
MAX_WINDOW = 1024
# Without --minutes, training sees every pixel this many times, within the bounds on steps.
PASSES = 10
STEPS = (2000, 10_000)
CHECKPOINTS = 20
VALIDATIONS = 4


@dataclass(frozen=True)
class Plan:
    sizes: Sizes
    classes: int
    batch: int
    window: int
    steps: int
    workers: int

    def describe(self) -> list[str]:
        sizes, tiles = self.sizes, self.sizes.tiles
        anchors = sizes.anchors(sizes.strides)
        sides = [scale * stride for stride in sizes.strides for scale in anchors["scales"]]
        return [
            f"Most objects are {sizes.small / sizes.scale:.0f} to {sizes.large / sizes.scale:.0f} "
            f"pixels across, so photos are used at {sizes.scale:g} times their size.",
            f"Anchors are {min(sides):.0f} to {max(sides):.0f} pixels, with heights of "
            f"{_listed(sizes.ratios)} times their width, at strides of {_listed(sizes.strides)}.",
            f"A training step takes {self.batch} windows of {self.window} pixels. Prediction takes "
            f"tiles of {tiles['tile_size']} that overlap by {tiles['tile_overlap']}.",
        ]


def _listed(numbers: Sequence[float]) -> str:
    return ", ".join(f"{number:g}" for number in numbers)


def make_plan(pictures: Sequence[Picture], classes: int) -> Plan:
    objects = [box.bbox[2:] for picture in pictures for box in picture.boxes if not box.ignore]
    sizes = choose_sizes(np.array(objects).reshape(-1, 2))
    on_gpu = torch.cuda.is_available()
    batch, window = GPU_BATCH if on_gpu else CPU_BATCH
    window = min(max(window, 64 * math.ceil(1.25 * sizes.longest / 64)), MAX_WINDOW)
    pixels = sum(picture.width * picture.height for picture in pictures) * sizes.scale**2
    steps = int(np.clip(PASSES * pixels / (batch * window**2), *STEPS))
    return Plan(sizes, classes, batch, window, steps, 4 if on_gpu else 0)


def config_text(plan: Plan, data_root: Path, start: Path | None) -> str:
    fitted = plan.sizes.recipe_settings()
    fitted["model"]["roi_head"].setdefault("bbox_head", {})["num_classes"] = plan.classes
    settings = {
        "data_root": str(data_root),
        **({"load_from": str(start)} if start else {}),
        **fitted,
        "train_dataloader": {"batch_size": plan.batch, "num_workers": plan.workers},
        "val_dataloader": {"num_workers": plan.workers},
        "train_cfg": {"max_iters": 0, "val_interval": 0},
        "default_hooks": {"checkpoint": {"interval": 0}},
    }
    lines = [
        "# Written by `mmcrpn fit`. After a --dry-run, edit it and run the command again.",
        f'_base_ = "mmcrpn::{RECIPE}"',
        "",
        *(f"{name} = {_python(value)}" for name, value in settings.items()),
        f"_base_.train_dataloader.dataset.pipeline[2].update(size={plan.window}, "
        f"scale={plan.sizes.scale})",
    ]
    return with_schedule("\n".join(lines) + "\n", plan.steps, VALIDATIONS)


def with_schedule(text: str, steps: int, validations: int) -> str:
    """A config's text with other lengths, and with whatever else the user has written in it."""
    lengths = {
        "max_iters": steps,
        "val_interval": math.ceil(steps / validations),
        "interval": math.ceil(steps / CHECKPOINTS),
    }
    for name, length in lengths.items():
        before = (
            r"^default_hooks\b.*?checkpoint=dict\(" if name == "interval" else r"^train_cfg\b.*?"
        )
        text = re.sub(rf"(?ms)({before}\b{name}\s*=\s*)[\d_]+", rf"\g<1>{length}", text)
    return text


def _python(value: Any, indent: str = "") -> str:
    if isinstance(value, str):
        # mmengine would fill in a {{ template }} even inside a string.
        return ascii(value).replace("{", r"\x7b")
    if not isinstance(value, Mapping):
        return repr(value)
    inner = indent + "    "
    items = [f"{key}={_python(item, inner)}" for key, item in value.items()]
    if len(line := f"dict({', '.join(items)})") + len(indent) <= 80 and "\n" not in line:
        return line
    return "dict(\n" + "".join(f"{inner}{item},\n" for item in items) + f"{indent})"

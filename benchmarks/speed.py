"""Time a training step and a prediction, beside stock MMDetection, on whichever device is here.

Within a family, every side has the same backbone, inputs, RoI counts and NMS settings. Stock
MMDetection and torchvision run in fp32 on a CPU, and with AMP, channels-last and cuDNN autotuning
on a GPU. Data loading is left out.
"""

import argparse
import gc
from collections.abc import Callable, Iterator
from itertools import accumulate
from pathlib import Path
from typing import Any

import torch
from mmdet.testing import demo_mm_inputs
from mmengine.config import Config
from mmengine.logging import MMLogger
from mmengine.registry import init_default_scope
from timing import ON_GPU, as_stock, report, sides, take_turns
from torchvision.transforms.functional import center_crop

from mmcrpn.compat.config_paths import shipped_config
from mmcrpn.inference.loading import read_checkpoint
from mmcrpn.inference.pixels import read_pixels
from mmcrpn.models import tiled

# Each family's configs. Stock MMDetection runs the first with a plain RPN.
FAMILIES = {
    "vgg16": ["faster-rcnn_vgg16_voc", "probanet_vgg16_voc", "crpn_vgg16_voc"],
    "fpn": ["faster-rcnn_r50_fpn_coco", "crpn_r50_fpn_coco"],
    "recipe": ["crpn_r18_recipe"],
    "rfcn": ["rfcn_r50_bsbdv"],
}
# The ProbaNet configs sample fewer anchors, so all sides take the first config's counts.
SHARED_SETTINGS = ("train_cfg", "test_cfg")


def make_batch(images: int, classes: int, args: argparse.Namespace) -> dict[str, Any]:
    shapes = [[3, *args.size]] * images
    batch = demo_mm_inputs(images, shapes, [3] * images, num_classes=classes + 1)
    for sample in batch["data_samples"]:
        del sample.ignored_instances
        sample.gt_instances.labels %= classes
        sample.set_metainfo({"scale_factor": (1.0, 1.0)})
    if args.image:
        pixels = torch.from_numpy(read_pixels(args.image)).permute(2, 0, 1)
        batch["inputs"] = [center_crop(pixels, args.size).contiguous()] * images
    return batch


def make_sides(
    family: str, images: int, args: argparse.Namespace
) -> Iterator[tuple[str, sides.Tasks]]:
    weights, quick = args.weights if family == "trained" else None, args.quick
    if weights:
        configs = {"mmcrpn": Config(read_checkpoint(weights)["meta"]["mmcrpn"]["config"])}
    else:
        configs = {name: Config.fromfile(shipped_config(name)) for name in FAMILIES[family]}
    first = next(iter(configs.values()))
    batch = make_batch(images, first.model.roi_head.bbox_head.num_classes, args)
    if family != "rfcn":  # mmdet has no R-FCN.
        cfg = as_stock(first)
        model = sides.build(cfg, weights)
        yield "stock MMDetection", sides.autotuned(sides.mmdet_tasks(model, cfg, batch))
    if family == "vgg16" and not quick:
        yield "torchvision", sides.autotuned(sides.torchvision_tasks(model, first, batch))
    for name, cfg in list(configs.items())[-1 if quick else 0 :]:
        cfg.model.update({key: first.model[key] for key in SHARED_SETTINGS})
        model = sides.build(cfg, weights)
        yield name, sides.mmdet_tasks(model, cfg, batch)
    if family == "vgg16" and not quick:
        yield "its dense layers alone", sides.dense_tasks(sides.build(cfg, weights), cfg, batch)


def step_megabytes(step: Callable[[], Any]) -> int:
    """The most that the first steps hold beyond the weights: maps, gradients, optimizer state."""
    if ON_GPU:  # Reserved memory, since that includes the graphs'.
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_reserved()
        for _ in range(4):
            step()
        return (torch.cuda.max_memory_reserved() - before) >> 20
    with torch.profiler.profile(profile_memory=True) as profile:
        step(), step()
    events = sorted(profile.profiler.kineto_results.events(), key=lambda event: event.start_ns())
    return max(accumulate(event.nbytes() for event in events if event.name() == "[memory]")) >> 20


def measure(family: str, images: int, args: argparse.Namespace) -> Iterator[dict[str, Any]]:
    tasks, memory = {}, {}
    for side, its_tasks in make_sides(family, images, args):
        tasks[side], memory[side] = its_tasks, step_megabytes(its_tasks["train"])
    for task in ("train", "predict"):
        for its_tasks in tasks.values():
            its_tasks["mode"](task == "train")
        chosen = {side: its_tasks[task] for side, its_tasks in tasks.items()}
        warm_up = 10 if ON_GPU else int(task == "predict")
        for row in take_turns(chosen, warm_up, args.repeats):
            extra = {"step_mb": memory[row["side"]]} if task == "train" else {}
            yield {"family": family, "task": task, "batch": images, **row, **extra}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", type=Path, metavar="FILE")
    parser.add_argument("--quick", action="store_true", help="C-RPNs alone, on a small image")
    parser.add_argument("--families", nargs="*", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--batches", nargs="+", type=int, default=[1, 2, 8] if ON_GPU else [1])
    parser.add_argument("--size", nargs=2, type=int, default=(608, 800), metavar=("H", "W"))
    parser.add_argument("--repeats", type=int, default=30 if ON_GPU else 5)
    parser.add_argument("--weights", type=Path, help="also time this checkpoint, which you trust")
    parser.add_argument("--image", type=Path, help="a photo whose middle is used in place of noise")
    args = parser.parse_args()
    if args.quick:
        args.families, args.size, args.repeats = ["vgg16"], (160, 208), 3
    MMLogger.get_instance("speed", log_level="ERROR")
    init_default_scope("mmdet")
    tiled.ROOMS = (1,)  # Untrained heads would saturate every tile, and run it with more RoIs.
    rows = []
    for family in [*args.families, *(["trained"] if args.weights else [])]:
        for images in args.batches:
            rows += measure(family, images, args)
            gc.collect()
    report(rows, args.json, size=args.size, rounds=args.repeats)


if __name__ == "__main__":
    main()

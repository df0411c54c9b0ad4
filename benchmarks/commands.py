"""Time whole commands: `mim train` and `mim test` on Pascal VOC, and mmcrpn's start-up.

Stock MMDetection runs Faster R-CNN with VGG16, with AMP and cuDNN autotuning on a GPU; its configs
have no setting for channels-last. mmcrpn runs four-stage C-RPNs. Each tests its own checkpoint.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from mmengine.config import Config
from timing import ON_GPU, as_stock, report, seconds

from mmcrpn.compat.config_paths import shipped_config


def run(*arguments: Any) -> None:
    subprocess.run([sys.executable, "-m", *map(str, arguments)], check=True, capture_output=True)


def time_side(cfg: Config, args: argparse.Namespace, folder: Path) -> dict[str, float]:
    cfg.update(data_root=str(args.voc.absolute()), work_dir=str(folder), randomness={"seed": 0})
    cfg.train_cfg.max_iters = args.steps
    cfg.val_cfg = cfg.val_dataloader = cfg.val_evaluator = None
    cfg.test_dataloader.dataset.indices = args.images
    cfg.default_hooks.logger.interval = cfg.log_processor.window_size = args.steps // 2
    cfg.dump(config := folder / "config.py")
    times = {"train_s": seconds(partial(run, "mim", "train", "mmdet", config))}
    (log,) = folder.glob("*/vis_data/scalars.json")
    times["later_step_ms"] = 1000 * json.loads(log.read_text().splitlines()[-1])["time"]
    test = ["mim", "test", "mmdet", config, "--checkpoint", folder / f"iter_{args.steps}.pth"]
    times["test_s"] = seconds(partial(run, *test))
    (log,) = (path for path in folder.glob("*/*.json") if path.stem == path.parent.name)
    times["test_image_ms"] = 1000 * json.loads(log.read_text())["time"]
    return {name: round(value, 1) for name, value in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("voc", type=Path, metavar="VOCdevkit")
    parser.add_argument("--steps", type=int, default=2000 if ON_GPU else 12)
    parser.add_argument("--images", type=int, default=500 if ON_GPU else 12)
    parser.add_argument("--json", type=Path, metavar="FILE")
    args = parser.parse_args()
    configs = {
        "stock MMDetection": as_stock(Config.fromfile(shipped_config("faster-rcnn_vgg16_voc"))),
        "crpn_vgg16_voc": Config.fromfile(shipped_config("crpn_vgg16_voc")),
    }
    rows = []
    for side, cfg in configs.items():
        with tempfile.TemporaryDirectory() as folder:
            rows.append({"side": side, **time_side(cfg, args, Path(folder))})
    start_up = statistics.median(seconds(partial(run, "mmcrpn", "--help")) for _ in range(5))
    report(rows, args.json, steps=args.steps, images=args.images, help_s=round(start_up, 3))


if __name__ == "__main__":
    main()

"""Time and score `mmcrpn predict` beside SAHI and ONNX Runtime, from JPEG files to final boxes.

SAHI drives stock MMDetection with the run's backbone, neck, box head, scale and tile size, and a
plain RPN. That model is trained here first, with the run's own config, unless --stock has it.
Needs `pip install sahi onnx onnxruntime`.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
from mmengine.config import Config
from mmengine.device import get_device
from mmengine.logging import MMLogger
from sahi.models.mmdet import MmdetDetectionModel
from sahi.predict import get_sliced_prediction
from timing import ON_GPU, as_stock, report, take_turns

from mmcrpn import Detector
from mmcrpn.evaluation.metrics.samples import join_images
from mmcrpn.evaluation.protocols import evaluate
from mmcrpn.evaluation.records import Detections, from_corners
from mmcrpn.evaluation.truth_file import read_truth
from mmcrpn.inference.export import export
from mmcrpn.inference.pixels import read_pixels
from mmcrpn.survey.training import train

LOWEST_SCORE = 0.05
Side = Callable[[list[Path]], list[Detections]]


def as_detections(corners: Any, scores: Any, labels: Any) -> Detections:
    labels = np.array(labels, int)
    return Detections(from_corners(corners), labels * 0, labels, np.array(scores, float))


def train_stock(cfg: Config, folder: Path) -> tuple[Path, Path]:
    """One stage is a plain RPN, and trains faster here than in mmdet's classes."""
    cfg = Config(cfg.to_dict())
    cfg.model.rpn_head.num_stages, cfg.model.rpn_head.loss_cls.stage_weights = 1, None
    checkpoint = train(cfg, folder)
    stock = as_stock(cfg)
    # SAHI cannot run a tile again, so its caps are as high as a crowded tile needs.
    stock.model.test_cfg.rpn.update(nms_pre=6000, max_per_img=2000)
    resize = {"type": "Resize", "scale_factor": float(cfg.model.tile_scale)}
    stock.test_dataloader.dataset.pipeline.insert(1, resize)
    stock.dump(folder / "stock.py")
    return checkpoint, folder / "stock.py"


def sahi_side(model: MmdetDetectionModel, side: int, **options: Any) -> Side:
    def predict(path: Path) -> Detections:
        with torch.autocast(get_device(), enabled=ON_GPU):
            result = get_sliced_prediction(
                str(path), model, side, side, perform_standard_pred=False, verbose=0, **options
            )
        found = result.object_prediction_list
        corners, scores = [one.bbox.to_xyxy() for one in found], [one.score.value for one in found]
        return as_detections(corners, scores, [one.category.id for one in found])

    return lambda paths: list(map(predict, paths))


def mmcrpn_side(detector: Detector) -> Side:
    return lambda paths: [
        as_detections(one.boxes, one.scores, one.labels) for one in detector.predict_many(paths)
    ]


def onnx_side(graph: bytes) -> Side:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(graph, options)
    images = lambda paths: (read_pixels(path)[..., ::-1].copy() for path in paths)  # noqa: E731
    return lambda paths: [
        as_detections(*session.run(None, {"image": one})[:3]) for one in images(paths)
    ]


def make_sides(args: argparse.Namespace) -> dict[str, Side]:
    cfg = Config.fromfile(args.run / "config.py")
    checkpoint, config = train_stock(cfg, args.stock)
    stock = MmdetDetectionModel(
        str(checkpoint),
        config_path=str(config),
        device=get_device(),
        confidence_threshold=LOWEST_SCORE,
    )
    side = round(cfg.model.tile_size / cfg.model.tile_scale)
    share = cfg.model.tile_overlap / cfg.model.tile_size
    tuned = {"overlap_height_ratio": share, "overlap_width_ratio": share, "postprocess_type": "NMS"}
    sides = {
        "SAHI, its defaults": sahi_side(stock, side),
        "SAHI, our overlap and NMS": sahi_side(
            stock, side, **tuned, postprocess_match_metric="IOU"
        ),
        "mmcrpn, SAHI's weights": mmcrpn_side(Detector(checkpoint, LOWEST_SCORE)),
        "mmcrpn": mmcrpn_side(Detector(args.run / "model.pth", LOWEST_SCORE)),
    }
    if args.onnx:
        on_cpu = partial(Detector, args.run / "model.pth", LOWEST_SCORE, "cpu")
        photos = read_truth(args.run / "data" / "train.json").images[:32]
        sides["ONNX fp32"] = onnx_side(export(on_cpu()))
        sides["ONNX int8"] = onnx_side(export(on_cpu(), (read_pixels(one.path) for one in photos)))
    return sides


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="the --out folder of `mmcrpn fit`")
    parser.add_argument("truth", type=Path, help="converted labels of photos that it has not seen")
    parser.add_argument("--stock", type=Path, default=Path("work_dirs/stock"), metavar="DIR")
    parser.add_argument("--onnx", action="store_true", help="also run the exported graphs on a CPU")
    parser.add_argument("--repeats", type=int, default=10 if ON_GPU else 3)
    parser.add_argument("--json", type=Path, metavar="FILE")
    args = parser.parse_args()
    MMLogger.get_instance("large_photos", log_level="ERROR")
    truth = read_truth(args.truth)
    # On a GPU, a lone photo would leave nothing to decode meanwhile.
    paths = [picture.path for picture in truth.images] * (8 if ON_GPU else 1)
    found: dict[str, list[Detections]] = {}
    tasks = {
        name: lambda name=name, side=side: found.update({name: side(paths)})
        for name, side in make_sides(args).items()
    }
    rows = take_turns(tasks, int(ON_GPU), args.repeats)
    for row in rows:
        detections = join_images(found[row["side"]][: len(truth.images)])
        row["ap50"] = round(evaluate(truth, detections, "voc12").headline["ap50"], 4)
    report(rows, args.json, photos=len(paths), rounds=args.repeats)


if __name__ == "__main__":
    main()

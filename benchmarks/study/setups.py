"""The data sets and schedules of the study, and the config of one run."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mmdet.registry import DATASETS
from mmengine.config import Config
from mmengine.registry import init_default_scope

from mmcrpn.compat.config_paths import shipped_config
from mmcrpn.datasets.sizing import choose_sizes, object_sizes
from study.rows import RECIPE, Row

PROPOSAL_COUNTS = (1, 3, 10, 30, 100, 300)
# Neighbouring frames look alike, so the tuning split holds out every fifth run of this many.
TUNING_RUN = 20


@dataclass(frozen=True)
class Data:
    folder: str
    train: str
    evaluation: str
    options: dict[str, Any]


@dataclass(frozen=True)
class Schedule:
    """Every row of a table sees the same `steps` batches of `batch` windows."""

    steps: int
    batch: int
    window: int
    rois: int
    scored_every: int


DATA = {
    "hit_uav": Data(
        "hit_uav",
        "train",
        "val",
        {
            "metainfo": {"classes": ("Person", "Car", "Bicycle")},
            "ignore_classes": ("OtherVehicle", "DontCare"),
        },
    ),
    "voc": Data("VOCdevkit", "VOC2007/trainval", "VOC2007/test", {}),
}
SCHEDULES = {
    ("cpu", "hit_uav"): Schedule(steps=1200, batch=2, window=192, rois=48, scored_every=1),
    ("cpu", "voc"): Schedule(steps=1000, batch=1, window=256, rois=32, scored_every=2),
    ("gpu", "hit_uav"): Schedule(steps=3000, batch=8, window=512, rois=256, scored_every=1),
    ("gpu", "voc"): Schedule(steps=3000, batch=8, window=512, rois=128, scored_every=1),
}
# On a CPU, fc6 and fc7 at full width would take most of a step.
LIGHT_VGG16 = {
    "backbone.frozen_blocks": 3,
    "roi_head.bbox_head.fc_out_channels": 512,
    "roi_head.bbox_head.dropout": 0.0,
    "roi_head.bbox_head.init_cfg": None,
}


def run_config(row: Row, root: Path, data: str, size: str, tuning: bool) -> Config:
    """Put a row's model on the study's data, anchors and schedule."""
    init_default_scope("mmdet")
    schedule = SCHEDULES[size, data]
    train, scored = _splits(root, DATA[data], schedule, tuning)
    dataset = DATASETS.build(train)
    sizes = choose_sizes(object_sizes(dataset))

    cfg = Config.fromfile(shipped_config(RECIPE))
    if row.config == RECIPE:
        cfg.merge_from_dict(sizes.recipe_settings(row.strides))
    else:
        cfg.model = Config.fromfile(shipped_config(row.config)).model
        anchors = cfg.model.rpn_head.anchor_generator
        anchors.update(sizes.anchors(anchors.strides))
    cfg.model = _model(cfg.model, row, schedule, len(dataset.metainfo["classes"]), size)
    cfg.train_cfg.update(max_iters=schedule.steps, val_interval=schedule.steps)
    cfg.train_dataloader = {
        "batch_size": schedule.batch,
        "num_workers": 0 if size == "cpu" else 4,
        "sampler": {"type": "InfiniteSampler"},
        "dataset": {**train, "pipeline": _train_pipeline(schedule.window, sizes.scale)},
    }
    if cfg.model.type != "TiledFasterRCNN":
        cfg.test_pipeline.insert(1, {"type": "Resize", "scale_factor": sizes.scale})
    cfg.val_dataloader.num_workers = cfg.train_dataloader.num_workers
    cfg.val_dataloader.dataset = {**scored, "test_mode": True, "pipeline": cfg.test_pipeline}
    cfg.val_evaluator = [
        {"type": "BenchmarkMetric", "protocol": "voc12"},
        {"type": "ProposalRecallMetric", "counts": PROPOSAL_COUNTS},
    ]
    cfg.test_dataloader, cfg.test_evaluator = cfg.val_dataloader, cfg.val_evaluator
    cfg.default_hooks.checkpoint.update(
        interval=schedule.steps // 4, max_keep_ckpts=1, save_best=None
    )
    return cfg


def _splits(
    root: Path, data: Data, schedule: Schedule, tuning: bool
) -> tuple[dict[str, Any], dict[str, Any]]:
    common = {"type": "VOCDevkitDataset", "data_root": str(root / data.folder), **data.options}
    train = {**common, "splits": [data.train]}
    scored = train if tuning else {**common, "splits": [data.evaluation]}
    indices = list(range(len(DATASETS.build({**scored, "test_mode": True}))))
    if tuning:
        train = {**train, "indices": [index for index in indices if index // TUNING_RUN % 5]}
        indices = [index for index in indices if not index // TUNING_RUN % 5]
    return train, {**scored, "indices": indices[:: schedule.scored_every]}


def _train_pipeline(window: int, scale: float) -> list[dict[str, Any]]:
    return [
        {"type": "LoadImageFromFile"},
        {"type": "LoadAnnotations", "with_bbox": True},
        {"type": "RandomWindow", "size": window, "scale": scale},
        {"type": "RandomFlip", "prob": 0.5},
        {"type": "PackDetInputs"},
    ]


def _model(model: Any, row: Row, schedule: Schedule, classes: int, size: str) -> Any:
    model = Config(model)
    if size == "cpu" and model.backbone.type == "TappedVGG16":
        model.merge_from_dict(LIGHT_VGG16)
    model.merge_from_dict(
        {
            "roi_head.bbox_head.num_classes": classes,
            # Counts that were set for whole images are scaled down for a window.
            "train_cfg.rcnn.sampler.num": schedule.rois,
            "train_cfg.rpn_proposal.nms_pre": 16 * schedule.rois,
            "train_cfg.rpn_proposal.max_per_img": 4 * schedule.rois,
            "train_cfg.rpn.allowed_border": -1,
            "test_cfg.rcnn.score_thr": 0.01,
        }
    )
    model.merge_from_dict(row.changes)
    return model.to_dict()

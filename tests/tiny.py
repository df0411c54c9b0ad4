"""Small models, data and runs for the tests. Nothing here downloads weights."""

import subprocess
import sys
from pathlib import Path

import torch
from mmdet.registry import MODELS
from mmdet.structures import DetDataSample
from mmengine.config import Config, ConfigDict
from mmengine.registry import init_default_scope
from mmengine.structures import InstanceData

from mmcrpn.compat.config_paths import shipped_config
from mmcrpn.datasets.synthetic import write_scenes
from mmcrpn.engine.config_tree import nested_dicts

ROOT = Path(__file__).parents[1]
PROPOSALS = dict(
    nms_pre=200, max_per_img=50, nms=dict(type="nms", iou_threshold=0.7), min_bbox_size=0
)


def build(cfg):
    torch.manual_seed(0)
    init_default_scope("mmdet")
    return MODELS.build(ConfigDict(cfg))


def head(kind="CRPNHead", strides=(8,), batch=64, border=-1, **settings):
    """A proposal head on 16 channels, with weights large enough that its scores vary."""
    built = build(
        dict(
            type=kind,
            in_channels=16,
            feat_channels=16,
            anchor_generator=dict(
                type="AnchorGenerator", strides=strides, scales=[2, 3], ratios=[0.5, 1.0]
            ),
            train_cfg=dict(
                assigner=dict(
                    type="MaxIoUAssigner",
                    pos_iou_thr=0.7,
                    neg_iou_thr=0.3,
                    min_pos_iou=0.3,
                    ignore_iof_thr=0.5,
                ),
                sampler=dict(
                    type="RandomSampler", num=batch, pos_fraction=0.5, add_gt_as_proposals=False
                ),
                allowed_border=border,
                pos_weight=-1,
            ),
            test_cfg=PROPOSALS,
        )
        | settings
    )
    return built


def sample(boxes=(), ignored=(), shape=(64, 64), padded=None):
    def instances(rows):
        rows = torch.as_tensor(rows, dtype=torch.float32).reshape(-1, 4)
        return InstanceData(bboxes=rows, labels=torch.zeros(len(rows), dtype=torch.long))

    meta = dict(
        img_shape=shape, ori_shape=shape, pad_shape=padded or shape, scale_factor=(1.0, 1.0)
    )
    return DetDataSample(
        metainfo=meta, gt_instances=instances(boxes), ignored_instances=instances(ignored)
    )


def random_boxes(count, side, smallest=4, largest=30):
    size = smallest + torch.rand(count, 2) * (largest - smallest)
    corner = torch.rand(count, 2) * (side - size)
    return torch.cat([corner, corner + size], dim=1)


def first_come(like):
    """In place of `torch.rand_like`, so that sampling takes the first candidates."""
    return torch.linspace(0.9, 0, like.shape[1], device=like.device).expand_as(like)


def assert_same_boxes(found, expected, pixels=0.01):
    """In any order, since near-equal scores can swap."""
    assert len(found) == len(expected) > 0
    rows = [
        torch.cat([part.bboxes / pixels, part.scores[:, None] * 1e4, part.labels[:, None] * 9], 1)
        for part in (found, expected)
    ]
    distances = torch.cdist(*rows, p=float("inf"))
    assert distances.amin(0).max() < 1 and distances.amin(1).max() < 1


def config(name):
    """A shipped config with random weights and a narrow box head."""
    cfg = Config.fromfile(shipped_config(name))
    for part in list(nested_dicts(cfg.model)):
        if isinstance(part.get("init_cfg"), dict) and part["init_cfg"]["type"] == "ImageNetWeights":
            part["init_cfg"] = None
        if part.get("type") in ("VGG16BBoxHead", "Shared2FCBBoxHead"):
            part["fc_out_channels"] = 32
    return cfg


def project(folder, train_images=6, val_images=3, extra=""):
    """Write scenes and a user's config that inherits the demo's, and return the config's path."""
    write_scenes(folder / "data", "train", train_images, 84, seed=0)
    write_scenes(folder / "data", "val", val_images, 126, seed=0)
    path = folder / "config.py"
    path.write_text(
        f"""
_base_ = "mmcrpn::crpn_vgg16_demo.py"
data_root = {str(folder / "data")!r}
work_dir = {str(folder / "run")!r}
model = dict(
    backbone=dict(taps=["conv2_1", "conv2_2"], frozen_blocks=1, init_cfg=None),
    rpn_head=dict(
        in_channels=128, feat_channels=8, num_stages=2, taps=["conv2_1", "conv2_2"],
        anchor_generator=dict(strides=[2], scales=[14]), loss_cls=dict(stage_weights=None),
    ),
    roi_head=dict(
        bbox_roi_extractor=dict(out_channels=128, featmap_strides=[2]),
        bbox_head=dict(in_channels=128, fc_out_channels=16),
    ),
)
train_cfg = dict(max_iters=4)
train_dataloader = dict(batch_size=1)
param_scheduler = [dict(type="MultiStepLR", by_epoch=False, milestones=[3])]
default_hooks = dict(checkpoint=dict(interval=2, save_optimizer=True))
custom_hooks = []
randomness = dict(seed=0)
log_level = "INFO"
{extra}
"""
    )
    return path


def python(*arguments, **options):
    """Run Python in a new process, and return the result with both streams in `stdout`."""
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=600, **options
    )


def succeed(*arguments, **options):
    result = python(*arguments, **options)
    assert result.returncode == 0, result.stdout[-4000:]
    return result.stdout

"""A tiled detector whose weights are set by hand, so that its answers are known.

It finds squares of 4 x 4 pixels on a grid of 4, on black. Blue ones are "gull", red ones "=tern".
"""

import numpy as np
import tiny
import torch
from mmengine.config import ConfigDict

from mmcrpn.compat.safe_checkpoints import as_plain_data

CLASSES = ("gull", "=tern")
COLOURS = ((0, 0, 255), (255, 0, 0))


def config(**settings):
    cfg = tiny.config("crpn_r18_recipe")
    model = cfg.model
    model.update(
        dict(cpu_precision="fp32", gpu_precision="fp32", tile_overlap=32, neck=None) | settings
    )
    model.data_preprocessor.update(mean=[0, 0, 0], std=[255, 255, 255])
    model.backbone = ConfigDict(
        type="ResNet", depth=18, num_stages=1, strides=[1], dilations=[1], out_indices=[0]
    )
    model.backbone.update(base_channels=2, stem_channels=2)
    model.rpn_head.update(in_channels=2, feat_channels=2, num_stages=2)
    model.rpn_head.loss_cls.stage_weights = None
    model.rpn_head.anchor_generator.update(strides=[4], scales=[1], ratios=[1.0])
    model.roi_head.bbox_roi_extractor.update(out_channels=2, featmap_strides=[4])
    model.roi_head.bbox_roi_extractor.roi_layer.update(output_size=1, sampling_ratio=1)
    model.roi_head.bbox_head.update(
        in_channels=2, fc_out_channels=2, roi_feat_size=1, num_classes=2
    )
    return cfg


@torch.no_grad()
def build(cfg):
    model = tiny.build(cfg.model).eval()
    for weights in model.parameters():
        weights.zero_()
    stem, head, box_head = model.backbone, model.rpn_head, model.roi_head.bbox_head
    # Output 2i of the first convolution averages pixels 4i to 4i + 3, and outputs between two
    # cells stay under the bias. The blocks add nothing to their input.
    stem.conv1.weight[0, 2, 3:, 3:] = stem.conv1.weight[1, 0, 3:, 3:] = 1 / 4
    stem.bn1.weight += 1
    stem.bn1.bias -= 3
    for stage in (*head.early_stages, head):
        stage.rpn_conv.weight[0, :, 1, 1] = 1
        stage.rpn_cls.weight[0, 0], stage.rpn_cls.bias[0] = 20, -10
    for layer in box_head.shared_fcs:
        layer.weight += torch.eye(2)
    box_head.fc_cls.weight[:2] = 8 * torch.eye(2)
    box_head.fc_cls.bias[2] = 4
    return model


def save(path, threshold=None, **settings):
    cfg = config(**settings)
    stamp = {"format_version": 1, "classes": CLASSES, "config": cfg.to_dict()}
    meta = {"dataset_meta": {"classes": CLASSES}, "mmcrpn": stamp | {"score_threshold": threshold}}
    torch.save(as_plain_data({"meta": meta, "state_dict": build(cfg).state_dict()}), path)
    return path


def scene(width, height, count, seed=0):
    """RGB pixels, and rows of x1, y1, x2, y2 and label, sorted."""
    random = np.random.default_rng(seed)
    columns = width // 8
    cells = random.choice(columns * (height // 8), count, replace=False)
    pixels, rows = np.zeros((height, width, 3), np.uint8), []
    for number, cell in enumerate(cells.tolist()):
        x, y, label = cell % columns * 8, cell // columns * 8, int(number % 3 == 2)
        pixels[y : y + 4, x : x + 4] = COLOURS[label]
        rows.append([x, y, x + 4, y + 4, label])
    return pixels, sorted(rows)


def rows(boxes, labels):
    return sorted(np.column_stack([boxes, labels]).round().astype(int).tolist())

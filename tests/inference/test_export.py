import json

import numpy as np
import pytest
import spotter
import tiny
import torch
from PIL import Image

from mmcrpn import Detector
from mmcrpn.cli import main
from mmcrpn.compat.safe_checkpoints import as_plain_data
from mmcrpn.datasets.synthetic import draw_scene

onnxruntime = pytest.importorskip("onnxruntime")


def session(checkpoint, *options):
    path = checkpoint.with_suffix(".onnx")
    assert main(["export", str(checkpoint), "--out", str(path), *map(str, options)]) == 0
    return onnxruntime.InferenceSession(path)


def test_one_graph_takes_any_size_and_has_room_for_a_large_photo(tmp_path):
    graph = session(spotter.save(tmp_path / "model.pth", tile_size=256))
    for width, height, count in [(9, 17, 1), (333, 250, 300), (64, 64, 0), (800, 600, 5000)]:
        pixels, expected = spotter.scene(width, height, count)
        boxes, _, labels, saturated = graph.run(None, {"image": pixels})
        assert spotter.rows(boxes, labels) == expected
        assert not saturated
    assert graph.run(None, {"image": spotter.scene(256, 256, 1024)[0]})[3]
    assert json.loads(graph.get_modelmeta().custom_metadata_map["classes"]) == ["gull", "=tern"]


def test_int8_and_scaling(tmp_path):
    pixels, expected = spotter.scene(96, 64, 20)
    pixels = pixels.repeat(2, 0).repeat(2, 1)
    Image.fromarray(pixels).save(tmp_path / "a.png")
    checkpoint = spotter.save(tmp_path / "model.pth", tile_scale=0.5)
    boxes, _, labels, _ = session(checkpoint, "--int8", tmp_path / "a.png").run(
        None, {"image": pixels}
    )
    assert spotter.rows(boxes / 2, labels) == expected
    assert b"QuantizeLinear" in checkpoint.with_suffix(".onnx").read_bytes()


def compare(name, images, tmp_path):
    cfg = tiny.config(name)
    cfg.model.update(cpu_precision="fp32")
    cfg.model.roi_head.bbox_head.num_classes = 2
    cfg.model.test_cfg.rpn.max_per_img = 20
    if "fpn" in name:
        cfg.model.backbone.depth, cfg.model.neck.in_channels = 18, [64, 128, 256, 512]
        cfg.model.roi_head.bbox_roi_extractor.finest_scale = 16
        cfg.test_dataloader.dataset.pipeline[1].scale = (1333, 100)
    model = tiny.build(cfg.model)
    model.rpn_head.rpn_cls.bias.data -= 3  # So that no tile is saturated.
    model.roi_head.bbox_head.fc_cls.bias.data[-1] -= 3
    meta = {"mmcrpn": {"config": cfg.to_dict()}}
    torch.save(as_plain_data({"meta": meta, "state_dict": model.state_dict()}), tmp_path / "m.pth")
    graph, detector = (
        session(tmp_path / "m.pth", "--threshold", 0.05),
        Detector(tmp_path / "m.pth", 0.05, "cpu"),
    )
    for pixels in images:
        found, expected = graph.run(None, {"image": pixels}), detector.predict(pixels)
        rows = [
            tiny.InstanceData(
                **dict(zip(["bboxes", "scores", "labels"], map(torch.tensor, parts), strict=True))
            )
            for parts in (found[:3], (expected.boxes, expected.scores, expected.labels))
        ]
        tiny.assert_same_boxes(*rows, pixels=0.05)


@pytest.mark.parametrize("name", ["crpn_r18_recipe", "probanet_r50_fpn_coco"])
def test_equals_pytorch(name, tmp_path):
    scene = np.array(draw_scene(170, np.random.default_rng(0))[0])
    compare(name, [scene[:100].copy(), scene[:, :100].copy()], tmp_path)


def test_equals_pytorch_on_real_photos(shared, tmp_path):
    folders = ["hit_uav/JPEGImages", "VOCdevkit/VOC2007/JPEGImages"]
    paths = [min((shared / "data" / folder).iterdir()) for folder in folders]
    compare(
        "crpn_r18_recipe", [np.array(Image.open(one).convert("RGB")) for one in paths], tmp_path
    )

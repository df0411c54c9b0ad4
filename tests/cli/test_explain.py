import numpy as np
import pytest
import tiny
import torch
from PIL import Image

from mmcrpn.cli import main
from mmcrpn.compat.safe_checkpoints import as_plain_data
from mmcrpn.inference.inspection import inspect_image
from mmcrpn.inference.loading import load_detector


def save(path, cfg, model, **changes):
    config = as_plain_data(cfg.to_dict())
    config["model"].update(changes)
    meta = dict(mmcrpn=dict(format_version=1, config=config), dataset_meta=dict(classes=["$a_{b$"]))
    torch.save(dict(meta=meta, state_dict=model.state_dict()), path)
    return str(path)


@pytest.fixture
def gated(tmp_path):
    """A model whose first stage rejects, and whose gate darkens, wherever the image is black."""
    cfg = tiny.config("crpn_vgg16_demo")
    cfg.model.backbone.taps = cfg.model.rpn_head.taps = ["conv3_1", "conv3_2"]
    cfg.model.rpn_head.update(
        in_channels=256, num_stages=2, gate={}, loss_cls=dict(stage_weights=None)
    )
    cfg.model.rpn_head.anchor_generator.strides = [4]
    cfg.model.roi_head.bbox_head.in_channels = (
        cfg.model.roi_head.bbox_roi_extractor.out_channels
    ) = 256
    cfg.test_dataloader.dataset.pipeline[1].scale_factor = 0.5
    model = tiny.build(cfg.model)
    for layer in model.modules():
        if isinstance(layer, torch.nn.Conv2d):
            torch.nn.init.zeros_(layer.bias)
            torch.nn.init.dirac_(layer.weight)
    first = model.rpn_head.early_stages[0].rpn_cls
    first.weight.data[0::2], first.weight.data[1::2], first.bias.data[1::2] = 10, 0, 10
    model.rpn_head.rpn_reg.weight.data[:] = 0
    model.rpn_head.gate[-1].weight.data[:] = 1
    model.roi_head.bbox_head.fc_cls.bias.data[0] = 50
    pixels = np.zeros((128, 256, 3), np.uint8)
    pixels[:64, 192:] = 255
    Image.fromarray(pixels).save(tmp_path / "image.png")
    return cfg, model


def test_maps_lie_where_the_image_is(gated, tmp_path):
    save(tmp_path / "model.pth", *gated)
    found = inspect_image(load_detector(tmp_path / "model.pth"), tmp_path / "image.png")
    bright = np.zeros((64, 128), bool)
    bright[:32, 96:] = True
    assert found.rejected_shares == [7 / 8]
    assert np.array_equal(found.rejected_maps[0], ~bright)
    assert np.array_equal(found.weight_map > 0.9, bright)
    # The first bright cell is centred at x = 196, and the widest anchor is 16 image pixels.
    assert found.weighted_boxes[found.weights > 0.9, 0].min() == 188


def test_draws_the_picture(gated, tmp_path):
    arguments = [save(tmp_path / "model.pth", *gated), str(tmp_path / "image.png")]
    assert main(["explain", *arguments, "--out", str(tmp_path / "out.PNG")]) == 0
    assert Image.open(tmp_path / "out.PNG").width == 3 * 650


@pytest.mark.parametrize(
    "change",
    [
        dict(neck=dict(type="os.mkdir", path="ran")),
        dict(neck=dict(type="KnowledgeDistillationSingleStageDetector", teacher_config="ran.py")),
        dict(neck=dict(type="FPN", _scope_="ran")),
        dict(roi_head=[("type", "os.mkdir"), ("path", "ran")]),
        dict(roi_head=[{"type": "FPN", "os.mkdir": 0}]),
        dict(test_cfg=dict(rpn=dict(nms=dict(type="open('ran', 'w')")))),
    ],
)
def test_a_stored_config_cannot_run_code(gated, tmp_path, change, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert (
        main(
            [
                "explain",
                save(tmp_path / "model.pth", *gated, **change),
                "image.png",
                "--out",
                "out.png",
            ]
        )
        == 1
    )
    assert "not a type that mmcrpn knows to be safe" in capsys.readouterr().err
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["image.png", "image.png", "--out", "out.png"], "image.png is damaged"),
        (["model.pth", "model.pth", "--out", "out.png"], "model.pth cannot be read as an image"),
        (["model.pth", "image.png", "--out", "image.png"], "would overwrite"),
        (["model.pth", "image.png", "--out", "folder"], "must be a file ending in"),
    ],
)
def test_bad_input_is_named(gated, tmp_path, arguments, message, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "model.pth", *gated)
    assert main(["explain", *arguments]) == 1
    assert message in capsys.readouterr().err

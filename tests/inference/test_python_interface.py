import numpy as np
import pytest
import spotter
import tiny
import torch
from PIL import Image

import mmcrpn
from mmcrpn.data_converters import images
from mmcrpn.errors import InputError
from mmcrpn.models import tiled


def detector(tmp_path, **settings):
    return mmcrpn.Detector(spotter.save(tmp_path / "model.pth", **settings))


@pytest.mark.parametrize("tile_size", [64, 96, 150, 1024])
def test_tiles_of_any_size_find_each_object_once(tile_size, tmp_path):
    pixels, expected = spotter.scene(333, 250, 300)
    found = detector(tmp_path, tile_size=tile_size).predict(pixels)
    assert spotter.rows(found.boxes, found.labels) == expected
    assert found.counts == {"gull": 200, "=tern": 100}


def test_tiles_in_batches_as_on_a_gpu(tmp_path, monkeypatch):
    monkeypatch.setattr(tiled.devices, "on_host", lambda _: False)
    pixels, expected = spotter.scene(700, 100, 300)
    found = detector(tmp_path, tile_size=96).predict(pixels)
    assert spotter.rows(found.boxes, found.labels) == expected


def test_scaled_tiles_give_boxes_in_the_photos_pixels(tmp_path):
    pixels, expected = spotter.scene(256, 160, 60)
    found = detector(tmp_path, tile_size=96, tile_scale=0.5).predict(
        pixels.repeat(2, 0).repeat(2, 1)
    )
    assert spotter.rows(found.boxes / 2, found.labels) == expected


def test_thousands_of_objects_in_a_tile_pass_every_cap(tmp_path):
    pixels, expected = spotter.scene(800, 600, 5000)
    found = detector(tmp_path).predict(pixels)
    assert spotter.rows(found.boxes, found.labels) == expected


def test_a_tile_that_stays_saturated_is_reported(tmp_path, monkeypatch):
    messages = []
    monkeypatch.setattr(tiled, "ROOMS", (1,))
    monkeypatch.setattr(tiled, "print_log", lambda message, *_: messages.append(message))
    assert len(detector(tmp_path).predict(spotter.scene(400, 400, 1500)[0])) == 1000
    assert "tile_size" in messages[0]


@torch.no_grad()
def test_a_network_with_a_small_view_finds_the_same_with_and_without_tiles():
    cfg = spotter.config(tile_size=192, tile_overlap=96)
    cfg.model.test_cfg.rpn.nms.iou_threshold = cfg.model.test_cfg.rcnn.nms.iou_threshold = 0.99
    cfg.model.test_cfg.rpn.update(nms_pre=5000, max_per_img=5000)
    model = tiny.build(cfg.model).eval()
    image = torch.randint(256, (3, 96, 288), dtype=torch.uint8)
    data = {"inputs": [image], "data_samples": [tiny.sample(shape=(96, 288))]}
    whole = model(**model.data_preprocessor(data), mode="predict")[0].pred_instances
    tiny.assert_same_boxes(model.test_step(data)[0].pred_instances, whole)


def test_paths_arrays_and_pil_images_agree_and_arrays_are_rgb(tmp_path):
    model = detector(tmp_path)
    pixels, expected = spotter.scene(96, 64, 9)
    exif = Image.Exif()
    exif[0x0112] = 6  # Turn right to view.
    Image.fromarray(pixels).transpose(Image.Transpose.ROTATE_90).save(tmp_path / "é.png", exif=exif)
    given = [tmp_path / "é.png", str(tmp_path / "é.png"), Image.open(tmp_path / "é.png"), pixels]
    given += [
        Image.fromarray(pixels).convert("P"),
        np.asfortranarray(np.dstack([pixels, pixels[..., 0]])),
    ]
    results = list(model.predict_many(given))
    assert [spotter.rows(one.boxes, one.labels) for one in results] == [expected] * 6
    assert {one.size for one in results} == {(96, 64)}
    assert model.predict(pixels[..., ::-1]).counts == {"gull": 3, "=tern": 6}
    assert model.predict(np.zeros((1, 1), np.uint8)).boxes.shape == (0, 4)


@pytest.mark.parametrize(
    "image",
    [
        np.zeros((8, 8, 3)),
        np.zeros((3, 8, 8), np.uint8),
        np.zeros((0, 8, 3), np.uint8),
        [[1]],
        Image.new("F", (8, 8)),
    ],
)
def test_other_inputs_are_refused(image, tmp_path):
    with pytest.raises(InputError, match="must be"):
        detector(tmp_path).predict(image)


def test_a_photo_past_the_limit_is_refused_and_pillows_own_limit_stays(tmp_path, monkeypatch):
    monkeypatch.setattr(images, "MAX_PIXELS", 3000)
    usual = Image.MAX_IMAGE_PIXELS
    Image.new("RGB", (64, 64)).save(tmp_path / "large.jpg")
    with pytest.raises(InputError, match=r"large.jpg has over"):
        detector(tmp_path).predict(tmp_path / "large.jpg")
    assert usual == Image.MAX_IMAGE_PIXELS


def test_the_stored_threshold_is_the_default(tmp_path):
    path = spotter.save(tmp_path / "model.pth", threshold=0.9999)
    pixels, _ = spotter.scene(64, 64, 5)
    assert len(mmcrpn.Detector(path).predict(pixels)) == 0
    assert len(mmcrpn.Detector(path, threshold=0.5).predict(pixels)) == 5


def test_a_model_without_tiles_follows_its_test_pipeline(tmp_path):
    checkpoint = torch.load(spotter.save(tmp_path / "model.pth"))
    cfg = checkpoint["meta"]["mmcrpn"]["config"]
    cfg["model"] = {k: v for k, v in cfg["model"].items() if "tile" not in k} | {
        "type": "TunedFasterRCNN"
    }
    resize = dict(type="Resize", scale=(500, 64), keep_ratio=True)
    cfg["test_dataloader"]["dataset"]["pipeline"].insert(1, resize)
    torch.save(checkpoint, tmp_path / "model.pth")
    pixels, expected = spotter.scene(96, 64, 9)
    found = mmcrpn.Detector(tmp_path / "model.pth").predict(pixels.repeat(2, 0).repeat(2, 1))
    assert spotter.rows(found.boxes / 2, found.labels) == expected

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import spotter
import tiny
import torch
from mmengine.config import Config
from PIL import Image
from torchvision.models import resnet18

from mmcrpn import Detector
from mmcrpn.cli import main
from mmcrpn.data_converters.records import Box, Picture
from mmcrpn.datasets.synthetic import write_scenes
from mmcrpn.engine import ProgressBarHook
from mmcrpn.evaluation.records import Detections, Objects, Truth
from mmcrpn.models import imagenet
from mmcrpn.survey import counting, holdout, training
from mmcrpn.survey.plan import with_schedule


@pytest.fixture(autouse=True)
def no_download(monkeypatch):
    torch.manual_seed(0)
    monkeypatch.setattr(imagenet, "read_weights", lambda _: resnet18().state_dict())


def fit(data, out, *options):
    return main(["fit", str(data), "--out", str(out), *map(str, options)])


def labels(out, split):
    return json.loads((out / "data" / f"{split}.json").read_text())


def shorten(out, steps):
    text = with_schedule((out / "config.py").read_text(), steps, 2).replace("size=256", "size=64")
    (out / "config.py").write_text(text)


def test_from_a_folder_to_a_model_through_an_interruption(tmp_path, monkeypatch, capsys):
    data, out = tmp_path / "data", tmp_path / "it's {{ fileDirname }} é"
    for split, count in [("train", 3), ("val", 2), ("test", 1)]:
        write_scenes(data, split, count, 126, seed=0)
    assert fit(data, out, "--dry-run") == 0
    assert Config.fromfile(out / "config.py").data_root == str(out / "data")
    assert not (out / "training").exists()
    shorten(out, 4)
    steps, stock = [], ProgressBarHook.after_train_iter

    def interrupt(hook, runner, *args, **kwargs):
        steps.append(runner.iter)
        if steps == [0, 1, 2]:
            raise KeyboardInterrupt
        stock(hook, runner, *args, **kwargs)

    monkeypatch.setattr(ProgressBarHook, "after_train_iter", interrupt)
    assert fit(data, out) == 130
    assert fit(data, out) == 0
    assert steps == [0, 1, 2, 2, 3]

    summary = json.loads((out / "summary.json").read_text())
    detector = Detector(out / "model.pth")
    assert (detector.classes, detector.threshold) == (("bird",), summary["threshold"])
    assert list(summary["splits"]) == ["val", "test"]
    rows = [row.split(",") for row in (out / "val_counts.csv").read_text().splitlines()[1:]]
    assert sum(int(row[2]) for row in rows) == len(labels(out, "val")["annotations"])
    assert [int(row[3]) for row in rows] == [
        len(detector.predict(one)) for one in sorted(data.glob("val/*"))
    ]
    assert "<html" in (out / "val_report.html").read_text()

    model = (out / "model.pth").read_bytes()
    assert fit(data, out) == 0
    assert fit(data / "train.json", out) == 1
    assert "another DATA" in capsys.readouterr().err
    assert fit(data, data) == 1
    assert (out / "model.pth").read_bytes() == model and len(steps) == 5

    # A new class comes first. The known one keeps its weights, in its new place.
    coco = json.loads((data / "train.json").read_text())
    coco["categories"].append({"id": 0, "name": "seal"})
    coco["annotations"][0]["category_id"] = 0
    (data / "train.json").write_text(json.dumps(coco))
    options = ["--from", out / "model.pth", "--classes", "seal", "bird", "--dry-run"]
    assert fit(data, tmp_path / "next", *options) == 0
    start, old = (
        torch.load(Config.fromfile(tmp_path / "next/config.py").load_from),
        detector.model.state_dict(),
    )
    name = "roi_head.bbox_head.fc_cls.weight"
    assert torch.equal(start["state_dict"][name][1:], old[name].cpu())
    assert start["state_dict"].keys() == old.keys()
    assert fit(data, tmp_path / "other", "--from", spotter.save(tmp_path / "s.pth")) == 1
    assert "another kind of model" in capsys.readouterr().err


def test_minutes_set_the_schedule(tmp_path, monkeypatch):
    write_scenes(tmp_path / "data", "train", 12, 84, seed=0)
    assert fit(tmp_path / "data", tmp_path / "out", "--dry-run") == 0
    shorten(tmp_path / "out", 4)
    # Each look at this clock takes a second, so a step and a tile seem to.
    seconds = iter(range(10**6))
    clock = type("Clock", (), {"monotonic": staticmethod(lambda: next(seconds))})
    monkeypatch.setattr(training, "time", clock)
    cfg = Config.fromfile(tmp_path / "out/config.py")
    photos = len(labels(tmp_path / "out", "val")["images"])
    # Timing takes 29 looks, 4% is kept spare, and five passes over the photos take the rest.
    assert training.fit_to_budget(cfg, 529, tmp_path) == (480 - 5 * photos, 4)


@pytest.mark.parametrize("layout", ["yolo", "labelme", "voc", "coco", "roboflow"])
def test_each_format_is_recognised(layout, tmp_path):
    data = tmp_path / "data"
    (data / "Images").mkdir(parents=True)
    images, annotations = [], []
    for number in range(10):
        name = f"{number}.JPG"
        Image.new("RGB", (100, 50)).save(data / "Images" / name, "JPEG")
        images.append({"id": number, "file_name": name, "width": 100, "height": 50})
        annotations += [{"image_id": number, "category_id": 7, "bbox": [10, 10, 20, 10]}] * 2
        shape = {"label": "gull", "points": [[10, 10], [30, 20]], "shape_type": "rectangle"}
        corners = "<xmin>11</xmin><ymin>11</ymin><xmax>30</xmax><ymax>20</ymax>"
        corners = f"<name>gull</name><bndbox>{corners}</bndbox>"
        files = {
            "yolo": {f"{number}.txt": "0 0.2 0.3 0.2 0.2", "classes.txt": "gull"},
            "labelme": {f"{number}.json": json.dumps({"shapes": [shape], "imagePath": name})},
            "voc": {f"{number}.xml": f"<annotation><object>{corners}</object></annotation>"},
        }
        for file, text in files.get(layout, {}).items():
            (data / "Images" / file).write_text(text)
    categories = [{"id": 0, "name": "unused parent"}, {"id": 7, "name": "gull"}]
    coco = json.dumps({"images": images, "annotations": annotations, "categories": categories})
    if layout == "coco":
        (data / "annotations").mkdir()
        (data / "annotations/instances_train2024.json").write_text(coco)
    if layout == "roboflow":
        (data / "Images/_annotations.coco.json").write_text(coco)
        shutil.copytree(data / "Images", data / "valid")
        (data / "Images").rename(data / "train")

    assert fit(data, tmp_path / "out", "--dry-run") == 0

    train, val = (labels(tmp_path / "out", split) for split in ("train", "val"))
    assert [len(one["images"]) for one in (train, val)] == (
        [10, 10] if layout == "roboflow" else [8, 2]
    )
    assert not {one["file_name"] for one in train["images"]} & {
        one["file_name"] for one in val["images"]
    }
    assert [one["name"] for one in train["categories"]] == ["gull"]
    assert [np.round(one["bbox"]).tolist() for one in val["annotations"]] == [
        [10, 10, 20, 10]
    ] * len(val["images"])


def test_two_formats_or_none_are_refused_and_the_folder_stays_usable(tmp_path, capsys):
    data = tmp_path / "data"
    write_scenes(data, "train", 12, 84, seed=0)
    (data / "train/0001.txt").write_text("0 0.5 0.5 0.1 0.1")
    assert fit(data, tmp_path / "out") == 1
    assert "--format" in capsys.readouterr().err
    assert fit(data, tmp_path / "out", "--format", "coco", "--dry-run") == 0
    (tmp_path / "empty").mkdir()
    assert fit(tmp_path / "empty", tmp_path / "new") == 1
    assert "has no VOC" in capsys.readouterr().err


def test_changed_labels_a_copied_run_and_a_damaged_photo(tmp_path, capsys):
    data, out = tmp_path / "data", tmp_path / "data/run"
    for count in (10, 15):
        write_scenes(data, "train", count, 84, seed=0)
        assert fit(data, out, "--dry-run") == 0
        assert len(labels(out, "train")["images"]) == count * 4 // 5
    # The first run's splits are not more data.
    assert fit(data, data / "again", "--dry-run") == 0
    assert len(labels(data / "again", "train")["images"]) == 12

    def refusal(folder):
        assert fit(data, folder) == 1
        return capsys.readouterr().err

    assert "another --out" in refusal(shutil.copytree(out, tmp_path / "copy"))
    (out / "config.py").write_text("model = (")
    assert "config.py has a mistake" in refusal(out)
    write_scenes(data, "train", 16, 84, seed=0)
    assert "has changed" in refusal(out)
    photo = data / "train/0003.jpg"
    photo.write_bytes(photo.read_bytes()[:-300])
    assert "0003.jpg is damaged" in refusal(tmp_path / "new")


@pytest.mark.parametrize("name", ["Train/{}.JPG", "C:\\Users\\me\\{}.jpg", "x/../train/{}.jpg"])
def test_coco_names_from_another_computer(name, tmp_path):
    write_scenes(tmp_path / "data", "train", 10, 84, seed=0)
    coco = json.loads((file := tmp_path / "data/train.json").read_text())
    for image in coco["images"]:
        image["file_name"] = name.format(Path(image["file_name"]).stem)
    file.write_text(json.dumps(coco))
    assert fit(tmp_path / "data", tmp_path / "out", "--dry-run") == 0
    assert len(labels(tmp_path / "out", "train")["images"]) == 8


def test_large_objects_get_a_config_that_trains(tmp_path):
    (data := tmp_path / "data").mkdir()
    (data / "classes.txt").write_text("cow")
    for number in range(10):
        Image.new("RGB", (320, 320)).save(data / f"{number}.jpg")
        (data / f"{number}.txt").write_text("0 0.5 0.5 0.9 0.9\n0 0.1 0.1 0.075 0.075")
    assert fit(data, tmp_path / "out", "--dry-run") == 0
    cfg = Config.fromfile(tmp_path / "out/config.py")
    assert cfg.model.roi_head.bbox_roi_extractor.featmap_strides == [8, 16, 32]
    assert cfg.optim_wrapper.paramwise_cfg.custom_keys.backbone.lr_mult == 0.04
    samples = [tiny.sample([[2, 2, 60, 60]])]
    losses = tiny.build(cfg.model)(torch.zeros(1, 3, 64, 64), samples, "loss")
    assert losses["loss_cls"] > 0


def test_a_strip_of_a_lone_photo_validates_and_does_not_train(tmp_path):
    pixels = np.random.default_rng(0).integers(256, size=(20, 100, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(tmp_path / "a.png")
    boxes = [Box("gull", (x, 1, 6, 18)) for x in (30, 40, 50, 76, 80)]
    photo = Picture("a", tmp_path / "a.png", 100, 20, boxes, Path())

    splits, _ = holdout.choose_splits({"all": [photo]}, tmp_path / "regions")

    (train,), (val,) = splits["train"], splits["val"]
    assert [(box.bbox[0], box.ignore) for box in train.boxes] == [
        *[(80, True), (30, False), (40, False), (50, False)],
        *[(76, True)],
    ]
    assert train.boxes[0].bbox == (80, 0, 20, 20)
    assert [(box.bbox, box.ignore) for box in val.boxes] == [
        ((0, 1, 2, 18), True),
        ((0, 1, 6, 18), False),
    ]
    assert np.array_equal(Image.open(val.path), pixels[:, 80:])


def test_the_threshold_counts_best_and_ignored_objects_have_no_count():
    def boxes(*lefts):
        return np.array([[left, 0, 10, 10] for left in lefts], float), *np.zeros(
            (2, len(lefts)), int
        )

    ignored = np.array([False, False, True])
    objects = Objects(*boxes(0, 20, 40), ignored, np.zeros(3, bool), np.ones(3), np.ones(3))
    truth = Truth([None], ["gull"], [1], objects)
    detections = Detections(*boxes(40, 0, 60, 20), np.array([0.95, 0.9, 0.4, 0.195]))
    # Two are counted from 0.2 to 0.4.
    assert counting.best_threshold(truth, detections) == 0.3

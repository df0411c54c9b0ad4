import json
import shutil

import pytest
import tiny
import yaml
from mmengine.registry import RUNNERS

from mmcrpn.datasets.synthetic import write_scenes
from mmcrpn.engine.config_tree import nested_dicts
from mmcrpn.errors import InputError

FOLDER = tiny.ROOT / "configs"
NAMES = sorted(path.stem for path in FOLDER.glob("*.py"))
XML = """<annotation><object><name>bird</name>
<bndbox><xmin>9</xmin><ymin>9</ymin><xmax>50</xmax><ymax>70</ymax></bndbox>
</object></annotation>"""


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """One scene, under every name that a shipped config reads."""
    root = tmp_path_factory.mktemp("data")
    write_scenes(root, "train", 1, 168, seed=0)
    for split in ("trainval", "val", "test"):
        shutil.copy(root / "train.json", root / f"{split}.json")
    for year in ("VOC2007", "VOC2012"):
        for part in ("JPEGImages", "Annotations", "ImageSets/Main"):
            (root / year / part).mkdir(parents=True)
        shutil.copy(root / "train/0001.jpg", root / year / "JPEGImages/a.jpg")
        (root / year / "Annotations/a.xml").write_text(XML)
        for split in ("trainval", "test"):
            (root / year / f"ImageSets/Main/{split}.txt").write_text("a")
    return root


@pytest.mark.parametrize("name", NAMES)
def test_trains_a_step_and_predicts(name, data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cfg = tiny.config(name)
    cfg.update(
        data_root=str(data), work_dir=str(tmp_path), log_level="ERROR", randomness=dict(seed=0)
    )
    cfg.val_cfg = cfg.val_dataloader = cfg.val_evaluator = None
    cfg.train_cfg.update({key: 1 for key in ("max_iters", "max_epochs") if key in cfg.train_cfg})
    cfg.param_scheduler = cfg.param_scheduler[:1]
    cfg.default_hooks.checkpoint.update(interval=-1, save_last=False, save_best=None)
    for part in nested_dicts([cfg.train_dataloader, cfg.test_dataloader, cfg.model]):
        small = dict(
            num_workers=0, persistent_workers=False, times=1, allowed_border=-1, max_per_img=20
        )
        if "recipe" in name and "score_thr" in part:
            continue  # Tiles take no cap on detections.
        if "ssd" in name:
            small.update(batch_size=1)
        elif part.get("type") == "Resize" and "scale" in part:
            small.update(scale=(96, 96))
        elif part.get("type") == "RandomWindow":
            small.update(size=64)
        if part.get("type") == "SurveyCocoDataset" and name.endswith(("coco", "recipe")):
            part["metainfo"] = dict(classes=["bird", *map(str, range(79))])
        if part.get("type") == "VOCDevkitDataset" and "ssd" in name:
            part["indices"] = 1
        part.update({key: value for key, value in small.items() if key in part})
    runner = RUNNERS.build(cfg)

    runner.train()
    metrics = runner.test()

    assert runner.message_hub.get_scalar("train/loss").current() > 0
    if name.endswith("voc12"):
        assert json.loads((tmp_path / f"work_dirs/{name}/test.bbox.json").read_text())
    else:
        assert 0 <= metrics["ap50"] <= 1


@pytest.mark.parametrize("name", ["crpn_vgg16_voc", "crpn_vgg16_caltech"])
def test_missing_data_is_reported_before_any_weights_are_read(name, tmp_path):
    cfg = tiny.config(name)
    cfg.model.backbone.init_cfg = dict(type="ImageNetWeights", source="absent.pth")
    cfg.update(data_root=str(tmp_path / "nothing"), work_dir=str(tmp_path), log_level="ERROR")
    with pytest.raises(InputError, match=r"(?s)not found.*Expected.*nothing.*http"):
        RUNNERS.build(cfg).train()


def test_the_readme_and_metafile_list_every_config():
    models = yaml.safe_load((FOLDER / "metafile.yml").read_text())["Models"]
    assert sorted(model["Config"] for model in models) == sorted(
        f"configs/{name}.py" for name in NAMES
    )
    readme = (FOLDER / "README.md").read_text()
    assert [name for name in NAMES if f"({name}.py)" not in readme] == []

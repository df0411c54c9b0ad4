from collections import Counter

import mmcv
import numpy as np
import pytest
from mmdet.structures.bbox import HorizontalBoxes
from PIL import Image

from mmcrpn.datasets import LoadCachedImage, PhotoPoolSampler, RandomWindow, photos
from mmcrpn.datasets.sizing import choose_sizes


@pytest.mark.parametrize("scale", [0.5, 1, 2])
def test_boxes_stay_on_their_pixels_and_cut_objects_are_ignored(scale):
    image = np.zeros((300, 400, 3), np.uint8)
    image[100:124, 200:240] = 255
    np.random.seed(0)
    kinds = Counter()
    for _ in range(200):
        boxes = HorizontalBoxes(np.float32([[200, 100, 240, 124]]))
        truth = dict(
            gt_bboxes=boxes, gt_bboxes_labels=np.array([3]), gt_ignore_flags=np.array([False])
        )
        window = RandomWindow(int(64 * scale), scale, object_share=0.5)
        result = window(dict(img=image, ori_shape=(300, 400), **truth))
        ys, xs = np.nonzero(result["img"][..., 0] > 127)
        assert result["img"].shape[:2] == (64 * scale, 64 * scale)
        kinds[tuple(result["gt_ignore_flags"])] += 1
        if len(xs):
            (box,) = result["gt_bboxes"].numpy()
            assert box == pytest.approx([xs.min(), ys.min(), xs.max() + 1, ys.max() + 1], abs=0.6)
            share = np.prod(box[2:] - box[:2]) / (40 * 24 * np.prod(result["scale_factor"]))
            assert result["gt_ignore_flags"].tolist() == [share < 0.6]
    assert kinds[(False,)] > 90 and kinds[()] > 60 and kinds[(True,)] > 0


def test_each_photo_is_decoded_once_for_all_its_windows(tmp_path, monkeypatch):
    class Photos(list):
        get_data_info = list.__getitem__

    dataset = Photos(
        dict(img_path=str(tmp_path / f"{n}.png"), width=20, height=10) for n in range(9)
    )
    for number, info in enumerate(dataset):
        Image.new("L", (20, 10), number).save(info["img_path"])
    monkeypatch.setattr(photos, "CACHED_PIXELS", 600)
    monkeypatch.setattr(photos, "PIXELS_PER_WINDOW", 20)
    decoded, decode = [], mmcv.imfrombytes
    monkeypatch.setattr(mmcv, "imfrombytes", lambda *a, **k: decoded.append(1) or decode(*a, **k))
    sampler, load = PhotoPoolSampler(dataset, seed=0), LoadCachedImage()

    order = list(sampler)

    assert [load(dict(dataset[index]))["img"][0, 0, 0] for index in order] == order
    assert Counter(order) == dict.fromkeys(range(9), 10) and len(sampler) == 90
    assert len(set(order[:30])) == len(load.cache) == 3 and len(set(order[:10])) > 1
    assert len(decoded) == 9


@pytest.mark.parametrize(
    ("sides", "scale", "strides"),
    [((4, 6), 2, [4, 8, 16]), ((10, 70), 1, [4, 8, 16]), ((48, 700), 0.5, [8, 16, 32, 64])],
)
def test_sizes_follow_the_objects(sides, scale, strides):
    objects = np.repeat(sides, 50)[:, None] * [0.5, 2]
    sizes = choose_sizes(objects)
    assert (sizes.scale, sizes.strides, sizes.ratios) == (scale, strides, (4,))
    assert sizes.anchors(strides)["scales"][0] * strides[0] == sides[0] * scale
    assert sizes.tiles["tile_overlap"] >= 2 * sides[1] * scale

"""The batched detector beside mmdet's own, on the same weights and pixels."""

import copy

import pytest
import tiny
import torch
import torchvision
from mmdet.models import RPNHead
from mmdet.testing import demo_mm_inputs

from mmcrpn.models import CRPNHead, graphs
from mmcrpn.ops import buckets, devices, pooling


def pair(name, **changes):
    cfg = tiny.config(name)
    cfg.merge_from_dict({f"model.{key}": value for key, value in changes.items()})
    cfg = cfg.model
    cfg.roi_head.bbox_head.num_classes = 3
    cfg.rpn_head.anchor_generator.scales = [2, 4]
    cfg.train_cfg.rcnn.sampler.num = 32
    cfg.train_cfg.rpn_proposal.max_per_img = cfg.test_cfg.rpn.max_per_img = 60
    if "fpn" in name:
        cfg.backbone.depth, cfg.neck.in_channels = 18, [64, 128, 256, 512]
        cfg.roi_head.bbox_roi_extractor.finest_scale = 8
    else:
        cfg.roi_head.bbox_head.dropout = 0.0
        cfg.backbone.frozen_blocks = 4
    ours = tiny.build({**copy.deepcopy(cfg), "cpu_precision": "fp32"})
    ours.init_weights()
    stock = tiny.build({**cfg, "type": "FasterRCNN"})
    stock.load_state_dict(ours.state_dict())
    return ours, stock


def batch():
    torch.manual_seed(1)
    samples = [
        tiny.sample(tiny.random_boxes(5, 64, 25, 50), [[60, 0, 96, 30]], (64, 96)),
        tiny.sample(shape=(50, 70), padded=(64, 96)),
    ]
    samples[0].gt_instances.labels = torch.arange(5) % 3
    samples[1].set_metainfo(dict(scale_factor=(2.0, 4.0)))
    return torch.randn(2, 3, 64, 96), samples


@pytest.fixture(params=["as on a CPU", "as on a GPU"])
def device_path(request, monkeypatch):
    monkeypatch.setattr(devices, "on_host", lambda _: request.param == "as on a CPU")


MODELS = {
    "vgg16": ("faster-rcnn_vgg16_voc", {}),
    "fpn": ("faster-rcnn_r50_fpn_coco", {"test_cfg.rpn.nms_pre": 40}),
    "one box, capped": (
        "faster-rcnn_vgg16_voc",
        {"roi_head.bbox_head.reg_class_agnostic": True, "test_cfg.rcnn.max_per_img": 5},
    ),
}


@pytest.mark.parametrize("model", MODELS)
@torch.no_grad()
def test_same_proposals_and_detections(model, device_path):
    name, changes = MODELS[model]
    ours, stock = (built.eval() for built in pair(name, **changes))
    images, samples = batch()
    found, expected = (built(images, copy.deepcopy(samples), "predict") for built in (ours, stock))
    proposals = stock.rpn_head.predict(stock.extract_feat(images), samples, rescale=True)

    assert ours.is_batched("predicts")
    for result, reference, proposed in zip(found, expected, proposals, strict=True):
        tiny.assert_same_boxes(result.pred_proposals, proposed)
        tiny.assert_same_boxes(result.pred_instances, reference.pred_instances)


@pytest.mark.parametrize("padded", [False, True])
@pytest.mark.parametrize("model", MODELS)
def test_same_losses_and_gradients_from_the_same_samples(model, padded, monkeypatch):
    name, changes = MODELS[model]
    ours, stock = pair(name, **changes)
    images, samples = batch()
    # Both take the first candidates.
    for built in (ours, stock):
        built.rpn_head.sampler.num = 16
    ours.rpn_head.criterion.batches = [16]
    for sampler in (stock.rpn_head.sampler, stock.roi_head.bbox_sampler):
        monkeypatch.setattr(sampler, "random_choice", lambda gallery, count: gallery[:count])
    monkeypatch.setattr(torch, "rand_like", tiny.first_come)
    if padded:
        monkeypatch.setattr(devices, "on_host", lambda _: False)
        monkeypatch.setattr(graphs.StepGraphs, "active", lambda *_: True)
    for sample in samples:
        sample.set_metainfo(dict(img_shape=(64, 96)))

    logs = []
    for built in (ours, stock):
        pixels = buckets.pad_images(images) if padded and built is stock else images
        loss, logged = built.parse_losses(built(pixels, copy.deepcopy(samples), "loss"))
        loss.backward()
        logs.append(logged)

    assert ours.is_batched("trains")
    for key, expected in logs[1].items():
        assert expected > 0 or key == "acc"
        torch.testing.assert_close(logs[0][key], expected, rtol=1e-3, atol=1e-5, msg=key)
    for (key, weights), reference in zip(ours.named_parameters(), stock.parameters(), strict=True):
        if reference.grad is not None:
            assert (weights.grad - reference.grad).norm() <= 0.02 * reference.grad.norm() + 1e-7, (
                key
            )


@pytest.mark.parametrize(
    ("changes", "rpn_type", "trains", "predicts"),
    [
        ({"rpn_head.loss_cls": dict(type="FocalLoss", use_sigmoid=True)}, RPNHead, False, False),
        ({"rpn_head.loss_cls.class_weight": [1.0, 2.0]}, RPNHead, False, False),
        ({"train_cfg.rcnn.sampler.type": "OHEMSampler"}, CRPNHead, False, True),
        ({"train_cfg.rcnn.sampler.neg_pos_ub": 3}, CRPNHead, False, True),
        ({"test_cfg.rcnn.nms.class_agnostic": True}, CRPNHead, False, False),
    ],
)
def test_other_settings_run_mmdets_code(changes, rpn_type, trains, predicts):
    ours, stock = pair("faster-rcnn_vgg16_voc", **changes)
    images, samples = batch()
    assert type(ours.rpn_head) is rpn_type
    assert (ours.is_batched("trains"), ours.is_batched("predicts")) == (trains, predicts)
    assert ours(images, samples, "loss")["loss_cls"] > 0
    with torch.no_grad():
        found, expected = (
            m.eval()(images, copy.deepcopy(samples), "predict") for m in (ours, stock)
        )
    tiny.assert_same_boxes(found[0].pred_instances, expected[0].pred_instances)


def test_the_roi_head_alone_drops_into_a_stock_detector():
    cfg = tiny.config("crpn_vgg16_demo").model
    stock = tiny.build({**cfg, "type": "FasterRCNN"}).eval()
    cfg.roi_head.type = "BatchedRoIHead"
    ours = tiny.build({**cfg, "type": "FasterRCNN"}).eval()
    images, samples = batch()
    samples[0].gt_instances.labels *= 0
    assert ours(images, samples, "loss")["loss_bbox"] > 0
    with torch.no_grad():
        found, expected = (m(images, copy.deepcopy(samples), "predict") for m in (ours, stock))
    tiny.assert_same_boxes(found[1].pred_instances, expected[1].pred_instances)


def test_the_preprocessor_gives_the_same_pixels():
    ours, stock = pair("faster-rcnn_vgg16_voc")
    data = demo_mm_inputs(2, [[3, 40, 50], [3, 33, 20]])
    found, expected = (m.data_preprocessor(copy.deepcopy(data))["inputs"] for m in (ours, stock))
    assert torch.equal(found, expected)
    pixels = data["inputs"][0].permute(1, 2, 0)[None]
    assert torch.equal(ours.data_preprocessor.normalise(pixels), expected[:1, :, :40, :50])


@pytest.mark.parametrize("samples", [1, 2])
def test_roi_align_equals_torchvisions_also_off_the_map(samples):
    torch.manual_seed(0)
    maps = torch.randn(2, 5, 9, 12, requires_grad=True)
    boxes = tiny.random_boxes(60, 90, 0, 60) - 20
    rois = torch.cat([torch.randint(2, (60, 1)), boxes], dim=1)
    found = pooling.roi_align(maps, rois, (3, 4), 0.25, samples)
    expected = torchvision.ops.roi_align(maps, rois, (3, 4), 0.25, samples, aligned=True)
    torch.testing.assert_close(found, expected)
    weights = torch.randn_like(expected)
    torch.testing.assert_close(*(torch.autograd.grad(x, maps, weights) for x in (found, expected)))

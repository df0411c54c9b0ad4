import copy
from importlib.resources import files

import pytest
import tiny
import torch
from mmdet.testing import demo_mm_inputs
from mmengine.config import Config

from mmcrpn.compat.bf16 import keep_predictions_in_fp32
from mmcrpn.engine.config_tree import nested_dicts

TRUTHS = {
    "no objects": lambda: tiny.sample(shape=(96, 96)),
    "all ignored": lambda: tiny.sample(ignored=[[-900, -900, 900, 900]], shape=(96, 96)),
    "5000 objects": lambda: tiny.sample(tiny.random_boxes(5000, 96), shape=(96, 96)),
}


def step(model, images, samples):
    model.zero_grad(set_to_none=True)
    loss, logged = model.parse_losses(model(images, samples, mode="loss"))
    loss.backward()
    assert all(value.isfinite() for value in logged.values())
    for name, weights in model.named_parameters():
        assert not weights.requires_grad or weights.grad is not None, name
        assert not weights.requires_grad or weights.grad.isfinite().all(), name
    return logged


@pytest.fixture(scope="module", params=["crpn_vgg16_voc", "probanet_vgg16_voc", "rfcn_r50_bsbdv"])
def model(request):
    built = tiny.build(tiny.config(request.param).model)
    built.init_weights()
    return built.train()


@pytest.mark.parametrize("truth", TRUTHS)
def test_unusual_images_give_a_finite_loss_and_every_gradient(model, truth):
    logged = step(model, torch.randn(1, 3, 96, 96), [TRUTHS[truth]()])
    assert (logged["loss"] == 0) == (truth == "all ignored")


def test_rejecting_everything_still_trains_and_detects_nothing():
    model = tiny.build(tiny.config("crpn_vgg16_demo").model)
    model.rpn_head.early_stages[0].rpn_cls.bias.data[1::2] = 50
    assert step(model, torch.randn(1, 3, 64, 64), [tiny.sample()])["loss_cls"] == 0
    assert step(model, torch.randn(1, 3, 64, 64), [tiny.sample([[9, 9, 30, 30]])])["loss_cls"] > 0
    (result,) = model.eval()(torch.randn(1, 3, 64, 64), [tiny.sample()], mode="predict")
    assert len(result.pred_proposals) == len(result.pred_instances) == 0


def test_mmcvs_pooling_is_given_contiguous_maps():
    cfg = tiny.config("crpn_vgg16_demo").model
    cfg.roi_head.bbox_roi_extractor.roi_layer.aligned = False
    model, layouts = tiny.build(cfg), []
    model.roi_head.bbox_roi_extractor.roi_layers[0].register_forward_pre_hook(
        lambda _layer, inputs: layouts.append(inputs[0].is_contiguous())
    )
    model.eval()(torch.randn(1, 3, 64, 64), [tiny.sample()], "predict")
    assert layouts == [True]


def test_bf16_covers_the_dense_layers_and_nothing_else():
    cfg = tiny.config("crpn_vgg16_demo").model
    cfg.update(
        cpu_precision="bf16",
        rpn_head=dict(gate={}),
        train_cfg=dict(rcnn=dict(sampler=dict(type="OHEMSampler", num=4))),
    )
    model = tiny.build(cfg)
    seen = {}
    watched = {
        "backbone.features.28": torch.bfloat16,
        "rpn_head.rpn_conv": torch.bfloat16,
        "roi_head.bbox_head.shared_fcs.0": torch.bfloat16,
        "rpn_head.early_stages.0.rpn_cls": torch.float32,
        "rpn_head.gate.rpn_gate": torch.float32,
        "rpn_head.rpn_reg": torch.float32,
        "roi_head.bbox_roi_extractor": torch.float32,
        "roi_head.bbox_head.fc_cls": torch.float32,
    }
    for name in watched:
        model.get_submodule(name).register_forward_hook(
            lambda _m, _i, out, name=name: seen.update({name: out.dtype})
        )
    logged = step(model, torch.randn(1, 3, 32, 32), [tiny.sample([[4, 4, 28, 28]], shape=(32, 32))])
    assert seen == watched
    assert {value.dtype for value in logged.values()} == {torch.float32}


def test_a_copy_of_a_model_uses_its_own_predictors():
    model = torch.nn.ModuleDict({"fc_cls": torch.nn.Linear(1, 1, bias=False)})
    keep_predictions_in_fp32(model)
    twin = copy.deepcopy(model)
    torch.nn.init.constant_(twin.fc_cls.weight, 7)
    assert twin.fc_cls(torch.ones(1)) == 7


@pytest.mark.parametrize("backbone", ["fpn", "vgg16"])
@pytest.mark.parametrize("head", ["CRPNHead", "ProbaNetHead"])
@pytest.mark.parametrize("detector", ["faster-rcnn", "cascade-rcnn", "mask-rcnn"])
def test_drops_into_stock_detectors(detector, head, backbone):
    cfg = Config.fromfile(
        f"{files('mmdet')}/.mim/configs/_base_/models/{detector}_r50_fpn.py"
    ).model
    cfg.rpn_head.type = head
    cfg.test_cfg.rcnn.update(score_thr=0, max_per_img=3)
    for part in nested_dicts(cfg):
        part.update({key: 8 for key in ("fc_out_channels", "conv_out_channels") if key in part})
        if part.get("type") == "RandomSampler":
            part["num"] = 16
    if backbone == "fpn":
        cfg.backbone.update(depth=18, init_cfg=None)
        cfg.neck.in_channels = [64, 128, 256, 512]
    else:
        cfg.backbone, cfg.neck = dict(type="TappedVGG16", init_cfg=None), None
        cfg.rpn_head.update(in_channels=512, taps=["conv4_2", "conv4_3", "conv5_2", "conv5_3"])
        cfg.rpn_head.anchor_generator.update(strides=[16], scales=[2])
        for part in nested_dicts(cfg.roi_head):
            part.update({"in_channels": 512} if "in_channels" in part else {})
            part.update(
                {"out_channels": 512, "featmap_strides": [16]} if "featmap_strides" in part else {}
            )
    model = tiny.build(cfg)
    model.init_weights()
    batch = demo_mm_inputs(
        2, [[3, 64, 64]] * 2, num_items=[2, 0], with_mask=detector == "mask-rcnn"
    )

    logged = step(model, *model.data_preprocessor(batch, True).values())
    with torch.no_grad():
        results = model.eval().test_step(batch)

    assert ("loss_rpn_cls_4" if head == "CRPNHead" else "loss_rpn_variance") in logged
    assert [len(result.pred_instances) for result in results] == [3, 3]
    assert ("masks" in results[0].pred_instances) == (detector == "mask-rcnn")


def test_roi_pool_takes_the_maximum_of_each_bin():
    extractor = tiny.build(
        dict(
            type="TorchvisionRoIExtractor",
            roi_layer=dict(type="RoIPool", output_size=2, sampling_ratio=2),
            out_channels=1,
            featmap_strides=[2],
        )
    )
    pooled = extractor([torch.arange(16.0).view(1, 1, 4, 4)], torch.tensor([[0.0, 0, 0, 6, 6]]))
    assert pooled.flatten().tolist() == [5, 7, 13, 15]


def test_rfcn_bins_each_read_their_own_map():
    cfg = tiny.config("rfcn_r50_bsbdv").model.roi_head
    cfg.bbox_head.update(in_channels=1, feat_channels=1)
    roi_head = tiny.build(cfg)
    head = roi_head.bbox_head
    for weights in head.parameters():
        torch.nn.init.zeros_(weights)
    # Only the first class's top left bin responds, to a feature that fills the top left corner.
    head.reduce.weight.data += 1
    head.fc_cls.weight.data[0] = 49
    features = torch.zeros(1, 1, 42, 42)
    features[..., :21, :21] = 1
    rois = torch.tensor([[0.0, 1, 1, 41, 41], [0, 25, 25, 39, 39]]) * 16
    scores = roi_head._bbox_forward([features], rois)["cls_score"]
    torch.testing.assert_close(scores, torch.tensor([[1.0, 0], [0, 0]]))

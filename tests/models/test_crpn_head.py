from collections import namedtuple

import pytest
import tiny
import torch
from torch.nn.functional import avg_pool2d, relu

from mmcrpn.errors import InputError
from mmcrpn.models.batch import truth_of

OBJECTS = [[8, 8, 24, 26], [30, 20, 55, 44], [3, 40, 19, 60]]


def features(batch=1, strides=(8,), side=64):
    torch.manual_seed(1)
    return tuple(torch.randn(batch, 16, side // stride, side // stride) for stride in strides)


def force_background(layer, logit):
    """Make a softmax stage score every anchor alike. mmdet's second channel is background."""
    torch.nn.init.zeros_(layer.weight)
    layer.bias.data = torch.tensor([0.0, logit]).repeat(layer.out_channels // 2)


@pytest.mark.parametrize("use_sigmoid", [False, True])
@pytest.mark.parametrize(("strides", "border"), [((8,), 0), ((4, 8, 16), -1)])
def test_one_stage_equals_rpn_head(use_sigmoid, strides, border, monkeypatch):
    shared = dict(
        strides=strides,
        border=border,
        batch=16,
        loss_cls=dict(type="CrossEntropyLoss", use_sigmoid=use_sigmoid, loss_weight=2.0),
        bbox_coder=dict(type="DeltaXYWHBBoxCoder", target_means=[0.1] * 4, target_stds=[0.5] * 4),
    )
    stock, ours = tiny.head("RPNHead", **shared), tiny.head(num_stages=1, **shared)
    ours.load_state_dict(stock.state_dict())
    maps = tuple(level[..., :-1] for level in features(2, strides))  # Not square.
    samples = [
        tiny.sample(OBJECTS, [[40, 0, 64, 18]]),
        tiny.sample(OBJECTS[:2], shape=(46, 60), padded=(48, 64)),
    ]

    # Both heads take the first candidates, so that they train on the same samples.
    monkeypatch.setattr(stock.sampler, "random_choice", lambda gallery, count: gallery[:count])
    monkeypatch.setattr(torch, "rand_like", tiny.first_come)
    stock_losses, stock_proposals = stock.loss_and_predict(maps, samples)
    losses, proposals = ours.loss_and_predict(maps, samples)

    for name, per_level in stock_losses.items():
        assert losses[name] > 0
        torch.testing.assert_close(losses[name], sum(per_level))
    for found, expected in zip(proposals, stock_proposals, strict=True):
        assert len(expected) > 10
        torch.testing.assert_close(found.bboxes, expected.bboxes)
        torch.testing.assert_close(found.scores, expected.scores)


@pytest.mark.parametrize("feature_chain", [True, False])
@pytest.mark.parametrize("score_chain", [True, False])
def test_scores_follow_the_paper(feature_chain, score_chain):
    head = tiny.head(
        num_stages=3,
        taps=["x", "a", "b", "c"],
        feature_chain=feature_chain,
        score_chain=score_chain,
    )
    maps = namedtuple("Taps", "c b a")(*features(strides=(8, 8, 4)))

    expected, h, s = [], None, None
    for f, stage in zip(
        [avg_pool2d(maps.a, 2), maps.b, maps.c], [*head.early_stages, head], strict=True
    ):
        h = 0.1 * h + 0.9 * f if feature_chain and h is not None else f
        logits = stage.rpn_cls(relu(stage.rpn_conv(h)))
        c = logits.permute(0, 2, 3, 1).reshape(1, -1, 2).softmax(-1)[..., 0]
        s = 0.1 * s + 0.9 * c if score_chain and s is not None else c
        expected.append(s)

    torch.testing.assert_close(head(maps).log_scores[..., 1].exp(), torch.stack(expected))


def test_default_batches_are_the_papers():
    assert tiny.head(batch=256).criterion.batches == [1024, 768, 512, 256]


def test_rejected_background_is_logged_and_leaves_later_stages_and_proposals():
    head = tiny.head(num_stages=2)
    force_background(head.early_stages[0].rpn_cls, 10)
    logged = head.loss(features(), [tiny.sample(OBJECTS)])
    assert (logged["rejected_neg_1"], logged["rejected_pos_1"]) == (1, 0)
    assert logged["loss_rpn_cls_2"] > 0
    assert head.loss(features(), [tiny.sample()])["loss_rpn_cls_2"] == 0
    assert len(head.predict(features(), [tiny.sample()])[0]) == 0


def test_confident_objects_leave_the_classifier_but_are_regressed_and_proposed():
    head = tiny.head(num_stages=2)
    before = head.loss(features(), [tiny.sample(OBJECTS)])
    force_background(head.early_stages[0].rpn_cls, -10)
    logged = head.loss(features(), [tiny.sample(OBJECTS)])
    assert (logged["rejected_neg_1"], logged["rejected_pos_1"]) == (0, 1)
    assert logged["loss_rpn_bbox"] > 0
    assert before["rejected_pos_1"] == 0
    assert len(head.predict(features(), [tiny.sample()])[0]) == 50


def test_the_number_of_operations_does_not_grow_with_the_batch():
    head = tiny.head()
    counts = []
    for batch in (1, 4):
        outputs = head(features(batch))
        truth = truth_of([tiny.sample(OBJECTS)] * batch)
        with CountCalls() as calls:
            head.batch_loss(outputs, truth)
        counts.append(calls.count)
    assert counts[0] == counts[1] > 0


class CountCalls(torch.overrides.TorchFunctionMode):
    count = largest = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        self.count += 1
        self.largest = max(self.largest, result.numel() if torch.is_tensor(result) else 0)
        return result


def test_5000_objects_need_no_table_of_all_pairs():
    head = tiny.head()
    crowd = tiny.sample(
        tiny.random_boxes(5000, 256), tiny.random_boxes(5000, 256)[:, [0, 1, 0, 1]], (256, 256)
    )
    with CountCalls() as calls:
        logged = head.loss(features(side=256), [crowd])
    assert logged["loss_rpn_bbox"].isfinite()
    assert calls.largest < 5000 * 4096 / 8


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        (dict(num_stages=5), "num_stages"),
        (dict(num_stages=0), "num_stages"),
        (dict(fusion_rate=1.5), "fusion_rate"),
        (dict(sampling="nest"), "sampling"),
        (dict(stage_batches=[64, 32]), "stage_batches"),
        (dict(loss_cls=dict(reject_threshold=99)), "reject_threshold"),
        (dict(loss_cls=dict(stage_weights=[1, 1])), "stage_weights"),
        (dict(loss_cls=dict(type="FocalLoss", use_sigmoid=True)), "loss_cls.type"),
        (dict(taps=[0, 0]), "taps"),
        (dict(taps=["conv4_2", "conv4_3", "conv5_2", "conv5_3"]), "taps"),
        (dict(feat_channels=8), "feat_channels"),
        (dict(in_channels=8, feat_channels=8), "in_channels"),
        (dict(strides=(8, 16)), "strides"),
        (dict(reg_decoded_bbox=True), "reg_decoded_bbox"),
        (dict(gate=dict(truncation_threshold=1)), "truncation_threshold"),
        (dict(gate=dict(reduction=0)), "reduction"),
        (dict(gate=dict(variance_loss_ratio=2)), "variance_loss_ratio"),
    ],
)
def test_a_wrong_setting_is_named_by_the_first_forward_pass(settings, name):
    with pytest.raises(InputError, match=f"{name} must be"):
        tiny.head(**settings)(features())


@pytest.mark.parametrize("taps", [None, [0, 1, 2, 3]])
@pytest.mark.parametrize("bias", [4.7, 4.9, 50])
def test_later_stages_run_only_near_survivors_and_propose_the_same(taps, bias):
    head = tiny.head(taps=taps, strides=(8,) if taps else (8, 16)).eval()
    head.early_stages[0].rpn_cls.bias.data = torch.tensor([0.0, bias + 0.3]).repeat(4)
    maps = features(2, (8,) * 4 if taps else (8, 16), side=160)
    samples, whole_maps = [tiny.sample(shape=(160, 160))] * 2, []
    head.rpn_conv.register_forward_hook(lambda *_: whole_maps.append(1))
    with torch.no_grad():
        found = head.predict(maps, samples)
    assert not whole_maps
    for sparse, dense in zip(found, head.predict(maps, samples), strict=True):
        assert len(sparse) == len(dense)
        if bias < 50:
            tiny.assert_same_boxes(sparse, dense)
    assert whole_maps

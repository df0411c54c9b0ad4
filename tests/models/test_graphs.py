"""Training and predicting under capture. With no GPU, a tape of operations stands in for a graph.

Like a graph, the tape runs no Python when replayed, writes to the tensors that it recorded, and
refuses to read a value on the host or to copy one from it.
"""

import copy
from contextlib import contextmanager

import pytest
import tiny
import torch
from mmengine.optim import OptimWrapper
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_flatten

from mmcrpn.models import graphs, tiled
from mmcrpn.ops import devices, nms

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
WAITS = ("_local_scalar_dense", "nonzero", "lift_fresh", "masked_select", "_unique2", "equal")
TAPES = []


class Tape(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls, self.replays, self.paused = [], 0, False

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        if self.paused:
            return function(*args, **(kwargs or {}))
        name = function.overloadpacket.__name__
        masks = name.startswith("index") and any(
            getattr(item, "dtype", None) == torch.bool for item in tree_flatten(args[1:2])[0]
        )
        if name in WAITS or masks:
            raise RuntimeError(f"{name} waits for the device")
        return self.note(function, args, kwargs or {})

    def note(self, function, args, kwargs):
        self.paused = True
        result = function(*args, **kwargs)
        self.paused = False
        self.calls.append((function, args, kwargs, result))
        return result

    @torch.no_grad()
    def replay(self):
        self.replays += 1
        with torch.autocast("cpu", enabled=False):
            for function, args, kwargs, result in self.calls:
                fresh = function(*args, **kwargs)
                for old, new in zip(tree_flatten(result)[0], tree_flatten(fresh)[0], strict=True):
                    if torch.is_tensor(old) and old.data_ptr() != new.data_ptr():
                        old.data.copy_(new)


class TapeRecorder:
    suits = staticmethod(lambda tensor: True)
    current = None

    @contextmanager
    def record(self):
        with Tape() as tape:
            TAPES.append(tape)
            TapeRecorder.current = tape
            try:
                yield tape
            finally:
                TapeRecorder.current = None

    rehearsal = record


@pytest.fixture(autouse=True)
def capture(monkeypatch):
    monkeypatch.setattr(torch, "rand_like", tiny.first_come)
    monkeypatch.setattr(tiled, "ROOMS", (1,))  # An untrained model saturates every tile.
    if DEVICE == "cpu":
        keep_best = nms.keep_best

        def as_one_kernel(*args):
            tape = TapeRecorder.current
            return tape.note(keep_best, args, {}) if tape else keep_best(*args)

        monkeypatch.setattr(nms, "keep_best", as_one_kernel)
        monkeypatch.setattr(devices, "on_host", lambda _: False)
        monkeypatch.setattr(graphs, "CudaRecorder", TapeRecorder)
    yield
    TAPES.clear()


def twins(name="crpn_r18_recipe", **changes):
    """A model that replays, and a copy that does the same padding but stays eager."""
    cfg = tiny.config(name)
    cfg.merge_from_dict({f"model.{key}": value for key, value in changes.items()})
    cfg.model.update(cpu_precision="fp32", gpu_precision="fp32")
    cfg.model.train_cfg.rcnn.sampler.num = cfg.model.test_cfg.rpn.max_per_img = 16
    cfg.model.test_cfg.rcnn.score_thr = 0.001
    model = tiny.build(cfg.model)
    model.init_weights()
    eager = copy.deepcopy(model.to(DEVICE))
    eager.backbone.register_forward_hook(lambda *_: None)
    return model, eager


def data(step, shape=(60, 50)):
    torch.manual_seed(step)
    image = torch.randint(256, (3, *shape), dtype=torch.uint8)
    return {
        "inputs": [image],
        "data_samples": [tiny.sample(tiny.random_boxes(step, 50), shape=shape)],
    }


@pytest.mark.parametrize("accumulate", [1, 2])
def test_training_with_a_schedule_and_validation_equals_eager_training(accumulate):
    models = twins(**{"backbone.norm_eval": False})
    histories = []
    for model in models:
        optimizer = torch.optim.SGD(model.parameters(), 1e-3, momentum=0.9)
        wrapper, history = OptimWrapper(optimizer, accumulative_counts=accumulate), []
        for step in range(8):
            optimizer.param_groups[0]["lr"] = 1e-3 / (step + 1)
            # The second shape is recorded in the middle of a sum of gradients.
            shape = (70, 90) if step in (4, 7) else (60, 50 + step)
            history.append(dict(model.train().train_step(data(step, shape), wrapper)))
            with torch.no_grad():
                history.append(model.eval().val_step(data(step))[0].pred_instances.scores)
        histories.append(history)

    assert [len(model.graphs.steps) for model in models] == [3, 0]
    torch.testing.assert_close(*histories, rtol=1e-3, atol=1e-4)
    torch.testing.assert_close(*(model.state_dict() for model in models), rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize(
    "name", ["crpn_vgg16_demo", "probanet_vgg16_voc", "rfcn_r50_bsbdv", "crpn_r50_fpn_coco"]
)
def test_no_shipped_kind_of_model_waits_for_the_device(name):
    model, _ = twins(name)
    for step in (1, 2):
        batch = model.data_preprocessor(data(step, (32, 32)), True)
        model.parse_losses(model.train()(**batch, mode="loss"))[0].backward()
        model.eval().test_step(data(step, (32, 32)))
    assert len(model.graphs.steps) == 2


def test_any_weighting_of_the_losses_and_two_passes_at_once():
    models = twins()
    for model in models:
        for step in (1, 2):
            model.zero_grad()
            first, second = (
                model(**model.data_preprocessor(data(seed), True), mode="loss")
                for seed in (step, step + 5)
            )
            (3 * first["loss_cls"] + second["loss_rpn_bbox"]).backward()
    assert models[0].graphs.steps
    for found, expected in zip(*(model.parameters() for model in models), strict=True):
        if expected.grad is not None:
            torch.testing.assert_close(found.grad, expected.grad, rtol=1e-3, atol=1e-5)


def test_loaded_or_replaced_weights_and_changed_settings_take_effect():
    model, eager = (built.eval() for built in twins())

    def check():
        for _ in range(2):
            found, expected = (m.test_step(data(1))[0].pred_instances for m in (model, eager))
            tiny.assert_same_boxes(found, expected)
        return found

    before = check()
    eager.roi_head.bbox_head.fc_cls.bias.data[0] += 1
    model.load_state_dict(eager.state_dict())
    assert check().scores[0] > before.scores[0]
    for built in (model, eager):
        bias = built.roi_head.bbox_head.fc_cls.bias
        bias.data = bias.data * 2
    check()
    for built in (model, eager):
        built.test_cfg.rcnn.max_per_img = 2
    assert len(check()) == 2


def test_a_layer_that_waits_and_shapes_past_the_limit_run_eagerly(monkeypatch):
    model, eager = (built.eval() for built in twins(tile_size=4096))
    monkeypatch.setattr(graphs, "MAX_GRAPHS", 1)
    for shape in [(60, 60)] * 2 + [(32, 2100)] * 2:
        found, expected = (m.test_step(data(1, shape))[0].pred_instances for m in (model, eager))
        tiny.assert_same_boxes(found, expected)
    assert len(model.graphs.steps) == 1

    model, eager = (built.eval() for built in twins())
    pool = model.backbone.maxpool.forward
    model.backbone.maxpool.forward = lambda maps: pool(maps) + 0 * maps.max().item()
    for _ in range(3):
        found, expected = (m.test_step(data(1, (64, 64)))[0].pred_instances for m in (model, eager))
        tiny.assert_same_boxes(found, expected)
    assert model.graphs.failed


def test_running_out_of_memory_frees_the_graphs_and_goes_on():
    model, eager = (built.eval() for built in twins())
    pool = model.backbone.maxpool.forward

    def crowded(maps):
        if model.graphs.steps:
            raise torch.cuda.OutOfMemoryError
        return pool(maps)

    model.backbone.maxpool.forward = crowded
    for shape in [(64, 64)] * 3 + [(64, 128)]:
        found, expected = (m.test_step(data(1, shape))[0].pred_instances for m in (model, eager))
        tiny.assert_same_boxes(found, expected)
        assert model.graphs.failed == (shape == (64, 128))


def test_ddp_gets_every_gradient(tmp_path):
    model, eager = twins()
    torch.distributed.init_process_group("gloo", f"file://{tmp_path}/group", rank=0, world_size=1)
    try:
        wrapped = torch.nn.parallel.DistributedDataParallel(model, broadcast_buffers=False)
        for built in (wrapped, eager):
            for step in range(1, 4):  # DDP raises at the next step if one was missing.
                losses = built(**model.data_preprocessor(data(step), True), mode="loss")
                model.parse_losses(losses)[0].backward()
    finally:
        torch.distributed.destroy_process_group()
    assert model.graphs.steps
    found, expected = (built.rpn_head.rpn_conv.weight.grad for built in (model, eager))
    torch.testing.assert_close(found, expected, rtol=1e-3, atol=1e-5)

from types import SimpleNamespace

import pytest
import tiny
import torch
from mmengine.hooks import LoggerHook
from mmengine.logging import MessageHub
from mmengine.optim import build_optim_wrapper

from mmcrpn.engine import DeferredInfoHook
from mmcrpn.ops import devices


@pytest.mark.parametrize("name", ["crpn_r18_recipe", "crpn_vgg16_voc"])
def test_the_fused_optimizer_takes_the_plain_ones_steps(name):
    cfg = tiny.config(name).optim_wrapper
    results, groups = [], []
    for constructor in ("FusedOptimizerConstructor", "DefaultOptimWrapperConstructor"):
        tiny.build(dict(type="L1Loss"))
        layers = {part: torch.nn.Conv2d(3, 3, 3) for part in ("backbone", "neck", "head")}
        model = torch.nn.ModuleDict(layers).to(memory_format=torch.channels_last)
        wrapper = build_optim_wrapper(model, {**cfg, "constructor": constructor})
        for step in range(3):
            model.neck.requires_grad_(step > 0)  # As a hook that unfreezes a part does.
            images = torch.randn(1, 3, 5, 5)
            wrapper.update_params(sum(layer(images).square().sum() for layer in layers.values()))
        results.append(model.state_dict())
        groups.append(wrapper.optimizer.param_groups)
    torch.testing.assert_close(*results)
    assert bool(groups[0][0].get("fused")) == (torch.__version__ >= "2.4")
    assert len(groups[0]) == (2 if "recipe" in name else 1)


def test_a_devices_figures_are_all_logged_and_read_only_when_due(monkeypatch):
    monkeypatch.setattr(devices, "on_host", lambda _: False)
    hub, hook = MessageHub("deferred"), DeferredInfoHook()
    runner = SimpleNamespace(message_hub=hub, hooks=[LoggerHook(interval=4)], iter=0, epoch=0)
    runner.max_iters, runner.max_epochs = 10, 1
    runner.train_dataloader = type("Loader", (list,), {"dataset": None})(range(99))
    hook.before_train(runner)
    logged = []
    for runner.iter in range(10):
        hook.after_train_iter(runner, runner.iter, outputs={"loss": torch.tensor(runner.iter / 2)})
        logged.append(len(hub.get_scalar("train/loss").data[0]))
    assert logged == [1, 1, 1, 4, 4, 4, 4, 8, 8, 10]
    assert hub.get_scalar("train/loss").data[0].tolist() == [step / 2 for step in range(10)]

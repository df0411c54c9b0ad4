"""An optimizer step in one kernel."""

from inspect import signature
from typing import Any

import torch
from mmdet.registry import OPTIM_WRAPPER_CONSTRUCTORS
from mmengine.optim import DefaultOptimWrapperConstructor, OptimWrapper
from torch import nn


@OPTIM_WRAPPER_CONSTRUCTORS.register_module()
class FusedOptimizerConstructor(DefaultOptimWrapperConstructor):
    """Turns on PyTorch's `fused` step for the optimizers that have one.

    `paramwise_cfg` makes a group of each weight, and each group takes a step of its own. With
    `paramwise_cfg.merge_groups`, weights with equal settings share a group.
    """

    optimizer_cfg: dict[str, Any]

    def __call__(self, model: nn.Module) -> OptimWrapper:
        kind = getattr(torch.optim, str(self.optimizer_cfg["type"]), None)
        suits = (
            kind is not None
            and "fused" in signature(kind).parameters
            and "foreach" not in self.optimizer_cfg
            and torch.__version__ >= "2.4"
            and next(model.parameters()).device.type in ("cpu", "cuda")
            and not self.optimizer_cfg.get("dampening")
            # A fused step unscales a scaled loss's gradients itself, which is untested here.
            and self.optim_wrapper_cfg.get("type", "OptimWrapper") == "OptimWrapper"
        )
        if suits:
            self.optimizer_cfg = {"fused": True, **self.optimizer_cfg}
        wrapper = super().__call__(model)
        if suits and kind is torch.optim.SGD:
            wrapper.optimizer.register_step_pre_hook(_start_momentum)
        return wrapper

    def add_params(self, params: list[dict[str, Any]], *args: Any, **kwargs: Any) -> None:
        super().add_params(params, *args, **kwargs)
        if self.paramwise_cfg.get("merge_groups"):
            merged: dict[str, dict[str, Any]] = {}
            for group in params:
                settings = {**group, "params": []}
                merged.setdefault(repr(settings), settings)["params"] += group["params"]
            params[:] = merged.values()


def _start_momentum(optimizer: torch.optim.Optimizer, *_: Any) -> None:
    """Fused SGD fails on a weight whose first gradient comes later than the others'."""
    for group in optimizer.param_groups:
        for weight in group["params"] if group["momentum"] else ():
            if weight.grad is not None and optimizer.state[weight].get("momentum_buffer") is None:
                optimizer.state[weight]["momentum_buffer"] = torch.zeros_like(weight)

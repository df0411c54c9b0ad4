"""Logging the losses without waiting for the device at every step."""

from typing import Any

import torch
from mmdet.registry import HOOKS
from mmengine.hooks import LoggerHook, RuntimeInfoHook
from mmengine.runner import Runner

from mmcrpn.ops import devices

# The most steps that go by before a loss that is not finite stops training.
MAX_UNREAD_STEPS = 20


@HOOKS.register_module()
class DeferredInfoHook(RuntimeInfoHook):
    """`RuntimeInfoHook` that reads a GPU's figures several steps at a time, before they are due."""

    def before_train(self, runner: Runner) -> None:
        super().before_train(runner)
        self.unread: list[dict[str, Any]] = []
        self.first_step = runner.iter
        self.intervals = [hook.interval for hook in runner.hooks if isinstance(hook, LoggerHook)]

    def after_train_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        self.unread.append(
            {name: torch.as_tensor(value).detach() for name, value in outputs.items()}
        )
        if (
            devices.on_host(outputs["loss"])
            or runner.iter == self.first_step
            or len(self.unread) == MAX_UNREAD_STEPS
            or any(self.every_n_inner_iters(batch_idx, interval) for interval in self.intervals)
            or self.end_of_epoch(runner.train_dataloader, batch_idx)
            or self.is_last_train_iter(runner)
        ):
            for figures in self.unread:
                values = torch.stack([value.to(outputs["loss"]) for value in figures.values()])
                read = dict(zip(figures, values.tolist(), strict=True))
                super().after_train_iter(runner, batch_idx, data_batch, read)
            self.unread = []

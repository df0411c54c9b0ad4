"""Iteration-based training that resumes at the next batch without loading the earlier ones."""

from collections.abc import Iterator
from itertools import count, islice, repeat
from typing import Any

import torch
from mmdet.registry import LOOPS
from mmengine.runner import IterBasedTrainLoop, Runner
from torch import nn
from torch.utils.data import DataLoader


@LOOPS.register_module()
class ResumableIterLoop(IterBasedTrainLoop):
    """`IterBasedTrainLoop` whose data order is the same with or without an interruption.

    The stock loop loads and discards every batch already trained on, and shuffles with a seed
    drawn before the checkpoint's has been restored.
    """

    def __init__(self, runner: Runner, dataloader: dict[str, Any], **kwargs: Any) -> None:
        self._loader_cfg = dataloader
        # The stock loop starts its workers at once, before the place to resume from is known.
        idle = {"num_workers": 0, "persistent_workers": False, "prefetch_factor": None}
        super().__init__(runner, {**dataloader, **idle}, **kwargs)

    def run(self) -> nn.Module:
        self.dataloader_iterator = self._batches()
        try:
            return super().run()
        finally:
            self.dataloader_iterator.close()

    def _batches(self) -> Any:
        start = self.iter
        yield from repeat(None, start)  # What the stock loop discards.
        cfg = {**self._loader_cfg, "dataset": self.dataloader.dataset}
        loader = self.runner.build_dataloader(cfg, seed=self.runner.seed)
        yield from DataLoader(
            loader.dataset,
            batch_sampler=islice(_endless_indices(loader), start, None),
            num_workers=loader.num_workers,
            collate_fn=loader.collate_fn,
            pin_memory=self._loader_cfg.get("pin_memory", torch.cuda.is_available()),
            worker_init_fn=loader.worker_init_fn,
            prefetch_factor=loader.prefetch_factor,
        )


def _endless_indices(loader: Any) -> Iterator[list[int]]:
    batches = loader.batch_sampler
    if len(batches) == 0:
        raise ValueError("The training set has too few images for one batch.")
    for epoch in count():
        if hasattr(batches.sampler, "set_epoch"):
            batches.sampler.set_epoch(epoch)
        yield from batches

"""Checkpoints that say what they are, and never replace a good one with a bad one."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from mmdet.registry import HOOKS
from mmengine.hooks import CheckpointHook
from mmengine.runner import Runner, find_latest_checkpoint

from mmcrpn import __version__
from mmcrpn.engine.logging import MAX_UNREAD_STEPS
from mmcrpn.errors import InputError

FORMAT_VERSION = 1


@HOOKS.register_module()
class SafeCheckpointHook(CheckpointHook):
    """`CheckpointHook` with mmcrpn's format and guards.

    It adds `meta["mmcrpn"]`, removes an old checkpoint only once its successor is whole, stops
    training at a loss or weight that is not finite, and refuses to test or resume from a
    checkpoint that does not fit the model.
    """

    # So that save_best knows which way mmcrpn's metrics improve.
    _default_greater_keys = (*CheckpointHook._default_greater_keys, "ap", "recall")
    _default_less_keys = (*CheckpointHook._default_less_keys, "mr2")

    file_backend: Any
    _misfits: tuple[str, ...] = ()

    def before_train(self, runner: Runner) -> None:
        if runner.iter > 0:  # Starting afresh from part of a checkpoint is fine-tuning.
            refuse_misfits(self._misfits)
        super().before_train(runner)

    def before_test(self, runner: Runner) -> None:
        refuse_misfits(self._misfits)

    def after_train_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        def recent(name: str) -> float:
            return runner.message_hub.get_scalar(f"train/{name}").mean(MAX_UNREAD_STEPS)

        # Reading `outputs` would wait for the device.
        if not math.isfinite(recent("loss")):
            broken = [name for name in outputs if not math.isfinite(recent(name))]
            raise self._diverged(runner, f"{', '.join(broken)} became NaN or infinite")
        super().after_train_iter(runner, batch_idx, data_batch, outputs)

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        # A finite loss can still have had a NaN gradient.
        for name, weights in checkpoint["state_dict"].items():
            if not weights.isfinite().all():
                raise self._diverged(runner, f"{name} became NaN or infinite")
        meta = checkpoint["meta"]
        meta["mmcrpn"] = {
            "format_version": FORMAT_VERSION,
            "version": __version__,
            "classes": list(meta.get("dataset_meta", {}).get("classes", ())),
            "config": runner.cfg.to_dict(),
        }

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        check_format(checkpoint)
        self._misfits = find_misfits(getattr(runner.model, "module", runner.model), checkpoint)

    def _diverged(self, runner: Runner, what: str) -> FloatingPointError:
        last = find_latest_checkpoint(runner.work_dir)
        kept = f"The last good checkpoint is {last}" if last else "No checkpoint was saved yet"
        return FloatingPointError(
            f"Training stopped at iteration {runner.iter + 1}: {what}. {kept}. Resume with "
            "optim_wrapper.clip_grad.max_norm set. Or lower optim_wrapper.optimizer.lr and start "
            "from load_from=CHECKPOINT, since --resume restores the old rate."
        )

    def _save_checkpoint_with_step(self, *args: Any, **kwargs: Any) -> None:
        with self._removing_last():
            super()._save_checkpoint_with_step(*args, **kwargs)

    def _save_best_checkpoint(self, *args: Any, **kwargs: Any) -> None:
        with self._removing_last():
            super()._save_best_checkpoint(*args, **kwargs)

    @contextmanager
    def _removing_last(self) -> Iterator[None]:
        """The stock hook removes the old file first, so a crash could leave no checkpoint."""
        backend = self.file_backend
        self.file_backend = held = _HeldRemovals(backend)
        try:
            yield
        finally:
            self.file_backend = backend
        for path in held.paths:
            backend.remove(path)


class _HeldRemovals:
    """A file backend that only notes what it is asked to remove."""

    def __init__(self, backend: Any) -> None:
        self._backend = backend
        self.paths: list[str] = []
        self.remove = self.paths.append

    def __getattr__(self, name: str) -> Any:
        return getattr(self._backend, name)


def check_format(checkpoint: dict[str, Any]) -> None:
    """Refuse a checkpoint from a later release."""
    stamp = checkpoint.get("meta", {}).get("mmcrpn", {})
    if stamp.get("format_version", FORMAT_VERSION) > FORMAT_VERSION:
        raise InputError(
            f"This checkpoint has format {stamp['format_version']}, from mmcrpn "
            f"{stamp.get('version')}. Upgrade mmcrpn, which now reads up to {FORMAT_VERSION}."
        )


def find_misfits(model: torch.nn.Module, checkpoint: dict[str, Any]) -> tuple[str, ...]:
    """The weights that the checkpoint lacks, has in another shape, or has no place for."""
    stored = checkpoint.get("state_dict", checkpoint)
    shapes = {name.removeprefix("module."): weights.shape for name, weights in stored.items()}
    unset = [
        name for name, weights in model.named_parameters() if shapes.get(name) != weights.shape
    ]
    return (*unset, *sorted(shapes.keys() - model.state_dict().keys()))


def refuse_misfits(misfits: tuple[str, ...]) -> None:
    if misfits:
        raise InputError(
            f"The checkpoint does not fit the config: {len(misfits)} weights are missing, extra or "
            f"of another shape, such as {misfits[0]}. Use the config that it was trained with, "
            "which is saved in its work_dir."
        )

"""Timing and running the training of `mmcrpn fit`."""

import copy
import time
from itertools import count
from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config
from mmengine.registry import RUNNERS
from mmengine.runner import find_latest_checkpoint

from mmcrpn.errors import InputError
from mmcrpn.survey.plan import VALIDATIONS

VALIDATION_SHARE = 0.15
# The shares of a budget that go to timing a step, and to saving and the report.
PROBE_SHARE, SPARE_SHARE = 0.01, 0.04
WARM_UP_STEPS = 4
FEWEST_STEPS = 10


def fit_to_budget(cfg: Config, deadline: float, scratch: Path) -> tuple[int, int]:
    """The numbers of steps and of validations that end by a `time.monotonic` deadline."""
    runner = RUNNERS.build(_quiet(cfg, scratch))
    runner.model.init_weights()
    if cfg.load_from:
        runner.load_checkpoint(cfg.load_from)
    step = _time_step(runner, PROBE_SHARE * (deadline - time.monotonic()))
    validation = _time_validation(runner)
    left = (deadline - time.monotonic()) * (1 - SPARE_SHARE)
    validations = int(min(max(VALIDATION_SHARE * left / validation, 1), VALIDATIONS))
    # The report takes one more pass over the validation photos.
    return max(FEWEST_STEPS, int((left - (validations + 1) * validation) / step)), validations


def _time_step(runner: Any, seconds: float) -> float:
    optimizer = runner.build_optim_wrapper(runner.optim_wrapper)
    times: list[float] = []
    batches = (batch for _ in count() for batch in runner.train_dataloader)
    while len(times) < 3 * WARM_UP_STEPS or sum(times[WARM_UP_STEPS:]) < seconds:
        started = time.monotonic()
        runner.model.train_step(next(batches), optimizer)["loss"].item()
        times.append(time.monotonic() - started)
    batches.close()
    return sum(times[WARM_UP_STEPS:]) / len(times[WARM_UP_STEPS:])


def _time_validation(runner: Any) -> float:
    """From one tile of the first photo."""
    dataset, model = runner.val_dataloader.dataset, runner.model.eval()
    side = round(model.tile_size / model.tile_scale)
    tile = dataset[0]["inputs"][:, :side, :side]
    model.rpn_head.rpn_cls.bias.data.fill_(-10)  # Or the untrained model saturates the tile.
    for _ in range(3):
        started = time.monotonic()
        with torch.no_grad():
            model.find_in_tiles(tile.permute(1, 2, 0))
    seconds = time.monotonic() - started
    infos = map(dataset.get_data_info, range(len(dataset)))
    return seconds * sum(info["width"] * info["height"] for info in infos) / tile[0].numel()


def train(cfg: Config, work_dir: Path) -> Path:
    """Go on from the last checkpoint if there is one, and return the best."""
    cfg = _quiet(cfg, work_dir)
    cfg.custom_hooks = [*cfg.custom_hooks, {"type": "ProgressBarHook"}]
    if (work_dir / "last_checkpoint").exists():
        cfg.update(resume=True, load_from=None)
    runner = RUNNERS.build(cfg)
    try:
        runner.train()
    except FloatingPointError as error:
        raise InputError(str(error)) from error
    # A run that was stopped in its last validation resumes with nothing left to do.
    candidates = [*work_dir.glob("best_*.pth")] or [Path(find_latest_checkpoint(str(work_dir)))]
    return max(candidates, key=lambda path: int(path.stem.rpartition("_")[2]))


def _quiet(cfg: Config, work_dir: Path) -> Config:
    cfg = copy.deepcopy(cfg)
    cfg.update(work_dir=str(work_dir), log_level="ERROR")
    cfg.visualizer.name = work_dir.name  # mmengine warns of a second one with the same name.
    return cfg

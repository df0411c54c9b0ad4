"""Training and scoring one row with one seed, and keeping the results."""

import json
import math
import time
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock
from mmengine.config import Config
from mmengine.registry import RUNNERS
from mmengine.runner import Runner

from mmcrpn.files import atomic_write


def train_and_score(cfg: Config, seed: int, work_dir: Path) -> dict[str, Any]:
    """Go on from the last checkpoint in `work_dir`, if there is one."""
    cfg.update(work_dir=str(work_dir), resume=True, randomness={"seed": seed})
    started = time.monotonic()
    runner = RUNNERS.build({**cfg, "val_cfg": None, "val_dataloader": None, "val_evaluator": None})
    runner.train()
    result = _score(runner)
    if result.get("rejected", [0])[-1] > 0.5:
        runner.model.rpn_head.loss_cls.reject_threshold = 1
        result["recall@100_rejecting_none"] = _score(runner)["recall@100"]
    return result | {"minutes": round((time.monotonic() - started) / 60, 1)}


def _score(runner: Runner) -> dict[str, Any]:
    """The metrics, and the share of all anchors that has been rejected after each early stage."""
    head = runner.model.rpn_head
    shares = []

    def count(module: Any, inputs: Any, outputs: Any) -> None:
        if getattr(head, "num_stages", 1) > 1:
            shares.append(1 - head.stages_reached(outputs.log_scores)[1:].float().mean((1, 2)))

    with head.register_forward_hook(count):
        metrics = runner.test()
    scores: dict[str, Any] = {
        name: round(value, 5)
        for name, value in metrics.items()
        if "_" not in name and name != "time" and math.isfinite(value)
    }
    if shares:
        scores["rejected"] = [round(share, 5) for share in torch.stack(shares).mean(0).tolist()]
    return scores


def read_results(path: Path) -> dict[str, Any]:
    return json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}


def add_result(path: Path, key: str, result: dict[str, Any], lock: Path) -> None:
    """Several processes can work on one study."""
    with FileLock(lock):
        results = read_results(path) | {key: result}
        lines = [f"{json.dumps(name)}: {json.dumps(results[name])}" for name in sorted(results)]
        with atomic_write(path) as file:
            file.write(("{\n" + ",\n".join(lines) + "\n}\n").encode())

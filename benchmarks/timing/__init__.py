"""What the speed benchmarks share."""

import json
import statistics
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config
from tabulate import tabulate

from mmcrpn.engine.config_tree import nested_dicts
from mmcrpn.files import atomic_write

ON_GPU = torch.cuda.is_available()
STOCK_TYPES = {
    "TunedFasterRCNN": "FasterRCNN",
    "TiledFasterRCNN": "FasterRCNN",
    "IgnoreAwareAssigner": "MaxIoUAssigner",
    "BatchedRoIHead": "StandardRoIHead",
    "DeferredInfoHook": "RuntimeInfoHook",
    "SafeCheckpointHook": "CheckpointHook",
}


def as_stock(cfg: Config) -> Config:
    """The same layers and settings in mmdet's own classes, with a plain RPN."""
    cfg = Config(cfg.to_dict())
    for part in nested_dicts([cfg.model, cfg.default_hooks]):
        if part.get("type") in STOCK_TYPES:
            part["type"] = STOCK_TYPES[part["type"]]
    for key in [key for key in cfg.model if key.startswith("tile_")]:
        del cfg.model[key]
    head = cfg.model.rpn_head
    if head.type != "RPNHead":
        for key in ("num_stages", "sampling", "taps", "gate"):
            head.pop(key, None)
        head.type = "RPNHead"
        head.loss_cls = {"type": "CrossEntropyLoss", "use_sigmoid": head.loss_cls.use_sigmoid}
    cfg.optim_wrapper.pop("constructor", None)
    cfg.optim_wrapper.get("paramwise_cfg", {}).pop("merge_groups", None)
    if ON_GPU:
        cfg.optim_wrapper.type = "AmpOptimWrapper"
        cfg.test_cfg.fp16 = cfg.env_cfg.cudnn_benchmark = True
    return cfg


def seconds(task: Callable[[], Any]) -> float:
    start = time.perf_counter()
    task()
    if ON_GPU:
        torch.cuda.synchronize()
    return time.perf_counter() - start


def take_turns(
    tasks: Mapping[str, Callable[[], Any]], warm_up: int, repeats: int
) -> list[dict[str, Any]]:
    """The sides take turns, so that a busy machine slows them alike. The first is the baseline."""
    rounds = [list(map(seconds, tasks.values())) for _ in range(warm_up + repeats)]
    times = list(zip(*rounds[warm_up:], strict=True))
    return [
        {
            "side": side,
            "median_ms": round(1000 * statistics.median(values), 1),
            "min_ms": round(1000 * min(values), 1),
            "max_ms": round(1000 * max(values), 1),
            "speed_up": round(statistics.median(times[0]) / statistics.median(values), 2),
        }
        for side, values in zip(tasks, times, strict=True)
    ]


def report(rows: list[dict[str, Any]], path: Path | None, **facts: Any) -> None:
    device = torch.cuda.get_device_name() if ON_GPU else f"CPU, {torch.get_num_threads()} threads"
    facts = {"device": device, "torch": torch.__version__, **facts}
    print("; ".join(f"{name}: {value}" for name, value in facts.items()))
    print(tabulate(rows, headers="keys", tablefmt="github"))
    if path:
        with atomic_write(path) as file:
            file.write(json.dumps({**facts, "rows": rows}, indent=1).encode())

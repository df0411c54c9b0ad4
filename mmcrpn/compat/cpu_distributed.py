"""Let `--launcher pytorch` run on CPUs, over gloo.

mmengine selects a CUDA device even where there is none. Unnecessary once it checks first.
"""

import atexit
from types import ModuleType
from typing import Any

import torch


def patch(dist_utils: ModuleType) -> None:
    stock_init = dist_utils._init_dist_pytorch

    def init_dist_pytorch(backend: str, init_backend: str = "torch", **kwargs: Any) -> None:
        from mmengine.device import get_device

        if get_device() == "cpu" and init_backend == "torch":
            torch.distributed.init_process_group("gloo" if backend == "nccl" else backend, **kwargs)
            atexit.register(_leave_group)
        else:
            stock_init(backend, init_backend, **kwargs)

    vars(dist_utils)["_init_dist_pytorch"] = init_dist_pytorch


def _leave_group() -> None:
    """A gloo thread that is still at work when Python shuts down aborts the process."""
    if torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()

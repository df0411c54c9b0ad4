"""Registered runner, loop, optimizer constructor and hooks."""

from mmcrpn.engine.checkpoint import SafeCheckpointHook
from mmcrpn.engine.logging import DeferredInfoHook
from mmcrpn.engine.loop import ResumableIterLoop
from mmcrpn.engine.optimizer import FusedOptimizerConstructor
from mmcrpn.engine.progress import ProgressBarHook
from mmcrpn.engine.runner import DataRootRunner
from mmcrpn.engine.visualization import GatheredVisualizationHook

__all__ = [
    "DataRootRunner",
    "DeferredInfoHook",
    "FusedOptimizerConstructor",
    "GatheredVisualizationHook",
    "ProgressBarHook",
    "ResumableIterLoop",
    "SafeCheckpointHook",
]

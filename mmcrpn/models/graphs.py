"""Replaying a model's steps as CUDA graphs, so that no kernel waits for Python to launch it."""

import gc
import logging
import threading
import weakref
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import torch
from mmengine.logging import print_log
from torch import Tensor, nn

# Past this many shapes, new ones run eagerly.
MAX_GRAPHS = 48
Outputs = dict[str, Tensor]


class CudaRecorder:
    """All that is asked of CUDA. The graphs share their memory, since they never run at once."""

    def __init__(self) -> None:
        gc.collect()
        self.pool = torch.cuda.graph_pool_handle()
        self.stream = torch.cuda.Stream()

    @staticmethod
    def suits(tensor: Tensor) -> bool:
        return tensor.is_cuda and tensor.device.index == torch.cuda.current_device()

    @contextmanager
    def rehearsal(self) -> Iterator[None]:
        """Warms the stream up. A wait raises here; in a recording it would break the stream."""
        mode = torch.cuda.get_sync_debug_mode()
        self.stream.wait_stream(torch.cuda.current_stream())
        torch.cuda.set_sync_debug_mode("error")
        try:
            with torch.cuda.stream(self.stream):
                yield
        finally:
            torch.cuda.set_sync_debug_mode(mode)
            torch.cuda.synchronize()

    @contextmanager
    def record(self) -> Iterator[Any]:
        graph = torch.cuda.CUDAGraph()
        # The data loader's and NCCL's threads go on calling CUDA meanwhile.
        capture = torch.cuda.graph(graph, self.pool, self.stream, capture_error_mode="thread_local")
        collects = gc.isenabled()
        gc.disable()  # Freeing another model's graph would spoil the recording.
        try:
            with torch.cuda.stream(self.stream), capture:  # A failed capture keeps its stream.
                yield graph
        finally:
            if collects:
                gc.enable()


@dataclass
class _Step:
    """A recorded call. The graphs read and write these very tensors."""

    inputs: list[Tensor]
    names: list[str] = field(default_factory=list)
    outputs: list[Tensor] = field(default_factory=list)
    forward: Any = None
    backward: Any = None
    output_gradients: Any = None
    used: list[str] = field(default_factory=list)


class StepGraphs:
    """Calls `model(*tensors, **options)`, which returns named tensors, as CUDA graphs.

    A call is recorded the second time that its shapes come up, and replayed from then on. With
    gradients on, the outputs must be scalars. The optimizer, DDP and every hook stay outside the
    graphs, so they work as they do without them.
    """

    def __init__(self) -> None:
        self.recorder: Any = None
        self.failed = False
        self.lock = threading.Lock()
        self.fingerprint: Hashable = None
        self.seen: set[Hashable] = set()
        self.steps: dict[Hashable, _Step] = {}
        self.gradients: dict[str, Tensor] = {}
        self.awaits_backward: Callable[[], Any] = lambda: None

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """A copy of the model has other weights, so it starts with no graphs."""
        return type(self), ()

    def active(self, tensor: Tensor) -> bool:
        return not self.failed and CudaRecorder.suits(tensor)

    def __call__(
        self, model: nn.Module, settings: str, *tensors: Tensor, **options: Any
    ) -> Outputs:
        """`settings` describes whatever else decides the result."""
        # A replay would overwrite what an outstanding backward pass needs.
        if not self.active(tensors[0]) or self.awaits_backward() is not None:
            return model(*tensors, **options)
        with self.lock:
            try:
                return self._call(model, settings, tensors, options)
            except torch.cuda.OutOfMemoryError as error:
                if not self.steps:
                    raise
                self._give_up(error)  # An eager step cannot use the graphs' memory.
        return model(*tensors, **options)

    def _give_up(self, error: Exception) -> None:
        self.failed, self.steps, self.gradients, self.recorder = True, {}, {}, None
        print_log(f"This model runs without CUDA graphs: {error}", "current", logging.WARNING)

    def _call(
        self, model: nn.Module, settings: str, tensors: Sequence[Tensor], options: dict[str, Any]
    ) -> Outputs:
        modes, needs_python, parameters = _survey(model)
        if needs_python:
            return model(*tensors, **options)
        self._forget_if_moved(parameters)
        shapes = tuple((tensor.shape, tensor.dtype) for tensor in tensors)
        states = (torch.is_grad_enabled(), torch.is_inference_mode_enabled(), modes)
        key = (settings, shapes, states, *options.items())
        if key in self.seen and key not in self.steps and len(self.steps) < MAX_GRAPHS:
            self.free_gradients(parameters)
            self._record(key, model, tensors, options)
        self.seen.add(key)
        step = self.steps.get(key)
        if step is None:
            return model(*tensors, **options)
        for fixed, tensor in zip(step.inputs, tensors, strict=True):
            fixed.copy_(tensor)
        step.forward.replay()
        if step.backward is None:
            return dict(zip(step.names, map(Tensor.clone, step.outputs), strict=True))
        values = _Replayed.apply(self, step, *(parameters[name] for name in step.used))
        return dict(zip(step.names, values, strict=True))

    def free_gradients(self, weights: Mapping[str, Tensor]) -> None:
        """Autograd adopts the tensors it is given, so a sum in progress may still be in ours."""
        for name, weight in weights.items():
            ours = self.gradients.get(name)
            if ours is None or weight.grad is None:
                continue
            if weight.grad.data_ptr() == ours.data_ptr():
                weight.grad = weight.grad.clone()

    def _forget_if_moved(self, parameters: dict[str, nn.Parameter]) -> None:
        fingerprint = tuple(
            (value.data_ptr(), value.requires_grad) for value in parameters.values()
        )
        if fingerprint != self.fingerprint:
            self.fingerprint, self.recorder = fingerprint, None
            self.seen, self.steps, self.gradients = set(), {}, {}

    def _record(
        self, key: Hashable, model: nn.Module, tensors: Sequence[Tensor], options: dict[str, Any]
    ) -> None:
        self.recorder = self.recorder or CudaRecorder()
        step = _Step([tensor.clone() for tensor in tensors])
        statistics = [(buffer, buffer.clone()) for buffer in model.buffers()]
        try:
            with self.recorder.rehearsal():
                outputs, weights = self._forward(model, step, options)
                if weights:
                    step.output_gradients = torch.ones_like(outputs[0])
                    self._backward(step, outputs[0], weights)
            del outputs
            with self.recorder.record() as step.forward:
                outputs, weights = self._forward(model, step, options)
            if weights:
                with self.recorder.record() as step.backward:
                    self._backward(step, outputs[0], weights)
            step.outputs = [output.detach() for output in outputs]
            self.steps[key] = step
        except RuntimeError as error:
            self._give_up(error)
        finally:
            for buffer, before in statistics:
                buffer.data.copy_(before)

    def _forward(
        self, model: nn.Module, step: _Step, options: dict[str, Any]
    ) -> tuple[list[Tensor], dict[str, Tensor]]:
        # Aliases share the weights' memory, but not their hooks, which DDP ties to another stream.
        weights = {
            name: value.detach().requires_grad_()
            for name, value in model.named_parameters()
            if value.requires_grad and torch.is_grad_enabled()
        }
        named = torch.func.functional_call(model, weights, tuple(step.inputs), options)
        step.names, outputs = list(named), list(named.values())
        return [torch.stack(outputs)] if weights else outputs, weights

    def _backward(self, step: _Step, output: Tensor, weights: dict[str, Tensor]) -> None:
        with torch.autocast(output.device.type, enabled=False):
            found = torch.autograd.grad(
                output, list(weights.values()), step.output_gradients, allow_unused=True
            )
        gradients = {
            name: value for name, value in zip(weights, found, strict=True) if value is not None
        }
        step.used = list(gradients)
        # One set for all graphs, made in the first rehearsal.
        for name in gradients.keys() - self.gradients.keys():
            self.gradients[name] = torch.empty_like(weights[name])
        torch._foreach_copy_([self.gradients[name] for name in gradients], list(gradients.values()))


def _survey(model: nn.Module) -> tuple[tuple[bool, ...], bool, dict[str, nn.Parameter]]:
    """Which parts are training, whether one needs Python at every step, and the weights."""
    modes, needs_python, parameters = [], False, {}
    for path, part in model.named_modules():
        modes.append(part.training)
        # Processes record at different steps, so a rehearsal must not talk to the others.
        needs_python |= part.training and isinstance(part, nn.SyncBatchNorm)
        for hook in (*part._forward_hooks.values(), *part._forward_pre_hooks.values()):
            needs_python |= not getattr(hook, "__module__", "").startswith("mmcrpn.")
        for name, value in part._parameters.items():
            if value is not None:
                parameters[f"{path}.{name}" if path else name] = value
    return tuple(modes), needs_python, parameters


class _Replayed(torch.autograd.Function):
    """Ties a replay's outputs to the weights."""

    @staticmethod
    def forward(context: Any, graphs: StepGraphs, step: _Step, *weights: Tensor) -> Tensor:
        context.graphs, context.step, context.weights = graphs, step, weights
        graphs.awaits_backward = weakref.ref(context)
        return step.outputs[0].clone()

    @staticmethod
    def backward(context: Any, output_gradients: Tensor) -> Any:  # type: ignore[override]
        graphs, step = context.graphs, context.step
        if graphs.awaits_backward() is not context:
            raise RuntimeError("For two backward passes of one loss, set model.cuda_graphs=False.")
        graphs.awaits_backward = lambda: None
        gradients = [graphs.gradients[name] for name in step.used]
        graphs.free_gradients(dict(zip(step.used, context.weights, strict=True)))
        step.output_gradients.copy_(output_gradients)
        step.backward.replay()
        return None, None, *(gradient.detach() for gradient in gradients)

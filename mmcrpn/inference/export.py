"""A detector as one ONNX graph, from pixels to boxes."""

import io
import json
import tempfile
import warnings
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnxruntime import quantization
from torch import Tensor, nn
from torch.nn.functional import interpolate, pad

from mmcrpn import __version__
from mmcrpn.errors import InputError
from mmcrpn.inference.detector import Detector
from mmcrpn.models import AsyncPreprocessor, TiledFasterRCNN, TunedFasterRCNN
from mmcrpn.models.tiled import SATURATED_SCORE
from mmcrpn.ops import tiling

OPSET = 16
OUTPUTS = ("boxes", "scores", "labels", "saturated")
# Calibration takes the busiest square of this side from each photo, after resizing.
CALIBRATION_SIDE = 512


class WholeImageGraph(nn.Module):
    """`Detector.predict` on one untiled image, with tensors for all sizes so that they vary."""

    def __init__(self, detector: Detector) -> None:
        super().__init__()
        self.model, self.threshold = detector.model, detector.threshold
        self.resizing = detector.trained.resizing
        plain = isinstance(self.model, TunedFasterRCNN) and self.model.is_batched("predicts")
        if not plain or not isinstance(self.model.data_preprocessor, AsyncPreprocessor):
            raise InputError("Only a TunedFasterRCNN or TiledFasterRCNN with plain NMS exports.")
        if [step["type"] for step in self.resizing] not in ([], ["Resize"]):
            raise InputError("Only a test pipeline with one Resize step, or none, exports.")
        self.model.cpu_bf16 = False

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        preprocessor = self.model.data_preprocessor
        divisor = preprocessor.pad_size_divisor
        original = torch.stack([torch.as_tensor(image.shape[1]), torch.as_tensor(image.shape[0])])
        images = preprocessor.normalise(image[None].flip(3))
        size: Any = original
        if self.resizing or getattr(self.model, "tile_scale", 1) != 1:
            size = self.resized(original)
            images = interpolate(images, [size[1], size[0]], mode="bilinear")
        margin: Any = (divisor - size % divisor) % divisor
        images = pad(images, [0, margin[0], 0, margin[1]], value=preprocessor.pad_value)
        room: Any = 1
        if isinstance(self.model, TiledFasterRCNN):  # As many proposals as its tiles would have.
            room = (size / self.model.tile_size).ceil().prod().long()
        findings = self.model.find(images, size[None], room)
        scores = findings.detections.scores[0]
        kept = ((scores >= self.threshold) & (scores > 0)).nonzero()[:, 0]
        boxes, scores, labels = tiling.pick(tiling.pick(findings.detections, 0), kept)
        saturated = findings.dropped[0] >= SATURATED_SCORE
        return boxes * (original / size).repeat(2), scores, labels, saturated

    def resized(self, size: Tensor) -> Tensor:
        """The width and height that the test pipeline and the tiles give an image."""
        factor: Any = 1.0
        for step in self.resizing:
            if step.get("scale") is None:
                factor = torch.tensor(step["scale_factor"])
            else:
                bounds = torch.tensor(step["scale"]).expand(2)
                fitting = torch.minimum(bounds.max() / size.max(), bounds.min() / size.min())
                factor = fitting if step.get("keep_ratio") else bounds / size
        return (size * factor * getattr(self.model, "tile_scale", 1) + 0.5).long().clamp(min=1)


@torch.no_grad()
def export(detector: Detector, calibration: Iterable[np.ndarray] | None = None) -> bytes:
    """With BGR images to calibrate on, the convolutions before the RoI stage run in int8."""
    graph = WholeImageGraph(detector).eval()
    file: Any = io.BytesIO()
    example = torch.zeros(96, 128, 3, dtype=torch.uint8)
    axes = {"image": {0: "height", 1: "width"}} | {name: {0: "objects"} for name in OUTPUTS[:3]}
    # The newer exporter cannot size a tensor by a value, as NMS and the caps on proposals do.
    legacy: dict[str, Any] = {"dynamo": False} if torch.__version__ >= "2.5" else {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.register_custom_op_symbolic("aten::logaddexp", _add_log_probabilities, OPSET)
        torch.onnx.register_custom_op_symbolic("aten::lerp", _mix, OPSET)
        torch.onnx.export(
            graph,
            (example,),
            file,
            input_names=["image"],
            output_names=list(OUTPUTS),
            dynamic_axes=axes,
            opset_version=OPSET,
            **legacy,
        )
    model = onnx.load_from_string(file.getvalue())
    if calibration is not None:
        with np.errstate(invalid="ignore"):  # ImageNet's weights have channels of zeros.
            model = _quantise(model, _Calibration(calibration, graph))
    facts = {"classes": detector.classes, "threshold": detector.threshold, "mmcrpn": __version__}
    onnx.helper.set_model_props(model, {key: json.dumps(value) for key, value in facts.items()})
    return model.SerializeToString()


def _add_log_probabilities(graph: Any, first: Any, second: Any) -> Any:
    return graph.op("Log", graph.op("Add", graph.op("Exp", first), graph.op("Exp", second)))


def _mix(graph: Any, first: Any, second: Any, share: Any) -> Any:
    """Three passes over the maps, where the exporter's own form takes seven."""
    share = float(share.node().t("value"))
    weights = (graph.op("Constant", value_t=torch.tensor(value)) for value in (1 - share, share))
    return graph.op("Add", *map(partial(graph.op, "Mul"), (first, second), weights))


def _dense_nodes(model: onnx.ModelProto) -> list[str]:
    """All that leads up to the proposal stage's last convolutions. The RoI stage stays in fp32."""
    needed: set[str] = set()
    names = []
    for node in reversed(model.graph.node):
        if needed.intersection(node.output) or (node.op_type == "Conv" and "/rpn_" in node.name):
            needed.update(node.input)
            names.append(node.name)
    return names


def _quantise(model: onnx.ModelProto, images: "_Calibration") -> onnx.ModelProto:
    with tempfile.TemporaryDirectory() as folder:
        plain, small = Path(folder, "fp32.onnx"), Path(folder, "int8.onnx")
        onnx.save(model, plain)
        quantization.quantize_static(
            plain,
            small,
            images,
            op_types_to_quantize=["Conv", "Add", "Mul", "Relu", "MaxPool", "Resize"],
            nodes_to_quantize=_dense_nodes(model),
            per_channel=True,
            reduce_range=True,  # Processors without VNNI would overflow on full-range weights.
            activation_type=quantization.QuantType.QUInt8,
        )
        return onnx.load(small)


class _Calibration(quantization.CalibrationDataReader):
    def __init__(self, images: Iterable[np.ndarray], graph: WholeImageGraph) -> None:
        self.graph = graph
        self.inputs = self._crops(images)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self.inputs, None)

    def _crops(self, images: Iterable[np.ndarray]) -> Iterator[dict[str, np.ndarray]]:
        """The calibrator keeps every map of an image, so a large photo would exhaust memory."""
        for pixels in images:
            if isinstance(self.graph.model, TiledFasterRCNN):
                side = round(CALIBRATION_SIDE / self.graph.model.tile_scale)
                rows = tiling.plan_tiles(pixels.shape[1], pixels.shape[0], side, 0)
                extents = (tile.extent for row in rows for tile in row)
                squares = (pixels[y1:y2, x1:x2] for x1, y1, x2, y2 in extents)
                pixels = max(squares, key=lambda square: square[::4, ::4].std())
            yield {"image": np.ascontiguousarray(pixels[..., ::-1])}

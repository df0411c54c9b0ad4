"""The Python interface: a checkpoint, then boxes for any image."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmdet.structures import DetDataSample
from mmengine.dataset import Compose

from mmcrpn.errors import check_setting
from mmcrpn.inference.loading import load_detector
from mmcrpn.inference.pixels import ImageLike, read_ahead, read_pixels

DEFAULT_THRESHOLD = 0.5
# A GPU searches a photo faster than one thread decodes it.
GPU_DECODING_THREADS = 4


@dataclass(frozen=True)
class Result:
    """What was found in one image, best first.

    Attributes:
        boxes: (N, 4): x1, y1, x2, y2 in pixels of the upright image.
        scores: (N,), from 0 to 1.
        labels: (N,): indices into `classes`.
        size: The upright image's width and height.
        saturated: Whether a tile had more likely objects than there was room for.
    """

    boxes: np.ndarray
    scores: np.ndarray
    labels: np.ndarray
    classes: tuple[str, ...]
    size: tuple[int, int]
    saturated: bool = False

    def __len__(self) -> int:
        return len(self.scores)

    @property
    def counts(self) -> dict[str, int]:
        """The number of boxes of each class, zeros included."""
        counts = np.bincount(self.labels, minlength=len(self.classes)).tolist()
        return dict(zip(self.classes, counts, strict=True))

    def above(self, threshold: float) -> "Result":
        """The boxes that score at least this."""
        kept = self.scores >= threshold
        return replace(
            self, boxes=self.boxes[kept], scores=self.scores[kept], labels=self.labels[kept]
        )


class Detector:
    """A trained model. Loading it runs no code from the file.

    Args:
        checkpoint: A .pth file from `mmcrpn fit` or `mim train`.
        threshold: The lowest score to report. By default the one that `mmcrpn fit` stored, or 0.5.
        device: Such as "cpu" or "cuda:1". By default a GPU if there is one.
        config: A config file to build the model from, in place of the stored one. It is run.
    """

    def __init__(
        self,
        checkpoint: str | PathLike[str],
        threshold: float | None = None,
        device: str | None = None,
        config: str | PathLike[str] | None = None,
    ) -> None:
        self.trained = load_detector(Path(checkpoint), Path(config) if config else None, device)
        self.model: Any = self.trained.model
        self.classes = self.trained.classes
        stored = self.trained.threshold
        self.threshold = next(t for t in (threshold, stored, DEFAULT_THRESHOLD) if t is not None)
        check_setting(0 <= self.threshold <= 1, "The threshold", self.threshold, "from 0 to 1")
        on_cpu = self.model.data_preprocessor.device.type == "cpu"
        self.decoding_threads = 1 if on_cpu else GPU_DECODING_THREADS
        self._resize = Compose(self.trained.resizing)

    def predict(self, image: ImageLike) -> Result:
        """Detect in a file, a PIL image, or a uint8 array: (H, W, 3) in RGB order, or (H, W)."""
        return self.find(read_pixels(image)).above(self.threshold)

    def predict_many(self, images: Iterable[ImageLike]) -> Iterator[Result]:
        """`predict` for each image in turn, decoding the next ones meanwhile."""
        for _, pixels in read_ahead(images, read_pixels, self.decoding_threads):
            yield self.find(pixels.result()).above(self.threshold)

    @torch.no_grad()
    def find(self, pixels: np.ndarray) -> Result:
        """Every detection, whatever its score, in (H, W, 3) bytes in BGR order."""
        height, width = pixels.shape[:2]
        shapes = {"img_shape": (height, width), "ori_shape": (height, width)}
        resized = {"scale_factor": (1.0, 1.0)} | self._resize({"img": pixels, **shapes})
        sample = DetDataSample(metainfo={key: resized[key] for key in (*shapes, "scale_factor")})
        image = torch.from_numpy(resized["img"]).permute(2, 0, 1)
        (sample,) = self.model.test_step({"inputs": [image], "data_samples": [sample]})
        found = sample.pred_instances.cpu().numpy()
        size, saturated = (width, height), sample.get("saturated", False)
        return Result(found.bboxes, found.scores, found.labels, self.classes, size, saturated)

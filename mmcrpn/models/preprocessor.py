"""Sending images to the device without waiting for it."""

from typing import Any

from mmdet.models import DetDataPreprocessor
from mmdet.registry import MODELS
from torch import Tensor


@MODELS.register_module()
class AsyncPreprocessor(DetDataPreprocessor):
    """`DetDataPreprocessor` swaps colours by a list of indices, whose copy waits for the device."""

    _channel_conversion: bool

    def __init__(self, *args: Any, non_blocking: bool = True, **kwargs: Any) -> None:
        super().__init__(*args, non_blocking=non_blocking, **kwargs)
        self.swaps_colours, self._channel_conversion = self._channel_conversion, False

    def forward(self, data: dict[str, Any], training: bool = False) -> dict[str, Any]:
        images = self.cast_data(data["inputs"])
        if self.swaps_colours:
            stacked = isinstance(images, Tensor)
            images = images.flip(1) if stacked else [image.flip(0) for image in images]
        return super().forward({**data, "inputs": images}, training)

    def normalise(self, pixels: Tensor) -> Tensor:
        """(B, H, W, 3) bytes, in the order that the data sets load, as a channels-last batch."""
        images = (pixels.flip(3) if self.swaps_colours else pixels).permute(0, 3, 1, 2).float()
        return (images - self.mean) / self.std if self._enable_normalize else images

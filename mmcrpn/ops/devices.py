"""The one difference between devices that the operations heed."""

from torch import Tensor


def on_host(tensor: Tensor) -> bool:
    """Whether values can be read without waiting, so that work on padding can be left out."""
    return tensor.device.type == "cpu"

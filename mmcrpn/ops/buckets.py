"""Padding to a few sizes, so that a few CUDA graphs or CPU kernels serve every batch."""

from torch import Tensor
from torch.nn.functional import pad

# Up to the first length, a side is padded to a multiple of the second.
SIDE_STEPS = ((768, 64), (2048, 128))
FEWEST_BOXES = 16


def bucket_side(side: int) -> int:
    """A longer side than any bucket's stays as it is."""
    step = next((step for longest, step in SIDE_STEPS if side <= longest), 1)
    return side + -side % step


def pad_images(images: Tensor) -> Tensor:
    height, width = images.shape[-2:]
    return pad(images, (0, bucket_side(width) - width, 0, bucket_side(height) - height))


def pad_rows(values: Tensor, value: int = 0) -> Tensor:
    """Lengthen (B, G, ...) values to 16, 64, 256 or a further power of 4 rows."""
    rows = FEWEST_BOXES
    while rows < values.shape[1]:
        rows *= 4
    return pad(values, (0, 0) * (values.ndim - 2) + (0, rows - values.shape[1]), value=value)


def round_up(count: int) -> int:
    """To one of four lengths for each doubling. oneDNN keeps a kernel for each shape it meets."""
    return count + -count % (1 << max(count.bit_length() - 3, 3))

"""A photo at its full size, with a box on each detection and the counts in a corner."""

from pathlib import Path
from typing import TYPE_CHECKING

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from mmcrpn.files import atomic_write

if TYPE_CHECKING:
    from mmcrpn.inference.detector import Result

COLOURS = ("#ffe119", "#ff3cac", "#42e8f4", "#ff8c1a", "#7cff4f", "#ffffff", "#b79bff", "#ff5a4f")
FONT = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
# The legend's letters are this share of the photo's longer side.
LETTER_SHARE = 1 / 70
LONGEST_JPEG = 65_500


def draw_result(pixels: np.ndarray, result: "Result", path: Path) -> None:
    """Save (H, W, 3) BGR pixels as a JPEG. The lines lie outside the boxes, and hide no object."""
    image = Image.frombuffer("RGB", result.size, np.ascontiguousarray(pixels), "raw", "BGR", 0, 1)
    pen = ImageDraw.Draw(image)
    line = 1 if max(result.size) < 1500 else 2
    for box, label in zip(
        result.boxes + np.array([-1, -1, 1, 1]) * line, result.labels, strict=True
    ):
        pen.rectangle(box.tolist(), outline=COLOURS[label % len(COLOURS)], width=line)
    size = max(11, round(max(result.size) * LETTER_SHARE))
    font, rim = ImageFont.truetype(FONT, size), 1 + size // 14
    present = [(label, *pair) for label, pair in enumerate(result.counts.items()) if pair[1]]
    for row, (label, name, count) in enumerate(present):
        place, colour = (size / 2, size * (0.4 + 1.3 * row)), COLOURS[label % len(COLOURS)]
        pen.text(place, f"{name}: {count:,}", colour, font, stroke_width=rim, stroke_fill="black")
    image.thumbnail((LONGEST_JPEG, LONGEST_JPEG))
    with atomic_write(path, durable=False) as file:
        image.save(file, "JPEG", quality=90, subsampling=0)

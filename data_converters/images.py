"""An image's size as MMDetection loads it, which is upright by its EXIF orientation."""

import struct
import threading
import warnings
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from PIL import ExifTags, Image
from PIL.PngImagePlugin import PngImageFile
from PIL.TiffImagePlugin import TiffImageFile

from mmcrpn.errors import InputError

from .records import Notes, Rect

MAX_PIXELS = 500_000_000
_LIMIT_LOCK = threading.Lock()
# Orientation -> (swap the axes, then mirror left to right, then mirror top to bottom).
TURNS = {
    2: (False, True, False),
    3: (False, True, True),
    4: (False, False, True),
    5: (True, False, False),
    6: (True, True, False),
    7: (True, True, True),
    8: (True, False, True),
}
NO_TURN = (False, False, False)
PNG_TAIL_BYTES = 1 << 17  # Twice the most that EXIF can take in the JPEG that it came from.
DEPTH_NOTE = (
    "16-bit image, which loads divided by 256; if it holds 12-bit or thermal values, it will be "
    "almost black or flat, so stretch them to 0-255 and save it with 8 bits"
)


class Shape(NamedTuple):
    """The upright size, and the stored pixels' EXIF orientation and bits a channel."""

    width: int
    height: int
    orientation: int = 1
    bits: int = 8

    @property
    def turned(self) -> bool:
        return self.orientation in TURNS

    @property
    def sideways(self) -> bool:
        return TURNS.get(self.orientation, NO_TURN)[0]

    def upright(self, stored: Rect) -> Rect:
        """Move a box that was drawn on the stored pixels to the upright image."""
        swap, mirror_x, mirror_y = TURNS.get(self.orientation, NO_TURN)
        x, y, w, h = stored
        if swap:
            x, y, w, h = y, x, h, w
        return (self.width - x - w if mirror_x else x, self.height - y - h if mirror_y else y, w, h)


def open_image(path: Path) -> Image.Image:
    """Pillow's own limit is less than a survey mosaic, and is a setting of the whole process."""
    with _LIMIT_LOCK, warnings.catch_warnings():
        warnings.simplefilter("error", Image.DecompressionBombWarning)
        usual, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, MAX_PIXELS
        try:
            return Image.open(path)
        finally:
            Image.MAX_IMAGE_PIXELS = usual


def read_shape(path: Path, notes: Notes) -> Shape:
    """Read the header only, so that a 20-megapixel photo takes no longer than a thumbnail."""
    try:
        with open_image(path) as image:
            shape = _stored_shape(image, path)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise InputError(
            f"{path} has over {MAX_PIXELS // 10**6} megapixels. Cut it into parts."
        ) from None
    except (OSError, SyntaxError, ValueError, struct.error) as error:
        raise InputError(
            f"{path} cannot be read as an image ({error}). Save it again with 8 or 16 bits a "
            "channel, or remove it."
        ) from None
    if shape.bits > 8:
        notes.add(path, DEPTH_NOTE)
    return shape._replace(width=shape.height, height=shape.width) if shape.sideways else shape


def _stored_shape(image: Image.Image, path: Path) -> Shape:
    tag = ExifTags.Base
    if isinstance(image, TiffImageFile):
        tags = image.tag_v2  # Pillow's releases differ on whether `size` is turned already.
        if (bits := max(tags.get(tag.BitsPerSample, [1]))) > 16:
            raise ValueError(f"MMDetection does not load {bits}-bit samples")
        return Shape(
            tags[tag.ImageWidth], tags[tag.ImageLength], tags.get(tag.Orientation, 1), bits
        )
    # Pillow's mode says RGB of 16-bit colour too; only the stored mode, as in RGB;16B, tells.
    bits = 16 if isinstance(image, PngImageFile) and ";16" in str(image.tile) else 8
    if image.format == "PNG" and _has_trailing_exif(path):
        image.load()
    exif = Image.Exif()  # getexif() would decode every PNG, and obey XMP, which OpenCV does not.
    with suppress(SyntaxError, struct.error):  # OpenCV passes over damaged EXIF too.
        exif.load(image.info.get("exif", b""))
    return Shape(image.width, image.height, exif.get(tag.Orientation, 1), bits)


def _has_trailing_exif(png: Path) -> bool:
    """Some programs put EXIF after the pixels, where OpenCV obeys it and Pillow has not looked."""
    with png.open("rb") as file:
        file.seek(max(0, png.stat().st_size - PNG_TAIL_BYTES))
        return b"eXIf" in file.read()

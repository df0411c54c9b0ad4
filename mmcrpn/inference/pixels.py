"""Images from files, arrays and PIL, as the pixels that training loads: upright, in BGR order."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from os import PathLike
from pathlib import Path
from typing import TypeVar

import cv2
import mmcv
import numpy as np
import simplejpeg
from PIL import Image, ImageOps

from mmcrpn.data_converters.images import MAX_PIXELS, read_shape
from mmcrpn.data_converters.records import Notes
from mmcrpn.errors import InputError, check_setting

ImageLike = str | PathLike[str] | np.ndarray | Image.Image
Item = TypeVar("Item")
Loaded = TypeVar("Loaded")
# libjpeg's words. Sound cameras can leave up to a few dozen stray bytes.
LOST_DATA = re.compile(r"(?i)premature end|bad huffman|instead of RST|\d{3} extraneous bytes")


def read_pixels(image: ImageLike, notes: Notes | None = None) -> np.ndarray:
    if isinstance(image, str | PathLike):
        return _read_file(Path(image), notes or Notes())
    if isinstance(image, Image.Image):
        image = ImageOps.exif_transpose(image)
        if image.mode.startswith("I;16"):
            image = (np.asarray(image) >> 8).astype(np.uint8)
        else:  # Pillow would clip 32-bit values, which are refused below.
            image = np.asarray(image if image.mode in ("I", "F") else image.convert("RGB"))
    kind = type(image).__name__
    check_setting(isinstance(image, np.ndarray), "An image", kind, "a path, PIL image or array")
    check_setting(
        image.dtype == np.uint8 and image.ndim >= 2 and image.shape[2:] in ((), (1,), (3,), (4,)),
        "An image array",
        f"{image.dtype} {image.shape}",
        "uint8, with a shape of (height, width, 3) in RGB order, or (height, width)",
    )
    pixels = image.shape[0] * image.shape[1]
    check_setting(0 < pixels <= MAX_PIXELS, "The number of pixels", pixels, f"1 to {MAX_PIXELS:,}")
    grey = image.shape[2:] in ((), (1,))
    return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR if grey else cv2.COLOR_RGB2BGR)


def _read_file(path: Path, notes: Notes) -> np.ndarray:
    content = path.read_bytes()
    read_shape(path, notes)  # Refuses what is too large, before it is decoded.
    pixels = None if _is_damaged_jpeg(content) else mmcv.imfrombytes(content)
    if pixels is None:
        raise InputError(f"{path} is damaged or cut short. Copy it from the camera again.")
    return pixels


def _is_damaged_jpeg(content: bytes) -> bool:
    """OpenCV fills in what is lost with grey or noise, and tells only stderr."""
    try:
        simplejpeg.decode_jpeg(content, "GRAY", min_height=1, min_width=1)
    except ValueError as error:
        return bool(LOST_DATA.search(str(error)))
    return False


def read_ahead(
    items: Iterable[Item], read: Callable[[Item], Loaded], threads: int = 1
) -> Iterator[tuple[Item, Future[Loaded]]]:
    """Each item in order, while the next `threads` are being read. `result()` raises its error."""
    with ThreadPoolExecutor(threads) as pool:
        waiting: deque[tuple[Item, Future[Loaded]]] = deque()
        for item in items:
            waiting.append((item, pool.submit(read, item)))
            if len(waiting) > threads:
                yield waiting.popleft()
        while waiting:
            yield waiting.popleft()

"""When and where a photo was taken."""

import math
import struct
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from PIL.ExifTags import GPS, IFD, Base
from PIL.Image import Exif

from mmcrpn.data_converters.images import open_image

# Cameras with no clock or no fix write zeros, blanks and fractions over 0.
_UNUSABLE = (KeyError, TypeError, ValueError, ZeroDivisionError, SyntaxError, struct.error)


class Capture(NamedTuple):
    """The time by the camera's clock, in ISO 8601; degrees north and east; metres above the sea."""

    time: str | None = None
    latitude: float | None = None
    longitude: float | None = None
    altitude: float | None = None


def read_capture(path: Path) -> Capture:
    found: dict[str, Any] = {}
    with open_image(path) as image, suppress(*_UNUSABLE):
        # getexif() would decode a PNG that has none.
        exif = Exif() if image.format == "PNG" and "exif" not in image.info else image.getexif()
        with suppress(*_UNUSABLE):
            found["time"] = _time({**exif, **exif.get_ifd(IFD.Exif)})
        gps = exif.get_ifd(IFD.GPSInfo)
        if gps.get(GPS.GPSStatus) == "V" or not any(gps[GPS.GPSLatitude] + gps[GPS.GPSLongitude]):
            return Capture(**found)
        found |= {
            "latitude": _degrees(gps[GPS.GPSLatitude], gps[GPS.GPSLatitudeRef], "S"),
            "longitude": _degrees(gps[GPS.GPSLongitude], gps[GPS.GPSLongitudeRef], "W"),
        }
        below = gps.get(GPS.GPSAltitudeRef) in (1, b"\1")
        found["altitude"] = _finite((-1 if below else 1) * float(gps[GPS.GPSAltitude]), 2)
    return Capture(**found)


def _time(tags: dict[int, Any]) -> str:
    """The plain DateTime tag is not used, since it is when the file was last edited."""
    taken = str(tags[Base.DateTimeOriginal]).strip("\0 ")
    with suppress(*_UNUSABLE):
        zone = str(tags[Base.OffsetTimeOriginal]).strip("\0 ")
        return datetime.strptime(taken + zone, "%Y:%m:%d %H:%M:%S%z").isoformat()
    return datetime.strptime(taken, "%Y:%m:%d %H:%M:%S").isoformat()


def _degrees(parts: Any, side: str, negative: str) -> float:
    degrees = sum(float(part) / 60**place for place, part in enumerate(parts))
    return _finite(-degrees if str(side).upper().startswith(negative) else degrees, 7)


def _finite(value: float, digits: int) -> float:
    if not math.isfinite(value):
        raise ValueError(value)
    return round(value, digits)

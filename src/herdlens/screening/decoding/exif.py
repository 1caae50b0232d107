"""What a camera recorded: which way is up, when and where. A damaged field reads as absent."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from PIL import ExifTags, Image

_TRANSPOSES = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_Tag = ExifTags.Base
_GPS = ExifTags.GPS
# The plain DateTime tag is left out: editors set it to the time of saving.
_TIMES = [
    (_Tag.DateTimeOriginal, _Tag.OffsetTimeOriginal),
    (_Tag.DateTimeDigitized, _Tag.OffsetTimeDigitized),
]


@dataclass(frozen=True)
class Capture:
    """The EXIF fields that screening uses."""

    turn: Image.Transpose | None = None
    taken_at: datetime | None = None
    latitude: float | None = None
    longitude: float | None = None


def read_capture(image: Image.Image) -> Capture:
    """Read the EXIF of a loaded image."""
    main = _read_ifd(image, None)
    gps = _read_ifd(image, ExifTags.IFD.GPSInfo)
    latitude = _degrees(gps.get(_GPS.GPSLatitude), gps.get(_GPS.GPSLatitudeRef), "NS", 90)
    longitude = _degrees(gps.get(_GPS.GPSLongitude), gps.get(_GPS.GPSLongitudeRef), "EW", 180)
    # Cameras with no fix write zeros, or mark the measurement void.
    no_fix = latitude == longitude == 0 or gps.get(_GPS.GPSStatus) == "V"
    if no_fix or latitude is None or longitude is None:
        latitude = longitude = None
    taken_at = _time(main | _read_ifd(image, ExifTags.IFD.Exif))
    return Capture(_TRANSPOSES.get(main.get(_Tag.Orientation, 1)), taken_at, latitude, longitude)


def _read_ifd(image: Image.Image, ifd: ExifTags.IFD | None) -> dict[int, Any]:
    try:
        if image.info.get("exif"):  # `getexif` would also obey a rotation in XMP. Viewers do not.
            exif = Image.Exif()
            exif.load(image.info["exif"])
        elif image.format == "TIFF" or "Raw profile type exif" in image.info:
            exif = image.getexif()
        else:
            return {}
        return dict(exif if ifd is None else exif.get_ifd(ifd))
    except Exception:  # Pillow raises many types on damaged EXIF, and the pixels are still good.
        return {}


def _time(tags: dict[int, Any]) -> datetime | None:
    for time_tag, offset_tag in _TIMES:
        match = re.match(r"(\d{4})\D(\d\d)\D(\d\d)\D(\d\d)(:\d\d:\d\d)", str(tags.get(time_tag)))
        offset = re.match(r"[+-][01]\d:[0-5]\d|", str(tags.get(offset_tag)))
        if match and offset:
            # Some phones count hours from 1 to 24: their 24:15 is 00:15 of the same day.
            hour = match[4].replace("24", "00")
            try:
                return datetime.fromisoformat(match.expand(rf"\1-\2-\3T{hour}\5") + offset[0])
            except ValueError:  # An unset clock writes 0000:00:00.
                continue
    return None


def _degrees(parts: Any, reference: Any, hemispheres: str, limit: int) -> float | None:
    try:
        sign = (1, -1)[list(hemispheres).index(reference[0].upper())]
        numbers = parts if isinstance(parts, tuple) else (parts,)
        # A camera that gives decimal degrees or minutes may leave the smaller units at 0/0.
        degrees = float(numbers[0]) + sum(
            float(number) / 60**place
            for place, number in enumerate(numbers[1:], 1)
            if getattr(number, "numerator", number)
        )
    except (AttributeError, IndexError, TypeError, ValueError, ZeroDivisionError):
        return None
    return round(sign * degrees, 6) if 0 <= degrees <= limit else None

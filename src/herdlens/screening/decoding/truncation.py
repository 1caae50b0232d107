"""Signs that a file was cut short, where its decoder would fill the gap and say nothing."""

import re
from collections.abc import Callable

from PIL import Image

_JPEG_END = b"\xff\xd9"
_JPEG_SCAN = b"\xff\xda"
# The header of a scan of one component that gives the last bit of its last coefficient.
_JPEG_FINAL_SCAN = re.compile(_JPEG_SCAN + rb"\x00\x08\x01(.)..\x3f[\x00\x10]", re.DOTALL)
_ZEROS = bytes(1024)  # No compressor ends in so many. An unfinished download often does.


def jpeg_is_whole(
    data: bytes, scan_start: int, image: Image.Image, decodes: Callable[[bytes], bool]
) -> bool:
    """Whether a decoded JPEG had all its data before its end marker."""
    if image.info.get("progressive"):
        header = data.rfind(_JPEG_SCAN, 0, scan_start)
        brightness = data[header + 5 : header + 6]
        end = data.find(_JPEG_END, scan_start)
        return brightness in _JPEG_FINAL_SCAN.findall(data, scan_start, end)
    corner = image.crop((image.width - 1, image.height - 1, image.width, image.height))
    if not set(corner.tobytes()) <= {127, 128}:
        return True
    # libjpeg fills in grey after an early marker. With no marker, it must ask for what it lacks.
    end = data.find(_JPEG_END, scan_start)
    if end < 0 or data.find(_JPEG_SCAN, scan_start, end) >= 0:
        return True  # A file of several scans cannot be decoded without the marker.
    return decodes(data[:end] + bytes(16))  # The decoder reads a few bytes ahead.


def heif_is_whole(data: bytes, image: Image.Image) -> bool:
    """Whether a HEIC or AVIF file has all its tiles. libheif paints missing ones green."""
    place, coded_end = 0, 0
    while place + 8 <= len(data):
        size, kind = int.from_bytes(data[place : place + 4]), data[place + 4 : place + 8]
        if size == 1:
            size = int.from_bytes(data[place + 8 : place + 16])
        if size < 8:  # The box runs to the end of the file, however long that is.
            size = len(data) - place
        place += size
        if kind == b"mdat":
            coded_end = place
    return coded_end <= len(data) and not _ends_in_zeros(data, coded_end or len(data), image)


def webp_is_whole(data: bytes, image: Image.Image) -> bool:
    """Whether a WebP file of the right length holds data to its end."""
    return not _ends_in_zeros(data, 8 + int.from_bytes(data[4:8], "little"), image)


def _ends_in_zeros(data: bytes, end: int, image: Image.Image) -> bool:
    if not data.endswith(_ZEROS, 0, end):
        return False
    # EXIF may come last, and cameras pad it.
    return not (image.info.get("exif") or b"").endswith(_ZEROS)

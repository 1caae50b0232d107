"""JPEGs past Pillow's global limit on pixels, which since 13.1 it applies as it reads a header."""

import io
import re
from typing import Any

from PIL import Image

_MARKER = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])")  # Those that a length follows.
_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}


def open_large(opener: Any, stream: io.BytesIO) -> Any:
    """Show Pillow a header of one pixel, then give it the true size. None if there is no need."""
    data, place = stream.getvalue(), 2
    while (marker := _MARKER.search(data, place)) and marker[1][0] not in _FRAMES:
        place = marker.end() + int.from_bytes(data[marker.end() : marker.end() + 2])
    if not marker or Image.MAX_IMAGE_PIXELS is None:
        return None
    at = marker.end() + 3  # Past the length and the depth.
    height, width = int.from_bytes(data[at : at + 2]), int.from_bytes(data[at + 2 : at + 4])
    if width * height <= Image.MAX_IMAGE_PIXELS:
        return None
    stand_in = io.BytesIO(b"".join((data[:at], b"\0\1\0\1", data[at + 4 :])))
    opened = opener(stand_in)
    if opened.size != (1, 1):  # Pillow went by another frame.
        return None
    stream.seek(stand_in.tell())
    opened.fp, opened._size = stream, (width, height)
    if opened.tile[0].extents:  # Later releases leave them out.
        opened.tile = [opened.tile[0]._replace(extents=(0, 0, width, height))]
    return opened

"""JPEGs past Pillow's global limit on pixels, which since 13.1 it applies as it reads a header."""

import io
import re
from typing import cast

from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

_MARKER = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])")  # Those that a length follows.
_SOF_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}


class LargeJpegImageFile(JpegImageFile):
    """Reads a `BytesIO` of any size, and leaves the limit to its caller.

    Pillow has no limit for one image, and raising the global one would affect the whole program.
    This is a plug-in as Pillow documents them: `_open` reads `fp`, and sets `_size` and `tile`.
    """

    def _open(self) -> None:
        stream = cast(io.BytesIO, self.fp)
        data = stream.getvalue()
        at = _size_offset(data)
        height, width = int.from_bytes(data[at : at + 2]), int.from_bytes(data[at + 2 : at + 4])
        if Image.MAX_IMAGE_PIXELS is None or width * height <= Image.MAX_IMAGE_PIXELS:
            super()._open()
            return
        # The header is parsed from a copy that claims one pixel. The decoder reads the original.
        self.fp = io.BytesIO(b"".join((data[:at], b"\0\1\0\1", data[at + 4 :])))
        super()._open()
        if self.size != (1, 1):
            raise SyntaxError("its header gives two sizes")
        stream.seek(self.fp.tell())
        self.fp, self._size = stream, (width, height)
        if self.tile[0].extents:  # Later releases leave them out.
            self.tile = [self.tile[0]._replace(extents=(0, 0, width, height))]


def _size_offset(data: bytes) -> int:
    """Where the first frame's height and width stand, or the end of the data if it has none."""
    offset = 2
    while (marker := _MARKER.search(data, offset)) and marker[1][0] not in _SOF_MARKERS:
        offset = marker.end() + int.from_bytes(data[marker.end() : marker.end() + 2])
    return marker.end() + 3 if marker else len(data)  # Past the length and the depth.

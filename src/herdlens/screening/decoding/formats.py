"""Image files to whole pixels, or a `PhotoError`. No global setting of Pillow is changed."""

import importlib
import io
import os
import re
import stat
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from PIL import ExifTags, Image

from herdlens.errors import PhotoError
from herdlens.files.outputs import read_head
from herdlens.screening.decoding import truncation
from herdlens.screening.decoding.large_jpeg import LargeJpegImageFile

EXTENSIONS = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".avif", ".tif", ".tiff", ".bmp"}
    | {".heic", ".heif", ".hif"}
)
MAX_FILE_BYTES = 600_000_000  # 64 MP of uncompressed 16-bit RGBA is 512 MB.

# Each limit in megapixels, and exactly: cameras sold as 200 and 64 MP save a little more.
_JPEG_LIMIT = (200, 16384 * 12288)
_OTHER_LIMIT = (64, 9280 * 6944)

# Past either size a photo waits its turn, so that peak memory is that of one large photo.
_LARGE_BYTES = 30_000_000
_LARGE_PIXELS = 16_000_000
_one_large_photo = threading.RLock()

# Format name, Pillow plug-in and signature. Contents decide, since extensions are often wrong.
_SIGNATURES = [
    ("JPEG", "Jpeg", rb"\xff\xd8\xff"),
    ("PNG", "Png", rb"\x89PNG"),
    ("WebP", "WebP", rb"RIFF....WEBP"),
    ("TIFF", "Tiff", rb"II[*+]\x00|MM\x00[*+]"),
    ("BMP", "Bmp", rb"BM.{12}[\x0c-\x7c]\x00\x00\x00"),
    ("AVIF", "Avif", rb"....ftyp(....){0,7}avi[fs]"),
    ("HEIC", None, rb"....ftyp(hei[cxms]|hev[cxms]|mif1|msf1)"),
]
_Tag = ExifTags.Base


@dataclass(frozen=True)
class Loaded:
    """Decoded pixels, in the file's own mode."""

    image: Image.Image
    #: The photo's full size. `image` is smaller if a JPEG was decoded at a reduced scale.
    size: tuple[int, int]
    format: str | None = None


class _Stream(io.BytesIO):
    """Refuses to run dry, even in a program that has set Pillow's LOAD_TRUNCATED_IMAGES."""

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self.must_last, self._length = False, len(data)

    def read(self, size: int | None = -1, /) -> bytes:
        data = super().read(size)
        # At the end of a file, Pillow 13.1 asks for 0 bytes when it needs more.
        if self.must_last and not data and self.tell() >= self._length:
            raise PhotoError("the file is truncated")
        return data


@contextmanager
def load(source: Path | bytes, min_side: int) -> Iterator[Loaded]:
    """Decode a file, at a reduced scale if that leaves both sides `min_side` long.

    Shrink the pixels inside the `with` block: other large photos wait until it ends.
    """
    length = len(source) if isinstance(source, bytes) else _file_length(source)
    if length == 0:
        raise PhotoError("the file is empty")
    if length > MAX_FILE_BYTES:
        raise PhotoError(f"the file is larger than the limit of {MAX_FILE_BYTES // 10**6} MB")
    with _one_large_photo if length > _LARGE_BYTES else nullcontext():
        with _explained("photo"):
            data = source if isinstance(source, bytes) else source.read_bytes()
        name, plugin = _identify(data)
        # An unfinished download can end in zeros, which a JPEG decoder takes for pixels.
        stream = _Stream(data.rstrip(b"\0") if name == "JPEG" else data)
        with _explained(name):
            image = _open(plugin, stream)
        size, header_end = image.size, stream.tell()
        check_size(size, jpeg=name == "JPEG")
        with _one_large_photo if size[0] * size[1] > _LARGE_PIXELS else nullcontext():
            with _explained(name):
                image = _decode(image, stream, min_side)
                if not _is_whole(name, data, image, header_end):
                    raise PhotoError("the file is truncated")
            with closing(image):
                yield Loaded(image, size, name)


def is_photo(path: Path) -> bool:
    """Whether a file with some other extension starts as a photo does."""
    try:
        name, _ = _identify(read_head(path))
    except PhotoError:
        return False
    return name != "TIFF" or not path.suffix  # Cameras' raw files start as TIFFs do.


def check_size(size: tuple[int, int], *, jpeg: bool) -> None:
    """Refuse a picture with no pixels or too many."""
    width, height = size
    megapixels, limit = _JPEG_LIMIT if jpeg else _OTHER_LIMIT
    if min(size) < 1:
        raise PhotoError("the picture has no pixels")
    if width * height > limit:
        raise PhotoError(
            f"the picture is too large: {width} x {height} pixels, and the limit for "
            f"{'JPEG' if jpeg else 'formats other than JPEG'} is {megapixels} MP"
        )


def _file_length(path: Path) -> int:
    with _explained("photo"):
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            os.scandir(path).close()  # If the folder is closed to us, that is the cause to give.
    if not stat.S_ISREG(status.st_mode):
        raise PhotoError("this is a folder or a device, not a photo file")
    return status.st_size


def _identify(data: bytes) -> tuple[str, str | None]:
    for name, plugin, signature in _SIGNATURES:
        if re.match(signature, data, re.DOTALL):
            return name, plugin
    if data.startswith(b"PK\x03\x04"):
        raise PhotoError("this is a ZIP archive: unzip it first")
    raise PhotoError("the file is not a JPEG, PNG, WebP, HEIC, AVIF, TIFF or BMP picture")


def _open(plugin: str | None, stream: _Stream) -> Any:
    """Read a file's header. `Image.open` would refuse 200 MP unless a global limit were raised."""
    if plugin is None:
        import pillow_heif

        return pillow_heif.open_heif(stream)
    if plugin == "Jpeg":
        return LargeJpegImageFile(stream)
    module = importlib.import_module(f"PIL.{plugin}ImagePlugin")
    return getattr(module, f"{plugin}ImageFile")(stream)


def _decode(opened: Any, stream: _Stream, min_side: int) -> Image.Image:
    if not isinstance(opened, Image.Image):
        return cast(Image.Image, opened.to_pillow())  # Upright, with its EXIF rotation reset.
    tags = getattr(opened, "tag_v2", {})
    deep_planes = (
        tags.get(_Tag.PlanarConfiguration) == 2 and max(tags.get(_Tag.BitsPerSample, [1])) > 8
    )
    if deep_planes and len(opened.getbands()) > 1 and opened.info["compression"] == "raw":
        # Pillow would scramble it.
        raise PhotoError("this 16-bit TIFF keeps each colour apart: save it interleaved, or as PNG")
    opened.draft(None, (min_side, min_side))
    stream.must_last = True
    opened.load()
    stream.must_last = False
    return opened


def _is_whole(name: str, data: bytes, image: Image.Image, header_end: int) -> bool:
    if name == "JPEG":
        return truncation.jpeg_is_whole(data, header_end, image, _decodes_as_jpeg)
    if name in ("HEIC", "AVIF"):
        return truncation.heif_is_whole(data, image)
    return name != "WebP" or truncation.webp_is_whole(data, image)


def _decodes_as_jpeg(data: bytes) -> bool:
    stream = _Stream(data)
    try:
        _decode(_open("Jpeg", stream), stream, 1)
    except PhotoError:
        return False
    return True


@contextmanager
def _explained(kind: str) -> Iterator[None]:
    """Decoders raise many types of error on damaged input; all mean one thing to the caller."""
    try:
        yield
    except PhotoError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.strerror:
            raise PhotoError(f"the file cannot be read: {error.strerror}") from error
        detail = " ".join(str(error).split()) or type(error).__name__
        raise PhotoError(f"the {kind} file is truncated or damaged ({detail})") from error

"""Image files to whole pixels, or a `PhotoError`. No global setting of Pillow is changed."""

import importlib
import io
import os
import re
import stat
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from herdlens.errors import PhotoError
from herdlens.screening.files import head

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
    ("BMP", "Bmp", rb"BM"),
    ("AVIF", "Avif", rb"....ftyp(....){0,7}avi[fs]"),
    ("HEIC", None, rb"....ftyp(hei[cxms]|hev[cxms]|mif1|msf1)"),
]
_JPEG_END = b"\xff\xd9"


@dataclass(frozen=True)
class Loaded:
    """Decoded pixels, in the file's own mode."""

    image: Image.Image
    #: The photo's full size. `image` is smaller if a JPEG was decoded at a reduced scale.
    size: tuple[int, int]
    format: str | None = None


class _Stream(io.BytesIO):
    """Refuses to run dry, even in a program that has set Pillow's LOAD_TRUNCATED_IMAGES."""

    must_last = False

    def read(self, size: int | None = -1, /) -> bytes:
        data = super().read(size)
        if self.must_last and size and not data:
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
        with _explained(name):
            if plugin is None:
                import pi_heif

                heif = pi_heif.open_heif(io.BytesIO(data))
                size = heif.size
            else:
                # An unfinished download can end in zeros, which a JPEG decoder takes for pixels.
                stream = _Stream(data.rstrip(b"\0") if name == "JPEG" else data)
                image = _open(plugin, stream)
                size = image.size
        check_size(size, jpeg=name == "JPEG")
        with _one_large_photo if size[0] * size[1] > _LARGE_PIXELS else nullcontext():
            with _explained(name):
                if plugin is None:
                    image = heif.to_pillow()  # Already upright, with its EXIF rotation reset.
                else:
                    scan_start = stream.tell()
                    _decode(image, stream, min_side)
                    if name == "JPEG" and image.info.get("progressive"):
                        _check_last_scan_is_there(data, scan_start)
                    elif name == "JPEG" and _ends_in_grey(image):
                        _check_scan_is_whole(data, scan_start)
            yield Loaded(image, size, name)


def is_photo(path: Path) -> bool:
    """Whether a file starts as a photo does."""
    try:
        _identify(head(path))
    except PhotoError:
        return False
    return True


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


def _open(plugin: str, stream: _Stream) -> Image.Image:
    # `Image.open` would refuse a 200 MP JPEG unless its process-wide limit were raised.
    module = importlib.import_module(f"PIL.{plugin}ImagePlugin")
    image: Image.Image = getattr(module, f"{plugin}ImageFile")(stream)
    return image


def _decode(image: Image.Image, stream: _Stream, min_side: int) -> None:
    image.draft(None, (min_side, min_side))
    stream.must_last = True
    image.load()
    stream.must_last = False


def _check_last_scan_is_there(data: bytes, scan_start: int) -> None:
    """libjpeg shows a progressive JPEG that stops early, without the detail of its later scans."""
    # The header of a scan of one component that gives the last bit of the last coefficient.
    final = re.compile(rb"\xff\xda\x00\x08\x01(.)..\x3f[\x00\x10]", re.DOTALL)
    first_header = data.rfind(b"\xff\xda", 0, scan_start)
    brightness = data[first_header + 5 : first_header + 6]
    if brightness not in final.findall(data, scan_start, data.find(_JPEG_END, scan_start)):
        raise PhotoError("the file is truncated")


def _ends_in_grey(image: Image.Image) -> bool:
    corner = image.crop((image.width - 1, image.height - 1, image.width, image.height))
    return set(corner.tobytes()) <= {127, 128}


def _check_scan_is_whole(data: bytes, scan_start: int) -> None:
    """Tell a grey corner from the grey that libjpeg fills in when the end marker comes early.

    Without that marker the decoder has to ask for whatever is missing.
    """
    end = data.find(_JPEG_END, scan_start)
    if end < 0 or data.find(b"\xff\xda", scan_start, end) >= 0:
        return  # A file of several scans cannot be decoded without the marker.
    stream = _Stream(data[:end] + bytes(16))  # The decoder reads a few bytes ahead.
    _decode(_open("Jpeg", stream), stream, 1)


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

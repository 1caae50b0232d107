"""The one decoder behind screening and training: any photo to upright, 8-bit sRGB."""

import functools
import io
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from herdlens.errors import PhotoError
from herdlens.screening.decoding import formats
from herdlens.screening.decoding.exif import Capture, read_capture

Pixels: TypeAlias = NDArray[np.uint8]
Source: TypeAlias = str | os.PathLike[str] | bytes | Image.Image | Pixels


@dataclass(frozen=True)
class Decoded:
    """A photo, ready for a model."""

    #: Stretched to the model's input size: (size, size, 3).
    pixels: Pixels
    #: Width and height of the upright photo at full size.
    size: tuple[int, int]
    #: Such as JPEG or HEIC, if the photo came from a file.
    format: str | None
    capture: Capture
    #: A small copy in the photo's own proportions, with no metadata, if one was asked for.
    preview: Image.Image | None = None


def decode(source: Source, size: int, *, preview: int | None = None) -> Decoded:
    """Read a photo for a model whose input is `size` square; `preview` is a long side at most."""
    if isinstance(source, np.ndarray):
        source = _from_array(source)
    if isinstance(source, Image.Image):
        _load(source)
        return _prepare(formats.Loaded(source, source.size), size, preview)
    if not isinstance(source, str | os.PathLike | bytes):
        raise TypeError(
            f"a photo is a path, bytes, a PIL image or an RGB array, not {type(source).__name__}"
        )
    # Reduced-scale decoding stops well short of `size`, so the last filter is always `stretch`.
    with formats.load(source if isinstance(source, bytes) else Path(source), size * 3 // 2) as file:
        return _prepare(file, size, preview)


def detached(source: Source) -> Source:
    """A source that stays as it is, even if its owner refills or closes the original."""
    if isinstance(source, Image.Image):
        _load(source)
        if source.format == "TIFF":  # Its tags are not among the things that are copied.
            copy = _opaque_8_bit(source).copy()
            copy.info["exif"] = source.getexif().tobytes()
        else:
            copy = source.copy()
            copy.format = source.format
        return copy
    return source.copy() if isinstance(source, np.ndarray) else source


def thumbnail(source: Source, long_side: int) -> Image.Image:
    """An upright RGB copy in the photo's own proportions, never enlarged, with no metadata."""
    preview = decode(source, long_side // 2, preview=long_side).preview
    assert preview is not None
    return preview


def stretch(image: Image.Image, size: int) -> Image.Image:
    """Resize to a square with antialiased bilinear filtering, as every model expects."""
    return image.resize((size, size), Image.Resampling.BILINEAR)


def _load(image: Image.Image) -> None:
    formats.check_size(image.size, jpeg=image.format in ("JPEG", "MPO"))
    if image.mode in ("La", "RGBa"):
        raise PhotoError(f"an image in mode {image.mode} cannot be read: convert it to RGB")
    try:
        image.load()
    except Exception as error:  # A closed image fails an assertion.
        raise PhotoError(f"the image is closed, truncated or damaged ({error!r})") from error


def _from_array(array: Pixels) -> Image.Image:
    if array.dtype != np.uint8 or array.ndim != 3 or array.shape[2] != 3 or not array.size:
        raise PhotoError(
            "an array must be uint8 RGB of shape (height, width, 3), "
            f"not {array.dtype} of shape {array.shape}"
        )
    return Image.fromarray(array)


def _prepare(loaded: formats.Loaded, size: int, preview: int | None) -> Decoded:
    capture = read_capture(loaded.image)
    image = _opaque_8_bit(loaded.image)
    if capture.turn is not None:
        image = image.transpose(capture.turn)
    profile = loaded.image.info.get("icc_profile")
    to_srgb = _colour_conversion(profile if isinstance(profile, bytes) else b"", image.mode)
    small = None
    if preview is not None:
        scale = min(1, preview / max(image.size))
        fitted = (max(1, round(image.width * scale)), max(1, round(image.height * scale)))
        small = to_srgb(image.resize(fitted, Image.Resampling.BILINEAR, reducing_gap=2))
        small.info = {}
    short, long = sorted(loaded.size)
    upright = (long, short) if image.width >= image.height else (short, long)
    pixels = np.asarray(to_srgb(stretch(image, size)))
    return Decoded(pixels, upright, loaded.format, capture, small)


def _opaque_8_bit(image: Image.Image) -> Image.Image:
    """The image in mode L, RGB or CMYK, with anything transparent laid over white."""
    if image.mode.startswith("I") or image.mode == "F":
        levels = np.asarray(image)
        if image.mode == "F" or levels.min() < 0 or levels.max() > 65535:
            raise PhotoError("the picture has 32-bit pixels: save it with 8 or 16 bits")
        tags = getattr(image, "tag_v2", {})  # A TIFF may have 12 bits, or count down from white.
        bits = min(16, *tags.get(ExifTags.Base.BitsPerSample, [16]))
        grey = (levels >> (bits - 8)).astype(np.uint8)  # Pillow's own conversion clips.
        inverted = tags.get(ExifTags.Base.PhotometricInterpretation) == 0
        return Image.fromarray(255 - grey if inverted else grey)
    if image.has_transparency_data:
        layer = image if image.mode == "RGBA" else image.convert("RGBA")
        image = Image.new("RGB", image.size, "white")
        image.paste(layer, mask=layer)
    return image if image.mode in ("L", "RGB", "CMYK") else image.convert("RGB")


@functools.lru_cache(maxsize=8)
def _colour_conversion(profile: bytes, mode: str) -> Callable[[Image.Image], Image.Image]:
    """Honour an embedded profile, as viewers do; like them, ignore one that does not fit."""
    if profile:
        from PIL import ImageCms

        try:
            return ImageCms.buildTransform(
                io.BytesIO(profile),
                ImageCms.createProfile("sRGB"),
                mode,
                "RGB",
                flags=ImageCms.Flags.NOCACHE,  # Makes the transform safe to share among threads.
            ).apply
        except ImageCms.PyCMSError:
            pass
    return lambda image: image.convert("RGB")

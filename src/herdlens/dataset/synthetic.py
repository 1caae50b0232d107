"""Generated pictures. They are marked in the file, and may only ever be trained on."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from PIL import Image, PngImagePlugin

from herdlens.files.atomic import atomic_write
from herdlens.files.outputs import read_head

COLUMN = "synthetic"
# IPTC's term for a picture that a trained model made.
_MARK = "herdlens synthetic: trainedAlgorithmicMedia"


def is_marked(metadata: Mapping[str, str]) -> bool:
    """Whether a photo's metadata calls it synthetic."""
    return metadata.get(COLUMN, "").strip().casefold() in ("true", "yes", "y", "1", "1.0")


def has_mark(path: Path) -> bool:
    """Whether `save_marked` wrote this file, under whatever name it now has."""
    return _MARK.encode() in read_head(path)[:200]


def save_marked(picture: Image.Image, folder: Path) -> str:
    """Write a PNG that says what it is, and return its name, which comes from its pixels."""
    name = f"synthetic-{hashlib.sha256(picture.tobytes()).hexdigest()[:16]}.png"
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Source", _MARK)
    if not (folder / name).exists():  # One that is there is the same, or has been retouched.
        with atomic_write(folder / name) as file:
            picture.save(file, "PNG", pnginfo=notes)
    return name

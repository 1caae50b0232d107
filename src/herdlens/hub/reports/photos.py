"""The photos' files."""

import io
from pathlib import Path
from uuid import UUID

import numpy as np
from PIL import Image

from herdlens.errors import PhotoError
from herdlens.hub.errors import RefusedError, WrongTypeError
from herdlens.hub.models import Photo
from herdlens.hub.runtime.config import current
from herdlens.screening import heatmap
from herdlens.screening.decoding.decode import thumbnail

LONG_SIDE = 1600


def path_of(report: UUID, digest: str) -> Path:
    """Where a report's photo is kept. Other content gets another name, so none is overwritten."""
    return current().folder / "photos" / report.hex[:2] / f"{report}-{digest[:16]}.jpg"


def remove_all(report: UUID) -> None:
    """Delete a report's files, with any that a kill left unfinished."""
    for path in path_of(report, "").parent.glob(f"*{report}-*"):
        path.unlink(missing_ok=True)


def cleaned(jpeg: bytes) -> bytes:
    """The photo turned upright, and only then stripped of all but its pixels."""
    if not jpeg.startswith(b"\xff\xd8\xff"):
        raise WrongTypeError("the photo is not a JPEG")
    try:
        return _encoded(thumbnail(jpeg, LONG_SIDE))
    except PhotoError as error:
        raise RefusedError(f"the photo cannot be read: {error}") from error


def heatmap_of(photo: Photo, jpeg: bytes) -> bytes:
    """The hub's evidence, drawn over the photo."""
    assert photo.screening is not None
    evidence = np.array(photo.screening["evidence"], np.float32)
    return _encoded(heatmap.draw(thumbnail(jpeg, heatmap.SIZE), evidence))


def _encoded(picture: Image.Image) -> bytes:
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=90)
    return file.getvalue()

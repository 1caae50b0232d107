"""One pass over a collection's files, for everything that later steps need to know of each."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from herdlens.errors import PhotoError
from herdlens.files.parallel import map_in_order
from herdlens.files.progress import OnProgress, no_progress
from herdlens.screening.decoding.decode import decode
from herdlens.screening.findings import Finding, Flaw
from herdlens.screening.model import Model
from herdlens.screening.perceptual_hash import perceptual_hash

_PSNR_SIZE = 512


@dataclass(frozen=True, slots=True)
class Fingerprint:
    """What a readable file is recognised by."""

    sha256: str
    perceptual_hash: bytes


@dataclass(frozen=True, slots=True)
class PhotoScan(Fingerprint):
    """A readable file's properties, and the model's prediction for it."""

    file_bytes: int
    size: tuple[int, int]
    format: str
    #: In decibels, against a denoised copy.
    psnr: float
    finding: Finding
    flaw: Flaw | None
    probabilities: dict[str, float | None]
    class_probabilities: dict[str, float]
    embedding: NDArray[np.float16]


def scan_photos(
    paths: Sequence[Path], model: Model, on_progress: OnProgress = no_progress
) -> list[PhotoScan | PhotoError]:
    """Each file's scan, or why it cannot be read."""

    def scan_or_error(path: Path) -> PhotoScan | PhotoError:
        try:
            return _scan(path, model)
        except (PhotoError, OSError) as error:
            return PhotoError(str(error))  # A new one, with no traceback to keep pixels alive.

    scans = []
    for item in map_in_order(scan_or_error, paths):
        scans.append(item)
        on_progress("Reading photos", len(scans), len(paths))
    return scans


def sha256_of(path: Path) -> str:
    """The hash of a file's bytes."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _scan(path: Path, model: Model) -> PhotoScan:
    photo = decode(path, model.metadata.input_size, preview=_PSNR_SIZE)
    assert photo.preview is not None
    prediction = model.predict(photo.pixels, min(photo.size))
    return PhotoScan(
        sha256=sha256_of(path),
        perceptual_hash=perceptual_hash(photo.preview),
        file_bytes=path.stat().st_size,
        size=photo.size,
        format=str(photo.format),
        psnr=_psnr(photo.preview),
        finding=prediction.finding,
        flaw=prediction.flaw,
        class_probabilities=prediction.class_probabilities,
        probabilities=prediction.probabilities,
        embedding=prediction.embedding.astype(np.float16),
    )


def _psnr(picture: Image.Image) -> float:
    pixels = np.asarray(picture)
    error = cv2.norm(pixels, cv2.medianBlur(pixels, 3), cv2.NORM_L2SQR) / pixels.size
    return 10 * math.log10(255**2 / max(error, 1e-3))

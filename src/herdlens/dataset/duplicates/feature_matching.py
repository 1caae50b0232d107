"""Whether two pictures are one photo: align them by their features, then compare the pixels."""

import io
from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

#: Features are found on a copy with this long side.
SIZE = 320
_FEATURES = 300
_GREY_SCALE = 0.4  # The copy whose pixels are compared, relative to SIZE.
_MIN_INLIERS = 6
_MIN_OVERLAP = 0.4
_MIN_CORRELATION = 0.55
_MIN_PLAIN_CORRELATION = 0.85

#: A mirror image has the same SIFT descriptors, with their rows and their directions reversed.
MIRRORED = np.arange(128).reshape(4, 4, 8)[::-1, :, -np.arange(8)].ravel()


@dataclass(frozen=True)
class Features:
    """What matching needs of one picture."""

    grey: NDArray[np.uint8]
    #: (N, 2) places in `grey`, and their (N, 128) SIFT descriptors, the most salient first.
    points: NDArray[np.float32]
    descriptors: NDArray[np.uint8]

    @classmethod
    def of(cls, picture: Image.Image) -> Self:
        """Describe an upright picture."""
        whole = picture.convert("L")
        scale = SIZE / max(whole.size)
        large, small = (
            np.asarray(
                whole.resize(
                    (max(8, round(whole.width * s)), max(8, round(whole.height * s))),
                    Image.Resampling.BICUBIC,
                )
            )
            for s in (scale, scale * _GREY_SCALE)
        )
        sift = cv2.SIFT.create(_FEATURES, contrastThreshold=0.01)
        found, descriptors = sift.detectAndCompute(large, None)
        order = np.argsort([-point.size * point.response for point in found], kind="stable")
        points = np.array([point.pt for point in found], np.float32).reshape(-1, 2)[order]
        points = ((points + 0.5) * _GREY_SCALE - 0.5).astype(np.float32)
        described = np.array(descriptors if found else [], np.uint8).reshape(-1, 128)
        return cls(small, points, described[order])

    def to_bytes(self) -> bytes:
        """A form to keep on disk."""
        file = io.BytesIO()
        for array in (self.grey, self.points, self.descriptors):
            np.save(file, array)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """The reverse of `to_bytes`."""
        file = io.BytesIO(data)
        return cls(np.load(file), np.load(file), np.load(file))


def same_photo(first: Features, second: Features) -> bool:
    """Whether one is a resized, cropped, mirrored, rotated or recoloured copy of the other."""
    for descriptors in (first.descriptors, first.descriptors[:, MIRRORED]):
        transform = _align(first.points, descriptors, second)
        if transform is not None and _agreement(first, second, transform) >= _MIN_CORRELATION:
            return True
    # A smooth or tiny picture has few features, but a plain copy of it needs no aligning.
    height, width = first.grey.shape
    resized = cv2.resize(second.grey, (width, height), interpolation=cv2.INTER_AREA)
    everywhere = np.ones(resized.shape, np.uint8)
    return _correlation(first.grey, resized, everywhere) >= _MIN_PLAIN_CORRELATION


def _align(
    points: NDArray[np.float32], descriptors: NDArray[np.uint8], other: Features
) -> NDArray[np.float64] | None:
    if min(len(points), len(other.points)) < _MIN_INLIERS:
        return None
    ours, theirs = descriptors.astype(np.float32), other.descriptors.astype(np.float32)
    squared = np.square(ours).sum(1)[:, None] + np.square(theirs).sum(1) - 2 * ours @ theirs.T
    rows, nearest = np.arange(len(ours)), squared.argmin(1)
    best = squared[rows, nearest]
    squared[rows, nearest] = np.inf
    distinct = np.flatnonzero(best < 0.8**2 * squared.min(1))  # Lowe's ratio test.
    targets, once = np.unique(nearest[distinct], return_index=True)
    if len(targets) < _MIN_INLIERS:
        return None
    transform, inliers = cv2.estimateAffine2D(
        points[distinct[once]], other.points[targets], ransacReprojThreshold=1.5, maxIters=500
    )
    if transform is None or inliers.sum() < _MIN_INLIERS:
        return None
    return np.asarray(transform, np.float64)


def _agreement(first: Features, second: Features, transform: NDArray[np.float64]) -> float:
    """How alike the aligned pictures are. A shared logo aligns too, but the rest then differs."""
    longest, shortest = np.linalg.svd(transform[:, :2], compute_uv=False)
    if not (shortest > 0.2 and longest < 5 and longest < 2.5 * shortest):
        return 0
    if longest * shortest < 1:  # Enlarge the coarser view, so that nothing aliases.
        first, second = second, first
        transform = np.asarray(cv2.invertAffineTransform(transform))
    size = second.grey.shape[::-1]
    warped = cv2.warpAffine(first.grey, transform, size, borderMode=cv2.BORDER_REPLICATE)
    inside = cv2.warpAffine(np.ones_like(first.grey), transform, size, flags=cv2.INTER_NEAREST)
    if inside.mean() < _MIN_OVERLAP:
        return 0
    zoom = max(longest * shortest, 1 / (longest * shortest)) ** 0.5
    return _correlation(warped, second.grey, inside, zoom)


def _correlation(
    first: NDArray[Any], second: NDArray[Any], inside: NDArray[Any], zoom: float = 1
) -> float:
    """Correlation of local detail. Each region counts alike, however strong its contrast."""
    mask = cv2.erode(inside, np.ones((5, 5), np.uint8)).astype(bool)
    ours, theirs = (_detail(grey, zoom)[mask] for grey in (first, second))
    energy = np.sqrt(np.square(ours).sum() * np.square(theirs).sum())
    return float((ours * theirs).sum() / energy) if energy > 1 else 0


def _detail(grey: NDArray[Any], zoom: float) -> NDArray[np.float32]:
    levels = grey.astype(np.float32)
    band = cv2.GaussianBlur(levels, (0, 0), 0.7 * zoom) - cv2.GaussianBlur(levels, (0, 0), 2 * zoom)
    return np.asarray(band / (cv2.GaussianBlur(np.abs(band), (0, 0), 4) + 1), np.float32)

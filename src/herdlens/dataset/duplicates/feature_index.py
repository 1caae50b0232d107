"""Which photos share local features, found by locality-sensitive hashing of SIFT descriptors.

A copy shares dozens of features with its original, and an unrelated photo hardly any, however many
photos there are. Sorting the hashes finds them in n log n time.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from herdlens.dataset.duplicates.feature_matching import MIRRORED

_INDEXED_FEATURES = 100  # Of each photo: the most salient, which survive shrinking best.
_SAMPLE_PHOTOS = 100  # The hash is fitted to the features of about this many.
_BITS = 64
_TABLES = 8  # Each sorts the hashes with other bits leading.
_WINDOW = 2  # A hash is compared with this many that follow it in a table.
_MAX_HAMMING_DISTANCE = 12

_Floats = NDArray[np.float32]


def shared_features(count: int, descriptors: Callable[[int], NDArray[np.uint8]]) -> csr_array:
    """A symmetric matrix of how many features each two of `count` photos have in common."""
    sample = range(0, count, max(1, count // _SAMPLE_PHOTOS))
    hasher = _Hasher(np.concatenate([descriptors(i)[:_INDEXED_FEATURES] for i in sample]))
    hashes = [hasher(descriptors(i)[:_INDEXED_FEATURES]) for i in range(count)]
    owners = np.repeat(np.arange(count, dtype=np.int32), [len(each) for each in hashes])
    first, second = _near_hashes(np.concatenate(hashes), owners)
    votes = csr_array(
        (np.ones(len(first), np.int32), (owners[first], owners[second])), shape=(count, count)
    )
    return votes + votes.T


class _Hasher:
    """The signs of random projections of a descriptor. A mirror image gets the same hash."""

    def __init__(self, sample: NDArray[np.uint8]) -> None:
        even, odd = _mirror_parts(sample)
        self._mean = even.sum(0) / max(1, len(even))
        rng = np.random.default_rng(0)
        self._even_axes, _ = _projection(even - self._mean, rng)
        self._odd_axes, self._handedness = _projection(odd, rng)

    def __call__(self, descriptors: NDArray[np.uint8]) -> NDArray[np.uint64]:
        even, odd = _mirror_parts(descriptors)
        # Mirroring negates the odd part, so each is turned to one side of a fixed axis. What it
        # has along that axis is then always positive, and would only bias the bits.
        along = (odd @ self._handedness)[:, None]
        odd = np.sign(along) * (odd - along * self._handedness)
        bits = np.stack([(even - self._mean) @ self._even_axes, odd @ self._odd_axes], 2) > 0
        return np.packbits(bits.reshape(-1, _BITS), axis=1).view(">u8").ravel().astype(np.uint64)


def _mirror_parts(descriptors: NDArray[np.uint8]) -> tuple[_Floats, _Floats]:
    """RootSIFT descriptors, as the part that mirroring keeps and the part that it negates."""
    root = np.sqrt(descriptors / np.maximum(descriptors.sum(1, np.float32, keepdims=True), 1))
    return root + root[:, MIRRORED], root - root[:, MIRRORED]


def _projection(sample: _Floats, rng: np.random.Generator) -> tuple[_Floats, _Floats]:
    """Random axes in the sample's principal subspace, and its first principal axis."""
    variances, axes = (each[..., -_BITS // 2 :] for each in np.linalg.eigh(sample.T @ sample))
    # Half whitening: with none the bits repeat each other, and with full whitening they are noisy.
    scaled = axes / np.maximum(variances, 1e-6) ** 0.25
    rotation, _ = np.linalg.qr(rng.normal(size=(_BITS // 2, _BITS // 2)))
    return (scaled @ rotation).astype(np.float32), axes[:, -1]


def _near_hashes(
    hashes: NDArray[np.uint64], owners: NDArray[np.int32]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The indices of pairs of similar hashes from different photos, each pair once."""
    links = np.empty(0, np.int64)
    left, right = np.uint64(_BITS // _TABLES), np.uint64(_BITS - _BITS // _TABLES)
    for _ in range(_TABLES):
        order = np.argsort(hashes, kind="stable")
        table, photos = hashes[order], owners[order]
        for step in range(1, _WINDOW + 1):
            near = np.bitwise_count(table[step:] ^ table[:-step]) <= _MAX_HAMMING_DISTANCE
            at = np.flatnonzero(near & (photos[step:] != photos[:-step]))
            low, high = np.sort([order[at], order[at + step]], axis=0)
            links = np.append(links, low * len(hashes) + high)
        links.sort()
        links = links[np.diff(links, prepend=-1) > 0]  # Many times faster than np.unique.
        hashes = (hashes << left) | (hashes >> right)
    return np.divmod(links, len(hashes))

"""Finding the copies in a collection: embeddings propose pairs, and their pixels confirm them."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet
from threadpoolctl import threadpool_limits

from herdlens.dataset.duplicates import feature_matching
from herdlens.dataset.duplicates.feature_matching import Features
from herdlens.dataset.scan import PhotoScan
from herdlens.errors import PhotoError
from herdlens.files.parallel import map_in_order
from herdlens.files.progress import OnProgress, no_progress
from herdlens.screening.decoding.decode import thumbnail

_NEIGHBOURS = 10
# A photo's neighbours may all be its plainest copies, so each group looks again past its own.
_ROUNDS = 3
_BLOCK_VALUES = 8_000_000  # How many similarities are in memory at a time.

_Pair = tuple[int, int]


def find_duplicates(
    paths: Sequence[Path],
    facts: Sequence[PhotoScan | PhotoError],
    on_progress: OnProgress = no_progress,
) -> list[list[int]]:
    """Groups of two or more indices whose files show one photo."""
    groups = DisjointSet(range(len(paths)))
    by_digest: dict[str, int] = {}
    distinct, embeddings = [], []
    for index, item in enumerate(facts):
        if isinstance(item, PhotoScan):
            groups.merge(index, by_digest.setdefault(item.sha256, index))
            if by_digest[item.sha256] == index:
                distinct.append(index)
                embeddings.append(item.embedding)
    if len(distinct) > 1:
        for a, b in _altered([paths[i] for i in distinct], np.stack(embeddings), on_progress):
            groups.merge(distinct[a], distinct[b])
    return sorted(sorted(group) for group in groups.subsets() if len(group) > 1)


def _altered(
    paths: Sequence[Path], embeddings: NDArray[np.float16], on_progress: OnProgress
) -> Iterator[_Pair]:
    """Enough confirmed pairs to join every group."""
    vectors = embeddings.astype(np.float32)
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None] + 1e-12
    groups = DisjointSet(range(len(paths)))
    tried: set[_Pair] = set()
    searching = list(range(len(paths)))
    # Features take 50 KB a photo, so they wait in a temporary file.
    with closing(sqlite3.connect("")) as store:
        store.execute("CREATE TABLE features (id INTEGER PRIMARY KEY, data BLOB)")
        for index, data in enumerate(map_in_order(_features, paths)):
            store.execute("INSERT INTO features VALUES (?, ?)", (index, data))
            on_progress("Describing photos", index + 1, len(paths))

        def open_pairs(pairs: list[_Pair]) -> Iterator[tuple[_Pair, list[bytes]]]:
            for done, pair in enumerate(pairs, 1):
                if not groups.connected(*pair):
                    query = "SELECT data FROM features WHERE id IN (?, ?) ORDER BY id"
                    yield pair, [data for (data,) in store.execute(query, pair)]
                on_progress("Comparing photos", done, len(pairs))

        for _ in range(_ROUNDS):
            roots = np.array([groups[index] for index in range(len(paths))])
            pairs = sorted(_candidates(vectors, searching, roots) - tried)
            tried.update(pairs)
            joined = set()
            with threadpool_limits(1, "blas"):  # Or BLAS starts threads inside each of ours.
                for pair in filter(None, map_in_order(_confirmed, open_pairs(pairs))):
                    groups.merge(*pair)
                    joined.add(pair[0])
                    yield pair
            grown = {groups[index] for index in joined}
            searching = [index for index in range(len(paths)) if groups[index] in grown]


def _candidates(
    vectors: NDArray[np.float32], searching: list[int], roots: NDArray[np.int64]
) -> set[_Pair]:
    """Each searching photo paired with its nearest ones outside its own group."""
    pairs = set()
    count, rows = min(_NEIGHBOURS, len(vectors) - 1), max(1, _BLOCK_VALUES // len(vectors))
    for start in range(0, len(searching), rows):
        block = searching[start : start + rows]
        similarity = vectors[block] @ vectors.T
        similarity[roots[block, None] == roots] = -2
        for a, nearest in zip(block, np.argpartition(similarity, -count)[:, -count:], strict=True):
            pairs |= {(min(a, b), max(a, b)) for b in nearest.tolist() if roots[a] != roots[b]}
    return pairs


def _features(path: Path) -> bytes:
    try:
        return Features.of(thumbnail(path, feature_matching.SIZE)).to_bytes()
    except PhotoError:  # Moved or changed since the survey.
        return b""


def _confirmed(item: tuple[_Pair, list[bytes]]) -> _Pair | None:
    pair, stored = item
    return (
        pair
        if all(stored) and feature_matching.same_photo(*map(Features.from_bytes, stored))
        else None
    )

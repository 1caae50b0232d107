"""Finding the copies in a collection: indexes propose pairs, and their pixels confirm them."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.cluster.hierarchy import DisjointSet
from threadpoolctl import threadpool_limits

from herdlens.dataset.duplicates import feature_matching
from herdlens.dataset.duplicates.candidates import Candidates, Pair
from herdlens.dataset.duplicates.feature_index import shared_features
from herdlens.dataset.duplicates.feature_matching import Features
from herdlens.dataset.scan import PhotoScan
from herdlens.errors import PhotoError
from herdlens.files.parallel import map_in_order
from herdlens.files.progress import OnProgress, no_progress
from herdlens.screening.decoding.decode import thumbnail

#: Part of the cache's key. Raise it with any change to which copies are found.
VERSION = 2
# Near-exact copies can fill a photo's nearest neighbours and hide its crops, so a group that has
# grown is searched again with its own members excluded.
_ROUNDS = 3


def find_duplicates(
    paths: Sequence[Path],
    scans: Sequence[PhotoScan | PhotoError],
    on_progress: OnProgress = no_progress,
) -> list[list[int]]:
    """Groups of two or more indices whose files show one photo."""
    groups = DisjointSet(range(len(paths)))
    by_digest: dict[str, int] = {}
    distinct, embeddings = [], []
    for index, scan in enumerate(scans):
        if isinstance(scan, PhotoScan):
            groups.merge(index, by_digest.setdefault(scan.sha256, index))
            if by_digest[scan.sha256] == index:
                distinct.append(index)
                embeddings.append(scan.embedding)
    if len(distinct) > 1:
        for a, b in _near_duplicates([paths[i] for i in distinct], embeddings, on_progress):
            groups.merge(distinct[a], distinct[b])
    return sorted(sorted(group) for group in groups.subsets() if len(group) > 1)


def _near_duplicates(
    paths: Sequence[Path], embeddings: Sequence[NDArray[np.float16]], on_progress: OnProgress
) -> Iterator[Pair]:
    """Enough confirmed pairs to join every group."""
    groups = DisjointSet(range(len(paths)))
    tried: set[Pair] = set()
    searching = list(range(len(paths)))
    # Features take 50 KB a photo, so they wait in a temporary file.
    with closing(sqlite3.connect("")) as store:
        store.execute("CREATE TABLE features (id INTEGER PRIMARY KEY, data BLOB)")
        for index, features in enumerate(map_in_order(_features, paths)):
            store.execute("INSERT INTO features VALUES (?, ?)", (index, features.to_bytes()))
            on_progress("Describing photos", index + 1, len(paths))

        def load(index: int) -> Features:
            (data,) = store.execute("SELECT data FROM features WHERE id = ?", (index,)).fetchone()
            return Features.from_bytes(data)

        def unjoined(pairs: list[Pair]) -> Iterator[tuple[Pair, Features, Features]]:
            for done, (a, b) in enumerate(pairs, 1):
                if not groups.connected(a, b):
                    yield (a, b), load(a), load(b)
                on_progress("Comparing photos", done, len(pairs))

        shared = shared_features(len(paths), lambda index: load(index).descriptors)
        candidates = Candidates(shared, embeddings)
        for _ in range(_ROUNDS):
            roots = np.array([groups[index] for index in range(len(paths))])
            pairs = sorted(candidates.pairs(searching, roots) - tried)
            tried.update(pairs)
            joined = set()
            with threadpool_limits(1, "blas"):  # Or BLAS starts threads inside each of ours.
                for pair in filter(None, map_in_order(_confirmed, unjoined(pairs))):
                    groups.merge(*pair)
                    joined.add(pair[0])
                    yield pair
            grown = {groups[index] for index in joined}
            searching = [index for index in range(len(paths)) if groups[index] in grown]


def _features(path: Path) -> Features:
    try:
        return Features.of(thumbnail(path, feature_matching.SIZE))
    except PhotoError:  # Moved or changed since the scan. A blank picture matches nothing.
        return Features.of(Image.new("L", (1, 1)))


def _confirmed(item: tuple[Pair, Features, Features]) -> Pair | None:
    pair, first, second = item
    return pair if feature_matching.same_photo(first, second) else None

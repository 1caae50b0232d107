"""The pairs of photos that are worth comparing pixel by pixel."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

_FEATURE_NEIGHBOURS = 5
_MIN_SHARED_FEATURES = 3
_EMBEDDING_NEIGHBOURS = 10
_DIMENSIONS = 256  # Every two embeddings are compared, so they are shortened first.
_SAMPLE_EMBEDDINGS = 1000
_BLOCK_VALUES = 8_000_000  # How many similarities are in memory at a time.

Pair = tuple[int, int]


class Candidates:
    """Each photo's likeliest copies, from two sources.

    Shared local features find a crop or a mirror image in a crowd of look-alikes, where an
    embedding ranks it ever lower as the crowd grows. Embeddings find the copies of a photo that
    is too smooth or too small to have features.
    """

    def __init__(self, shared: csr_array, embeddings: Sequence[NDArray[np.float16]]) -> None:
        self._shared = shared
        self._vectors = _reduced(embeddings)

    def pairs(self, photos: Sequence[int], groups: NDArray[np.int64]) -> set[Pair]:
        """Each of these photos with its nearest ones outside its own group."""
        found = (*self._by_features(photos, groups), *self._by_embedding(photos, groups))
        return {(min(a, b), max(a, b)) for a, b in found if groups[a] != groups[b]}

    def _by_features(self, photos: Sequence[int], groups: NDArray[np.int64]) -> Iterator[Pair]:
        for photo in photos:
            row = slice(*self._shared.indptr[photo : photo + 2])
            others, counts = self._shared.indices[row], self._shared.data[row]
            likely = (counts >= _MIN_SHARED_FEATURES) & (groups[others] != groups[photo])
            best = np.argsort(-counts[likely], kind="stable")[:_FEATURE_NEIGHBOURS]
            yield from ((photo, other) for other in others[likely][best].tolist())

    def _by_embedding(self, photos: Sequence[int], groups: NDArray[np.int64]) -> Iterator[Pair]:
        total = len(self._vectors)
        count, rows = min(_EMBEDDING_NEIGHBOURS, total - 1), max(1, _BLOCK_VALUES // total)
        for start in range(0, len(photos), rows):
            block = list(photos[start : start + rows])
            similarity = self._vectors[block] @ self._vectors.T
            similarity[groups[block, None] == groups] = -2
            nearest = np.argpartition(similarity, -count)[:, -count:].tolist()
            for photo, others in zip(block, nearest, strict=True):
                yield from ((photo, other) for other in others)


def _reduced(embeddings: Sequence[NDArray[np.float16]]) -> NDArray[np.float32]:
    """Unit vectors of the embeddings' principal components, whatever the model's scale."""
    sample = np.array(embeddings[:: max(1, len(embeddings) // _SAMPLE_EMBEDDINGS)], np.float32)
    mean = sample.mean(0)
    _, _, axes = randomized_svd(sample - mean, _DIMENSIONS, n_iter=2, random_state=0)
    return np.asarray(normalize([axes @ (each - mean) for each in embeddings]), np.float32)

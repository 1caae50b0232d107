"""Space-time DBSCAN. Two cases are neighbours if they are near in both, not in some blend."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial import KDTree
from sklearn.cluster import DBSCAN

from herdlens.hub.reports.farms import EARTH_KM

#: With 3, a cluster is a connected set of cases, so any links that connect the same ones will do.
MIN_CASES = 3
_BLOCK = 500


def labels(
    places: NDArray[np.float64], days: NDArray[np.int64], radius_km: float, period_days: int
) -> NDArray[np.int64]:
    """Each case's cluster, or -1. `places` are latitudes and longitudes; `days` must ascend."""
    points = _on_sphere(places)
    chord = 2 * np.sin(radius_km / EARTH_KM / 2)
    pairs = []
    # In a dense epidemic nearly all pairs are neighbours, so each block keeps a spanning forest.
    for start in range(0, len(days), _BLOCK):
        stop = min(start + _BLOCK, len(days))
        end = int(np.searchsorted(days, days[stop - 1] + period_days, "right"))
        near = KDTree(points[start:stop]).sparse_distance_matrix(
            KDTree(points[start:end]), chord, output_type="ndarray"
        )
        i, j = near["i"], near["j"]
        linked = (i < j) & (days[start + j] - days[start + i] <= period_days)
        forest = minimum_spanning_tree(_graph(i[linked], j[linked], end - start))
        pairs.append(np.array(forest.nonzero()) + start)
    i, j = np.concatenate(pairs, axis=1)
    every = np.arange(len(days))
    graph = _graph(np.r_[i, j, every], np.r_[j, i, every], len(days))
    found: NDArray[np.int64] = DBSCAN(
        eps=1, min_samples=MIN_CASES, metric="precomputed"
    ).fit_predict(graph)
    return found


def extent(places: NDArray[np.float64]) -> tuple[float, float, float]:
    """The latitude and longitude of the places' centre, and the kilometres to the farthest."""
    points = _on_sphere(places)
    centre = points.mean(0) / np.linalg.norm(points.mean(0))
    latitude, longitude = np.degrees([np.arcsin(centre[2]), np.arctan2(centre[1], centre[0])])
    radius = EARTH_KM * np.arccos((points @ centre).min().clip(-1, 1))
    return float(latitude), float(longitude), float(radius)


def _on_sphere(places: NDArray[np.float64]) -> NDArray[np.float64]:
    north, east = np.radians(places).T
    return np.stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)], 1)


def _graph(rows: NDArray[np.int64], columns: NDArray[np.int64], size: int) -> csr_array:
    ends = rows.astype(np.int32), columns.astype(np.int32)
    return coo_array((np.ones(len(rows)), ends), (size, size)).tocsr()

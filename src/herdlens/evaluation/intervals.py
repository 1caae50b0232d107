"""95% intervals that resample groups, since copies and photos of one farm are not independent."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from herdlens.evaluation.metrics import Floats, Ints, Mask
from herdlens.screening.wilson import wilson

RESAMPLES = 1000

Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Estimate:
    """A figure and its interval. Each is `None` where the photos cannot tell."""

    value: float | None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True, kw_only=True)
class Rate(Estimate):
    """A share of some photos."""

    count: int
    of: int


def bootstrap(
    statistics: Callable[[Floats], Mapping[Key, float]], groups: Ints
) -> dict[Key, Estimate]:
    """Percentile intervals for a function of each photo's weight."""
    ids, group_of = np.unique(groups, return_inverse=True)
    plain = statistics(np.ones(len(groups)))
    rng = np.random.default_rng(0)
    samples = np.array(
        [list(statistics(_draw(rng, len(ids))[group_of]).values()) for _ in range(RESAMPLES)]
    )
    estimates = {}
    for (key, value), column in zip(plain.items(), samples.T, strict=True):
        defined = column[np.isfinite(column)]
        if not np.isfinite(value):
            estimates[key] = Estimate(None)
        elif not len(defined) or np.ptp(defined) < 1e-9:
            # Resampling photos that all agree shows no spread, which is not the same as certainty.
            estimates[key] = Estimate(_rounded(value))
        else:
            estimates[key] = Estimate(*map(_rounded, (value, *np.percentile(defined, [2.5, 97.5]))))
    return estimates


def rate(hit: Mask, among: Mask, groups: Ints) -> Rate:
    """The share of `among` that is `hit`."""
    hit = hit[among]
    count, total = int(hit.sum()), len(hit)
    if not total:
        return Rate(None, count=0, of=0)
    _, group_of = np.unique(groups[among], return_inverse=True)
    hits, sizes = np.bincount(group_of, hit), np.bincount(group_of)
    # Groups with the same counts are interchangeable, so draw how many there are of each kind.
    kinds, often = np.unique(np.stack([hits, sizes], 1), axis=0, return_counts=True)
    drawn = np.random.default_rng(0).multinomial(len(sizes), often / len(sizes), RESAMPLES) @ kinds
    low, high = np.percentile(drawn[:, 0] / drawn[:, 1], [2.5, 97.5])
    # A bootstrap is too narrow when events or groups are few. Wilson's interval is not: cover both.
    share = count / total
    wilson_low, wilson_high = wilson(share, total / _design_effect(hits, sizes))
    bounds = (share, min(low, wilson_low), max(high, wilson_high))
    return Rate(*map(_rounded, bounds), count=count, of=total)


def _design_effect(hits: NDArray[Any], sizes: NDArray[Any]) -> float:
    """How many photos count as one independent photo."""
    share, worst = hits.sum() / sizes.sum(), sizes @ sizes / sizes.sum()
    informative = min(np.count_nonzero(hits), np.count_nonzero(sizes - hits))
    if not informative:
        return float(worst)
    measured = np.square(hits - share * sizes).sum() / (sizes.sum() * share * (1 - share))
    # A few groups say little of how alike photos are, so lean towards all alike within a group.
    return float((informative * max(1, measured) + worst) / (informative + 1))


def _draw(rng: np.random.Generator, groups: int) -> Floats:
    return np.bincount(rng.integers(groups, size=groups), minlength=groups).astype(np.float64)


def _rounded(value: float) -> float:
    return round(float(value), 4)

"""Significance tests between models on the same photos: McNemar's, with Holm's correction."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.signal import convolve
from scipy.stats import binom

from herdlens.evaluation.metrics import Ints, Mask
from herdlens.evaluation.prediction_arrays import Outcomes


@dataclass(frozen=True)
class Comparison:
    """McNemar's test for one pair of models."""

    first: str
    second: str
    #: "finding" or "class".
    level: str
    only_first_right: int
    only_second_right: int
    p: float
    #: Holm's correction over every test in the evaluation.
    p_corrected: float


def compare(models: Mapping[str, Outcomes]) -> list[Comparison]:
    """Test each pair by finding, and by class where both have the collection's classes."""
    tests = []
    for (a, ours), (b, theirs) in itertools.combinations(models.items(), 2):
        tests.append((a, b, "finding", ours.findings.correct, theirs.findings.correct))
        if ours.classes and theirs.classes:
            tests.append((a, b, "class", ours.classes.correct, theirs.classes.correct))
    raw = [mcnemar(first, second, models[a].groups) for a, _, _, first, second in tests]
    return [
        Comparison(
            a, b, level, int((first & ~second).sum()), int((second & ~first).sum()), p, fixed
        )
        for (a, b, level, first, second), p, fixed in zip(tests, raw, holm(raw), strict=True)
    ]


def mcnemar(first: Mask, second: Mask, groups: Ints) -> float:
    """The exact two-sided test, with a whole group as one toss of the coin.

    With one photo to a group this is the usual binomial test. Copies do not sharpen it.
    """
    leads = np.bincount(groups, first.astype(int) - second).astype(int)
    pmf = np.ones(1)  # Of each total that the first model could win.
    for size, count in zip(*np.unique(np.abs(leads[leads != 0]), return_counts=True), strict=True):
        tosses = np.zeros(size * count + 1)
        tosses[::size] = binom.pmf(np.arange(count + 1), count, 0.5)
        pmf = convolve(pmf, tosses, method="direct")
    fewer = min(leads[leads > 0].sum(), -leads[leads < 0].sum())
    return min(1.0, float(2 * pmf[: fewer + 1].sum()))


def holm(values: Sequence[float]) -> list[float]:
    """P-values corrected so that the chance of any false discovery stays at the level read."""
    order = np.argsort(values)
    corrected = np.empty(len(values))
    corrected[order] = np.maximum.accumulate(np.sort(values) * np.arange(len(values), 0, -1))
    return [min(1.0, float(value)) for value in corrected]

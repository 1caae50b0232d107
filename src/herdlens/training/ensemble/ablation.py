"""What each member of an ensemble, and its temperature, is worth on held-out photos."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax
from scipy.stats import permutation_test

from herdlens.evaluation.comparison import holm, mcnemar
from herdlens.evaluation.metrics import Floats, Ints, calibration_error


@dataclass(frozen=True, kw_only=True)
class Variant:
    """One variant's figures by class, and its test against the whole ensemble."""

    name: str
    accuracy: float
    log_loss: float
    calibration_error: float
    #: "accuracy" by McNemar's test, or "log loss" by a paired permutation test.
    tested: str | None
    #: With Holm's correction over the variants.
    p: float | None


def mixed(probabilities: Floats, weights: Sequence[float]) -> Floats:
    """The weighted mean of (members, N, C)."""
    return np.asarray(np.average(probabilities, axis=0, weights=weights))


def ablate(
    names: Sequence[str],
    probabilities: Floats,
    weights: Sequence[float],
    temperature: float,
    truth: Ints,
    groups: Ints,
) -> list[Variant]:
    """The ensemble, then with no temperature, then without each member, then each member alone."""

    def calibrated(shares: Sequence[float], temperature: float = temperature) -> Floats:
        logits = np.log(mixed(probabilities, shares).clip(1e-30))
        return np.asarray(softmax(logits / temperature, axis=1))

    def losses(chances: Floats) -> Floats:
        return np.asarray(-np.log(chances[range(len(truth)), truth].clip(1e-30)))

    whole, raw = calibrated(weights), calibrated(weights, 1)
    others = {
        f"without {name}": calibrated([w * (i != left) for i, w in enumerate(weights)])
        for left, name in enumerate(names)
    } | {f"{name} alone": alone for name, alone in zip(names, probabilities, strict=True)}
    right = whole.argmax(1) == truth
    # A temperature cannot change the top class, so it is judged by its probabilities.
    p_values = holm(
        [
            _paired(losses(whole) - losses(raw), groups),
            *(mcnemar(right, each.argmax(1) == truth, groups) for each in others.values()),
        ]
    )
    tests = [(None, None), ("log loss", p_values[0]), *(("accuracy", p) for p in p_values[1:])]
    variants = {"ensemble": whole, "no calibration": raw, **others}
    return [
        Variant(
            name=name,
            accuracy=float((chances.argmax(1) == truth).mean()),
            log_loss=float(losses(chances).mean()),
            calibration_error=calibration_error(
                chances.argmax(1) == truth, chances.max(1), np.ones(len(truth))
            ),
            tested=tested,
            p=p,
        )
        for (name, chances), (tested, p) in zip(variants.items(), tests, strict=True)
    ]


def _paired(differences: Floats, groups: Ints) -> float:
    sums = np.bincount(np.unique(groups, return_inverse=True)[1], differences)
    if len(sums) < 2:
        return 1.0
    test = permutation_test((sums,), np.sum, permutation_type="samples", batch=500, random_state=0)
    return float(test.pvalue)

"""Classification metrics for weighted photos. A bootstrap sample is just another set of weights.

A metric that the photos leave undefined is NaN.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]

CALIBRATION_BINS = 10


def ratio(numerator: Floats | float, denominator: Floats | float) -> Floats:
    """Division that gives NaN for nothing over nothing."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(np.divide(numerator, denominator), np.float64)


def confusion(truth: Ints, predicted: Ints, classes: int, weights: Floats | None = None) -> Floats:
    """(classes, classes + 1): rows are true, columns are predicted, and the last is "no answer"."""
    cells = np.bincount(truth * (classes + 1) + predicted, weights, classes * (classes + 1))
    return cells.reshape(classes, classes + 1).astype(np.float64)


def by_class(matrix: Floats) -> dict[str, Floats]:
    """Each class against the rest."""
    total, hits = matrix.sum(), matrix.diagonal()
    actual, predicted = matrix.sum(1), matrix.sum(0)[:-1]
    rejections = total - actual - predicted + hits
    recall, specificity = ratio(hits, actual), ratio(rejections, total - actual)
    excess = hits * total - actual * predicted
    return {
        "accuracy": ratio(hits + rejections, total),
        "precision": ratio(hits, predicted),
        "recall": recall,
        "f1": ratio(2 * hits, actual + predicted),
        "specificity": specificity,
        "balanced_accuracy": (recall + specificity) / 2,
        "g_mean": np.sqrt(recall * specificity),
        "kappa": ratio(2 * excess, actual * (total - predicted) + predicted * (total - actual)),
        "mcc": ratio(excess, np.sqrt(actual * predicted * (total - actual) * (total - predicted))),
    }


def overall(matrix: Floats, each: dict[str, Floats]) -> dict[str, float]:
    """Whole-matrix metrics, and means of `each` over the classes that have photos."""
    total, hits = matrix.sum(), matrix.trace()
    actual, predicted = matrix.sum(1), matrix.sum(0)
    present = actual > 0
    # A class that is never predicted gets a precision of 0, as ignoring it would raise the mean.
    each = each | {"precision": np.nan_to_num(each["precision"])}
    macro = {
        name: float(ratio(each[name][present].sum(), present.sum()))
        for name in ("precision", "recall", "f1", "specificity", "auc")
    }
    expected = actual @ predicted[:-1]
    spread = np.sqrt((total**2 - predicted @ predicted) * (total**2 - actual @ actual))
    return {
        "accuracy": float(ratio(hits, total)),
        **macro,
        "balanced_accuracy": macro["recall"],
        "g_mean": float(np.sqrt(macro["recall"] * macro["specificity"])),
        "kappa": float(ratio(hits * total - expected, total**2 - expected)),
        "mcc": float(ratio(hits * total - expected, spread)),
    }


def auc(positive: Mask, ranks: Ints, weights: Floats) -> float:
    """The area under the ROC curve. `ranks` number the distinct scores from the lowest."""
    positives, negatives = (
        np.bincount(ranks, weights * positive),
        np.bincount(ranks, weights * ~positive),
    )
    return float(
        ratio(positives @ (negatives.cumsum() - negatives / 2), positives.sum() * negatives.sum())
    )


def reliability(
    outcome: Mask, probability: Floats, weights: Floats
) -> tuple[Floats, Floats, Floats]:
    """For each bin of probability: its weight, its mean probability, and how often it came true."""
    bins = np.minimum((probability * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    mass, confidence, frequency = (
        np.bincount(bins, weights * values, CALIBRATION_BINS).astype(np.float64)
        for values in (1, probability, outcome)
    )
    return mass, ratio(confidence, mass), ratio(frequency, mass)


def calibration_error(outcome: Mask, probability: Floats, weights: Floats) -> float:
    """The mean gap between stated probability and observed frequency."""
    mass, confidence, frequency = reliability(outcome, probability, weights)
    return float(ratio(np.nansum(mass * np.abs(confidence - frequency)), mass.sum()))


def predictive_values(
    sensitivity: float, false_alarms: float, missed: float, cleared: float, prevalence: float
) -> tuple[float, float]:
    """Among healthy and sick animals: P(sick | flagged), and P(healthy | cleared).

    `missed` and `cleared` are the shares of sick and of healthy photos that are cleared.
    """
    caught, reassured = prevalence * sensitivity, (1 - prevalence) * cleared
    return (
        float(ratio(caught, caught + (1 - prevalence) * false_alarms)),
        float(ratio(reassured, reassured + prevalence * missed)),
    )

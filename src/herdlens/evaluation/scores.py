"""Every metric for one model on one set of photos."""

from dataclasses import dataclass

import numpy as np

from herdlens.evaluation import metrics
from herdlens.evaluation.intervals import Estimate, Rate, bootstrap, rate
from herdlens.evaluation.metrics import Floats, Mask
from herdlens.evaluation.prediction_arrays import ClassScores, Outcomes
from herdlens.screening.findings import CLEARING, DISEASES, FINDINGS, FLAGGED, SCORED, Finding


@dataclass(frozen=True)
class Classification:
    """The papers' metrics, with the largest probability as the answer. Nothing abstains."""

    names: tuple[str, ...]
    errors: int
    #: Rows are true and columns are predicted. The last column is for unreadable photos.
    confusion: list[list[int]]
    overall: dict[str, Estimate]
    #: For each class that has photos.
    each: dict[str, dict[str, Estimate]]


@dataclass(frozen=True)
class Scores:
    """Classification metrics, and the answers that users get."""

    photos: int
    groups: int
    by_finding: Classification
    by_class: Classification | None
    headline: dict[str, Rate]
    #: Counts by true finding, then by the finding given.
    answers: dict[str, dict[str, int]]
    #: For each finding that has photos.
    screening: dict[str, dict[str, Estimate]]


def score(outcomes: Outcomes, prevalence: float) -> Scores:
    """Score at least one photo."""
    present = [finding for finding in SCORED if outcomes.labelled(finding).any()]
    return Scores(
        photos=len(outcomes),
        groups=len(np.unique(outcomes.groups)),
        by_finding=classification(outcomes.findings, outcomes.groups),
        by_class=classification(outcomes.classes, outcomes.groups) if outcomes.classes else None,
        headline=headline(outcomes),
        answers={
            truth: {
                f: int((outcomes.labelled(truth) & outcomes.given_as(f)).sum()) for f in FINDINGS
            }
            for truth in present
        },
        screening={finding: _screening(outcomes, finding, prevalence) for finding in present},
    )


def headline(outcomes: Outcomes) -> dict[str, Rate]:
    """The few rates that say most about a screen. Each counts abstentions in its denominator."""
    every = np.ones(len(outcomes), bool)
    diseased, healthy = outcomes.labelled(*DISEASES), outcomes.labelled(Finding.NO_SIGNS)
    alarmed = outcomes.given_as(*DISEASES)
    named = np.any([outcomes.labelled(f) & outcomes.given_as(f) for f in DISEASES], axis=0)
    shares = {
        "errors": (~outcomes.findings.correct, every),
        "diseased_found": (named, diseased),
        "diseased_cleared": (outcomes.given_as(*CLEARING), diseased),
        "healthy_cleared": (outcomes.given_as(Finding.NO_SIGNS), healthy),
        "healthy_alarmed": (alarmed, healthy),
        "not_cattle_alarmed": (alarmed, outcomes.labelled(Finding.NOT_CATTLE)),
        "no_answer": (~outcomes.given_as(*SCORED), every),
    }
    return {name: rate(hit, among, outcomes.groups) for name, (hit, among) in shares.items()}


def classification(scored: ClassScores, groups: metrics.Ints) -> Classification:
    """Both papers' metrics, overall and for each class against the rest."""
    size, truth, predicted = len(scored.names), scored.truth, scored.predicted
    present = np.unique(truth).tolist()
    correct, answered, confidence = scored.correct, scored.answered, scored.probabilities.max(1)
    ranks = [np.unique(column, return_inverse=True)[1] for column in scored.probabilities.T]

    def statistics(weights: Floats) -> dict[tuple[int | None, str], float]:
        matrix = metrics.confusion(truth, predicted, size, weights)
        each = metrics.by_class(matrix)
        each["auc"] = np.array([metrics.auc(truth == c, ranks[c], weights) for c in range(size)])
        whole = metrics.overall(matrix, each)
        stated = weights * answered  # An unreadable photo has no probability to calibrate.
        whole["calibration_error"] = metrics.calibration_error(correct, confidence, stated)
        figures: dict[tuple[int | None, str], float] = {(None, n): v for n, v in whole.items()}
        for c in present:
            figures |= {(c, name): values[c] for name, values in each.items()}
            probability = scored.probabilities[:, c]
            figures[c, "calibration_error"] = metrics.calibration_error(
                truth == c, probability, stated
            )
        return figures

    estimates = bootstrap(statistics, groups)
    # Plain shares get the interval that also holds when there are few errors, or none.
    every = np.ones(len(truth), bool)
    estimates[None, "accuracy"] = rate(correct, every, groups)
    for c in present:
        estimates[c, "accuracy"] = rate((predicted == c) == (truth == c), every, groups)
        estimates[c, "precision"] = rate(truth == c, predicted == c, groups)
        estimates[c, "recall"] = rate(predicted == c, truth == c, groups)
        estimates[c, "specificity"] = rate(predicted != c, truth != c, groups)

    def of(wanted: int | None) -> dict[str, Estimate]:
        return {name: estimate for (c, name), estimate in estimates.items() if c == wanted}

    return Classification(
        names=scored.names,
        errors=int((~correct).sum()),
        confusion=metrics.confusion(truth, predicted, size).astype(int).tolist(),
        overall=of(None),
        each={scored.names[c]: of(c) for c in present},
    )


def _screening(outcomes: Outcomes, finding: Finding, prevalence: float) -> dict[str, Estimate]:
    ours, healthy = outcomes.labelled(finding), outcomes.labelled(Finding.NO_SIGNS)
    flagged, cleared = outcomes.given_as(finding), outcomes.given_as(*CLEARING)

    def share(hit: Mask, among: Mask) -> Rate:
        return rate(hit, among, outcomes.groups)

    figures: dict[str, Estimate] = {
        "sensitivity": share(flagged, ours),
        "false_alarms": share(flagged, ~ours),
        "unsure": share(outcomes.given_as(Finding.UNSURE), ours),
        "retake": share(outcomes.given_as(Finding.RETAKE), ours),
        "unreadable": share(outcomes.given_as(Finding.ERROR), ours),
    }
    if finding in FLAGGED:
        rates = [share(hit, among) for hit in (flagged, cleared) for among in (ours, healthy)]
        figures |= {"false_alarms_on_healthy": rates[1], "cleared": rates[2]}
        figures |= _predictive(rates, prevalence)
    return figures


def _predictive(rates: list[Rate], prevalence: float) -> dict[str, Estimate]:
    """Predictive values, bounded by the worst and best ends of the rates that they come from.

    Resampling them directly would promise 100% whenever a few hundred photos raise no false alarm.
    """
    sensitivity, alarms, missed, cleared = rates
    cases = [
        [r.value for r in rates],
        [sensitivity.low, alarms.high, missed.high, cleared.low],
        [sensitivity.high, alarms.low, missed.low, cleared.high],
    ]
    a, b, c, d = np.array(cases, np.float64).T  # None becomes NaN.
    values = [metrics.predictive_values(*case, prevalence) for case in zip(a, b, c, d, strict=True)]
    return {
        name: Estimate(*(round(v, 4) if np.isfinite(v) else None for v in column))
        for name, column in zip(("ppv", "npv"), zip(*values, strict=True), strict=True)
    }

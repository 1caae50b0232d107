"""Fitting the temperature and the thresholds to held-out photos."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from herdlens.screening.findings import CLEARING, DISEASES, FLAGGED, SCORED, Finding
from herdlens.screening.metadata import Label, Thresholds
from herdlens.training.config.schema import CalibrationTargets
from herdlens.training.export.rules import membership

# A small or easy validation set would push a threshold to an extreme that no farm supports.
_TEMPERATURES = (0.5, 4.0)
_CLEAR_RANGE = (0.02, 0.25)
_ALARM_RANGE = (0.5, 0.9)


def calibrate(
    logits: NDArray[np.float32],
    truth: Sequence[Label],
    classes: Sequence[Label],
    targets: CalibrationTargets,
    least_temperature: float = _TEMPERATURES[0],
) -> Thresholds:
    """Fit to the logits (N, C) of photos that the network did not learn from."""
    to_findings = membership(classes, SCORED).numpy()
    actual = np.array([SCORED.index(label.finding) for label in truth])

    def probabilities(temperature: float) -> NDArray[np.float64]:
        return np.asarray(softmax(logits.astype(np.float64) / temperature, axis=1) @ to_findings)

    def log_loss(temperature: float) -> float:
        return float(-np.log(probabilities(temperature)[range(len(actual)), actual] + 1e-12).mean())

    bounds = (least_temperature, _TEMPERATURES[1])
    temperature = round(float(minimize_scalar(log_loss, bounds=bounds).x), 4)
    findings = probabilities(temperature)
    disease, risk = (findings[:, np.isin(SCORED, group)].sum(1) for group in (DISEASES, FLAGGED))
    healthy, diseased, clearable = (
        np.array([label.finding in group for label in truth], bool)
        for group in ([Finding.NO_SIGNS], DISEASES, CLEARING)
    )
    clear = min(
        _quantile(risk[healthy], targets.healthy_cleared),
        _quantile(risk[diseased], targets.diseased_cleared),
    )
    alarm = _quantile(disease[clearable], 1 - targets.false_alarms)
    return Thresholds(
        temperature=temperature,
        alarm=round(float(np.clip(alarm, *_ALARM_RANGE)), 4),
        clear=round(float(np.clip(clear, *_CLEAR_RANGE)), 4),
    )


def _quantile(values: NDArray[np.float64], share: float) -> float:
    return float(np.quantile(values, share)) if len(values) else 1.0

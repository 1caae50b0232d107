"""Fitting a cascade's thresholds to the `val` photos."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch

from herdlens.dataset.collection import Photo
from herdlens.screening.findings import DISEASES, FLAGGED
from herdlens.training.config.schema import EnsembleRecipe
from herdlens.training.data.images import load_square
from herdlens.training.data.split import Split
from herdlens.training.engine.context import Context
from herdlens.training.model_writer import CalibratedNetwork, score_on_val
from herdlens.training.models.cascade import ZOOM, Cascade, CascadeThresholds
from herdlens.training.run_folder import Run

#: Training draws rare classes far more often than they occur. Logit adjustment partly undoes it.
_PRIOR_POWER = 0.3
#: A few dozen sick photos say little of the rarest ones, so the limit stays well under their risks.
_SETTLE_MARGIN, _MAX_SETTLE = 0.5, 0.02
#: The share of healthy and non-cattle photos in which the expert may have to look at a window.
_SUSPECTED = 0.1
_SUSPECT_RANGE = (0.2, 0.8)


def join(
    runs: Mapping[str, Run], split: Split, recipe: EnsembleRecipe, context: Context
) -> tuple[CalibratedNetwork, list[float], dict[str, Any]]:
    """Route and calibrate a first network and an expert. Also their weights, and a record."""
    (first, expert), classes, val = runs.values(), split.classes(), split.part("val")
    counts = Counter(photo.label for photo in split.part("train"))
    own = CascadeThresholds(
        first_temperature=first.model.metadata.thresholds.temperature,
        expert_temperature=expert.model.metadata.thresholds.temperature,
        log_prior=tuple(round(_PRIOR_POWER * math.log(counts[label]), 4) for label in classes),
    )
    cascade = Cascade(first.network(), expert.network(), classes, own)
    cascade.thresholds = limits = fit_routing(cascade, val, context)
    context.log(
        f"The first network answers alone below a risk of {limits.settle:g}, and points the expert "
        f"to a window from {limits.suspect:g}."
    )
    size, targets = ZOOM * recipe.first.input_size, recipe.first.targets
    calibrated = score_on_val(cascade, classes, size, val, targets, context)
    # A photo with a confirmed window has at least twice this risk, and must not be cleared.
    clear = min(calibrated.thresholds.clear, limits.window_weight * limits.confirm / 2)
    calibrated = replace(calibrated, thresholds=replace(calibrated.thresholds, clear=clear))
    return calibrated, [1 - limits.expert_weight, limits.expert_weight], {"cascade": asdict(limits)}


def fit_routing(cascade: Cascade, val: Sequence[Photo], context: Context) -> CascadeThresholds:
    """The cascade's thresholds, with `settle` and `suspect` set by the first network's risks."""
    risks = np.zeros((len(val), 2))  # Of the whole photo, and of its worst window.
    for row, photo in enumerate(val):
        pixels = load_square(photo, ZOOM * cascade.first.recipe.input_size).pixels
        with torch.no_grad():
            risks[row] = cascade.start(torch.tensor(pixels))[1].probabilities @ cascade.flagged
        context.on_progress("Running the first network", row + 1, len(val))
    sick = np.array([photo.label.finding in FLAGGED for photo in val])
    diseased = np.array([photo.label.finding in DISEASES for photo in val])
    lowest = risks[diseased if diseased.any() else sick, 0].min()
    settle = min(_MAX_SETTLE, _SETTLE_MARGIN * lowest)
    suspect = np.quantile(risks[~sick, 1], 1 - _SUSPECTED).clip(*_SUSPECT_RANGE)
    return replace(
        cascade.thresholds, settle=round(float(settle), 5), suspect=round(float(suspect), 4)
    )

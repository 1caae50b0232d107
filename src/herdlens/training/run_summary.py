"""One recipe over several seeds or folds, with the mean and spread of its figures."""

import statistics
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from herdlens.evaluation.predictions import outcomes_of, screen_photos
from herdlens.evaluation.scores import classification, headline
from herdlens.screening.screener import Screener
from herdlens.training.data.split import Split
from herdlens.training.run_folder import MODEL

SUMMARY, SUMMARY_KIND = "summary.json", "training summary"


@dataclass(frozen=True)
class MeanAndSd:
    """One figure over the runs that define it."""

    mean: float
    #: The sample standard deviation.
    sd: float
    runs: dict[str, float]


@dataclass(frozen=True)
class Summary:
    """The papers' metrics by largest probability, then the rates of the findings given."""

    #: Which photos the runs were scored on.
    scored_on: str
    figures: dict[str, MeanAndSd]


def summarise(splits: Mapping[str, Split], folder: Path, scored_on: str) -> Summary:
    """Score the run in each named subfolder on the photos that it held out."""
    figures: dict[str, dict[str, float]] = {}
    known = 0
    for name, split in splits.items():
        screener, photos = Screener(folder / name / MODEL), split.held_out()
        known = max(known, int(split.among(photos, screener.model.metadata.training_hashes).sum()))
        groups = [split.groups[photo.path] for photo in photos]
        outcomes = outcomes_of(screen_photos(screener, photos), photos, groups, screener)
        overall = classification(outcomes.classes or outcomes.findings, outcomes.groups).overall
        for figure, estimate in {**overall, **headline(outcomes)}.items():
            if estimate.value is not None:
                figures.setdefault(figure, {})[name] = estimate.value
    if known:
        scored_on += f" (too high: a model had been trained on {known:,} of these photos)"
    return Summary(
        scored_on,
        {
            figure: MeanAndSd(statistics.mean(runs.values()), statistics.stdev(runs.values()), runs)
            for figure, runs in figures.items()
            if len(runs) > 1
        },
    )

"""Evaluating one or more models on a collection."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np

from herdlens.dataset import merging
from herdlens.dataset.collection import Photo
from herdlens.dataset.duplicates.groups import GroupedPhotos, group_photos
from herdlens.dataset.readers.columns import field_named
from herdlens.dataset.scan import PhotoScan
from herdlens.errors import CollectionError
from herdlens.evaluation.comparison import Comparison, compare
from herdlens.evaluation.field_conditions import BESIDE_HEALTHY, CONDITIONS
from herdlens.evaluation.intervals import Rate
from herdlens.evaluation.metrics import Ints, Mask
from herdlens.evaluation.photo_selection import Selection, caveats, matching_hashes
from herdlens.evaluation.prediction_arrays import Outcomes
from herdlens.evaluation.predictions import (
    outcomes_of,
    screen_beside_healthy,
    screen_photos,
    screen_under_conditions,
)
from herdlens.evaluation.scores import Scores, headline, score
from herdlens.files.progress import OnProgress, no_progress
from herdlens.screening.findings import FINDINGS, SCORED, Finding
from herdlens.screening.model import DEFAULT_MODEL, Model
from herdlens.screening.screener import Screener

Item = TypeVar("Item")

_MAX_VALUES = 40  # A column's rarer values are pooled.
_USUAL_COLUMNS = (merging.COLUMN, "source", "breed", "vet_confirmed", "lesion_morphology")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What to measure."""

    #: The share of animals that have a given disease, for predictive values.
    prevalence: float = 0.05
    #: Metadata columns to break results down by, beyond the usual ones.
    by: Sequence[str] = ()
    #: How many photos of each finding are also screened under field conditions.
    stress_photos: int = 60


@dataclass(frozen=True, kw_only=True)
class ModelResult:
    """One model's metrics. All but `seen` are for photos that are new to every model."""

    name: str
    model: str
    scores: Scores | None
    #: For the photos that this model, or one that it is compared with, learned from.
    seen: Scores | None
    #: How many of those this model itself learned from.
    trained_on: int
    #: Headline rates by column, then by value.
    by: dict[str, dict[str, dict[str, Rate]]]
    #: Headline rates on a sample of the photos, as they are and under each condition.
    conditions: dict[str, dict[str, Rate]]


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """An evaluation, as its JSON file holds it."""

    split: str
    prevalence: float
    notes: list[str]
    models: list[ModelResult]
    comparisons: list[Comparison]
    photos: list[dict[str, Any]]


@dataclass(frozen=True)
class Predictions:
    """Each model's answers, from which a report draws its plots and pictures."""

    photos: list[Photo]
    #: The photos that no model learned from.
    new: Mask
    outcomes: dict[str, Outcomes]
    screeners: dict[str, Screener]

    def held_out(self) -> Self:
        """For the photos that are new to every model or, failing any, for all of them."""
        if not self.new.any():
            return self
        photos = [self.photos[index] for index in np.flatnonzero(self.new)]
        outcomes = {name: answers[self.new] for name, answers in self.outcomes.items()}
        return type(self)(photos, self.new[self.new], outcomes, self.screeners)


def evaluate(
    selection: Selection,
    screeners: dict[str, Screener],
    settings: Settings,
    on_progress: OnProgress = no_progress,
) -> tuple[Evaluation, Predictions]:
    """Screen every photo with every model, and score the answers."""
    photos = selection.photos
    columns = _columns(photos, settings.by)
    models = {name: screener.model.metadata for name, screener in screeners.items()}
    # The built-in model finds the copies, so that groups do not depend on the model under test.
    loaded = {screener.model.path: screener.model for screener in screeners.values()}
    built_in = loaded.get(DEFAULT_MODEL) or Model()
    grouped = group_photos(photos, built_in, on_progress)
    if not grouped.readable():
        raise CollectionError(f"none of the photos could be read. {grouped.left_out()[0]}")
    seen = {name: matching_hashes(grouped, model.training_hashes) for name, model in models.items()}
    new = ~np.any(list(seen.values()), axis=0)
    new_photos = [photo for photo, is_new in zip(photos, new, strict=True) if is_new]

    results, outcomes, held_out = [], {}, {}
    for name, screener in screeners.items():
        if screener.model.id == built_in.id:  # Its predictions came with the search for copies.
            scans = map(grouped.readable().get, range(len(photos)))
            answers = outcomes_of(scans, photos, grouped.groups, screener)
        else:
            stage = f"Screening with {screener.model.id}"
            screened = _with_progress(
                screen_photos(screener, photos), stage, len(photos), on_progress
            )
            answers = outcomes_of(screened, photos, grouped.groups, screener)
        outcomes[name], held_out[name] = answers, answers[new]
        results.append(
            ModelResult(
                name=name,
                model=screener.model.id,
                scores=score(held_out[name], settings.prevalence) if new.any() else None,
                seen=None if new.all() else score(answers[~new], settings.prevalence),
                trained_on=int(seen[name].sum()),
                by={c: _by_value(held_out[name], new_photos, c) for c in columns if new.any()},
                conditions=_robustness(screener, held_out[name], new_photos, settings, on_progress),
            )
        )
    evaluation = Evaluation(
        prevalence=settings.prevalence,
        split=selection.split,
        notes=[*selection.notes, *caveats(grouped, new, models)],
        models=results,
        comparisons=compare(held_out) if new.any() else [],
        photos=_records(grouped, seen, outcomes, screeners),
    )
    return evaluation, Predictions(photos, new, outcomes, screeners)


def _with_progress(
    items: Iterable[Item], stage: str, total: int, on_progress: OnProgress
) -> Iterator[Item]:
    for done, item in enumerate(items, 1):
        on_progress(stage, done, total)
        yield item


def _columns(photos: Sequence[Photo], asked: Sequence[str]) -> list[str]:
    present = sorted({column for photo in photos for column in photo.metadata})
    for column in asked:
        if field_named(column) not in present:
            choices = ", ".join(present) or "none"
            raise CollectionError(f"no photo has a {column!r} column; there are: {choices}")
    usual = [column for column in _USUAL_COLUMNS if column in present]
    return list(dict.fromkeys([*usual, *map(field_named, asked)]))


def _by_value(
    answers: Outcomes, photos: Sequence[Photo], column: str
) -> dict[str, dict[str, Rate]]:
    written = [photo.metadata.get(column, "(not given)") for photo in photos]
    spelling = {value.casefold(): value for value in reversed(written)}
    values = [spelling[value.casefold()] for value in written]
    common = {value for value, _ in Counter(values).most_common(_MAX_VALUES)}
    pooled = np.array([value if value in common else "(others)" for value in values], object)
    return {value: headline(answers[pooled == value]) for value in sorted(set(pooled))}


def _robustness(
    screener: Screener,
    answers: Outcomes,
    photos: Sequence[Photo],
    settings: Settings,
    on_progress: OnProgress,
) -> dict[str, dict[str, Rate]]:
    rng = np.random.default_rng(0)
    chosen: Ints = np.concatenate(
        [
            rng.permutation(np.flatnonzero(answers.labelled(f)))[: settings.stress_photos]
            for f in SCORED
        ]
    )
    if not len(chosen):
        return {}
    sample, groups = [photos[index] for index in chosen], answers.groups[chosen].tolist()
    screened = screen_under_conditions(screener, sample)
    rows = list(_with_progress(screened, "Trying field conditions", len(sample), on_progress))
    rates = {"as taken": headline(answers[chosen])} | {
        name: headline(outcomes_of((row[name] for row in rows), sample, groups, screener))
        for name in CONDITIONS
    }
    healthy = np.flatnonzero(answers.labelled(Finding.NO_SIGNS) & answers.findings.answered)
    # Among cattle, a photo that is not of cattle would no longer be true to its label.
    cattle = chosen[~answers.labelled(Finding.NOT_CATTLE)[chosen]]
    if len(healthy):
        sample, groups = (
            [photos[index] for index in cattle.tolist()],
            answers.groups[cattle].tolist(),
        )
        insets = screen_beside_healthy(
            screener, sample, [photos[index] for index in healthy.tolist()]
        )
        insets = _with_progress(insets, "Trying two animals at once", len(sample), on_progress)
        rates[BESIDE_HEALTHY] = headline(outcomes_of(insets, sample, groups, screener))
    return rates


def _records(
    grouped: GroupedPhotos[PhotoScan],
    seen: dict[str, Mask],
    outcomes: dict[str, Outcomes],
    screeners: dict[str, Screener],
) -> list[dict[str, Any]]:
    known = {name: screener.model.metadata.findings for name, screener in screeners.items()}

    def answer(name: str, index: int) -> dict[str, Any]:
        row = outcomes[name].findings.probabilities[index].round(4).tolist()
        probabilities = {
            f: p for f, p in zip(SCORED, row, strict=True) if any(row) and f in known[name]
        }
        finding = FINDINGS[outcomes[name].given[index]]
        return {"finding": finding, "probabilities": probabilities, "seen": bool(seen[name][index])}

    return [
        {
            "path": photo.name,
            "label": photo.label.name,
            "group": grouped.groups[index] + 1,
            "unreadable": None if isinstance(scan, PhotoScan) else str(scan),
            "metadata": photo.metadata,
            "answers": {name: answer(name, index) for name in outcomes},
        }
        for index, (photo, scan) in enumerate(zip(grouped.photos, grouped.scans, strict=True))
    ]

"""Scoring an uploaded model beside the phones' present one, in the background."""

import itertools
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from herdlens.errors import HerdlensError, PhotoError
from herdlens.hub.models import Release, Report
from herdlens.hub.releases import accuracy, publishing
from herdlens.hub.releases.accuracy import Observation, ReferencePhoto
from herdlens.hub.reports import photos
from herdlens.hub.reports.schema import storable
from herdlens.screening.decoding.decode import thumbnail
from herdlens.screening.perceptual_hash import HashIndex, perceptual_hash
from herdlens.screening.screener import Screener

#: For each disease, and for animals with neither. It keeps the wait to minutes.
MAX_ANIMALS = 500
_HASHED_SIDE = 512


def score_candidate() -> None:
    """Score the model that waits, if one does, and publish it unless it clears more cases."""
    release = publishing.candidate()
    if release is None or release.comparison is not None:
        return
    present = publishing.screener()
    try:
        comparison = _compare(release, present, Screener(publishing.model_path(release.digest)))
    except HerdlensError as error:  # Trying again would end the same way.
        comparison = {"present": storable(present.model.id), "error": storable(str(error))}
    if comparison is not None:
        publishing.conclude(release.id, comparison)


def _compare(release: Release, present: Screener, new: Screener) -> dict[str, Any] | None:
    """Nothing, if the model was discarded meanwhile."""
    screeners = (new, present)
    learned = [HashIndex(each.model.metadata.training_hashes) for each in screeners]
    calibrated = HashIndex(new.model.metadata.calibration_hashes)
    observations: tuple[list[Observation], ...] = ([], [])
    animals: Counter[str] = Counter()
    left_out = tuned = 0
    # A list, since an open cursor would hold SQLite's snapshot for minutes.
    arrived = [photo for photo in accuracy.reference_photos(Report.objects.all()) if photo.digest]
    for _, of_report in itertools.groupby(arrived, key=lambda photo: photo.report):
        animal = list(of_report)
        if animals[animal[0].animal_truth] >= MAX_ANIMALS:
            continue
        if not Release.objects.filter(id=release.id).update(scored_animals=animals.total()):
            return None
        files = _read(animal)
        # One photo that was learned gives the animal's others away.
        if any(digest in index for _, _, digest in files for index in learned):
            left_out += 1
        elif files:
            animals[animal[0].animal_truth] += 1
            tuned += any(digest in calibrated for _, _, digest in files)
            for screener, found in zip(screeners, observations, strict=True):
                for photo, jpeg, _ in files:
                    # The part that was seen at the time, so that both tables have the same rows.
                    part = next((part for _, part in photo.results.values() if part), None)
                    found.append(Observation(photo, screener.screen(jpeg).finding, part))
    return {
        "present": storable(present.model.id),
        "animals": animals.total(),
        "confirmed": animals.total() - animals[accuracy.NEITHER],
        "left_out": left_out,
        "calibrated": tuned,
        **{
            f"{name}_{key}": measure(found)
            for name, found in zip(("new", "present"), observations, strict=True)
            for key, measure in (("cleared", accuracy.cleared_animals), ("table", accuracy.table))
        },
    }


def _read(animal: Sequence[ReferencePhoto]) -> list[tuple[ReferencePhoto, bytes, bytes]]:
    """Each photo that is still there, with its bytes and its perceptual hash."""
    files = []
    for photo in animal:
        with suppress(FileNotFoundError, PhotoError):
            jpeg = photos.path_of(photo.report, photo.digest).read_bytes()
            files.append((photo, jpeg, perceptual_hash(thumbnail(jpeg, _HASHED_SIDE))))
    return files

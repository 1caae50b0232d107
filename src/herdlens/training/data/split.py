"""From a collection to the split that a run trains on."""

import dataclasses
import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from herdlens.dataset import synthetic
from herdlens.dataset.collection import Photo
from herdlens.dataset.duplicates.cache import group_photos_cached
from herdlens.dataset.duplicates.groups import GroupedPhotos
from herdlens.dataset.readers.columns import field_named, identity
from herdlens.dataset.scan import Fingerprint
from herdlens.dataset.split import assign, pinned_groups, resplit, without_leaks
from herdlens.errors import CollectionError
from herdlens.files.progress import OnProgress
from herdlens.screening.class_names import distinct_labels
from herdlens.screening.findings import FLAGGED, Finding
from herdlens.screening.metadata import Label
from herdlens.screening.perceptual_hash import HashIndex, pack
from herdlens.training.config.schema import TaskName
from herdlens.training.config.tasks import TASKS


@dataclass(frozen=True)
class Split:
    """Readable photos, each in `train`, `val` or `test`, with no related photos parted."""

    photos: list[Photo]
    fingerprints: Mapping[Path, Fingerprint]
    groups: Mapping[Path, int]

    def part(self, name: str) -> list[Photo]:
        """The photos in one of the three."""
        return [photo for photo in self.photos if photo.split == name]

    def held_out(self) -> list[Photo]:
        """The photos to report on: `test`, or failing that `val`."""
        return self.part("test") or self.part("val")

    def classes(self) -> tuple[Label, ...]:
        """The classes to learn. Refuses a split that no safe model could come from."""
        train, val = self.part("train"), self.part("val")
        _check_mixed(train, "training")
        _check_mixed(val, "validation")
        classes = {photo.label for photo in train}
        if unlearned := {photo.label.name for photo in val if photo.label not in classes}:
            raise CollectionError(f"no training photos for: {', '.join(sorted(unlearned))}")
        return tuple(distinct_labels(photo.label for photo in train))

    def digest(self, part: str) -> str:
        """A hash of one part's photos and labels."""
        return digest_of(self.part(part), lambda path: self.fingerprints[path].sha256)

    def hashes(self, photos: Sequence[Photo], also: str = "") -> str:
        """Some photos' perceptual hashes as a model file stores them, with those `also` packed."""
        return pack((self.fingerprints[p.path].perceptual_hash for p in photos), also)

    def among(self, photos: Sequence[Photo], hashes: str) -> NDArray[np.bool_]:
        """Which of these photos are among a model's packed hashes."""
        seen = HashIndex(hashes)
        return np.array([self.fingerprints[p.path].perceptual_hash in seen for p in photos])

    def folds(self, count: int, seed: int, by: str = "") -> list[Self]:
        """Splits that each hold out a fold of `train` and `val` as `test`, and omit the rest."""
        splits = []
        for fold in self.cross_validation_splits(count, seed, held_out="test", by=by):
            real = sum(not synthetic.is_marked(photo.metadata) for photo in fold.photos)
            share = len(self.part("val")) / real
            groups = [self.groups[photo.path] for photo in fold.photos]
            photos = resplit(fold.photos, groups, (1 - share, share, 0), seed)
            splits.append(dataclasses.replace(self, photos=photos))
        return splits

    def cross_validation_splits(
        self, count: int, seed: int, held_out: str = "val", by: str = ""
    ) -> list[Self]:
        """Splits that each hold out a fold of `train` and `val`, and train on their rest.

        With `by`, photos that share a value in that column are in one fold. A photo is left out
        of any split that holds out a related one, such as its copy from another source.
        """
        used = [photo for photo in self.photos if photo.split != "test"]
        pinned = pinned_groups(used, [self.groups[photo.path] for photo in used])
        fixed = [photo for photo in used if self.groups[photo.path] in pinned]
        pool = [photo for photo in used if self.groups[photo.path] not in pinned]
        units = self._units(pool, by)
        enough = len(set(units)) >= (count if by else 2 * count)
        folds = assign([p.label for p in pool], units, [1] * count, seed) if enough else []
        if len(set(folds)) < count:  # Small classes can all miss the same fold.
            lacking = f"values of {by}" if by else "unrelated photos"
            raise CollectionError(f"there are too few {lacking} for {count} folds")
        splits, pairs = [], list(zip(pool, folds, strict=True))
        for number in range(count):
            held = {self.groups[photo.path] for photo, fold in pairs if fold == number}
            marked = [
                dataclasses.replace(photo, split=held_out if fold == number else "train")
                for photo, fold in pairs
                if fold == number or self.groups[photo.path] not in held
            ]
            splits.append(dataclasses.replace(self, photos=[*marked, *fixed]))
        return splits

    def _units(self, photos: Sequence[Photo], column: str) -> list[int]:
        """A number for each photo, shared by those that must be in one fold."""
        values = [identity(photo.metadata.get(field_named(column), "")) for photo in photos]
        if column and not any(values):
            known = ", ".join(sorted({name for photo in photos for name in photo.metadata}))
            raise CollectionError(
                f"no photo has a value for {column!r} to hold out. "
                f"The columns are: {known or 'none'}"
            )
        numbers = {value: -1 - n for n, value in enumerate(dict.fromkeys(values))}
        return [
            numbers[value] if column and value else self.groups[photo.path]
            for photo, value in zip(photos, values, strict=True)
        ]


def digest_of(photos: Sequence[Photo], sha256: Callable[[Path], str]) -> str:
    """One hash for some photos' contents and labels."""
    lines = (photo.label.name + sha256(photo.path) for photo in photos)
    return hashlib.sha256("".join(lines).encode()).hexdigest()


def prepare(
    photos: Sequence[Photo],
    task: TaskName,
    seed: int,
    on_progress: OnProgress,
    log: Callable[[str], None],
) -> Split:
    """Find the related photos and split them for a task.

    `test` photos are read only so that their copies can be kept out of the other two parts.
    """
    _check_mixed(photos, "training")  # Fail now, not after minutes of looking for copies.
    paper = TASKS.get(task)
    if paper:
        paper.check({photo.label for photo in photos})
    grouped = group_photos_cached(photos, on_progress)
    for note in (*grouped.left_out(), grouped.how_grouped()):
        log(note)
    if paper:
        grouped = _only(grouped, [paper.relabelled(photo) for photo in photos])
    chosen, notes = without_leaks(grouped, seed, paper.ratios if paper else None)
    for note in notes:
        log(note)
    readable = {grouped.photos[index].path: (index, f) for index, f in grouped.readable().items()}
    return Split(
        chosen,
        {path: fingerprint for path, (_, fingerprint) in readable.items()},
        {path: grouped.groups[index] for path, (index, _) in readable.items()},
    )


def _only(
    grouped: GroupedPhotos[Fingerprint], photos: list[Photo | None]
) -> GroupedPhotos[Fingerprint]:
    kept = {index: photo for index, photo in enumerate(photos) if photo}
    scans, groups = ([each[index] for index in kept] for each in (grouped.scans, grouped.groups))
    return GroupedPhotos(list(kept.values()), scans, [], groups)  # type: ignore[arg-type]


def _check_mixed(photos: Sequence[Photo], name: str) -> None:
    findings = {photo.label.finding for photo in photos}
    if Finding.NO_SIGNS not in findings or findings.isdisjoint(FLAGGED):
        raise CollectionError(f"the {name} photos must include both healthy and sick animals")

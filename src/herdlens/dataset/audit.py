"""What is wrong with a collection. The audit only reads it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

from herdlens.dataset.collection import Collection, Photo
from herdlens.dataset.duplicates.groups import GroupedPhotos, group_photos, ids_across_splits
from herdlens.dataset.readers.columns import SPLITS
from herdlens.dataset.readers.labels import UNLABELLED
from herdlens.dataset.scan import PhotoScan
from herdlens.dataset.shortcuts import Shortcuts, measure_shortcuts
from herdlens.errors import PhotoError
from herdlens.files.progress import OnProgress, no_progress
from herdlens.screening.findings import Finding
from herdlens.screening.model import Model

MIN_PSNR = 22
_UNSPLIT = "unsplit"
_MIN_CONFIDENCE = 0.8  # How sure the model must be before it doubts a label.


@dataclass(frozen=True)
class PhotoIssue:
    """A problem with one photo."""

    path: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class Audit:
    """An audit, as its JSON file holds it. Paths start at the top of the collection."""

    model: str
    total: int
    notes: list[str]
    #: Photo counts by class, then by split.
    classes: dict[str, dict[str, int]]
    unreadable: list[PhotoIssue]
    #: Every set of copies, exact or altered. The next four lists are drawn from these.
    groups: list[list[str]]
    exact_duplicates: list[list[str]]
    altered_copies: list[list[str]]
    across_splits: list[list[str]]
    conflicting_labels: list[list[str]]
    #: For each of val and test, how many of its photos have a copy in train.
    copied_from_train: dict[str, int]
    #: Animal, farm and group ids that stand in more than one split, by column.
    ids_across_splits: dict[str, list[str]]
    poor_quality: list[PhotoIssue]
    low_psnr: list[PhotoIssue]
    probably_not_cattle: list[PhotoIssue]
    probably_mislabelled: list[PhotoIssue]
    shortcuts: Shortcuts | None
    photos: list[dict[str, Any]]

    def splits(self) -> list[str]:
        """The columns of `classes`, in their usual order."""
        return [s for s in (*SPLITS, _UNSPLIT) if any(s in n for n in self.classes.values())]

    def headlines(self) -> list[tuple[str, int]]:
        """Each check with how much it found."""
        flaws = Counter(issue.reason for issue in self.poor_quality)
        return [
            ("Unreadable files", len(self.unreadable)),
            ("Files that repeat another photo", sum(len(group) - 1 for group in self.groups)),
            ("Sets of identical files (SHA-256)", len(self.exact_duplicates)),
            ("Sets of altered copies", len(self.altered_copies)),
            ("Sets of copies across splits", len(self.across_splits)),
            *(
                (f"Photos in {s} with a copy in train", n)
                for s, n in self.copied_from_train.items()
            ),
            *((f"Values of {c} across splits", len(v)) for c, v in self.ids_across_splits.items()),
            ("Sets of copies with conflicting labels", len(self.conflicting_labels)),
            *((f"Photos {flaw}", count) for flaw, count in sorted(flaws.items())),
            (f"Photos with a PSNR of {MIN_PSNR} dB or less", len(self.low_psnr)),
            ("Probably not cattle", len(self.probably_not_cattle)),
            ("Probably mislabelled", len(self.probably_mislabelled)),
        ]

    def verdicts(self) -> list[str]:
        """What the findings mean for training and evaluation."""
        lines = []
        if self.across_splits or self.ids_across_splits:
            lines.append(
                "The split leaks, so scores measured on it will be too high. "
                "Make one that does not with: herdlens dataset split"
            )
        sizes = [sum(n.values()) for name, n in self.classes.items() if name != UNLABELLED.name]
        if sizes and max(sizes) >= 3 * min(sizes):
            lines.append(
                f"The largest class is {max(sizes) / min(sizes):.0f} times the smallest: "
                "read balanced accuracy and each class's recall, not accuracy alone."
            )
        if found := self.shortcuts:
            lines.append(
                f"With no look at the picture, file size predicts the class with a balanced "
                f"accuracy of {found.file_size:.0%}, shape {found.shape:.0%}, format "
                f"{found.format:.0%} and all three {found.together:.0%}; "
                f"chance is {found.chance:.0%}."
                + found.suspicious
                * " The classes seem to come from different sources, and a model may learn those."
            )
        return lines


def audit(collection: Collection, model: Model, on_progress: OnProgress = no_progress) -> Audit:
    """Run every check."""
    photos = collection.photos
    grouped = group_photos(photos, model, on_progress)
    readable, copies = grouped.readable(), grouped.copies

    def names(groups: list[list[int]]) -> list[list[str]]:
        return [[photos[index].name for index in group] for group in groups]

    def mixed(key: Callable[[int], Hashable]) -> list[list[str]]:
        return names([group for group in copies if len(set(map(key, group)) - {None}) > 1])

    def issues(reason: Callable[[Photo, PhotoScan], str | None]) -> list[PhotoIssue]:
        found = ((photos[i].name, reason(photos[i], scan)) for i, scan in readable.items())
        return [PhotoIssue(name, str(text)) for name, text in found if text]

    by_digest = defaultdict(list)
    for index, scan in readable.items():
        by_digest[scan.sha256].append(index)
    labelled = [index for index in readable if photos[index].label != UNLABELLED]
    classes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for photo in photos:
        classes[photo.label.name][photo.split or _UNSPLIT] += 1
    return Audit(
        model=model.id,
        total=len(photos),
        notes=collection.all_notes(),
        classes={name: dict(classes[name]) for name in sorted(classes)},
        unreadable=[
            PhotoIssue(photo.name, str(item))
            for photo, item in zip(photos, grouped.scans, strict=True)
            if isinstance(item, PhotoError)
        ],
        groups=names(copies),
        exact_duplicates=names([group for group in by_digest.values() if len(group) > 1]),
        altered_copies=mixed(lambda i: readable[i].sha256),
        across_splits=mixed(lambda i: photos[i].split),
        conflicting_labels=mixed(
            lambda i: None if photos[i].label == UNLABELLED else photos[i].label
        ),
        copied_from_train=_copied_from_train(grouped),
        ids_across_splits=ids_across_splits(photos),
        poor_quality=issues(lambda _, scan: scan.flaw),
        low_psnr=issues(lambda _, f: f"PSNR {f.psnr:.1f} dB" if f.psnr <= MIN_PSNR else None),
        probably_not_cattle=issues(_not_cattle),
        probably_mislabelled=issues(_mislabelled),
        shortcuts=measure_shortcuts(
            [readable[index] for index in labelled],
            [photos[index].label.name for index in labelled],
            [grouped.groups[index] for index in labelled],
        ),
        photos=[_record(photo, readable.get(index)) for index, photo in enumerate(photos)],
    )


def _copied_from_train(grouped: GroupedPhotos[PhotoScan]) -> dict[str, int]:
    present = {photo.split for photo in grouped.photos}
    counts: Counter[str | None] = Counter()
    for group in grouped.copies:
        splits = [grouped.photos[index].split for index in group]
        counts.update(splits if "train" in splits else [])
    return {split: counts[split] for split in ("val", "test") if {"train", split} <= present}


def _not_cattle(photo: Photo, scan: PhotoScan) -> str | None:
    probability = scan.probabilities[Finding.NOT_CATTLE] or 0
    suspect = probability >= _MIN_CONFIDENCE and photo.label.finding != Finding.NOT_CATTLE
    return f"P(not-cattle) is {probability:.2f}" if suspect else None


def _mislabelled(photo: Photo, scan: PhotoScan) -> str | None:
    top = max(scan.probabilities, key=lambda finding: scan.probabilities[finding] or 0)
    probability, labelled = scan.probabilities[top] or 0, photo.label.finding
    # The model cannot doubt a finding that it lacks, or tell a new disease from those it knows.
    new_disease = labelled == Finding.OTHER_CONDITION and photo.label.name != labelled
    if scan.probabilities.get(labelled) is None or (new_disease and top != Finding.NO_SIGNS):
        return None
    suspect = probability >= _MIN_CONFIDENCE and top not in (labelled, Finding.NOT_CATTLE)
    return f"P({top}) is {probability:.2f}" if suspect else None


def _record(photo: Photo, scan: PhotoScan | None) -> dict[str, Any]:
    record: dict[str, Any] = {"path": photo.name, "label": photo.label.name, "split": photo.split}
    if scan is not None:
        record |= {
            "sha256": scan.sha256,
            "bytes": scan.file_bytes,
            "width": scan.size[0],
            "height": scan.size[1],
            "format": scan.format,
            "psnr": round(scan.psnr, 1),
        }
    return record | {"metadata": photo.metadata}

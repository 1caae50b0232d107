"""Which photos are scored, and what a reader must be told about them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from herdlens.dataset import merging, synthetic
from herdlens.dataset.collection import Collection, Photo
from herdlens.dataset.duplicates.groups import GroupedPhotos, ids_across_splits
from herdlens.dataset.readers.columns import SPLITS, split_named
from herdlens.dataset.scan import PhotoScan
from herdlens.errors import CollectionError
from herdlens.evaluation.metrics import Mask
from herdlens.files.plural import counted
from herdlens.screening.metadata import Metadata
from herdlens.screening.perceptual_hash import HashIndex

_FEW_GROUPS = 20


@dataclass(frozen=True)
class Selection:
    """The photos of one split."""

    split: str
    photos: list[Photo]
    notes: list[str]


def select(collection: Collection, split: str | None) -> Selection:
    """A split by name. By default `test`, failing that `val`, or else `all`."""
    photos = [photo for photo in collection.photos if not synthetic.is_marked(photo.metadata)]
    notes = collection.all_notes()
    if made := len(collection.photos) - len(photos):
        notes.append(f"Never scored: {counted(made, 'synthetic picture')}.")
    if not photos:
        raise CollectionError("there are only synthetic pictures, which are never scored")
    present = [name for name in SPLITS if any(photo.split == name for photo in photos)]
    split = split or next((name for name in ("test", "val") if name in present), "all")
    split = split_named(split) or split
    if split == "all":
        return Selection(split, photos, notes)
    if split not in present:
        choices = ", ".join([*present, "all"])
        raise CollectionError(f"there is no {split!r} split; choose from {choices}")
    if unsplit := sum(photo.split is None for photo in photos):
        notes.append(f"Not scored: {counted(unsplit, 'photo')} in no split. Try --split all.")
    for column, values in ids_across_splits(photos).items():
        notes.append(
            f"The split leaks, with {counted(len(values), 'value')} of {column} in more than one "
            "split. Scores are too high for a model that learned from those."
        )
    chosen = [photo for photo in photos if photo.split == split]
    named, scored = ({p.metadata.get(merging.COLUMN) for p in each} for each in (photos, chosen))
    for name in sorted(filter(None, named - scored)):
        notes.append(f"Not scored: the collection {name}, which has no {split} photos.")
    return Selection(split, chosen, notes)


def matching_hashes(grouped: GroupedPhotos[PhotoScan], hashes: str) -> Mask:
    """The photos that are among a model's hashes."""
    index = HashIndex(hashes)
    seen = np.array(
        [isinstance(f, PhotoScan) and f.perceptual_hash in index for f in grouped.scans]
    )
    for group in grouped.copies:  # A crop escapes the hash, but not the photo that it came from.
        seen[group] = seen[group].any()
    return seen


def caveats(
    grouped: GroupedPhotos[PhotoScan], new: Mask, models: Mapping[str, Metadata]
) -> Iterator[str]:
    """What limits the scores of the `new` photos."""
    if not new.any():
        yield "A model was trained on every one of these photos, so no score here is a fair one."
    elif not new.all():
        yield f"Scored apart: {counted(int((~new).sum()), 'photo')} that a model was trained on."
    if 0 < (groups := len(set(np.array(grouped.groups)[new]))) < _FEW_GROUPS:
        yield f"Only {counted(groups, 'group')} of related photos: even the intervals are rough."
    if unreadable := len(grouped.photos) - len(grouped.readable()):
        yield f"Counted as errors: {counted(unreadable, 'file')} that could not be read."
    labelled = {photo.label.finding for photo in grouped.photos}
    for name, model in models.items():
        if tuned := int((matching_hashes(grouped, model.calibration_hashes) & new).sum()):
            yield (
                f"The thresholds of {name} were set on {tuned:,} of these photos, which flatters "
                "its calibration and the findings that it gives."
            )
        if lacking := sorted(labelled - set(model.findings)):
            yield f"{name} has no class for {', '.join(lacking)}: those photos count as errors."

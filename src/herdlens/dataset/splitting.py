"""Seeded, stratified splits that never part related photos."""

import dataclasses
from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np

from herdlens.dataset.collection import Photo
from herdlens.dataset.fields import SPLITS
from herdlens.dataset.grouping import Examined
from herdlens.errors import CollectionError

DEFAULT_RATIOS = (0.7, 0.15, 0.15)


def assign(
    classes: Sequence[Hashable], groups: Sequence[int], shares: Sequence[float], seed: int
) -> list[int]:
    """Put each item in one of `len(shares)` parts, whole groups at a time, class by class."""
    class_index = {name: index for index, name in enumerate(dict.fromkeys(classes))}
    _, group_of = np.unique(groups, return_inverse=True)
    counts = np.zeros((group_of.max() + 1, len(class_index)))
    np.add.at(counts, (group_of, np.array([class_index[name] for name in classes])), 1)
    share = np.array(shares) / sum(shares)
    open_parts = np.flatnonzero(share)
    wanted = share[open_parts, None] * counts.sum(0)  # (parts, classes)
    held = np.zeros_like(wanted)

    rng = np.random.default_rng(seed)
    # Large groups go first, while there is room to even out. The jitter lets the seed move them.
    order = np.argsort(-counts.sum(1) * rng.uniform(0.5, 1, len(counts)), kind="stable")
    left = np.count_nonzero(counts, axis=0)
    part_of = np.zeros(len(counts), int)
    for group in order:
        adding = counts[group]
        # Each part fills at its own pace, so that small parts get large groups too.
        cost = (adding * (held + adding / 2) / wanted).sum(1)
        # But the last groups of a rare class go to the parts that still have none of it.
        lacking = (held == 0) & (adding > 0)
        needed = (lacking & (left <= lacking.sum(0))).sum(1)
        part = np.lexsort((rng.random(len(cost)), cost, -needed))[0]
        part_of[group] = open_parts[part]
        held[part] += adding
        left -= adding > 0
    return list(map(int, part_of[group_of]))


def split_photos(
    examined: Examined,
    ratios: Sequence[float] = DEFAULT_RATIOS,
    seed: int = 0,
    folds: int | None = None,
) -> list[Photo]:
    """The readable photos with a new split and a `group`, and with a `fold` unless in `test`."""
    check_ratios(ratios)
    kept = list(examined.readable())
    if not kept:
        raise CollectionError("none of the photos could be read")
    classes = [examined.photos[index].label for index in kept]
    groups = [examined.groups[index] for index in kept]
    parts = assign(classes, groups, ratios, seed)
    fold_of: dict[int, int] = {}
    if folds:
        rest = [place for place, part in enumerate(parts) if SPLITS[part] != "test"]
        if len({groups[place] for place in rest}) < folds:
            raise CollectionError(f"there are too few unrelated photos for {folds} folds")
        chosen = assign([classes[p] for p in rest], [groups[p] for p in rest], [1] * folds, seed)
        fold_of = dict(zip(rest, chosen, strict=True))
    photos = []
    for place, index in enumerate(kept):
        photo = examined.photos[index]
        metadata = {name: value for name, value in photo.metadata.items() if name != "fold"}
        if "group" in metadata:
            metadata.setdefault("original_group", metadata["group"])
        metadata["group"] = str(groups[place] + 1)
        if place in fold_of:
            metadata["fold"] = str(fold_of[place] + 1)
        photos.append(dataclasses.replace(photo, split=SPLITS[parts[place]], metadata=metadata))
    return photos


def check_ratios(ratios: Sequence[float]) -> None:
    """Refuse shares that do not describe a split."""
    if len(ratios) != len(SPLITS) or not all(0 <= r < np.inf for r in ratios) or not ratios[0]:
        raise CollectionError("give three ratios for train, val and test, such as 70,15,15")


def split_warnings(photos: Sequence[Photo], ratios: Sequence[float]) -> list[str]:
    """Where groups were too few or too large to split as asked."""
    counts = Counter((photo.label.name, photo.split) for photo in photos)
    warnings = [
        f"{split} has no {name} photo: the class has too few unrelated photos."
        for name in sorted({photo.label.name for photo in photos})
        for split, ratio in zip(SPLITS, ratios, strict=True)
        if ratio and not counts[name, split]
    ]
    folds = {(photo.label.name, photo.metadata.get("fold")) for photo in photos}
    for name in sorted({name for name, _ in folds}):
        if lacking := sorted({fold for _, fold in folds if fold and (name, fold) not in folds}):
            warnings.append(f"These folds have no {name} photo: {', '.join(lacking)}.")
    largest = max(Counter(photo.metadata["group"] for photo in photos).values())
    if largest > max(1, 0.2 * len(photos)):
        warnings.append(
            f"{largest:,} of the {len(photos):,} photos are copies or share an animal, farm or "
            "group id. They stay together, so the ratios are only roughly met."
        )
    return warnings


def without_leaks(examined: Examined, seed: int) -> tuple[list[Photo], list[str]]:
    """The readable photos in a split fit to train on, and what was done to get it."""
    photos, groups = examined.photos, examined.groups
    if not any(photo.split for photo in photos):
        split = split_photos(examined, seed=seed)
        note = "The photos came unsplit, so they were split 70/15/15, with related photos together."
        return split, [note, *split_warnings(split, DEFAULT_RATIOS)]

    splits = {index: photos[index].split or "train" for index in examined.readable()}
    notes = []
    if unsplit := sum(photos[index].split is None for index in splits):
        notes.append(f"Photos in no split were added to train: {unsplit:,}.")
    for ours, theirs in (("val", ("test",)), ("train", ("val", "test"))):
        held_out = {groups[index] for index, photo in enumerate(photos) if photo.split in theirs}
        leaking = [i for i, split in splits.items() if split == ours and groups[i] in held_out]
        for index in leaking:
            del splits[index]
        if leaking:
            notes.append(
                f"The split leaks: dropped {len(leaking):,} {ours} photos that are copies of "
                f"{' or '.join(theirs)} photos, or share an animal, farm or group id with them."
            )
    train = [index for index, split in splits.items() if split == "train"]
    if train and "val" not in splits.values():
        parts = assign([photos[i].label for i in train], [groups[i] for i in train], (85, 15), seed)
        splits |= {index: SPLITS[part] for index, part in zip(train, parts, strict=True)}
        notes.append(
            f"There was no val split, so {sum(parts):,} train photos were set aside as one."
        )
    return [dataclasses.replace(photos[i], split=split) for i, split in splits.items()], notes

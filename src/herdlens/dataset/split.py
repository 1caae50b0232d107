"""Seeded, stratified splits that never part related photos."""

import dataclasses
from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np

from herdlens.dataset import synthetic
from herdlens.dataset.collection import Photo
from herdlens.dataset.duplicates.groups import GroupedPhotos
from herdlens.dataset.readers.columns import SPLITS
from herdlens.dataset.scan import Fingerprint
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


def resplit(
    photos: Sequence[Photo], groups: Sequence[int], ratios: Sequence[float], seed: int
) -> list[Photo]:
    """Split all but the `test` photos anew. Synthetic pictures and their like go to `train`."""
    pinned = pinned_groups(photos, groups)
    free = [i for i, p in enumerate(photos) if p.split != "test" and groups[i] not in pinned]
    splits = dict(enumerate("test" if photo.split == "test" else "train" for photo in photos))
    if free:
        parts = assign([photos[i].label for i in free], [groups[i] for i in free], ratios, seed)
        splits |= {index: SPLITS[part] for index, part in zip(free, parts, strict=True)}
    return [dataclasses.replace(photo, split=splits[i]) for i, photo in enumerate(photos)]


def pinned_groups(photos: Sequence[Photo], groups: Sequence[int]) -> set[int]:
    """The groups that hold a synthetic picture, and so may never be held out."""
    return {
        g for g, photo in zip(groups, photos, strict=True) if synthetic.is_marked(photo.metadata)
    }


def split_photos(
    grouped: GroupedPhotos[Fingerprint],
    ratios: Sequence[float] = DEFAULT_RATIOS,
    seed: int = 0,
    folds: int | None = None,
) -> list[Photo]:
    """The readable photos with a new split and a `group`, and with a `fold` unless in `test`."""
    check_ratios(ratios)
    kept = list(grouped.readable())
    if not kept:
        raise CollectionError("none of the photos could be read")
    classes = [grouped.photos[index].label for index in kept]
    groups = [grouped.groups[index] for index in kept]
    readable = [dataclasses.replace(grouped.photos[index], split=None) for index in kept]
    parts = [photo.split for photo in resplit(readable, groups, ratios, seed)]
    fold_of: dict[int, int] = {}
    if folds:
        pinned = pinned_groups(readable, groups)
        rest = [p for p, part in enumerate(parts) if part != "test" and groups[p] not in pinned]
        if len({groups[place] for place in rest}) < folds:
            raise CollectionError(f"there are too few unrelated photos for {folds} folds")
        chosen = assign([classes[p] for p in rest], [groups[p] for p in rest], [1] * folds, seed)
        fold_of = dict(zip(rest, chosen, strict=True))
    photos = []
    for place, index in enumerate(kept):
        photo = grouped.photos[index]
        metadata = {name: value for name, value in photo.metadata.items() if name != "fold"}
        if "group" in metadata:
            metadata.setdefault("original_group", metadata["group"])
        metadata["group"] = str(groups[place] + 1)
        if place in fold_of:
            metadata["fold"] = str(fold_of[place] + 1)
        photos.append(dataclasses.replace(photo, split=parts[place], metadata=metadata))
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


def without_leaks(
    grouped: GroupedPhotos[Fingerprint], seed: int, ratios: Sequence[float] | None = None
) -> tuple[list[Photo], list[str]]:
    """The readable photos in a split fit to train on, and what was done to get it.

    With `ratios`, a given `train` and `val` are divided anew. A given `test` always stays.
    """
    photos, groups = grouped.photos, grouped.groups
    if not any(photo.split for photo in photos):
        ratios = ratios or DEFAULT_RATIOS
        split = split_photos(grouped, ratios, seed)
        shares = "/".join(f"{100 * ratio / sum(ratios):.3g}" for ratio in ratios)
        note = (
            f"The photos came unsplit, so they were split {shares}, with related photos together."
        )
        return split, [note, *split_warnings(split, ratios)]

    splits = {index: photos[index].split or "train" for index in grouped.readable()}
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
    kept = [dataclasses.replace(photos[index], split=split) for index, split in splits.items()]
    if ratios or "val" not in splits.values():
        train, val, test = ratios or (85, 15, 0)
        shares_left = (train, val, 0 if "test" in splits.values() else test)
        kept = resplit(kept, [groups[index] for index in splits], shares_left, seed)
        count = sum(photo.split == "val" for photo in kept)
        why = "To follow the task's ratios," if ratios else "There was no val split, so"
        notes.append(f"{why} {count:,} photos were set aside as val.")
    return kept, notes

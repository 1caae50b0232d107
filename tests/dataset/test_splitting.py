from collections import Counter
from pathlib import Path

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from pictures import LABELS

from herdlens.dataset.collection import Photo
from herdlens.dataset.duplicates.groups import GroupedPhotos, related
from herdlens.dataset.scan import PhotoScan
from herdlens.dataset.split import assign, without_leaks


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 25)), min_size=1), st.integers(0, 9))
def test_a_group_is_never_parted(items, seed):
    classes, groups = zip(*items, strict=True)
    parts = assign(classes, groups, (70, 0, 30), seed)
    assert len(set(zip(groups, parts, strict=True))) == len(set(groups))
    assert 1 not in parts
    assert parts == assign(classes, groups, (70, 0, 30), seed)


def test_each_class_is_split_in_proportion_and_the_seed_matters():
    groups = np.random.default_rng(0).integers(0, 600, 1500)
    classes = np.digitize(groups, [40, 150]).tolist()
    parts = assign(classes, groups, (70, 15, 15), 0)
    counts = Counter(zip(classes, parts, strict=True))
    for (name, part), count in counts.items():
        assert abs(count / classes.count(name) - (0.7, 0.15, 0.15)[part]) < 0.03
    assert parts != assign(classes, groups, (70, 15, 15), 1)


def test_a_class_of_three_reaches_every_split():
    assert sorted(assign("aaa", [0, 1, 2], (70, 15, 15), 0)) == [0, 1, 2]


def grouped(*rows, copies=()):
    photos = [
        Photo(Path(str(index)), str(index), LABELS["lsd-skin"], split, metadata)
        for index, (split, metadata) in enumerate(rows)
    ]
    return GroupedPhotos(
        photos, [object.__new__(PhotoScan)] * len(photos), copies, related(photos, copies)
    )


def test_ids_chain_with_copies_and_placeholders_do_not():
    ids = [{"farm_id": "A"}, {"farm_id": "a", "animal_id": "7"}, {"animal_id": "7"}, {}]
    ids += [{"farm_id": "N/A"}, {"farm_id": "N/A"}, {"farm_id": "7"}]
    assert grouped(*((None, m) for m in ids), copies=[[2, 3]]).groups == [0, 0, 0, 0, 4, 5, 6]


def test_leaks_are_dropped_from_the_side_that_teaches():
    splits = ["train", "test", "train", "val", "val", "test", "train"]
    given = grouped(*((split, {}) for split in splits), copies=[[0, 1], [2, 3], [4, 5]])
    photos, notes = without_leaks(given, 0)
    assert [photo.name for photo in photos] == ["1", "3", "5", "6"]
    assert "dropped 2 train photos" in notes[1]


def test_unsplit_photos_are_split():
    photos, _ = without_leaks(grouped(*[(None, {})] * 20), 0)
    assert Counter(photo.split for photo in photos) == {"train": 14, "val": 3, "test": 3}

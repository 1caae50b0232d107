import json
import shutil

import pytest
from pictures import class_folders, picture, save

from herdlens.dataset.collection import read_collection
from herdlens.dataset.duplicates.groups import related
from herdlens.dataset.merging import merge_collections

ROWS = ("train/lsd-skin/1.jpg", "train/healthy-skin/2.jpg", "test/lsd-skin/3.jpg")


@pytest.fixture
def collections(tmp_path):
    """Two collections with the same folder name, file names and group numbers."""
    roots = [tmp_path / "web" / "photos", tmp_path / "farm" / "photos"]
    for number, root in enumerate(roots):
        lines = ["path,label,group,source,ear_tag"]
        for group, name in enumerate(ROWS):
            label = name.split("/")[1]
            save(root / name, picture(10 * number + group, label))
            tag = "KE-7" if group == 1 else ""
            lines.append(f"{name},{label},{group},{root.parent.name},{tag}")
        (root / "manifest.csv").write_text("\n".join(lines))
    return roots


def merged(*sources, labels=None):
    return merge_collections([read_collection(source, labels) for source in sources])


def test_names_and_group_numbers_stay_apart_and_ear_tags_do_not(collections):
    photos = merged(*collections).photos
    assert [p.name for p in photos] == [f"{c}/photos/{n}" for c in ("web", "farm") for n in ROWS]
    assert related(photos, []) == [0, 1, 2, 3, 1, 5]


def test_a_collection_named_twice_counts_once(collections):
    web, _ = collections
    again = (web / "manifest.csv", web / "test", web / ".." / "photos")
    assert merged(web, *again) == read_collection(web)


def test_the_splits_of_one_collection_share_its_groups(collections):
    web, _ = collections
    (web / "manifest.csv").write_text((web / "manifest.csv").read_text().replace(",2,", ",0,"))
    photos = merged(web / "train", web / "test").photos
    assert [photo.name for photo in photos] == list(ROWS)
    assert related(photos, []) == [0, 1, 0]


def test_a_second_label_for_a_file_is_reported(collections):
    web, _ = collections
    (web / "review.csv").write_text(f"path,label\n{ROWS[0]},healthy")
    collection = merged(web / "review.csv", web / "manifest.csv")
    assert [p.label.name for p in collection.photos] == ["healthy", "healthy-skin", "lsd-skin"]
    assert "two labels to 1 photo" in collection.notes[0]


def test_a_label_need_match_in_only_one_collection(collections, tmp_path):
    own = class_folders(tmp_path / "own", {"Sick:lsd-skin": 1, "healthy-skin": 1})
    collection = merged(collections[0], own, labels={"Sick": "lsd", "Typo": "fmd"})
    assert collection.all_notes() == ["--label 'Typo' matched nothing."]


def test_evaluate_finds_copies_and_sources_across_collections(
    collections, run, toy_model, tmp_path
):
    web, farm = collections
    shutil.copy(web / ROWS[2], farm / ROWS[2])
    unsplit = class_folders(tmp_path / "loose", {"lsd-skin": 1, "healthy-skin": 1})
    options = ("--model", toy_model, "--stress-photos", 0, "-o", tmp_path / "e.json")
    outcome = run("evaluate", web, farm, unsplit, web, "--by", "source", *options)
    assert "the collection" in outcome.words
    assert "loose, which has no test photos" in outcome.words
    found = json.loads((tmp_path / "e.json").read_text())
    assert [photo["group"] for photo in found["photos"]] == [1, 1]
    assert list(found["models"][0]["by"]["source"]) == ["farm", "web"]
    assert list(found["models"][0]["by"]["collection"]) == ["farm/photos", "web/photos"]

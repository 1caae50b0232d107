import json
import shutil

import numpy as np
import pytest
from pictures import class_folders, picture, save
from PIL import Image, ImageFilter, ImageOps

from herdlens.dataset.collection import read_collection


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture
def audit(run, toy_model, tmp_path):
    def call(folder):
        before = contents(folder)
        outputs = ("-o", tmp_path / "a.json", "--report", tmp_path / "a.html")
        outcome = run("dataset", "audit", folder, "--model", toy_model, *outputs)
        assert outcome.code == 0
        assert contents(folder) == before
        return json.loads((tmp_path / "a.json").read_text()), outcome

    return call


def test_an_audit_that_was_edited_is_kept(audit, run, tmp_path):
    root = class_folders(tmp_path / "c", {"healthy-skin": 1, "lsd-skin": 1})
    assert audit(root)[0] == audit(root)[0]
    for option, path in (("-o", tmp_path / "a.json"), ("--report", tmp_path / "a.html")):
        path.write_text(path.read_text().replace("lsd-skin", "fmd-foot"))
        assert "has been changed" in run("dataset", "audit", root, option, path).err


def test_the_audit_finds_each_kind_of_fault(audit, tmp_path):
    root = class_folders(tmp_path / "c", {"train/healthy-skin": 3, "train/lsd-skin": 2})
    healthy = root / "train" / "healthy-skin"
    shutil.copy(healthy / "1.jpg", healthy / "twin.jpg")
    save(root / "test" / "lsd-skin" / "<b>.jpg", ImageOps.mirror(picture(2)))
    save(healthy / "goat.jpg", picture(20, "not-cattle"))
    save(healthy / "soft.jpg", picture(21).filter(ImageFilter.GaussianBlur(6)))
    grain = np.asarray(picture(22)) + np.random.default_rng(0).normal(0, 30, (240, 320, 3))
    save(healthy / "grain.png", Image.fromarray(grain.clip(0, 255).astype(np.uint8)))
    (healthy / "empty.jpg").touch()
    (healthy / "2.json").write_text('{"breed": "<i>Gir", "latitude": 12.3456}')
    found, outcome = audit(root)

    pair = [["test/lsd-skin/<b>.jpg", "train/healthy-skin/2.jpg"]]
    assert found["exact_duplicates"] == [
        ["train/healthy-skin/1.jpg", "train/healthy-skin/twin.jpg"]
    ]
    assert found["altered_copies"] == found["across_splits"] == found["conflicting_labels"] == pair
    assert found["groups"] == pair + found["exact_duplicates"]
    assert found["copied_from_train"] == {"test": 1}
    expected = {"unreadable": "empty.jpg", "poor_quality": "soft.jpg", "low_psnr": "grain.png"}
    expected |= {"probably_not_cattle": "goat.jpg", "probably_mislabelled": "<b>.jpg"}
    for check, name in expected.items():
        assert [remark["path"].split("/")[-1] for remark in found[check]] == [name]
    assert found["classes"]["lsd-skin"] == {"test": 1, "train": 2}
    assert "The split leaks" in outcome.words
    page = (tmp_path / "a.html").read_text()
    assert "&lt;b&gt;.jpg" in page
    assert "breed: &lt;i&gt;Gir" in page
    assert "12.3456" not in page


def test_an_unlabelled_chat_export(audit, tmp_path):
    save(tmp_path / "chat" / "IMG-1.jpg", picture(1))
    save(tmp_path / "chat" / "Sent" / "IMG-2.jpg", picture(1).resize((200, 150)), quality=50)
    found, _ = audit(tmp_path / "chat")
    assert found["groups"] == [["IMG-1.jpg", "Sent/IMG-2.jpg"]]
    assert (found["shortcuts"], found["conflicting_labels"]) == (None, [])


def test_shortcuts(audit, tmp_path):
    for seed in range(40):
        kind, size = (("lsd-skin", (224, 224)), ("healthy-skin", (320, 240)))[seed % 2]
        save(tmp_path / "c" / kind / f"{seed}.jpg", picture(seed, kind, size))
    found = audit(tmp_path / "c")[0]["shortcuts"]
    assert (found["shape"], found["chance"], found["suspicious"]) == (1, 0.5, True)
    assert found["format"] <= 0.6


def test_split_keeps_relatives_together_and_carries_metadata(run, tmp_path):
    root = class_folders(tmp_path / "c", {"Normal:healthy-skin": 10, "Mange:mange": 10})
    save(root / "Normal" / "more" / "1.jpg", ImageOps.mirror(picture(1)))
    for seed in (2, 3, 4):
        (root / "Normal" / f"{seed}.json").write_text('{"farm": "=F1", "gps": {"lat": -1.5}}')
    command = ("dataset", "split", root, "--label", "Mange=other-condition", "--folds", 3, "-o")
    assert run(*command, tmp_path / "a").code == run(*command, tmp_path / "b").code == 0
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    assert "'=F1" in (tmp_path / "a" / "manifest.csv").read_text()

    validated = []
    for name in ("manifest", "fold-1", "fold-2", "fold-3"):
        photos = read_collection(tmp_path / "a" / f"{name}.csv").photos
        by_origin = {photo.metadata["original_path"]: photo for photo in photos}
        assert len(by_origin) == 21
        assert by_origin["Normal/1.jpg"].split == by_origin["Normal/more/1.jpg"].split
        assert len({by_origin[f"Normal/{seed}.jpg"].split for seed in (2, 3, 4)}) == 1
        validated += [photo.name for photo in photos if photo.split == "val" and name != "manifest"]
    assert sorted(validated) == sorted(photo.name for photo in photos if photo.split != "test")
    assert (
        by_origin["Normal/2.jpg"].metadata.items() >= {"farm_id": "=F1", "latitude": "-1.5"}.items()
    )
    assert by_origin["Mange/11.jpg"].label.name == "mange"
    assert "not empty" in run(*command, tmp_path / "a").err
    assert "inside the collection" in run(*command, root / "split").err

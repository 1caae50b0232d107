import dataclasses
import json
import shutil

import pytest

from herdlens.dataset.collection import read_collection
from herdlens.errors import CollectionError, TrainingError
from herdlens.files.progress import no_progress
from herdlens.screening.model import Model
from herdlens.training.config import settings
from herdlens.training.config.recipes import RECIPES
from herdlens.training.data.split import prepare
from herdlens.training.run_folder import Run, check_free, record_run


def test_each_photo_is_held_out_by_one_pass_and_no_test_photo_is_used(photos):
    split = prepare(read_collection(photos).photos, "all", 0, no_progress, print)
    pool = sorted(photo.path for photo in split.part("train") + split.part("val"))
    folds = split.cross_validation_splits(3, seed=0)
    assert sorted(photo.path for fold in folds for photo in fold.part("val")) == pool
    for fold in folds:
        assert sorted(photo.path for photo in fold.part("train") + fold.part("val")) == pool


def test_a_fold_is_never_empty(photos):
    split = prepare(read_collection(photos).photos, "all", 0, no_progress, print)
    few = [[p for p in split.part("train") if p.label == label][:3] for label in split.classes()]
    split, refused = dataclasses.replace(split, photos=[p for each in few for p in each]), 0
    for seed in range(100):
        try:
            assert all(fold.part("val") for fold in split.cross_validation_splits(4, seed))
        except CollectionError:
            refused += 1
    assert 0 < refused < 100


def test_a_held_out_source_is_absent_from_training_and_so_are_its_copies(photos):
    split = prepare(read_collection(photos).photos, "all", 0, no_progress, print)
    pool = split.part("train") + split.part("val")
    pool = [dataclasses.replace(p, metadata={"source": f"s{n % 3}"}) for n, p in enumerate(pool)]
    groups = {photo.path: number for number, photo in enumerate(pool)} | {pool[1].path: 0}
    split = dataclasses.replace(split, photos=pool, groups=groups)
    for fold in split.folds(3, seed=0, by="Source"):
        held, rest = fold.part("test"), fold.part("train") + fold.part("val")
        assert len(held) == 11
        assert {p.metadata["source"] for p in held}.isdisjoint(p.metadata["source"] for p in rest)
        assert {groups[p.path] for p in held}.isdisjoint(groups[p.path] for p in rest)
    with pytest.raises(CollectionError, match="too few values of source for 4 folds"):
        split.folds(4, seed=0, by="source")
    with pytest.raises(CollectionError, match="The columns are: source"):
        split.folds(3, seed=0, by="farm")


def test_hold_out_needs_folds(run, photos, tmp_path):
    outcome = run("train", photos, "--recipe=debug", "--hold-out=source", "-o", tmp_path)
    assert "add --folds" in outcome.words


def test_a_run_is_not_resumed_on_other_folds(photos, tmp_path):
    split = prepare(read_collection(photos).photos, "all", 0, no_progress, print)
    record_run(tmp_path, RECIPES["field"], split)
    (tmp_path / "held-out-1.pt").touch()
    check_free(tmp_path, RECIPES["field"], split)
    farms = {path: number // 2 for number, path in enumerate(split.groups)}
    with pytest.raises(TrainingError, match="other folds"):
        check_free(tmp_path, RECIPES["field"], dataclasses.replace(split, groups=farms))


def test_a_network_read_back_still_asks_for_a_pretrained_finder(debug_run, tmp_path):
    folder = shutil.copytree(debug_run, tmp_path / "run")
    record = json.loads((folder / "run.json").read_text())
    record["recipe"]["pretrained"] = True
    (folder / "run.json").write_text(json.dumps(record))
    assert Run(folder).network().recipe.pretrained


def test_the_field_recipe_is_trained_and_exported_but_not_pruned(run, photos, tmp_path):
    tiny = ("backbone=test_vit", "pretrained=false", "input_size=64", "smallest_size=32")
    options = [
        f"--set={setting}" for setting in (*tiny, "passes=2", "augmentation.finder=test_vit")
    ]
    trained = run("train", photos, "--recipe", "field", "--epochs=1", *options, "-o", tmp_path)
    assert "Calibrating on 33 photos, each by the pass that never saw it" in trained.words
    metadata = Model(tmp_path / "model.onnx").metadata
    assert sum(metadata.card.training_photos.values()) == 33
    assert metadata.training_hashes == metadata.calibration_hashes
    exported = run("export", tmp_path, "--format=onnx-fp16", "-o", tmp_path / "half.onnx")
    assert exported.code == 0, exported.words
    pruned = run("export", tmp_path, "--format=onnx-int8", "--prune=0.3", "-o", tmp_path / "p.onnx")
    assert "learned from its val photos too" in pruned.words


@pytest.mark.parametrize(
    ("recipe", "values", "cause"),
    [
        ("field", {"passes": 1}, "2 or more passes"),
        ("field", {"smallest_size": 224}, "smallest_size must be from 32 to 223"),
        ("adapt", {"cross_fit": True, "passes": 2}, "not for adapting"),
        ("field", {"distillation": {"teacher": "test_vit"}}, "not for cross_fit"),
        ("ensemble", {"cross_fit": True, "passes": 2}, "members cannot cross_fit"),
    ],
)
def test_settings_that_would_spoil_the_thresholds_are_refused(recipe, values, cause):
    with pytest.raises(TrainingError, match=cause):
        settings.changed(RECIPES[recipe], values)

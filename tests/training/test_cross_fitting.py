import pytest

from herdlens.dataset.collection import read_collection
from herdlens.errors import TrainingError
from herdlens.screening.model import Model
from herdlens.training import settings
from herdlens.training.preparation import prepare
from herdlens.training.recipes import RECIPES
from herdlens.training.trainer import Context


def test_each_photo_is_held_out_by_one_pass_and_no_test_photo_is_used(photos):
    split = prepare(read_collection(photos).photos, "all", 0, Context())
    pool = sorted(photo.path for photo in split.part("train") + split.part("val"))
    folds = split.crossed(3, seed=0)
    assert sorted(photo.path for fold in folds for photo in fold.part("val")) == pool
    for fold in folds:
        assert sorted(photo.path for photo in fold.part("train") + fold.part("val")) == pool


def test_the_field_recipe_is_trained_and_exported_but_not_pruned(run, photos, tmp_path):
    tiny = (
        "backbone=test_vit",
        "pretrained=false",
        "input_size=64",
        "smallest_size=32",
        "passes=2",
    )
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
        ("ensemble", {"cross_fit": True, "passes": 2}, "members cannot cross_fit"),
    ],
)
def test_settings_that_would_spoil_the_thresholds_are_refused(recipe, values, cause):
    with pytest.raises(TrainingError, match=cause):
        settings.changed(RECIPES[recipe], values)

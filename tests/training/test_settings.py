import dataclasses
import json

import pytest

from herdlens.errors import HerdlensError
from herdlens.training.config import settings
from herdlens.training.config.recipes import RECIPES
from herdlens.training.config.schema import AffineAugmentation


def resolve(*flags):
    return settings.resolve([settings.from_flags(flags)])


def test_no_recipe_adapts_and_a_backbone_is_fine_tuned():
    assert resolve() == RECIPES["adapt"]
    custom = resolve("backbone=efficientnet_b0.ra_in1k")
    assert (custom.backbone, custom.trained_blocks) == ("efficientnet_b0.ra_in1k", 4)


def test_flags_override_a_file_which_overrides_its_recipe(tmp_path):
    text = 'recipe = "vit"\r\nepochs = 3\r\nhead_lr = 1\r\n[augmentation]\r\nflip = false\r\n'
    (tmp_path / "mine.toml").write_text(text, "utf-8-sig")
    found = settings.resolve(
        [settings.from_file(tmp_path / "mine.toml"), settings.from_flags(["epochs=5"])]
    )
    changes = {"epochs": 5, "head_lr": 1, "augmentation": AffineAugmentation(max_degrees=10)}
    assert found == dataclasses.replace(RECIPES["vit"], **changes)


def test_flags_are_checked_together():
    found = resolve("augmentation.min_crop=0.05", "augmentation.min_close_up=0.02").augmentation
    assert (found.min_crop, found.min_close_up) == (0.05, 0.02)


def test_an_ensembles_settings_go_to_each_member():
    assert [member.epochs for member in resolve("recipe=ensemble", "epochs=2").members] == [2] * 3


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("epoch=3", "no setting 'epoch'. Did you mean epochs"),
        ("lr=0.1", "no setting 'lr'. Did you mean head_lr or backbone_lr"),
        ("augmentation.flip=true", "no setting 'augmentation.flip'"),
        ("augmentation=none", "augmentation is a table"),
        ("augmentation.kind=wild", "kind must be farm or affine"),
        ("epochs=2.5", "epochs must be a valid integer, not 2.5"),
        ("epochs=true", "epochs must be a valid integer"),
        ("epochs=0", "epochs must be from 1 to 10,000, not 0"),
        ("head_lr=nan", "head_lr must be from 0 to 10"),
        ("head_lr=0,001", "head_lr must be a valid number, not '0,001'"),
        ("pretrained=no", "pretrained must be true or false"),
        ("optimiser=adam", "optimiser must be 'adamw' or 'sgd'"),
        ("trained_blocks=most", "trained_blocks must be a valid integer or 'all'"),
        ("recipe=yolo", "there is no recipe 'yolo'"),
        ("epochs", "must be KEY=VALUE"),
    ],
)
def test_a_wrong_setting_is_refused_by_name(flag, message):
    with pytest.raises(HerdlensError, match=message):
        resolve(flag)


def test_a_files_faults_name_the_file(run, photos, tmp_path):
    for text, message in (("epochz = 3", "no setting 'epochz'"), ("epochs: 3", "is not TOML")):
        (tmp_path / "mine.toml").write_text(text)
        outcome = run("train", photos, "--settings", tmp_path / "mine.toml", "-o", tmp_path / "run")
        assert (outcome.code, "mine.toml" in outcome.words, message in outcome.words) == (
            2,
            True,
            True,
        )


@pytest.mark.parametrize("name", RECIPES)
def test_a_recorded_recipe_reads_back(name):
    record = json.loads(json.dumps(dataclasses.asdict(RECIPES[name])))
    assert settings.from_record(record) == RECIPES[name]

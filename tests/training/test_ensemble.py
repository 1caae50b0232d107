import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import binomtest

from herdlens.training.ensemble.ablation import ablate
from herdlens.training.ensemble.weighted_mean import search_weights


def members(*skills):
    rng = np.random.default_rng(0)
    truth = rng.integers(4, size=600)
    logits = [skill * np.eye(4)[truth] + rng.normal(size=(600, 4)) for skill in skills]
    return softmax(np.array(logits), axis=2), truth


def test_the_weights_favour_the_better_member_within_the_grid():
    weights = search_weights(*members(0, 2, 1))
    assert (weights[0], weights[1], sum(weights)) == pytest.approx((0.1, 0.5, 1))


def test_the_ablation_finds_the_member_that_matters_and_judges_temperature_by_loss():
    chances, truth = members(0, 3, 0.5)
    found = ablate("abc", chances, [0.2, 0.5, 0.3], 0.4, truth, np.arange(600))
    rows = {row.name: row for row in found}
    assert rows["no calibration"].accuracy == rows["ensemble"].accuracy
    assert rows["no calibration"].calibration_error > rows["ensemble"].calibration_error
    assert (rows["no calibration"].tested, rows["no calibration"].p < 0.01) == ("log loss", True)
    assert rows["without b"].p < 1e-6
    whole = np.average(chances, 0, [0.2, 0.5, 0.3]).argmax(1) == truth
    alone = chances[1].argmax(1) == truth
    assert rows["b alone"].accuracy == alone.mean()
    assert (
        rows["b alone"].p >= binomtest((whole & ~alone).sum(), (whole != alone).sum()).pvalue - 1e-9
    )


def test_only_a_member_with_the_same_photos_is_reused(run, photos, debug_run, trained, tmp_path):
    command = ("train", photos, "-o", tmp_path, "--set=input_size=64", "--recipe")
    assert "a run of debug, not of vgg16" in run(*command, "ensemble", "--reuse", debug_run).words
    assert "--reuse is for" in run(*command, "debug", "--reuse", debug_run).words
    member = trained(recipe="debug", name="vgg16", epochs=1)
    other = ("train", photos / "train", *command[2:], "ensemble", "--reuse", member)
    assert "had other train or val photos" in run(*other).words

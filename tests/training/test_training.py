import csv
import dataclasses
import json

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pictures import LABELS, class_folders, picture, save
from PIL import Image
from scipy.special import softmax

import herdlens
from herdlens.dataset.collection import read_collection
from herdlens.dataset.run_marker import MARKER
from herdlens.screening.metadata import OutputLabels, Thresholds
from herdlens.screening.model import open_session
from herdlens.screening.perceptual_hash import HashIndex, perceptual_hash
from herdlens.training.config.recipes import DEBUG
from herdlens.training.config.schema import CalibrationTargets
from herdlens.training.engine.calibration import calibrate
from herdlens.training.export.onnx_graph import export_network
from herdlens.training.export.rules import Rules
from herdlens.training.models import param_groups
from herdlens.training.models.network import Network

CLASSES = tuple(LABELS.values())


def test_from_a_leaking_split_to_a_model_that_screens(run, tmp_path):
    counts = {"train/Normal:healthy-skin": 20, "train/Lumpy Skin:lsd-skin": 20, "train/mange": 20}
    photos = class_folders(tmp_path / "photos", counts)
    save(photos / "test" / "Normal" / "copy.jpg", picture(1).resize((280, 200)))
    (photos / "train" / "Normal" / "broken.jpg").touch()
    mange = 'mange = { class = "other-condition", title = "Mange", advice = "Treat the {herd}." }'
    (photos / "labels.toml").write_text(mange)
    command = ("train", photos, "--recipe", "debug", "-o")
    outcome = run(*command, tmp_path / "run")
    assert outcome.code == 0
    assert "dropped 1 train photos" in outcome.words
    assert "broken.jpg: the file is empty" in outcome.words

    screener = herdlens.Screener(tmp_path / "run" / "model.onnx")
    results = [screener.screen(picture(999, k)) for k in ("healthy-skin", "lsd-skin", "mange")]
    assert [result.finding for result in results] == ["no-signs", "lsd", "other-condition"]
    assert results[2].reason == "mange"
    assert ["Mange: Treat the {herd}." in r.advice for r in results] == [False, False, True]
    mangy = save(tmp_path / "mangy.png", picture(999, "mange"))
    assert "Mange: Treat the {herd}." in run("screen", mangy, "--model", screener.model.path).words
    seen = HashIndex(screener.model.metadata.training_hashes)
    used = read_collection(tmp_path / "run" / "split.csv").photos
    assert len(used) == 60
    for photo in used:
        assert (perceptual_hash(Image.open(photo.path)) in seen) == (photo.split == "train")
    assert json.loads((tmp_path / "run" / "run.json").read_text())["recipe"]["name"] == "debug"
    assert "left alone" in run(*command, tmp_path / "run", "--seed", 1).err
    assert (tmp_path / "run" / MARKER).exists()
    with (tmp_path / "run" / "split.csv").open("a") as split:
        split.write("my note\n")
    assert "split.csv has been changed" in run(*command, tmp_path / "run").err


def test_training_needs_healthy_and_sick_photos(run, tmp_path):
    photos = class_folders(tmp_path / "photos", {"healthy-skin": 2})
    assert "both healthy and sick" in run("train", photos, "-o", tmp_path / "run").err


def test_missing_pretrained_weights_are_an_error(run, photos, monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    outcome = run("train", photos, "--recipe", "mobilenetv2", "-o", tmp_path / "run")
    assert outcome.code == 2
    assert "cannot load the pretrained weights of mobilenetv2_100.ra_in1k" in outcome.words
    assert not (tmp_path / "run").exists()


def test_a_run_keeps_its_curves_and_record_and_is_not_trained_twice(run, photos, debug_run):
    record = json.loads((debug_run / "run.json").read_text())
    assert record["recipe"]["epochs"] == 4
    assert len(record["training_photos_sha256"]) == len(record["validation_photos_sha256"]) == 64
    rows = list(csv.DictReader((debug_run / "curves.csv").read_text().splitlines()))
    assert [row["epoch"] for row in rows] == ["1", "2", "3", "4"] * 2
    assert float(rows[3]["train_loss"]) < float(rows[0]["train_loss"])
    assert float(rows[3]["val_accuracy"]) == 1
    assert float(rows[3]["val_loss"]) < 0.45  # Chance is 1.1, and smoothing allows 0.29 at best.
    assert Image.open(debug_run / "curves.png").width > 1000
    again = run("train", photos, "--recipe", "debug", "--epochs", 4, "-o", debug_run)
    assert (again.code, "already finished" in again.words) == (0, True)


def test_a_folder_with_other_photos_or_files_is_left_alone(run, debug_run, tmp_path):
    others = class_folders(tmp_path / "photos", {"lsd-skin": 5, "healthy-skin": 5}, 500)
    command = ("train", others, "--recipe", "debug", "--epochs", 4, "-o")
    assert "a run with other photos" in run(*command, debug_run).words
    (tmp_path / "model.onnx").write_text("mine")
    assert "files of something else" in run(*command, tmp_path).words
    assert (tmp_path / "model.onnx").read_text() == "mine"


@pytest.mark.parametrize("option", ["--seeds", "--folds"])
def test_repeats_give_a_mean_and_a_spread(run, photos, tmp_path, option):
    outcome = run("train", photos, "--recipe", "debug", "--epochs", 1, option, 2, "-o", tmp_path)
    assert "Mean SD" in outcome.words
    for figure in json.loads((tmp_path / "summary.json").read_text())["figures"].values():
        values = list(figure["runs"].values())
        assert (figure["mean"], figure["sd"]) == pytest.approx(
            (np.mean(values), np.std(values, ddof=1))
        )
    first, second = (
        {photo.path.name for photo in read_collection(split).photos if photo.split == "test"}
        for split in tmp_path.glob("*/split.csv")
    )
    if option == "--seeds":
        assert first == second
    else:
        assert first.isdisjoint(second)
        assert first | second == {p.name for p in photos.rglob("*.jpg") if "test" not in p.parts}


@pytest.mark.parametrize(
    "backbone",
    ["test_convnext", "mobilenetv3_small_050", "poolformer_s12", "swin_tiny_patch4_window7_224"],
)
def test_any_timm_layout_gives_logits_and_a_map(backbone):
    for top_patches in (0, 8):
        recipe = dataclasses.replace(DEBUG, backbone=backbone, top_patches=top_patches)
        network = Network(recipe, 3)
        assert "the backbone from" in param_groups.summary(network)
        logits, evidence, _ = network(torch.zeros(2, 64, 64, 3))
        assert (logits.shape, evidence.shape) == ((2, 3), (2, 3, 2, 2))


def test_the_quantised_graph_agrees_with_its_network():
    torch.manual_seed(0)
    network = Network(DEBUG, 3).eval()
    torch.nn.init.normal_(network.photo_head.weight, std=0.2)
    graph = export_network(network, 64)
    assert any(tensor.name.endswith(".int8") for tensor in graph.graph.initializer)
    pixels = np.array(picture(size=(64, 64)))
    (logits,) = open_session(graph.SerializeToString()).run(["logits"], {"photo": pixels})
    expected = network(torch.from_numpy(pixels)[None])[0][0].detach()
    np.testing.assert_allclose(logits, expected, atol=0.05)


def test_calibration_recovers_a_temperature_and_bounds_missed_cases():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 6, (4000, 5))
    chances = softmax(logits, axis=1)
    truth = np.array([rng.choice(5, p=row) for row in chances])
    found = calibrate(
        2 * logits, [CLASSES[index] for index in truth], CLASSES, CalibrationTargets()
    )
    assert found.temperature == pytest.approx(2, abs=0.15)
    risk = chances[:, [0, 1, 3]].sum(1)
    assert (risk[truth < 2] < found.clear).mean() <= CalibrationTargets().diseased_cleared


@given(st.lists(st.floats(-8, 8), min_size=5, max_size=5), st.sampled_from([50, 500]))
def test_a_photo_is_cleared_only_when_sound_and_low_in_risk(logits, short_side):
    photo = torch.from_numpy(np.array(picture(size=(224, 224))))
    labels = OutputLabels()
    finding, _, _, _, chances, *_ = Rules(CLASSES, Thresholds(), labels)(
        photo, torch.tensor(short_side), torch.tensor(logits), torch.zeros(5, 2, 2)
    )
    if labels.finding[finding] in ("no-signs", "not-cattle"):
        assert short_side == 500
        assert chances[:3].sum() < Thresholds().clear
    if chances[:2].max() > 0.51:
        assert labels.finding[finding] in ("lsd", "fmd")

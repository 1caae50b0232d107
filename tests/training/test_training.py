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
from herdlens.dataset.hashes import SeenPhotos, perceptual_hash
from herdlens.errors import TrainingError
from herdlens.screening.findings import FINDINGS
from herdlens.screening.metadata import Thresholds
from herdlens.screening.model import open_session
from herdlens.training.batches import Batches
from herdlens.training.calibration import calibrate
from herdlens.training.model_file import network_graph
from herdlens.training.network import Network
from herdlens.training.recipes import RECIPES, Targets
from herdlens.training.rules import Rules
from herdlens.training.trainer import fit, fit_averaged

DEBUG = RECIPES["debug"]
CLASSES = tuple(LABELS.values())


def test_from_a_leaking_split_to_a_model_that_screens(run, tmp_path):
    counts = {"train/Normal:healthy-skin": 20, "train/Lumpy Skin:lsd-skin": 20, "train/mange": 20}
    photos = class_folders(tmp_path / "photos", counts)
    save(photos / "test" / "Normal" / "copy.jpg", picture(1).resize((280, 200)))
    (photos / "train" / "Normal" / "broken.jpg").touch()
    command = ("train", photos, "--recipe", "debug", "--label", "mange=other-condition", "-o")
    outcome = run(*command, tmp_path / "run")
    assert outcome.code == 0
    assert "dropped 1 train photos" in outcome.words
    assert "broken.jpg: the file is empty" in outcome.words

    screener = herdlens.Screener(tmp_path / "run" / "model.onnx")
    results = [screener.screen(picture(999, k)) for k in ("healthy-skin", "lsd-skin", "mange")]
    assert [result.finding for result in results] == ["no-signs", "lsd", "other-condition"]
    assert results[2].reason == "mange"
    seen = SeenPhotos(screener.model.metadata.training_hashes)
    used = read_collection(tmp_path / "run" / "split.csv").photos
    assert len(used) == 60
    for photo in used:
        assert (perceptual_hash(Image.open(photo.path)) in seen) == (photo.split == "train")
    assert json.loads((tmp_path / "run" / "run.json").read_text())["recipe"]["name"] == "debug"
    assert "left alone" in run(*command, tmp_path / "run", "--seed", 1).err


def test_training_needs_healthy_and_sick_photos(run, tmp_path):
    photos = class_folders(tmp_path / "photos", {"healthy-skin": 2})
    assert "both healthy and sick" in run("train", photos, "-o", tmp_path / "run").err


def test_a_resumed_run_ends_with_the_same_weights(tmp_path):
    photos = read_collection(class_folders(tmp_path, {"lsd-skin": 8, "healthy-skin": 8})).photos
    batches = Batches(photos, CLASSES, DEBUG)

    def train(name, on_step=lambda done: None):
        torch.manual_seed(0)
        network = Network(DEBUG, len(CLASSES))
        return fit(network, batches, tmp_path / name, on_step), network.state_dict()

    with pytest.raises(ZeroDivisionError):
        train("stopped.pt", lambda done: 1 / (done - 5))
    steps = []
    resumed, unbroken = train("stopped.pt", steps.append), train("unbroken.pt")
    assert steps[0] == 5
    torch.testing.assert_close(resumed, unbroken, rtol=0, atol=0)


def test_passes_differ_and_are_averaged(tmp_path):
    photos = read_collection(class_folders(tmp_path, {"lsd-skin": 4, "healthy-skin": 4})).photos
    network = Network(DEBUG, len(CLASSES))
    fit_averaged(network, [Batches(photos, CLASSES, DEBUG, number) for number in (0, 1)], tmp_path)
    first, second = (
        torch.load(path)["network"]["photo_head.weight"] for path in tmp_path.glob("*.pt")
    )
    assert not torch.equal(first, second)
    torch.testing.assert_close(network.photo_head.weight.data, (first + second) / 2)


def test_missing_pretrained_weights_are_an_error(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(TrainingError, match="pretrained weights of test_vit"):
        Network(dataclasses.replace(DEBUG, pretrained=True), 2)


def test_the_quantised_graph_agrees_with_its_network():
    torch.manual_seed(0)
    network = Network(DEBUG, 3).eval()
    torch.nn.init.normal_(network.photo_head.weight, std=0.2)
    graph = network_graph(network, 64)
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
    found = calibrate(2 * logits, [CLASSES[index] for index in truth], CLASSES, Targets())
    assert found.temperature == pytest.approx(2, abs=0.15)
    risk = chances[:, [0, 1, 3]].sum(1)
    assert (risk[truth < 2] < found.clear).mean() <= Targets().diseased_cleared


@given(st.lists(st.floats(-8, 8), min_size=5, max_size=5), st.sampled_from([50, 500]))
def test_a_photo_is_cleared_only_when_sound_and_low_in_risk(logits, short_side):
    photo = torch.from_numpy(np.array(picture(size=(224, 224))))
    finding, _, _, _, chances, *_ = Rules(CLASSES, Thresholds())(
        photo, torch.tensor(short_side), torch.tensor(logits), torch.zeros(5, 2, 2)
    )
    if FINDINGS[finding] in ("no-signs", "not-cattle"):
        assert short_side == 500
        assert chances[:3].sum() < Thresholds().clear
    if chances[:2].max() > 0.51:
        assert FINDINGS[finding] in ("lsd", "fmd")

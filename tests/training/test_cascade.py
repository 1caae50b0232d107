import json
import re

import numpy as np
import pytest
import torch
from pictures import LABELS, picture

from herdlens.screening.metadata import Thresholds
from herdlens.screening.model import Model, open_session
from herdlens.training.cascade import Cascade, Gate
from herdlens.training.model_file import network_graph
from herdlens.training.network import Network
from herdlens.training.recipes import DEBUG
from herdlens.training.rules import Rules

CLASSES = [LABELS["healthy-skin"], LABELS["lsd-skin"]]
PHOTO = np.array(picture(size=(64, 64)))


def saying(lsd):
    network = Network(DEBUG, 2)
    network.photo_head.bias.data = torch.tensor([1 - lsd, lsd]).log()
    return network


def cascade(expert, scout):
    gate = Gate(expert_temperature=1, scout_temperature=1, temperature=2, doubt=0.02)
    return Cascade(saying(expert), saying(scout), CLASSES, gate)


def chance_of_lsd(network):
    with torch.no_grad():
        logits, evidence, _ = network(torch.tensor(PHOTO)[None])
        rules = Rules(CLASSES, Thresholds(temperature=2))
        return float(rules(torch.tensor(PHOTO), torch.tensor(500), logits[0], evidence[0])[4][0])


def test_the_scout_answers_alone_only_when_sure_that_no_vet_is_needed():
    assert chance_of_lsd(cascade(expert=0.9, scout=0.01)) == pytest.approx(0.01, abs=1e-4)
    assert chance_of_lsd(cascade(expert=0.9, scout=0.03)) > 0.6
    assert chance_of_lsd(cascade(expert=0.01, scout=0.999)) < 0.4


def test_the_exported_graph_branches_as_the_network_does_and_names_no_path():
    network = cascade(expert=0.9, scout=0.02)
    # The sign of this feature decides which side of the gate a photo falls.
    photos = [PHOTO, 255 - PHOTO]
    with torch.no_grad():
        first, second = network.scout(torch.tensor(np.stack(photos)))[2]
        slope = (first - second) / (first - second).square().sum()
        network.scout.photo_head.weight[1] = slope
        network.scout.photo_head.bias[1] -= slope @ (first + second) / 2
        expected = [network(torch.tensor(photo)[None])[0][0] for photo in photos]
    assert [bool(logits.argmax()) for logits in expected] == [True, False]
    graph = network_graph(network, 64, "fp32").SerializeToString()
    found = [open_session(graph).run(["logits"], {"photo": photo})[0] for photo in photos]
    np.testing.assert_allclose(found, expected, atol=1e-3)
    assert not re.search(rb"\w\.py\b", graph)


def test_a_cascade_is_trained_and_exported_but_not_pruned(run, photos, tmp_path):
    tiny = ("backbone=test_vit", "pretrained=false", "input_size=64", "epochs=1", "passes=1")
    settings = [f"--set={setting}" for setting in (*tiny, "augmentation.finder=test_vit")]
    trained = run("train", photos, "--recipe", "cascade", *settings, "-o", tmp_path)
    assert "of the val photos alone" in trained.words
    gate = json.loads((tmp_path / "ensemble.json").read_text())["gate"]
    assert 0 < gate["doubt"] <= Model(tmp_path / "model.onnx").metadata.thresholds.clear
    export = ("export", tmp_path, "--format=onnx-fp16", "-o", tmp_path / "half.onnx")
    assert "--prune its expert or its scout" in run(*export, "--prune=0.3").words
    run(*export)
    assert Model(tmp_path / "half.onnx").metadata.name == "cascade"

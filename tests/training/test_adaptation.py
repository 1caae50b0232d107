import shutil
from collections import Counter

import numpy as np
import pytest
import torch
from pictures import LABELS, picture

import herdlens
from herdlens.dataset.collection import read_collection
from herdlens.screening.decoding.decode import decode, thumbnail
from herdlens.screening.perceptual_hash import HashIndex, perceptual_hash
from herdlens.training.config.recipes import ADAPT
from herdlens.training.models.adapter import KEPT, AdaptedNetwork
from herdlens.training.models.built_in import load_built_in
from herdlens.training.run import fit_centroids


def test_the_recovered_network_is_the_built_in_one(built_in):
    pixels = np.array(picture(size=(224, 224)))
    with torch.no_grad():
        logits, _, embedding = load_built_in()[0](torch.tensor(pixels)[None])
    prediction = built_in.model.predict(pixels, 224)
    chances = (logits[0] / built_in.model.metadata.thresholds.temperature).softmax(0)
    np.testing.assert_allclose(chances, list(prediction.class_probabilities.values()), atol=1e-4)
    np.testing.assert_allclose(embedding[0], prediction.embedding, atol=1e-3)


def test_new_heads_cannot_move_not_cattle_and_a_dropped_disease_stays_flagged(built_in):
    taught = [LABELS["healthy-skin"], LABELS["lsd-skin"]]
    network, photos = AdaptedNetwork(ADAPT, [*KEPT, *taught], taught), torch.zeros(1, 224, 224, 3)
    torch.nn.init.normal_(network.photo_head.weight)
    with torch.no_grad():
        new, old = network(photos)[0][0], load_built_in()[0](photos)[0][0]
    names = [label.name for label in built_in.model.metadata.classes]
    dropped = [names.index(name) for name in ("fmd-foot", "fmd-mouth", "other-condition")]
    expected = [old[names.index("not-cattle")], old[dropped].logsumexp(0)]
    assert new[:2].tolist() == pytest.approx(torch.stack(expected).tolist(), abs=1e-5)
    assert abs(new[3] - old[names.index("lsd-skin")]) > 0.1


def test_new_heads_speak_on_a_rejected_picture_only_if_it_is_like_their_photos(photos, built_in):
    train = read_collection(photos / "train").photos  # Drawings, which are not cattle.
    classes = [*KEPT, *dict.fromkeys(photo.label for photo in train)]
    network = AdaptedNetwork(ADAPT, classes, classes[2:]).eval()
    results = built_in.screen_many(photo.path for photo in train)
    rejected = max(results, key=lambda result: result.probabilities["not-cattle"])
    drawing = torch.tensor(decode(rejected.path, 224).pixels)[None]

    def correction():
        with torch.no_grad():
            before = network(drawing)[0][0, 2]
            network.photo_head.bias += 1
            return float(network(drawing)[0][0, 2] - before)

    assert correction() < 0.3
    fit_centroids(network, train, classes)
    assert correction() > 0.7


def test_adapting_learns_a_new_class_and_still_rejects_other_pictures(
    run, shared, built_in, tmp_path
):
    source = shared / "cattle-photos"
    # Healthy hooves stand in for a condition that the built-in model has never been told of.
    for name, kind in (("healthy", "healthy-skin"), ("lsd", "lsd-skin"), ("rot", "healthy-foot")):
        (tmp_path / "photos" / name).mkdir(parents=True)
        for path in sorted((source / "train" / kind).iterdir())[:20]:
            shutil.copy(path, tmp_path / "photos" / name)
    command = ("train", tmp_path / "photos", "--label", "rot=other-condition")
    outcome = run(*command, "-o", tmp_path / "run")
    assert "With no photos of FMD, the model will not name it" in outcome.words
    assert "The built-in model was trained on 9 of the val photos" in outcome.words
    screener = herdlens.Screener(tmp_path / "run" / "model.onnx")
    assert screener.model.metadata.thresholds == built_in.model.metadata.thresholds
    pruned = run(
        "export", tmp_path / "run", "--format=onnx-int8", "--prune=0.3", "-o", tmp_path / "p.onnx"
    )
    assert "would forget fmd and not-cattle" in pruned.words

    def results(kind, step=1):
        return list(screener.screen_many(sorted((source / "val" / kind).iterdir())[::step]))

    assert Counter(result.reason for result in results("healthy-foot"))["rot"] >= 6
    assert Counter(result.finding for result in results("not-cattle", 5))["not-cattle"] >= 24
    for result in results("fmd-mouth", 3):
        assert result.probabilities["fmd"] is None
        assert result.finding not in ("no-signs", "not-cattle")
    unused = thumbnail(next((source / "train" / "not-cattle").iterdir()), 512)
    assert perceptual_hash(unused) in HashIndex(screener.model.metadata.training_hashes)

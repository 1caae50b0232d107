import dataclasses

import numpy as np
import pytest
import torch
from pictures import LABELS, toy_cascade

from herdlens.screening.model import Model, open_session
from herdlens.training.config.recipes import DEBUG
from herdlens.training.data.loaders import Batch
from herdlens.training.engine.distillation import TeacherOutputs
from herdlens.training.export.onnx_graph import export_network, named_weights
from herdlens.training.models.network import PROJECTED, Network

TINY = (
    "pretrained=false",
    "input_size=64",
    "smallest_size=0",
    "passes=1",
    "epochs=1",
    "augmentation.finder=test_vit",
    "distillation.teacher=test_vit",
    "distillation.epochs=1",
    "distillation.smallest_size=0",
)


def scene(red=None, strength=255):
    """A green photo, with a red square at (top, left, side)."""
    pixels = np.full((128, 128, 3), (0, 255, 0), np.uint8)
    if red:
        top, left, side = red
        pixels[top : top + side, left : left + side] = (strength, 255 - strength, 0)
    return pixels


@pytest.fixture(scope="module")
def cascade():
    return toy_cascade()


@pytest.fixture(scope="module")
def graph(cascade):
    return export_network(cascade, 128, "fp32")


@pytest.mark.parametrize(
    ("red", "looks", "sick"),
    [(None, 0, False), ((0, 0, 128), 1, True), ((0, 72, 56), 2, True), ((64, 0, 64), 2, True)],
)
def test_the_graph_takes_only_the_looks_that_a_photo_needs(cascade, graph, red, looks, sick):
    photo = torch.tensor(scene(red))
    with torch.no_grad():
        answer, triage = cascade.start(photo)
        for number in range(looks):
            assert answer.pending
            answer = cascade.step(torch.tensor(number), answer, triage, photo)
        assert not answer.pending
        assert (answer.probabilities @ cascade.flagged > 0.25) == sick
        np.testing.assert_allclose(
            cascade(photo[None])[0][0].exp(), answer.probabilities, atol=1e-6
        )
    logits, evidence, _ = open_session(graph.SerializeToString()).run(None, {"photo": scene(red)})
    np.testing.assert_allclose(np.exp(logits), answer.probabilities, atol=1e-5)
    np.testing.assert_allclose(evidence, answer.evidence, atol=1e-4)


def test_a_window_s_evidence_lies_where_the_window_is(cascade):
    with torch.no_grad():
        lesions = cascade(torch.tensor(scene((0, 72, 56)))[None])[1][0, 0]
    rows, columns = lesions.nonzero().T / len(lesions)
    assert rows.max() < 0.5 <= columns.min()


def test_the_graph_names_every_weight(cascade, graph):
    weights = named_weights(graph.graph)
    for name, parameter in cascade.named_parameters():
        torch.testing.assert_close(weights[name], parameter)


def test_a_teacher_counts_only_for_views_of_the_whole_photo():
    settings = dataclasses.replace(DEBUG.distillation, teacher="test_vit")
    student = Network(dataclasses.replace(DEBUG, distillation=settings), 3)
    logits, embeddings = torch.randn(2, 3), torch.randn(2, student.projection.in_features)
    batch = Batch(None, None, torch.tensor([1, 0]), torch.tensor([True, False]))
    agreeing = TeacherOutputs(logits.flip(0), student.projection(embeddings).flip(0))
    differing = TeacherOutputs(-logits.flip(0), torch.ones(2, PROJECTED))
    same, other = (
        teacher.loss(student, batch, torch.ones(2), logits, embeddings).tolist()
        for teacher in (agreeing, differing)
    )
    assert same == pytest.approx([1 - settings.logit_weight, 1], abs=1e-5)
    assert other[0] > 2
    assert other[1] == 1


def test_the_cascade_recipe_runs_from_photos_to_an_export(run, photos, tmp_path):
    command = ("train", photos, "--recipe=cascade", *(f"--set={setting}" for setting in TINY))
    refused = run(*command, "--backbone=test_vit", "-o", tmp_path)
    assert "first network must be convolutional" in refused.words
    trained = run(*command, "--backbone=test_resnet", "-o", tmp_path)
    assert "Training the teacher, test_vit" in trained.words
    assert trained.code == 0, trained.words
    metadata = Model(tmp_path / "model.onnx").metadata
    assert (metadata.input_size, metadata.classes[0]) == (128, LABELS["fmd-mouth"])
    assert metadata.card.description == (
        "This model looks for signs of lumpy skin disease and foot-and-mouth disease in cattle. "
        "It joins 2 neural networks that learned from 24 photos."
    )
    exported = run("export", tmp_path, "--format=onnx-fp16", "-o", tmp_path / "half.onnx")
    assert exported.code == 0, exported.words
    pruned = run("export", tmp_path, "--format=onnx-int8", "--prune=0.3", "-o", tmp_path / "p.onnx")
    assert "prune one of its members" in pruned.words

import dataclasses
import json
import re
import shutil
import sys

import onnx
import pytest
import torch
from pictures import picture

import herdlens
from herdlens.dataset.collection import read_collection
from herdlens.training.config.recipes import ADAPT, RECIPES
from herdlens.training.data.images import load_square
from herdlens.training.deployment.pruning import prune, recover
from herdlens.training.engine.context import Context
from herdlens.training.models.adapter import KEPT, AdaptedNetwork
from herdlens.training.models.network import Network
from herdlens.training.run import fit_centroids


def exported(run, folder, output, *options):
    outcome = run(
        "export", folder, "-o", output, "--figures", output.with_suffix(".json"), *options
    )
    assert outcome.code == 0, outcome.words
    assert "Latency, ms" in outcome.words
    return json.loads(output.with_suffix(".json").read_text())["checks"]["export"]


def graph_text(path):
    """A model file without its weights, whose bytes could spell anything."""
    model = onnx.load(path)
    for tensor in model.graph.initializer:
        tensor.ClearField("raw_data")
    return model.SerializeToString()


def test_each_onnx_precision_agrees_and_is_smaller_than_the_last(run, photos, trained, tmp_path):
    folder = trained(recipe="debug", backbone="resnet10t", epochs=2, passes=1)
    sizes = []
    for form, tolerance in (("fp32", 1e-4), ("fp16", 5e-3), ("int8", 0.1)):
        output = tmp_path / f"{form}.onnx"
        check = exported(run, folder, output, "--format", f"onnx-{form}")
        assert check["greatest_difference"] < tolerance
        assert herdlens.Screener(output).screen(next(photos.rglob("*.jpg"))).confidence > 0
        assert not re.search(rb"\w\.py\b|site-packages", graph_text(output))
        sizes.append(output.stat().st_size)
    assert sizes[0] > 1.8 * sizes[1] > 3 * sizes[2]


def test_executorch_agrees_and_carries_the_metadata(run, photos, debug_run, tmp_path):
    options = ("--format", "pte", "--photos", photos / "test")
    check = exported(run, debug_run, tmp_path / "model.pte", *options)
    assert (check["same_finding"], check["errors"]) == (6, None)
    assert check["greatest_difference"] < 1e-3
    from executorch.runtime import Runtime

    (record,) = (
        Runtime.get().load_program(tmp_path / "model.pte").load_method("herdlens").execute([])
    )
    assert json.loads(bytes(record.tolist()))["input_size"] == 64


def test_executorch_names_its_extra(run, debug_run, tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "herdlens.training.deployment.pte", raising=False)
    monkeypatch.setitem(
        sys.modules, "executorch.backends.xnnpack.partition.xnnpack_partitioner", None
    )
    outcome = run("export", debug_run, "--format", "pte", "-o", tmp_path / "model.pte")
    assert 'pip install ".[mobile]"' in outcome.words


def test_a_pruned_export_is_smaller_and_recovers(run, debug_run, tmp_path):
    folder = shutil.copytree(debug_run, debug_run.with_name("to-prune"))
    whole = exported(run, folder, tmp_path / "model.onnx", "--format=onnx-fp32")
    size = (tmp_path / "model.onnx").stat().st_size
    pruned = exported(run, folder, tmp_path / "model.onnx", "--format=onnx-fp32", "--prune=0.5")
    assert (tmp_path / "model.onnx").stat().st_size < 0.85 * size
    assert pruned["errors"] <= whole["errors"]
    (recovery,) = folder.glob("pruned-*/checkpoint-1.pt")
    assert len(torch.load(recovery)["epochs"]) == 3


def test_a_pruned_adapted_network_gets_new_class_centroids(photos, tmp_path):
    train = read_collection(photos / "train").photos[::8]  # One of each class: its own centroid.
    trained = [photo.label for photo in train]
    classes = (*KEPT, *trained)
    network = AdaptedNetwork(dataclasses.replace(ADAPT, batch_size=3), classes, trained).eval()
    fit_centroids(network, train, classes)
    prune(network, 0.5)
    recover(network, classes, train, train, 1, tmp_path, Context())
    size = network.recipe.input_size
    with torch.no_grad():
        pixels = torch.stack([torch.tensor(load_square(photo, size).pixels) for photo in train])
        cosines = torch.cosine_similarity(network(pixels)[2], network.centres[len(KEPT) :])
    assert cosines.tolist() == pytest.approx([1, 1, 1], abs=1e-4)


def test_the_built_in_model_exports_with_no_run_and_no_photos(run, built_in, tmp_path):
    output = tmp_path / "built-in.onnx"
    check = exported(run, "built-in", output, "--format=onnx-fp16", "--count=3")
    assert check["same_finding"] == 3
    ours, theirs = (s.screen(picture()).prediction for s in (herdlens.Screener(output), built_in))
    assert ours.embedding == pytest.approx(theirs.embedding, abs=0.05)
    pruned = run("export", "built-in", "--format=onnx-int8", "--prune=0.3", "-o", output)
    assert (pruned.code, "needs a run's photos" in pruned.words) == (2, True)


def test_a_checkpoint_that_is_not_the_models_is_refused(run, debug_run, tmp_path):
    folder = shutil.copytree(debug_run, debug_run.with_name("mixed-up"))
    command = ("export", folder, "--format=onnx-fp32", "-o", tmp_path / "model.onnx")
    for path in folder.glob("*.pt"):
        weights = torch.load(path)["network"]
        torch.save(
            {"network": {k: v.roll(1, 0) if "head" in k else v for k, v in weights.items()}}, path
        )
    assert "do not give the answers of its model.onnx" in run(*command).words
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    assert f"{path.name} is damaged" in run(*command).words
    assert not (tmp_path / "model.onnx").exists()


@pytest.mark.parametrize("name", ["resnet50", "inceptionv3", "mobilenetv2", "dinov2"])
def test_pruning_removes_work_from_each_kind_of_network(name):
    from torch.utils.flop_counter import FlopCounterMode

    network = Network(dataclasses.replace(RECIPES[name], pretrained=False, input_size=84), 3)

    def work():
        with FlopCounterMode(display=False) as counter:
            assert network(torch.zeros(1, 84, 84, 3))[0].shape == (1, 3)
        return counter.get_total_flops()

    before = work()
    prune(network, 0.5)
    assert work() < 0.7 * before


def test_export_refuses_what_would_lose_a_file(run, debug_run, tmp_path):
    (tmp_path / "notes.onnx").write_text("mine")
    for folder, output, message in (
        (debug_run, debug_run / "model.onnx", "a run's own model"),
        (debug_run, tmp_path / "notes.onnx", "left alone"),
        (debug_run, tmp_path / "model.pte", "end its name in .onnx"),
        (tmp_path, tmp_path / "model.onnx", "not the folder of a training run"),
        (debug_run / "model.onnx", tmp_path / "model.onnx", "name its folder"),
    ):
        outcome = run("export", folder, "--format", "onnx-fp16", "-o", output)
        assert (outcome.code, message in outcome.words) == (2, True), outcome.words

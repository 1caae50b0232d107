import dataclasses
import json
import shutil
import sys

import pytest
import torch

import herdlens
from herdlens.training.config.recipes import RECIPES
from herdlens.training.deployment.pruning import prune
from herdlens.training.models.network import Network


def exported(run, folder, output, *options):
    outcome = run(
        "export", folder, "-o", output, "--figures", output.with_suffix(".json"), *options
    )
    assert outcome.code == 0, outcome.words
    assert "Latency, ms" in outcome.words
    return json.loads(output.with_suffix(".json").read_text())["checks"]["export"]


def test_each_onnx_precision_agrees_and_is_smaller_than_the_last(run, photos, trained, tmp_path):
    folder = trained(recipe="debug", backbone="resnet10t", epochs=2, passes=1)
    sizes = []
    for form, tolerance in (("fp32", 1e-4), ("fp16", 5e-3), ("int8", 0.1)):
        output = tmp_path / f"{form}.onnx"
        check = exported(run, folder, output, "--format", f"onnx-{form}")
        assert check["greatest_difference"] < tolerance
        assert herdlens.Screener(output).screen(next(photos.rglob("*.jpg"))).confidence > 0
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

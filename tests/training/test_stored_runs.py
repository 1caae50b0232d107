"""Finished runs of earlier releases still open.

A real checkpoint takes 87 MB, so `stored/` has only the names and shapes of its tensors.
"""

import json
import shutil
from pathlib import Path

import pytest
import torch

from herdlens.training.run_folder import Run

STORED = Path(__file__).parents[1] / "stored" / "adapted-run-v1"
NOT_CATTLE = 6  # Its index among the classes of the built-in model that this run adapted.


def test_an_adapted_run_of_version_1_gives_its_network(toy_model, tmp_path):
    shutil.copy(STORED / "run.json", tmp_path)
    shutil.copy(toy_model, tmp_path / "model.onnx")  # It has five classes, as the run has.
    shapes = json.loads((STORED / "checkpoint-shapes.json").read_bytes())
    state = {name: torch.zeros(()).expand(shape) for name, shape in shapes.items()}
    state |= {
        "reaches": torch.full((5,), 0.5),
        "corrected": torch.ones(5),
        "old_photo_head.bias": 20 * torch.eye(8)[NOT_CATTLE],
        "photo_head.bias": torch.full((5,), 5.0),
    }
    torch.save({"network": state}, tmp_path / "checkpoint-1.pt")

    run = Run(tmp_path)
    assert (run.recipe.name, run.recipe.epochs, run.recipe.batch_size) == ("adapt", 1, 16)
    network = run.network()
    assert network.min_cosine.tolist() == [0.5] * 5
    with torch.no_grad():
        logits, _, _ = network(torch.zeros(1, 224, 224, 3))
    # The old head rejects the picture, so the gate is shut and the new head's 5 is not added.
    assert logits[0].tolist() == pytest.approx([20] * 5, abs=1e-3)

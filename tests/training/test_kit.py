"""The kit, used as its README says by a program that has ONNX Runtime and no herdlens."""

import json
import subprocess
import sys
import zipfile

APP = """
import json, sys
from pathlib import Path

sys.modules.update(dict.fromkeys(["herdlens", "onnx", "PIL", "torch"]))  # Importing them now fails.
import numpy as np
import onnxruntime

def read(name):
    return json.loads(Path(name).read_bytes())

metadata, words = read("metadata.json"), read("data/advice.en.json")
size, labels = metadata["input_size"], metadata["output_labels"]
session = onnxruntime.InferenceSession("model.onnx")
names = [output.name for output in session.get_outputs()]
for case in read("tests/expected.json"):
    photo = np.fromfile(Path("tests", case["photo"]), np.uint8).reshape(size, size, 3)
    inputs = {"photo": photo, "short_side": np.array(case["short_side"], np.int32)}
    outputs = dict(zip(names, session.run(names, inputs)))
    for name, expected in case["outputs"].items():
        np.testing.assert_allclose(outputs[name], expected, rtol=0.01, atol=0.01)
    finding = labels["finding"][outputs["finding"]]
    flaw = labels["flaw"][outputs["flaw"]] if outputs["flaw"] >= 0 else None
    diseases = [words["diseases"][disease] for disease in metadata["diseases"]]
    advice = " ".join(words["advice"][finding]).format(
        diseases=words["disease_separator"].join(diseases),
        part=words["parts"][metadata["classes"][outputs["top_class"]]["body_part"] or "unknown"],
        remedy=words["remedies"].get(flaw),
    )
    assert (finding, advice) == (case["finding"], case["advice"]), case["picture"]
    print(flaw)
"""


def run_kit(run, source, folder):
    """Export and unpack a kit, run its cases, and return the flaws that they show."""
    outcome = run("export", source, "--format=kit", "--count=2", "-o", folder / "kit.zip")
    assert outcome.code == 0, outcome.words
    zipfile.ZipFile(folder / "kit.zip").extractall(folder)
    done = subprocess.run([sys.executable, "-c", APP], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_the_built_in_kit_runs_on_onnx_runtime_alone(run, built_in, tmp_path):
    flaws = run_kit(run, "built-in", tmp_path)
    assert flaws == ["None"] * 3 + [
        f"too {f}" for f in ("small", "dark", "bright", "blurred", "noisy")
    ]
    assert (tmp_path / "model.onnx").read_bytes() == built_in.model.path.read_bytes()
    assert built_in.model.id in (tmp_path / "README.md").read_text("utf-8")
    assert "DINOv2" in (tmp_path / "LICENCE.txt").read_text("utf-8")
    languages = {f"advice.{code}" for code in ("en", "fr", "hi", "pt", "sw", "ur")}
    assert {p.stem for p in (tmp_path / "data").iterdir()} >= {
        "animal-check",
        "findings",
        *languages,
    }
    for case in json.loads((tmp_path / "tests" / "expected.json").read_bytes()):
        assert built_in.screen(tmp_path / "tests" / case["picture"]).finding == case["finding"]


def test_a_runs_kit_holds_its_own_model(run, debug_run, tmp_path):
    assert len(run_kit(run, debug_run, tmp_path)) == 8
    assert (tmp_path / "model.onnx").read_bytes() == (debug_run / "model.onnx").read_bytes()

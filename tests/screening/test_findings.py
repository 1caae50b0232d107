"""No answer may depend on the order or the length of the table of findings."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pictures import LABELS, TINTS, picture

import herdlens
from herdlens.errors import ModelError
from herdlens.screening.findings import DISEASES, FINDINGS, FLAWS, SCORED
from herdlens.screening.metadata import Metadata, OutputLabels, Thresholds
from herdlens.training.export.rules import Rules

TESTS = Path(__file__).parents[1]
WITH_A_THIRD_DISEASE = """
import json, sys
import herdlens, pictures
from herdlens.screening.class_names import built_in_label

pictures.TINTS["bpox"] = (0.5, -1, 0.5)
pictures.LABELS["bpox"] = built_in_label("Buffalopox (skin)")
new = pictures.write_toy_model(sys.argv[1], tuple(pictures.TINTS))
answers = {}
for name, model in {"built-in": None, "stored": sys.argv[2], "new": new}.items():
    screener = herdlens.Screener(model)
    results = {kind: screener.screen(pictures.picture(0, kind)) for kind in pictures.TINTS}
    answers[name] = {kind: [r.row(), r.advice] for kind, r in results.items()}
print(json.dumps(answers))
"""


def test_a_disease_added_to_the_table_changes_no_old_answer_and_reaches_new_models(
    built_in, tmp_path
):
    package = tmp_path / "herdlens"
    built = shutil.ignore_patterns("assets", "bundle")
    shutil.copytree(Path(herdlens.__file__).parent, package, ignore=built)
    data = package / "screening" / "data"
    table, words = (
        json.loads((data / n).read_bytes()) for n in ("findings.json", "advice.en.json")
    )
    table["diseases"]["bpox"] = {"name": "Buffalopox", "abbreviation": "BP", "incubation_days": 4}
    words["diseases"]["bpox"], words["advice"]["bpox"] = "buffalopox", ["Call a vet."]
    (data / "findings.json").write_text(json.dumps(table))
    (data / "advice.en.json").write_text(json.dumps(words))
    names = data / "class_names.toml"
    aliases = '[conditions]\nbpox = ["buffalopox"]'
    names.write_text(names.read_text().replace("[conditions]", aliases))

    stored = TESTS / "stored" / "model-v1.onnx"
    done = subprocess.run(
        [sys.executable, "-c", WITH_A_THIRD_DISEASE, tmp_path / "new.onnx", stored],
        env=os.environ | {"PYTHONPATH": f"{tmp_path}{os.pathsep}{TESTS}"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    answers = json.loads(done.stdout)
    for name, screener in {"built-in": built_in, "stored": herdlens.Screener(stored)}.items():
        for kind in TINTS:
            before = screener.screen(picture(0, kind))
            assert answers[name][kind] == [before.row() | {"p_bpox": None}, before.advice]
    expected = {kind: label.finding for kind, label in LABELS.items()} | {"bpox": "bpox"}
    for kind, (row, _) in answers["new"].items():
        assert row["finding"] == expected[kind]
        assert row[f"p_{expected[kind].replace('-', '_')}"] == row["confidence"]
    assert "or foot-and-mouth disease or buffalopox were" in answers["new"]["healthy-skin"][1]
    with pytest.raises(ModelError, match="'bpox', which this release does not know"):
        herdlens.Screener(tmp_path / "new.onnx")


@given(
    st.lists(st.floats(-8, 8), min_size=5, max_size=5, unique_by=lambda logit: round(logit, 1)),
    st.sampled_from([50, 500]),
    st.builds(
        OutputLabels,
        finding=st.permutations(OutputLabels().finding),
        probabilities=st.permutations(SCORED),
        flaw=st.permutations(FLAWS),
    ),
)
def test_the_rules_give_the_same_answer_whatever_the_order_of_outputs(logits, short_side, shuffled):
    photo = torch.from_numpy(np.array(picture(size=(112, 112))))
    maps = torch.arange(20.0).reshape(5, 2, 2).sin()

    def answer(labels):
        finding, flaw, top_class, _, chances, _, evidence, _ = Rules(
            list(LABELS.values()), Thresholds(), labels
        )(photo, torch.tensor(short_side), torch.tensor(logits), maps)
        named = dict(zip(labels.probabilities, chances.tolist(), strict=True))
        flaw = labels.flaw[flaw] if flaw >= 0 else None
        return labels.finding[finding], flaw, int(top_class), named, evidence.tolist()

    assert answer(shuffled) == answer(OutputLabels())


def test_metadata_keeps_the_order_that_it_names(toy):
    record = json.loads(toy.model.metadata.to_json())
    for labels in record["output_labels"].values():
        labels.reverse()
    assert Metadata.from_json(json.dumps(record)).output_labels.probabilities == SCORED[::-1]


def test_the_table_and_the_advice_cover_every_finding():
    data = Path(herdlens.__file__).parent / "screening" / "data"
    table, words = (
        json.loads((data / n).read_bytes()) for n in ("findings.json", "advice.en.json")
    )
    assert {*table["diseases"], *table["other_findings"]} == set(FINDINGS)
    assert set(FINDINGS) <= words["titles"].keys() & words["advice"].keys()
    assert set(DISEASES) <= words["diseases"].keys()
    assert set(FLAWS) == words["remedies"].keys()

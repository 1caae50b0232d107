"""`herdlens app`."""

import gzip
import json
import re

import numpy as np
import onnx
from pictures import TINTS, picture

from herdlens.hub.phone_app import static_site
from herdlens.screening.model import DEFAULT_MODEL, OUTPUTS, Model, open_session


def model_in(folder):
    parts = json.loads((folder / "release.json").read_bytes())["model_parts"]
    return b"".join((folder / part).read_bytes() for part in parts)


def names_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def test_the_app_holds_the_commands_model_in_under_30_mb(run, tmp_path, built_in):
    done = run("app", "--output", tmp_path)
    assert done.code == 0
    assert model_in(tmp_path) == DEFAULT_MODEL.read_bytes()
    packed = sum(path.stat().st_size for path in tmp_path.rglob("*.gz"))
    assert packed < 30e6
    release = json.loads((tmp_path / "release.json").read_bytes())
    if first := release.get("first_network"):
        later = set(release["model_parts"]) - set(first["parts"])
        assert packed - sum((tmp_path / f"{part}.gz").stat().st_size for part in later) <= 10e6
        assert first["expected"]["pending"] == [1], "the self-test would not reach the expert"
    assert f"{built_in.model.id}. First download: {packed / 1e6:.1f} MB" in done.words
    page = (tmp_path / "index.html").read_bytes()
    assert gzip.decompress((tmp_path / "index.html.gz").read_bytes()) == page
    assert all(url.startswith(b"./") for url in re.findall(rb'(?:src|href)="(.*?)"', page))

    counts = built_in.model.metadata.card.validation
    accuracy = release["model"]["accuracy"]
    assert accuracy["lsd"] == {"count": counts["lsd"]["lsd"], "of": sum(counts["lsd"].values())}
    assert accuracy["missed"]["of"] == accuracy["lsd"]["of"] + accuracy["fmd"]["of"]


def test_the_app_carries_the_notices_of_the_models_weights_and_of_its_runtime(
    run, tmp_path, toy_model
):
    run("app", "--output", tmp_path, "--model", toy_model)
    text = (tmp_path / "licences.txt").read_text("utf-8")
    assert "DINOv2" in text
    assert DEFAULT_MODEL.with_name("model-licence.txt").read_text("utf-8") in text
    assert "THIRD PARTY SOFTWARE NOTICES AND INFORMATION" in text


def test_a_cascades_first_network_gives_the_full_answer_unless_pending(
    run, tmp_path, cascade_model
):
    assert "starts to answer after" in run("app", "-o", tmp_path, "--model", cascade_model).words
    assert model_in(tmp_path) == cascade_model.read_bytes()
    release = json.loads((tmp_path / "release.json").read_bytes())
    parts = release["first_network"]["parts"]
    assert set(parts) & set(release["model_parts"]), "its weights would be downloaded twice"
    assert release["first_network"]["expected"]["pending"] == [1], "the expert would go untested"

    graph = b"".join((tmp_path / part).read_bytes() for part in parts)
    assert "Loop" not in {node.op_type for node in onnx.load_from_string(graph).graph.node}
    first, full, labels = (
        open_session(graph),
        open_session(cascade_model),
        Model(cascade_model).metadata.output_labels.finding,
    )
    for seed, kind in enumerate(TINTS):
        inputs = {
            "photo": np.asarray(picture(seed, kind, (128, 128))),
            "short_side": np.array(500, np.int32),
        }
        pending, *outputs = first.run(["pending", *OUTPUTS], inputs)
        assert pending == (kind not in ("healthy-skin", "not-cattle"))
        if pending:
            assert labels[outputs[0]] == "unsure"
        else:
            np.testing.assert_equal(outputs, full.run(OUTPUTS, inputs))


def test_writing_again_replaces_the_app_and_nothing_else(run, tmp_path, toy_model, lsd_only_model):
    site, fresh = tmp_path / "site", tmp_path / "fresh"
    site.mkdir()
    (site / "CNAME").write_text("app.example.org")
    assert run("app", "-o", site, "--model", toy_model).code == 0
    first = (site / "sw.js").read_bytes()
    for folder in (site, fresh):
        assert run("app", "-o", folder, "--model", lsd_only_model).code == 0
    assert model_in(site) == lsd_only_model.read_bytes()
    assert names_in(site) == names_in(fresh) | {"CNAME"}
    assert first != (site / "sw.js").read_bytes() == (fresh / "sw.js").read_bytes()


def test_an_app_that_was_edited_is_left_whole(run, tmp_path, toy_model, lsd_only_model):
    run("app", "-o", tmp_path, "--model", toy_model)
    (tmp_path / "index.html").write_text("Our clinic's app")
    assert (
        "index.html has been changed" in run("app", "-o", tmp_path, "--model", lsd_only_model).err
    )
    assert model_in(tmp_path) == toy_model.read_bytes()


def test_someone_elses_site_is_left_alone(run, tmp_path, toy_model):
    (tmp_path / "index.html").write_text("Our clinic")
    done = run("app", "-o", tmp_path, "--model", toy_model)
    assert done.code == 2
    assert "choose an empty folder" in done.words
    assert names_in(tmp_path) == {"index.html"}
    assert "is a file" in run("app", "-o", tmp_path / "index.html", "--model", toy_model).words


def test_without_the_build_both_commands_say_what_to_install(run, tmp_path, monkeypatch):
    monkeypatch.setattr(static_site, "BUNDLE", tmp_path / "absent")
    for command in (("app", "--output"), ("serve", "--port", 0, "--data")):
        done = run(*command, tmp_path / "out")
        assert done.code == 2
        assert "Install Node.js" in done.words
    assert not (tmp_path / "out").exists()

import json
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from pictures import class_folders, picture, save, write_toy_model
from PIL import Image, ImageFilter, ImageOps

from herdlens.evaluation.field_conditions import BESIDE_HEALTHY, CONDITIONS, beside
from herdlens.screening.perceptual_hash import pack, perceptual_hash


@pytest.fixture
def photos(tmp_path):
    counts = {"test/healthy-skin": 6, "test/lsd-skin": 4, "test/fmd-mouth": 7, "train/lsd-skin": 1}
    return class_folders(tmp_path / "c", counts)


@pytest.fixture
def evaluate(run, photos, tmp_path):
    def call(*arguments):
        outputs = ("-o", tmp_path / "e.json", "--report", tmp_path / "e.html")
        outcome = run("evaluate", photos, *outputs, *arguments)
        assert outcome.code == 0
        return json.loads((tmp_path / "e.json").read_text())

    return call


def counts(rate):
    return rate["count"], rate["of"]


def test_abstentions_and_unreadable_files_stay_in_every_score(
    evaluate, photos, toy_model, tmp_path
):
    sick = photos / "test" / "lsd-skin"
    save(sick / "<missed>.jpg", picture(90))
    save(sick / "soft.jpg", picture(91).filter(ImageFilter.GaussianBlur(6)))
    (sick / "empty.jpg").touch()
    (sick / "soft.json").write_text('{"Coat": "black"}')
    (model,) = evaluate("--model", toy_model, "--by", "COAT", "--prevalence", 0.2)["models"]
    scores = model["scores"]
    assert (scores["photos"], scores["by_finding"]["errors"], scores["by_class"]["errors"]) == (
        20,
        3,
        3,
    )
    lsd = scores["screening"]["lsd"]
    assert counts(lsd["sensitivity"]) == (4, 7)
    assert counts(lsd["retake"]) == counts(lsd["unreadable"]) == counts(lsd["cleared"]) == (1, 7)
    assert lsd["npv"]["value"] == pytest.approx(0.8 / (0.8 + 0.2 / 7), abs=1e-3)
    assert lsd["ppv"]["low"] < 0.5 < lsd["ppv"]["value"]
    assert counts(model["by"]["coat"]["black"]["no_answer"]) == (1, 1)
    assert list(model["conditions"]) == ["as taken", *CONDITIONS, BESIDE_HEALTHY]
    assert {rates["errors"]["of"] for rates in model["conditions"].values()} == {20}
    assert counts(model["conditions"]["as taken"]["healthy_cleared"]) == (6, 6)
    assert counts(model["conditions"]["blur"]["healthy_cleared"]) == (0, 6)
    # The toy goes by the mean tint, so the healthy animal hides every readable sick one.
    herd = model["conditions"][BESIDE_HEALTHY]
    assert (counts(herd["diseased_found"]), counts(herd["healthy_alarmed"])) == ((0, 14), (0, 6))
    assert counts(model["conditions"]["as taken"]["diseased_found"]) == (11, 14)
    page = (tmp_path / "e.html").read_text()
    assert page.index("&lt;missed&gt;") < page.index("soft.jpg") < page.index("empty.jpg")
    assert page.count("data:image/png") == 5
    assert not re.search(r'(src|href)="(?!data:)', page)


def test_models_are_compared_on_photos_new_to_all(evaluate, photos, lsd_only_model, tmp_path):
    hashes = pack([perceptual_hash(ImageOps.mirror(picture(1)))])
    taught = write_toy_model(
        tmp_path / "taught.onnx",
        trained_on=hashes,
        calibrated_on=pack([perceptual_hash(picture(2))]),
    )
    save(photos / "test" / "healthy-skin" / "crop.jpg", picture(1).crop((40, 30, 300, 220)))
    found = evaluate("--model", taught, "--model", lsd_only_model, "--stress-photos", 0)
    first, second = found["models"]
    assert (first["trained_on"], second["trained_on"]) == (2, 0)
    assert first["seen"]["photos"] == 2
    assert first["scores"]["photos"] == second["scores"]["photos"] == 16
    assert second["scores"]["by_class"] is None
    (test,) = found["comparisons"]
    assert (test["only_first_right"], test["only_second_right"]) == (7, 0)
    assert test["p_corrected"] == pytest.approx(2 / 2**7)
    notes = " ".join(found["notes"])
    assert "no class for fmd" in notes
    assert "thresholds of taught.onnx were set on 1 of" in notes


def test_two_models_get_intervals_and_breakdowns(run, photos, toy_model, lsd_only_model):
    (photos / "test" / "lsd-skin" / "7.json").write_text('{"source": "survey"}')
    models = ("--model", toy_model, "--model", lsd_only_model)
    words = run("evaluate", photos, *models, "--stress-photos", 0).words
    assert re.search(r"Errors 0.0% 41.2% 0/17 \(0.0 to [\d.]+\) 7/17 \([\d.]+ to [\d.]+\)", words)
    assert "By source: toy.onnx" in words
    assert "By source: lsd-only.onnx" in words


def test_figures_overlay_the_models_on_every_class(run, toy_model, lsd_only_model, tmp_path):
    kinds = {"healthy-skin": 2, "lsd-skin": 2, "mange": 2, "warts:mange": 1}
    photos, folder = class_folders(tmp_path / "c", kinds), tmp_path / "figures"
    second = tmp_path / "_$b^$&.onnx"
    second.write_bytes(lsd_only_model.read_bytes())
    command = ["evaluate", photos, "--model", toy_model, "--model", second, "--figures", folder]
    command += ["--stress-photos", 0, "--label", "mange=other-condition"]
    assert run(*command, "--label", "warts=other-condition").code == 0
    svg = ElementTree.parse(folder / "roc-by-class.svg")
    texts = [element.text for element in svg.iterfind(".//{*}text")]
    assert {"mange (2 photos)", "warts (1 photo)", "toy.onnx, as other-condition"} <= set(texts)
    assert (texts.count("toy.onnx"), texts.count(second.name)) == (3, 2)
    pdfs = list(folder.glob("*.pdf"))
    assert len(pdfs) == len(list(folder.glob("*.svg"))) == 7  # No model has every class.
    assert all(path.read_bytes().startswith(b"%PDF") for path in pdfs)

    edited = folder / "roc-by-finding.svg"
    edited.write_text("mine")
    outcome = run(*command)
    assert (outcome.code, edited.read_text()) == (2, "mine")
    assert "has been changed" in outcome.words


@pytest.mark.parametrize(
    ("size", "inset"), [((320, 240), 416 * 312), ((2000, 1), 416), ((100, 900), 104 * 936)]
)
def test_a_photo_beside_a_herd_is_whole_and_a_third_as_wide(size, inset):
    photo, herd = Image.new("RGB", size, "white"), Image.new("RGB", (400, 300))
    scene = beside(photo, herd, np.random.default_rng(0))
    assert (scene.size, np.asarray(scene).all(2).sum()) == ((1248, 936), inset)


@pytest.mark.parametrize("name", CONDITIONS)
def test_a_condition_leaves_its_picture_for_the_next(name):
    photo = picture(1)
    before = photo.tobytes()
    assert CONDITIONS[name](photo, np.random.default_rng(0)).tobytes() != before
    assert photo.tobytes() == before


def test_the_built_in_model_answers_as_screen_does(evaluate, photos, built_in):
    for photo in evaluate("--stress-photos", 0)["photos"]:
        result, answer = built_in.screen(photos / photo["path"]), photo["answers"]["built-in"]
        assert answer["finding"] == result.finding
        assert answer["probabilities"] == pytest.approx(result.probabilities, abs=1e-4)


def test_photos_outside_the_split_and_shared_animals_are_mentioned(evaluate, photos, toy_model):
    save(photos / "lsd-skin" / "loose.jpg", picture(70))
    for name in ("test/lsd-skin/7.json", "train/lsd-skin/18.json"):
        (photos / name).write_text('{"animal_id": "A1", "ear_tag": "unknown"}')
    found = evaluate("--model", toy_model, "--stress-photos", 0)
    assert found["split"] == "test"
    for words in ("1 photo in no split", "animal_id in more than one split", "Only 17 groups"):
        assert words in " ".join(found["notes"])


def test_one_photo_is_enough(evaluate, toy_model):
    (model,) = evaluate("--model", toy_model, "--split", "train")["models"]
    assert model["scores"]["by_finding"]["overall"]["auc"]["value"] is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--prevalence", 5], "5% is 0.05"), (["--split", "val"], "no 'val'"), (["--by", "x"], "'x'")],
)
def test_bad_options(run, photos, arguments, message):
    outcome = run("evaluate", photos, *arguments)
    assert outcome.code == 2
    assert message in outcome.err

import contextlib
import io
import itertools
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from pictures import encoded, picture, save
from PIL import Image, ImageFilter

import herdlens
from herdlens.screening.model import DEFAULT_MODEL


def test_public_names():
    assert set(herdlens.__all__) == {
        *("screen", "Screener", "Screening", "Finding"),
        *("HerdlensError", "ModelError", "__version__"),
    }


def test_every_kind_of_source_gives_one_answer(tmp_path):
    image = picture(3)
    path = save(tmp_path / "गाय.PNG", image)
    sources = (path, str(path), path.read_bytes(), image, Image.open(path), np.asarray(image))
    results = [herdlens.screen(source) for source in sources]
    assert all(result.probabilities == results[0].probabilities for result in results)
    assert sum(results[0].probabilities.values()) == pytest.approx(1, abs=1e-3)
    assert results[0].taken_at is None


@pytest.mark.parametrize(
    ("kind", "finding", "part", "reason", "advice"),
    [
        ("lsd-skin", "lsd", "skin", None, "Tell a vet"),
        ("fmd-mouth", "fmd", "mouth", None, "Vehicles, clothing and milk"),
        ("mange", "other-condition", None, "mange", "Show the animal to a vet"),
        ("healthy-skin", "no-signs", "skin", None, "Early cases can be missed"),
        ("not-cattle", "not-cattle", None, None, "sheep, goats and pigs"),
    ],
)
def test_findings(toy, kind, finding, part, reason, advice):
    result = toy.screen(picture(0, kind))
    assert (result.finding, result.body_part, result.reason) == (finding, part, reason)
    assert advice in result.advice
    assert "healthy" not in result.advice
    assert herdlens.Screening.from_row(result.row()) == result


def test_a_close_call_is_unsure_and_keeps_its_probabilities(toy):
    result = toy.screen(
        Image.blend(picture(0, "lsd-skin"), picture(0, "fmd-mouth"), 0.5).convert("L")
    )
    assert result.finding == "unsure"
    assert None not in result.probabilities.values()


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda image: image.resize((120, 90)), "too small"),
        (lambda image: image.point(lambda level: level * 0.18), "too dark"),
        (lambda image: image.point(lambda level: 215 + level * 0.18), "too bright"),
        (lambda image: image.filter(ImageFilter.GaussianBlur(5)), "too blurred"),
    ],
)
def test_poor_quality_blocks_no_signs_but_not_a_disease(toy, spoil, reason):
    result = toy.screen(spoil(picture(0)))
    assert (result.finding, result.reason) == ("retake", reason)
    assert toy.screen(spoil(picture(0, "lsd-skin"))).finding == "lsd"


@pytest.mark.parametrize("size", [(1, 1), (224, 224), (640, 480), (3000, 2000)])
def test_blank_and_noise_are_retaken(built_in, size):
    rng = np.random.default_rng(0)
    blanks = [Image.new("RGB", size, colour) for colour in ("black", "white", "sienna", "pink")]
    noise = rng.integers(0, 256, (*size[::-1], 3), np.uint8)
    grey_noise = Image.fromarray(noise[..., 0])
    assert {r.finding for r in built_in.screen_many([*blanks, noise, grey_noise])} == {"retake"}


def test_a_disease_that_the_model_lacks_is_empty_and_not_claimed(lsd_only_model):
    result = herdlens.Screener(lsd_only_model).screen(picture())
    assert result.row()["p_fmd"] is None
    assert "lumpy skin" in result.advice
    assert "foot-and-mouth" not in result.advice


def test_unreadable_sources_are_errors_with_a_cause(toy, tmp_path):
    os.mkfifo(tmp_path / "pipe.jpg")
    causes = [
        (b"", "empty"),
        (b"<html>", "not a JPEG"),
        (b"PK\x03\x04", "unzip it first"),
        (tmp_path / "gone.jpg", "No such file"),
        (tmp_path / "pipe.jpg", "not a photo file"),
        (np.zeros((9, 9, 3)), "uint8"),
    ]
    for source, cause in causes:
        result = toy.screen(source)
        assert (result.finding, result.confidence) == ("error", None)
        assert cause in result.reason
    with pytest.raises(TypeError):
        toy.screen(7)


def test_screen_many_is_lazy_ordered_and_searches_folders(toy, tmp_path):
    kinds = itertools.cycle([encoded(picture(0, "lsd-skin")), b"", encoded(picture())])
    first = itertools.islice(toy.screen_many(kinds), 30)
    assert [result.finding for result in first] == ["lsd", "error", "no-signs"] * 10
    path = save(tmp_path / "a" / "b.jpg", picture())
    for given in (tmp_path, str(path), [tmp_path]):
        assert [result.path for result in toy.screen_many(given)] == [str(path)]
    assert len(list(toy.screen_many(np.asarray(picture())))) == 1


def test_screen_many_survives_a_generator_that_reuses_or_closes_its_photos(toy):
    frames = [picture(0, "lsd-skin"), picture(0, "fmd-mouth")] * 6

    def refilled():
        buffer = np.empty((240, 320, 3), np.uint8)
        for frame in frames:
            buffer[:] = frame
            yield buffer

    def closed():
        for frame, form in zip(frames, itertools.cycle(["JPEG", "PNG", "TIFF"])):
            with contextlib.closing(Image.open(io.BytesIO(encoded(frame, form)))) as image:
                yield image

    for photos in (refilled(), closed()):
        assert [result.finding for result in toy.screen_many(photos)] == ["lsd", "fmd"] * 6


def test_the_heatmap_is_upright_and_sits_on_the_evidence(toy):
    upright = picture(0, size=(400, 200)).convert("L").convert("RGB")
    upright.paste(picture(0, "lsd-skin", (200, 200)))
    exif = Image.Exif()
    exif[274] = 6
    result = toy.screen(encoded(upright.rotate(90, expand=True), "PNG", exif=exif), heatmap=True)
    changed = (np.asarray(result.heatmap) != np.asarray(upright)).any(2)
    assert changed[:, :180].all()
    assert not changed[:, 240:].any()
    assert not result.heatmap.info


def test_unusable_models_name_the_file_and_cause(toy_model, tmp_path):
    def with_record(record):
        model = onnx.load(toy_model)
        stored = json.loads(model.metadata_props[0].value)
        onnx.helper.set_model_props(
            model, {"herdlens": json.dumps(stored | record)} if record else {}
        )
        return model.SerializeToString()

    cases = {
        "not an ONNX file": b"junk",
        "not one that herdlens made": with_record({}),
        "upgrade herdlens": with_record({"format_version": 99}),
        "metadata is damaged": with_record({"classes": 3}),
        "does not match": with_record({"input_size": 64}),
    }
    for cause, data in cases.items():
        (tmp_path / "mine.onnx").write_bytes(data)
        with pytest.raises(herdlens.ModelError, match=rf"mine\.onnx.*{cause}"):
            herdlens.Screener(tmp_path / "mine.onnx").screen(picture())


def test_the_runtime_keeps_no_telemetry(tmp_path):
    script = "import herdlens; herdlens.Screener()"
    subprocess.run([sys.executable, "-c", script], env={"HOME": str(tmp_path)}, check=True)
    assert not list(tmp_path.iterdir())


def test_a_version_1_model_file_still_opens():
    screener = herdlens.Screener(Path(__file__).parents[1] / "stored" / "model-v1.onnx")
    assert screener.screen(picture(0, "fmd-mouth")).finding == "fmd"
    assert screener.model.metadata.card.validation == {"no-signs": {"no-signs": 100}}


def test_the_built_in_model_is_small_and_holds_no_path():
    data = DEFAULT_MODEL.read_bytes()
    assert len(data) < 30_000_000
    assert b"site-packages" not in data
    assert b"cattle-photos" not in data

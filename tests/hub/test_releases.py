"""Publishing models, and how they do on the hub's own photos."""

import json
from dataclasses import replace

import onnx
import pytest
from acting import imported, jpeg, near
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import override_settings
from pictures import encoded, picture, write_toy_model
from PIL import Image
from running import sent_report

from herdlens.hub.models import Case, Photo, Release, Report
from herdlens.hub.releases import accuracy, publishing, scoring
from herdlens.hub.reports import rescreening
from herdlens.screening.model import Model
from herdlens.screening.perceptual_hash import pack, perceptual_hash


@pytest.fixture(scope="module")
def newer_model(tmp_path_factory):
    names = ("not-cattle", "lsd-skin", "fmd-mouth", "healthy-skin")
    return write_toy_model(tmp_path_factory.mktemp("models") / "newer.onnx", names)


@pytest.fixture(scope="module")
def credulous_model(tmp_path_factory):
    names = ("lsd-skin", "fmd-mouth", "healthy-skin")
    return write_toy_model(tmp_path_factory.mktemp("models") / "credulous.onnx", names)


def test_publishing_and_rolling_back(hub, toy, newer_model, lsd_only_model, credulous_model):
    def publish(data):
        return hub.administrator.post("/hub/models/", {"file": SimpleUploadedFile("m.onnx", data)})

    def on_offer():
        return json.loads((hub.config.folder / "app" / "release.json").read_bytes())["model"]["id"]

    publishing.start()
    for data, cause in (
        (lsd_only_model.read_bytes(), "does not cover FMD"),
        (credulous_model.read_bytes(), "no not-cattle class"),
        (newer_model.read_bytes()[:500], "the model m.onnx: it is damaged"),
    ):
        answer = publish(data)
        assert (answer.status_code, cause in answer.text) == (422, True)
    assert on_offer() == toy.model.id
    assert list(hub.config.folder.glob("models/*")) == [hub.config.start_model_file]

    newer = Model(newer_model).id
    assert "was published unmeasured" not in hub.administrator.get("/hub/models/").text
    assert publish(newer_model.read_bytes()).status_code == 302
    assert "was published unmeasured" in hub.administrator.get("/hub/models/").text
    hub.phone.send("lsd", photos=[jpeg()])
    rescreening.screen_waiting()
    assert on_offer() == Photo.objects.get().screening["model"] == publishing.start().id == newer

    back = f"/hub/models/{publishing.published().id}/undo/"
    assert [hub.administrator.post(back).status_code for _ in range(2)] == [302, 409]
    assert on_offer() == toy.model.id

    publish(newer_model.read_bytes())
    with override_settings(HUB=replace(hub.config, model=lsd_only_model)):
        assert publishing.start().id == on_offer() == Model(lsd_only_model).id


def odd_lumps(seed):
    """The toy takes it for mange. The newer model has no such class, and clears it."""
    return Image.blend(picture(seed, "mange"), picture(seed, "healthy-skin"), 0.3)


def upload(hub, data):
    answer = hub.administrator.post("/hub/models/", {"file": SimpleUploadedFile("m.onnx", data)})
    assert answer.status_code == 302
    return publishing.candidate()


def trained_on(path, *images):
    model = onnx.load(path)
    record = json.loads(model.metadata_props[0].value)
    record["training_hashes"] = pack(map(perceptual_hash, images))
    model.metadata_props[0].value = json.dumps(record)
    return model.SerializeToString()


@pytest.fixture
def confirmed(hub):
    """Two animals that both models flag, and one that only the toy does."""
    for images in (
        [picture(1, "lsd-skin")],
        [picture(2, "lsd-skin")],
        [odd_lumps(3), odd_lumps(4)],
    ):
        hub.decide(hub.phone.send(*["lsd"] * len(images), photos=map(encoded, images)))
    hub.decide(hub.phone.send("lsd", photos=[jpeg("healthy-skin", 5)]), "rejected")
    publishing.start()


def test_a_model_that_clears_more_cases_is_held_back(hub, confirmed, toy, newer_model):
    release = upload(hub, newer_model.read_bytes())
    publish = f"/hub/models/{release.id}/publish/"
    assert "is being scored" in hub.administrator.get("/hub/models/").text
    assert hub.administrator.post(publish).status_code == 409
    scoring.score_candidate()
    page = hub.administrator.get("/hub/models/").text
    assert f"Of 3 confirmed animals, it cleared 1, and {toy.model.id} cleared 0." in page
    assert publishing.start().id == toy.model.id
    assert [hub.administrator.post(publish).status_code for _ in range(2)] == [302, 409]
    assert publishing.screener().model.id == release.model_id


def test_photos_that_a_model_learned_from_are_not_scored(hub, confirmed, newer_model):
    """The model knows one of the animal's two photos, and the other goes with it."""
    release = upload(hub, trained_on(newer_model, odd_lumps(3)))
    scoring.score_candidate()
    scores = publishing.published().comparison
    assert (scores["left_out"], scores["confirmed"], scores["animals"]) == (1, 2, 3)
    assert publishing.screener().model.id == release.model_id
    page = hub.administrator.get("/hub/models/").text
    assert ("before it was published" in page, "was published unmeasured" in page) == (True, False)


def test_a_model_that_learned_every_confirmed_photo_has_a_warning(hub, confirmed, newer_model):
    learned = (picture(1, "lsd-skin"), picture(2, "lsd-skin"), odd_lumps(3))
    upload(hub, trained_on(newer_model, *learned))
    scoring.score_candidate()
    assert "was published unmeasured" in hub.administrator.get("/hub/models/").text


def test_a_waiting_model_can_be_replaced_or_discarded(hub, confirmed, newer_model):
    first, second = (upload(hub, trained_on(newer_model, picture(seed))) for seed in (8, 9))
    assert hub.administrator.post(f"/hub/models/{first.id}/discard/").status_code == 409
    assert hub.administrator.post(f"/hub/models/{second.id}/discard/").status_code == 302
    scoring.score_candidate()
    assert not Release.objects.exists()
    assert list(hub.config.folder.glob("models/*")) == [hub.config.start_model_file]


def counts(model="phone", **options):
    found = accuracy.by_model(accuracy.reference_photos(Report.objects.all(), **options))
    return {
        row["name"]: {s["measure"]: (s["count"], s["of"]) for s in row["shares"] if s["of"]}
        for row in accuracy.table(found[model])
    }


def send(hub, farm, **steps):
    """A report with a photo for each step, and the finding that the phone gave it."""
    report = sent_report(*steps.values(), farm=f"Farm {farm}", place=near(10 * farm))
    for photo, step in zip(report["photos"], steps, strict=True):
        photo |= {"step": None if step == "quick" else step, "model": "phone", "body_part": None}
    assert hub.phone.put(report).status_code == 200
    for position in range(len(steps)):
        hub.phone.put_photo(report, jpeg("lsd-skin", position), position)
    return report


def test_findings_are_counted_against_verdicts_and_results(hub, toy):
    hub.decide(send(hub, 1, skin="lsd", mouth="no-signs", foot="no-signs"))
    hub.decide(send(hub, 2, skin="no-signs", mouth="no-signs"), "lab-confirmed")  # A miss.
    hub.decide(
        send(hub, 3, mouth="fmd", foot="no-signs"), disease="fmd", choices=["", "healthy-foot"]
    )
    hub.decide(send(hub, 4, quick="lsd"), "rejected")
    hub.decide(send(hub, 5, quick="unsure"), "rejected")
    hub.decide(send(hub, 6, quick="lsd"), choices=["ignore"])
    send(hub, 7, quick="lsd")
    for farm, result in ((8, "positive"), (9, "negative")):
        report = hub.decide(send(hub, farm, skin="lsd"), "suspected")
        Case.objects.get(reports=report["id"]).samples.create(
            disease="lsd", result=result, taken_on=report["observed_at"]
        )
    found, cleared, alarms, none = "LSD found", "Sick, but cleared", "False alarms", "No answer"
    assert counts() == {
        "Animals": {
            found: (2, 3),
            "FMD found": (1, 1),
            cleared: (1, 4),
            alarms: (1, 2),
            none: (1, 6),
        },
        "Skin photos": {found: (2, 3), cleared: (1, 3), none: (0, 3)},
        "Mouth photos": {"FMD found": (1, 1), cleared: (0, 1), none: (0, 1)},
        "Foot photos": {alarms: (0, 1), none: (0, 1)},
        "Other photos": {alarms: (1, 2), none: (1, 2)},
    }
    by_laboratory = {found: (1, 2), cleared: (1, 2), alarms: (1, 1), none: (0, 3)}
    assert counts(laboratory=True)["Animals"] == by_laboratory
    rescreening.screen_waiting()
    assert counts(toy.model.id)["Animals"][found] == (3, 3)
    assert "<strong>67%</strong> (21\N{EN DASH}94)" in hub.vet.get("/hub/accuracy/").text
    assert "matches these filters" in hub.vet.get("/hub/accuracy/?until=2001-01-01").text


def test_many_photos_of_one_farm_do_not_narrow_the_interval(hub):
    for _ in range(4):
        hub.decide(send(hub, 1, skin="lsd"))
    assert "(21\N{EN DASH}100)<small>4 of 4" in hub.vet.get("/hub/accuracy/").text


def test_the_accuracy_page_counts_the_latest_animals_and_says_so(hub, monkeypatch):
    monkeypatch.setattr(accuracy, "MAX_REPORTS", 2)
    hub.decide(send(hub, 1, skin="no-signs"), "lab-confirmed")
    hub.decide(send(hub, 2, skin="lsd"))
    assert "Only the latest" not in hub.vet.get("/hub/accuracy/").text
    hub.decide(send(hub, 3, skin="lsd"))
    # These have no truth or no photo, so they take no place.
    hub.decide(send(hub, 4, skin="lsd"), "suspected")
    imported("farm,lat,lon,date\nA,1,1,2016-01-01", disease="lsd", state="lab-confirmed")
    page = hub.vet.get("/hub/accuracy/").text
    assert ("Only the latest 2 " in page, "2 of 2" in page, " of 3" in page) == (True, True, False)
    page = hub.vet.get("/hub/accuracy/?reference=laboratory").text
    assert ("Only the latest" in page, "0 of 1" in page) == (False, True)

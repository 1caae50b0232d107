"""The phones' protocol, and what the hub makes of a report."""

import io
import json
import os
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest
from acting import cases, client, imported, jpeg
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.utils import timezone
from pictures import encoded, picture
from PIL import Image
from running import sent_report

from herdlens.hub import limits
from herdlens.hub.accounts import tokens
from herdlens.hub.models import ApiToken, Case, Invitation, Phone, Report
from herdlens.hub.reports import rescreening


def join(code, token=""):
    headers = {"Herdlens-Model": "toy%20one", "Authorization": f"Bearer {token}"}
    return client(**headers).post("/api/v1/phones", {"invitation": code}, "application/json")


def test_a_phone_joins_is_revoked_and_joins_again(hub):
    code = tokens.invite(hub.team, 1).code
    welcome = join(f" {code.upper()} ")
    assert (welcome.status_code, welcome.json()["team"]) == (201, "North district")
    token, phone = welcome.json()["token"], Phone.objects.get()
    caller, report = client(Authorization=f"Bearer {token}"), sent_report()
    caller.put(f"/api/v1/reports/{report['id']}", report, "application/json")
    assert token not in str(Phone.objects.values().get())
    assert "toy one" in hub.administrator.get(f"/hub/teams/{hub.team.id}/").text

    hub.administrator.post(f"/hub/phones/{phone.id}/revoke/")
    refused = caller.get("/api/v1/receipts")
    assert (refused.status_code, "revoked" in refused.json()["detail"]) == (401, True)
    assert join(code, token).status_code == join("wrong").status_code == 410
    token = join(tokens.invite(hub.team, 1).code, token).json()["token"]
    receipts = client(Authorization=f"Bearer {token}").get("/api/v1/receipts").json()["receipts"]
    assert [receipt["id"] for receipt in receipts] == [report["id"]]

    Invitation.objects.update(expires_at=timezone.now())
    assert join(code).status_code == 410
    assert [join("guess").status_code for _ in range(120)][-1] == 429


def test_a_report_stays_its_reporters_when_the_phone_joins_anew(hub):
    first, second = hub.person("reporter", "first"), hub.person("reporter", "second")
    report = hub.new_phone(first.user).send("lsd")
    page = f"/hub/reports/{report['id']}/"
    assert hub.new_phone(second.user).put(report).status_code == 409
    assert hub.new_phone().put(report).status_code == 200
    assert (first.get(page).status_code, second.get(page).status_code) == (200, 404)
    hub.administrator.post(f"/hub/people/{first.user.id}/delete/")
    assert not Report.objects.exists()


def test_a_repeat_is_harmless_and_other_content_is_a_conflict(hub):
    report = sent_report("lsd", "no-signs")
    first = hub.phone.put(report).json()
    awaited = [photo["id"] for photo in report["photos"]]
    assert first == {"id": report["id"], "missing_photos": awaited, "verdict": None}
    assert hub.phone.put(dict(reversed(report.items()))).json() == first
    assert hub.phone.put(report | {"notes": "Other"}).status_code == 409
    for _ in range(2):
        assert hub.phone.put_photo(report, jpeg()).json()["missing_photos"] == awaited[1:]
    assert hub.phone.put_photo(report, jpeg(seed=1)).status_code == 409
    assert len(list(hub.config.folder.glob("photos/*/*"))) == Report.objects.count() == 1
    assert hub.new_phone().client.get("/api/v1/receipts").json() == {"receipts": []}


def test_repeats_that_race_store_one_report_and_one_farm(hub):
    phone, reports = hub.phone, [sent_report("lsd"), sent_report("lsd")] * 3

    def send(report):
        try:
            return phone.put(report).status_code, phone.put_photo(report, jpeg()).status_code
        finally:
            connection.close()

    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(send, reports)) == {(200, 200)}
    assert (Report.objects.count(), cases()) == (2, [("lsd", "unreviewed")])


def test_a_photo_is_acknowledged_only_once_it_is_on_the_disk(hub, monkeypatch):
    report = hub.phone.send("lsd")
    hub.phone.client.raise_request_exception = False

    def full(handle):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        assert hub.phone.put_photo(report, jpeg()).status_code == 500
    assert hub.phone.put(report).json()["missing_photos"]
    assert not list(hub.config.folder.glob("photos/*/*"))
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            assert cursor.execute("PRAGMA synchronous").fetchone() == (2,)


def test_a_photo_is_turned_upright_and_then_stripped(hub):
    exif = Image.Exif()
    exif[0x0112] = 6
    exif.get_ifd(0x8825).update({1: "N", 2: (1.0, 17.0, 0.0), 3: "E", 4: (36.0, 49.0, 0.0)})
    sideways = encoded(picture(0, "lsd-skin"), exif=exif, comment=b"owner", xmp=b"<owner/>")
    hub.phone.send("lsd", photos=[sideways])
    (stored,) = (path.read_bytes() for path in hub.config.folder.glob("photos/*/*"))
    assert Image.open(io.BytesIO(stored)).size == (240, 320)
    assert b"Exif" not in stored
    assert b"owner" not in stored


def test_bad_input_gets_a_4xx_that_names_the_cause(hub, monkeypatch):
    report = hub.phone.send("lsd")
    address = f"/api/v1/reports/{report['id']}"
    for answer, status, cause in (
        (hub.phone.put(sent_report(place={"latitude": 91, "longitude": 0})), 422, "place.latitude"),
        (hub.phone.put(sent_report(observed_at="2024-13-01")), 422, "observed_at"),
        (hub.phone.put(sent_report(*["lsd"] * 4)), 422, "photos"),
        (hub.phone.put(sent_report(notes="x" * 200_000)), 413, "100 KB"),
        (
            hub.phone.client.put(address, sent_report(), "application/json"),
            422,
            "id in the address",
        ),
        (hub.phone.client.put(address, '{"id": ', "application/json"), 400, "line 1"),
        (hub.phone.client.put(address, "[" * 50_000, "application/json"), 400, "Cannot parse"),
        (hub.phone.put_photo(report, b"<svg/>"), 415, "not a JPEG"),
        (hub.phone.put_photo(report, jpeg()[:2000]), 422, "truncated"),
        (hub.phone.put_photo(report, bytes(limits.PHOTO_BYTES + 1)), 413, "10 MB"),
    ):
        assert (answer.status_code, cause in answer.json()["detail"]) == (status, True), answer.text
    monkeypatch.setattr(limits, "REPORTS_AN_HOUR", 1)
    assert hub.phone.put(sent_report()).status_code == 429
    assert hub.phone.put(report).status_code == 200


def test_a_phones_slips_cost_no_report(hub):
    nowhere = {"latitude": 0, "longitude": 0}
    report = sent_report(observed_at="1970-01-02T03:00:00Z", place=nowhere, farm="A\0b \ud83d")
    answer = hub.phone.client.put(
        f"/api/v1/reports/{report['id']}", json.dumps(report), "application/json"
    )
    stored = Report.objects.get()
    assert (answer.status_code, stored.place, stored.farm_name) == (200, None, "A\ufffdb \ufffd")
    assert abs(stored.observed_on - date.today()).days <= 1
    assert "1970-01-02, which cannot be right" in hub.vet.get(f"/hub/reports/{stored.id}/").text


@pytest.mark.parametrize(
    ("phone_saw", "symptoms", "photo", "concern"),
    [
        ("no-signs", {}, "fmd-mouth", "fmd"),
        ("lsd", {}, "healthy-skin", "lsd"),
        ("no-signs", {"drooling": "yes"}, "healthy-skin", "call-vet"),
    ],
)
def test_the_hubs_screening_only_raises_urgency(hub, phone_saw, symptoms, photo, concern):
    hub.phone.send(phone_saw, photos=[jpeg(photo)], symptoms=symptoms)
    before = Report.objects.get().urgency
    rescreening.screen_waiting()
    report = Report.objects.get()
    assert (report.concern, report.urgency >= before) == (concern, True)
    assert report.photos.get().screening["finding"] == ("fmd" if concern == "fmd" else "no-signs")
    assert cases() == ([] if concern == "call-vet" else [(concern, "unreviewed")])


def test_sick_animals_are_urgent_and_impossible_counts_are_not_believed(hub):
    hub.phone.send("no-signs", herd={"total": 40, "sick": 35})
    assert Report.objects.get().concern == "call-vet"
    slip = hub.phone.send("lsd", herd={"total": 5, "dead": 50})
    assert (Case.objects.get().at_risk, Case.objects.get().dead) == (None, None)
    page = hub.vet.get(f"/hub/reports/{slip['id']}/").text
    assert "50 dead cannot be right in a herd of 5" in page
    outcome = imported("lat,lon,at_risk,deaths\n1,2,5,50", disease="lsd", state="suspected")
    assert outcome.problems() == ["Line 2: 50 dead cannot be right in a herd of 5"]


def test_other_systems_get_the_librarys_answer(hub, toy):
    page = hub.administrator.post("/hub/tokens/", {"name": "Registry"}, follow=True)
    token = page.text.split('"whole">')[1][:43]
    caller, photo = client(Authorization=f"Bearer {token}"), jpeg("fmd-mouth")
    expected = toy.screen(photo).row() | {"advice": toy.screen(photo).advice}
    del expected["path"]
    assert caller.post("/api/v1/screen", photo, "image/jpeg").json() == expected
    form = {"photo": SimpleUploadedFile("cow.jpg", photo)}
    assert caller.post("/api/v1/screen", form).json() == expected
    assert "empty" in caller.post("/api/v1/screen", b"", "image/jpeg").json()["detail"]
    assert "'photo'" in caller.post("/api/v1/screen", {"other": "x"}).json()["detail"]
    assert ApiToken.objects.get().last_contact
    assert not Report.objects.exists()

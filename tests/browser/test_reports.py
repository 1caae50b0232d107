"""Reports, the outbox and the hub protocol."""

import json
import threading
from datetime import datetime, timedelta
from pathlib import Path

from mock_hub import INVITATION
from pictures import picture
from playwright.sync_api import expect
from steps import (
    animal_check,
    confirm_report,
    exported,
    has_no_exif,
    join,
    photo,
    report,
    says,
    states,
    with_location,
)

YARD = {"latitude": -1.28333, "longitude": 36.81667, "accuracy": 12}
TOWN = {"latitude": -0.5, "longitude": 37.2, "accuracy": 5}
LOSE_PHOTO = """id => new Promise(done => {
  indexedDB.open("herdlens").onsuccess = ({ target: { result } }) => {
    const change = result.transaction("photos", "readwrite");
    change.objectStore("photos").delete(id);
    change.oncomplete = () => done(result.close());
  };
})"""


def uploads(site):
    return [request for request in site.log if request.startswith("PUT")]


def stand_at(phone, place):
    phone.context.grant_permissions(["geolocation"])
    phone.context.set_geolocation(place)


def refresh(phone):
    phone.tap("Send and refresh")


def test_with_no_hub_reports_stay_and_can_be_exported(phone, site):
    phone.check(photo("lsd-skin"), camera=True)
    report_id = report(phone)
    states(phone, "Not sent")
    says(phone, "has not joined a vet's hub")
    says(phone, "not legal notification")
    says(phone, "may erase unsent reports")
    phone.tap("Join a vet")
    phone.page.get_by_label("Invitation").fill(INVITATION)
    phone.page.get_by_role("button", name="Join", exact=True).click()
    says(phone, "There is no vet's hub at this address")

    phone.go("history")
    phone.page.locator("a.row").click()
    phone.tap("Delete this check")  # The report keeps its photo.
    phone.page.get_by_role("button", name="Delete", exact=True).click()
    says(phone, "No checks found")
    phone.go("reports")
    index, files = exported(phone, "Export unsent reports")
    assert (index["format"], index["version"]) == ("herdlens-outbox", 1)
    (sent,) = index["reports"]
    assert sent["id"] == report_id
    assert {name: len(jpeg) for name, jpeg in files.items()} == {
        f"photos/{p['id']}.jpg": p["bytes"] for p in sent["photos"]
    }
    assert uploads(site) == []


def test_the_form_sends_exactly_what_it_shows(phone, site, toy):
    join(phone, site)
    stand_at(phone, YARD)
    shots = [with_location(picture(0, "lsd-skin")), photo("mange"), None]
    animal_check(phone, shots, ("Yes", "No", "No", "Not sure", "No"))
    phone.tap("Report to a vet")
    phone.tap("Add my location")
    expect(phone.page.get_by_label("Send the animal's location")).to_be_checked()
    phone.tap("More about")
    for name, value in {"species": "cattle", "lsd_vaccine": "no", "fmd_vaccine": "yes"}.items():
        phone.page.locator(f"[name={name}]").select_option(value)
    typed = {"farm": "River farm", "callback_number": "+1 202 555 0199", "ear_tag": "KE 0123"}
    typed |= {"breed": "Boran", "years": "2", "months": "6", "fmd_vaccine_date": "2024-06-15"}
    typed |= {"total": "14", "sick": "2", "dead": "20", "notes": "Lumps on the neck"}
    for name, value in typed.items():
        phone.page.locator(f"[name={name}]").fill(value)
    phone.tap("Next")
    says(phone, "cannot be more sick or dead animals")
    phone.page.locator("[name=dead]").fill("0")
    phone.tap("Next")
    for shown in ("This will be sent", "-1.28333, 36.81667", "+12025550199", "Boran", "Fever"):
        says(phone, shown)
    assert uploads(site) == []

    report_id = confirm_report(phone)
    site.wait_for(lambda: len(site.photos) == 2)
    states(phone, "Received")
    sent = site.reports[report_id]
    stored = json.loads((Path(__file__).parent / "stored" / "phone-v1.json").read_bytes())
    example = stored["outbox"][0]["report"]
    assert (sent.keys(), sent["photos"][0].keys()) == (example.keys(), example["photos"][0].keys())
    differing = {key for key in sent if sent[key] != example[key]}
    assert differing == {"id", "kind", "incomplete", "symptoms", "observed_at", "place", "photos"}
    assert sent["place"] == example["place"] | {"source": "reporter"}
    assert (sent["symptoms"]["fever"], sent["symptoms"]["milk_drop"]) == ("yes", "unknown")
    assert all(map(has_no_exif, site.photos.values()))
    assert site.models == {toy.model.id}


def test_a_full_outbox_survives_a_restart_and_a_bad_signal(phone, site):
    join(phone, site)
    site.interfere = lambda request: "drop"
    ids = []
    for seed in range(6):
        phone.check(photo("fmd-mouth", seed), camera=True)
        ids.append(report(phone))

    phone.restart()
    phone.open(site.url)
    says(phone, "Reports not sent: 6")
    phone.go("reports")
    states(phone, *["Not sent"] * 6)
    says(phone, "The hub cannot be reached")

    # The first photo never gets through, and the second report's acknowledgement is lost.
    def bad_signal(request):
        if f"{ids[0]}/photos" in request:
            return "drop"
        return "lose reply" if request.endswith(ids[1]) else None

    site.interfere, site.log = bad_signal, []
    phone.page.evaluate("() => dispatchEvent(new Event('online'))")
    site.wait_for(lambda: len(site.photos) == 4)
    states(phone, *["Received"] * 4, "Not sent", "Received")
    says(phone, "Photos still to send: 1")
    assert set(site.reports) == set(ids)

    done = {request for request in uploads(site) if not bad_signal(request)}
    site.interfere, site.log = (lambda request: None), []
    site.wait_for(lambda: len(site.photos) == 6)  # By itself, with no tap.
    states(phone, *["Received"] * 6)
    expect(phone.page.locator("nav .count")).to_have_count(0)
    assert len(site.reports) == 6
    assert done.isdisjoint(uploads(site))


def test_every_text_goes_before_any_photo(phone, site):
    for seed in range(3):
        phone.check(photo("lsd-skin", seed), camera=True)
        report(phone)
    join(phone, site)
    site.wait_for(lambda: len(uploads(site)) >= 6)
    assert ["/photos/" in request for request in uploads(site)] == [False] * 3 + [True] * 3


def test_a_new_reports_text_overtakes_the_photos_of_a_pass(phone, site):
    queued = threading.Event()
    site.interfere = lambda request: "/photos/" in request and queued.wait(120) and None
    join(phone, site)
    animal_check(phone, [photo("lsd-skin", seed) for seed in range(3)])
    report(phone)
    states(phone, "Received")
    phone.check(photo("fmd-mouth"), camera=True)
    urgent = report(phone)
    queued.set()
    site.wait_for(lambda: len(site.photos) == 4)
    assert uploads(site)[2].endswith(urgent)


def test_a_lost_photo_does_not_stop_an_export(phone):
    animal_check(phone, [photo("lsd-skin"), photo(), None])
    report(phone)
    lost, kept = (each["id"] for each in phone.stored("outbox")[0]["report"]["photos"])
    phone.page.evaluate(LOSE_PHOTO, lost)
    index, files = exported(phone, "Export unsent reports")
    assert (len(index["reports"]), list(files)) == (1, [f"photos/{kept}.jpg"])


def test_a_report_that_keeps_failing_holds_back_no_other(phone, site):
    animal_check(phone, [photo("lsd-skin", seed) for seed in range(3)])
    stuck = report(phone)
    phone.check(photo("fmd-mouth"), camera=True)
    report(phone)
    site.interfere = lambda request: (500, {}) if f"{stuck}/photos" in request else None
    join(phone, site)
    site.wait_for(lambda: len(site.photos) == 1 and any("receipts" in line for line in site.log))


def test_a_report_that_the_hub_has_lost_is_sent_again(phone, site):
    join(phone, site)
    phone.check(photo("lsd-skin"), camera=True)
    report_id = report(phone)
    site.wait_for(lambda: site.photos)
    phone.page.locator("[data-contact=done]").wait_for()
    site.reports.clear()
    site.photos.clear()
    refresh(phone)
    site.wait_for(lambda: report_id in site.reports and site.photos)


def test_only_the_hubs_own_receipt_counts(phone, site):
    join(phone, site)
    site.interfere = lambda request: (200, b"<h1>Log in to use Wi-Fi</h1>")
    phone.check(photo("lsd-skin"), camera=True)
    report_id = report(phone)
    says(phone, "no vet's hub at this address")
    states(phone, "Not sent")

    site.reports[report_id] = {"photos": []}
    site.interfere = lambda request: None
    refresh(phone)
    says(phone, "This id has other content.")
    phone.page.reload()
    phone.page.locator("[data-contact=done]").wait_for()
    states(phone, "Not sent")
    assert len(exported(phone, "Export unsent reports")[0]["reports"]) == 1

    site.reports.clear()
    site.tokens.clear()
    phone.tap("Try again")
    says(phone, "no longer accepts this phone")
    phone.tap("Join a vet")
    for typed, message in (
        ("last-year", "wrong or has expired"),
        (f"https://hub.example/app/#/join/{INVITATION}", "for another address"),
        (f"Join us: {site.url}#/join/{INVITATION}", "Received"),
    ):
        phone.page.get_by_label("Invitation").fill(typed)
        phone.page.get_by_role("button", name="Join", exact=True).click()
        says(phone, message)


def test_the_service_worker_sends_while_the_app_is_closed(phone, site):
    join(phone, site)
    site.interfere = lambda request: "drop"
    phone.check(photo("lsd-skin"), camera=True)
    report_id = report(phone)
    phone.page.goto(f"{site.url}licences.txt")
    site.interfere = lambda request: None
    # As the browser does when the signal returns.
    phone.context.service_workers[0].evaluate("""() => new Promise(waitUntil => {
      dispatchEvent(Object.assign(new Event("sync"), { tag: "outbox", waitUntil }));
    })""")
    assert list(site.reports) == [report_id]
    assert phone.stored("outbox")[0]["receipt"]["missing_photos"] == []


def test_place_and_time_are_those_of_the_check(phone, site):
    phone.check(photo("fmd-mouth"), camera=True)
    unplaced = phone.page.url
    stand_at(phone, YARD)
    phone.go("settings")
    phone.page.get_by_label("Note the location").check()
    phone.check(photo("lsd-skin"), camera=True)
    phone.tap("Report to a vet")
    expect(phone.page.get_by_label("Send the animal's location")).not_to_be_checked()

    stand_at(phone, TOWN)
    phone.page.clock.set_fixed_time(datetime.now() + timedelta(days=2))
    phone.page.get_by_label("Send the animal's location").check()
    phone.tap("Next")
    confirm_report(phone)
    (check,) = [check for check in phone.stored("checks") if check["place"]]
    sent = phone.stored("outbox")[0]["report"]
    assert (sent["observed_at"], sent["time_source"]) == (check["checked_at"], "check")
    assert (sent["place"]["latitude"], sent["place"]["source"]) == (YARD["latitude"], "check")

    phone.page.goto(unplaced)
    phone.tap("Report to a vet")
    says(phone, "No location was noted at the check")
    expect(phone.control("Add my location")).to_have_count(0)


def test_a_gallery_photo_gets_its_date_from_the_user_and_no_place(phone):
    stand_at(phone, TOWN)
    phone.go("settings")
    phone.page.get_by_label("Note the location").check()
    phone.check(with_location(picture(0, "lsd-skin")))
    phone.tap("Report to a vet")
    phone.tap("Next")
    expect(phone.page.locator("[name=date]:invalid")).to_be_visible()
    says(phone, "Only if the photo was taken here")

    phone.context.clear_permissions()
    devtools = phone.context.new_cdp_session(phone.page)
    devtools.send(
        "Browser.setPermission", {"permission": {"name": "geolocation"}, "setting": "denied"}
    )
    phone.tap("Add my location")
    says(phone, "Location is not allowed")
    phone.page.locator("[name=date]").fill("2024-12-24")
    phone.tap("Next")
    confirm_report(phone)
    sent = phone.stored("outbox")[0]["report"]
    assert (sent["observed_at"], sent["time_source"]) == ("2024-12-24", "reporter")
    assert sent["place"] is None

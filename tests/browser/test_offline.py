"""Downloading, starting with no signal, updating, and storage."""

import json
import re
import shutil
import threading
from pathlib import Path

from driving import served
from pictures import encoded, picture
from playwright.sync_api import expect
from steps import FAILED_UPDATE, exported, photo, report, says, states

from herdlens.hub.phone_app import model_record
from herdlens.hub.phone_app.static_site import write_app
from herdlens.screening.model import Model

STORED_V1 = Path(__file__).parent / "stored" / "phone-v1.json"

# Version 1 of the database, written out here so that it cannot follow changes to the app.
WRITE_V1 = """async ({ checks, outbox, settings, jpeg }) => {
  const opening = indexedDB.open("herdlens", 1);
  opening.onupgradeneeded = () => {
    const make = (name, keyPath) => opening.result.createObjectStore(name, { keyPath });
    const [history, reports] = [make("checks", "id"), make("outbox", "report.id")];
    const [choices, photos] = [make("settings"), make("photos")];
    for (const check of checks) history.put(check);
    for (const entry of outbox) reports.put(entry);
    for (const [key, value] of Object.entries(settings)) choices.put(value, key);
    for (const { id } of checks.flatMap(c => c.photos)) photos.put(new Uint8Array(jpeg).buffer, id);
  };
  await new Promise(done => { opening.onsuccess = done });
  opening.result.close();
}"""
# Gives a worker that asks for threads a runtime that it cannot start.
BROKEN_THREADS = """{
  window.asked = [];
  const post = Worker.prototype.postMessage;
  Worker.prototype.postMessage = function ({ call, request }) {
    if (call === "start") asked.push(request.threads);
    const runtime = new Blob(["broken"]);
    post.call(this, { call, request: request.threads > 1 ? { ...request, runtime } : request });
  };
}"""


def model_shown(phone):
    phone.go("settings")
    phone.tap("About")
    return phone.page.locator("dt:text-is('Model') + dd").inner_text()


def parts_asked(site):
    return [request for request in site.log if "/parts/" in request]


def test_the_served_app_starts_from_cold_in_flight_mode(new_phone, tmp_path, built_in):
    with served(tmp_path / "hub") as url:
        new_phone.open(url.removesuffix("app/"))
        says(new_phone, "Ready to use with no signal")
        assert new_phone.page.evaluate("() => crossOriginIsolated")
        devtools = new_phone.context.new_cdp_session(new_phone.page)
        assert devtools.send("Page.getInstallabilityErrors") == {"installabilityErrors": []}
        devtools.send("Network.clearBrowserCache")
    new_phone.restart(offline=True)
    new_phone.open(url)
    assert new_phone.check(photo()) == built_in.screen(photo()).finding
    assert model_shown(new_phone) == built_in.model.id
    says(new_phone, "Diseased animals wrongly cleared")


def test_threads_are_used_when_isolated_and_dropped_if_they_fail(new_phone, site):
    phone = new_phone
    phone.report_cores(2)

    def threads():
        assert phone.check(photo("lsd-skin")) == "lsd"
        return len(phone.page.workers)

    phone.open(site.url)
    assert threads() == 1  # This host sends no isolation headers, but the service worker does.
    phone.go()
    phone.page.reload()
    assert threads() == 2
    phone.page.add_init_script(BROKEN_THREADS)
    phone.go()
    phone.page.reload()
    assert threads() == 1
    assert phone.page.evaluate("() => [crossOriginIsolated, asked]") == [True, [2, 1]]


def test_a_browser_that_cannot_run_the_app_says_so(new_phone, site):
    site.interfere = lambda request: (404, b"") if re.search(r"assets/.*\.js", request) else None
    new_phone.page.goto(site.url)
    expect(new_phone.page.get_by_text("update the browser")).to_be_visible()
    site.interfere = lambda request: None
    new_phone.open(site.url)
    expect(new_phone.page.get_by_text("update the browser")).to_have_count(0)


def test_a_download_shows_progress_and_resumes(new_phone, site):
    seen = threading.Event()

    def fading_signal(request):
        if "/parts/" in request and len(parts_asked(site)) >= 6:
            seen.wait(120)
            return "drop"
        return None

    site.interfere = fading_signal
    new_phone.page.goto(site.url)
    expect(new_phone.page.locator(".progress")).to_have_text(re.compile(r"Downloading [34]\d%"))
    seen.set()
    says(new_phone, "The download stopped")

    site.interfere = lambda request: None
    stored, site.log = parts_asked(site)[:6], []
    new_phone.tap("Try again")
    says(new_phone, "Ready to use with no signal")
    assert parts_asked(site)
    assert set(stored).isdisjoint(site.log)


def test_a_signal_that_keeps_dropping_needs_no_taps(new_phone, site):
    site.interfere = lambda request: (
        (503, b"") if "/parts/" in request and len(parts_asked(site)) % 4 == 3 else None
    )
    new_phone.open(site.url)
    says(new_phone, "Ready to use with no signal")


def test_an_update_is_whole_or_not_at_all(phone, site, tmp_path, toy, lsd_only_model):
    phone.check(photo("lsd-skin"), camera=True)
    report(phone)
    new = Model(lsd_only_model)
    site.folder = shutil.copytree(site.folder, tmp_path / "site")
    write_app(site.folder, new)
    part = json.loads((site.folder / "release.json").read_bytes())["model_parts"][0]
    site.interfere = lambda request: (200, b"Log in to use Wi-Fi") if part in request else None
    assert phone.page.evaluate(FAILED_UPDATE)

    site.interfere = lambda request: "drop"
    phone.restart()
    phone.open(site.url)
    assert model_shown(phone) == toy.model.id

    site.interfere, site.log = (lambda request: None), []
    phone.go()
    phone.page.evaluate("() => dispatchEvent(new Event('online'))")
    phone.control("Update ready").wait_for()
    assert [request.endswith(part) for request in parts_asked(site)] == [True]  # Not the runtime.
    site.interfere = lambda request: "drop"
    with phone.page.expect_event("load"):
        phone.tap("Update ready")
    phone.wait_until_ready()
    assert model_shown(phone) == new.id
    phone.check(photo())
    models = {check["photos"][0]["model"] for check in phone.stored("checks")}
    assert models == {toy.model.id, new.id}
    phone.go("reports")
    states(phone, "Not sent")


def test_a_runtime_that_computes_wrongly_gives_no_results(
    new_phone, site, tmp_path, toy, monkeypatch
):
    file, expected = model_record.self_test(toy.model)
    expected["embedding"] = [value * 1.05 for value in expected["embedding"]]
    monkeypatch.setattr(model_record, "self_test", lambda model: (file, expected))
    site.folder = tmp_path / "site"
    write_app(site.folder, toy.model)
    new_phone.page.goto(site.url)
    says(new_phone, "failed the app's self-test")
    expect(new_phone.page.locator("[type=file]")).to_have_count(0)


def test_plain_http_screens_and_says_that_it_needs_a_signal(new_phone, site):
    new_phone.restart(args=["--host-resolver-rules=MAP hub.test 127.0.0.1", "--no-proxy-server"])
    new_phone.open(site.url.replace("127.0.0.1", "hub.test"))
    says(new_phone, "This address is not secure")
    assert new_phone.check(photo("fmd-mouth"), camera=True) == "fmd"
    report(new_phone)
    states(new_phone, "Not sent")


def test_full_storage_still_gives_the_result_and_says_what_is_not_saved(new_phone, site):
    phone, origin = new_phone, site.url.split("/district")[0]
    devtools = phone.context.new_cdp_session(phone.page)
    devtools.send("Storage.overrideQuotaForOrigin", {"origin": origin, "quotaSize": 20_000})
    phone.open(site.url)
    says(phone, "Not saved on this phone")
    assert phone.check(photo("lsd-skin", size=(1600, 1200)), camera=True) == "lsd"
    says(phone, "storage is full")
    phone.tap("Report to a vet")
    phone.tap("Next")
    phone.tap("Keep it to send later")
    says(phone, "storage is full")
    assert phone.stored("outbox") == []

    devtools.send("Storage.overrideQuotaForOrigin", {"origin": origin})
    phone.tap("Keep it to send later")
    states(phone, "Not sent")
    assert len(phone.stored("checks")) == len(phone.stored("photos")) == 1


def test_blocked_storage_still_screens(new_phone, site):
    new_phone.context.add_init_script(
        "indexedDB.open = () => { throw new DOMException('blocked', 'SecurityError') }"
    )
    new_phone.open(site.url)
    assert new_phone.check(photo("fmd-mouth")) == "fmd"
    says(new_phone, "storage is full or blocked")


def test_what_an_earlier_release_stored_still_opens(new_phone, site):
    phone, stored = new_phone, json.loads(STORED_V1.read_bytes())
    phone.page.clock.set_fixed_time(stored["checks"][0]["checked_at"])  # Or it would have lapsed.
    phone.page.goto(f"{site.url}licences.txt")
    phone.page.evaluate(WRITE_V1, stored | {"jpeg": list(encoded(picture()))})
    phone.open(site.url)
    says(phone, "Reports not sent: 1")
    phone.go("history")
    expect(phone.page.locator(".animal h2")).to_have_text(["No ear tag", "KE 0123"])
    assert exported(phone, "Export the history")[0]["checks"] == stored["checks"]
    phone.page.get_by_text("Signs of lumpy skin disease").click()
    expect(phone.control("Call vet")).to_have_attribute("href", "tel:+12025550100")
    expect(phone.page.locator(".layers img")).to_have_js_property("naturalWidth", 320)
    phone.go("reports")
    states(phone, "Not sent")
    index, _ = exported(phone, "Export unsent reports")
    assert index["reports"] == [entry["report"] for entry in stored["outbox"]]

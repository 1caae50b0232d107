"""The real hub in a browser, with a real phone app.

Set HERDLENS_SCREENSHOTS to a folder to look at its pages.
"""

import csv
import json
import os
import re
import threading
import time
import zipfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import onnx
import pytest
from driving import PATIENCE_MS, chromium
from playwright.sync_api import expect
from running import PASSWORD, RunningHub, Visitor, sent_report
from steps import accept, confirm_report, photo, report, says, states
from weak_signal import Relay

from herdlens.screening.model import Model

AXE = Path(__file__).parents[2] / "web" / "node_modules" / "axe-core" / "axe.min.js"
FARM = "<img src=x> River farm"
FAULTS = """async () => {
  const { violations } = await axe.run({ resultTypes: ["violations"], preload: false });
  const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
  const faults = serious.map(({ id, nodes }) => `${id}: ${nodes[0].html}`);
  return document.documentElement.scrollWidth > innerWidth ? [...faults, "too wide"] : faults;
}"""


@pytest.fixture
def desk(playwright):
    """A vet's browser. It must meet no error, break no policy, and ask no other site."""
    browser = playwright.chromium.launch(executable_path=chromium())
    page, problems, hosts = browser.new_page(locale="en-GB"), [], set()
    page.set_default_timeout(PATIENCE_MS)
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("console", lambda line: "Policy" in line.text and problems.append(line.text))
    page.on("request", lambda request: hosts.update(re.findall("^https?://([^:/]+)", request.url)))
    yield page
    browser.close()
    assert (problems, hosts) == ([], {"127.0.0.1"})


@pytest.fixture
def relay():
    with Relay() as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


def fill(page, button, **fields):
    for name, value in fields.items():
        page.locator(f"[name={name}]").fill(value)
    page.get_by_role("button", name=button, exact=True).click()


def send(phone, kind, seed, **changes):
    """A report from a phone that has no browser."""
    finding = "no-signs" if kind == "healthy-skin" else kind[:3]
    place = {"latitude": -1 + seed / 50, "longitude": 37}
    sent = sent_report(
        finding, **{"farm": f"Farm {seed}", "place": place, "ear_tag": None} | changes
    )
    address = f"api/v1/reports/{sent['id']}"
    phone.ask(address, "PUT", json=sent)
    phone.ask(f"{address}/photos/{sent['photos'][0]['id']}", "PUT", body=photo(kind, seed))
    return f"hub/reports/{sent['id']}/"


def review(vet, path, choice="", **verdict):
    page = vet.text(path)
    verdict[re.search(r'name="(choice_\d+)"', page)[1]] = choice
    verdict["version"] = re.search(r'name="version" value="(\d+)"', page)[1]
    assert vet.post(f"{path}verdict/", **verdict).status == 302


def test_from_a_phone_with_no_signal_to_a_new_model(
    new_phone, desk, relay, run, tmp_path, toy_model, partless_model
):
    phone = new_phone
    with RunningHub(tmp_path / "hub", "--model", toy_model, "--public-url", relay.url) as hub:
        relay.hub_port = hub.port
        desk.goto(hub.url + hub.setup_path)
        fill(desk, "Make the account", username="chief", password1=PASSWORD, password2=PASSWORD)
        fill(desk, "Add", name="North district")
        fill(desk, "Make an invitation")
        invitation = desk.locator("code.whole").inner_text()
        phone.open(f"{relay.url}app/")
        accept(phone, invitation)

        relay.signal = "none"
        phone.restart(offline=True, permissions=["geolocation"])
        phone.context.set_geolocation({"latitude": -1.28333, "longitude": 36.81667})
        phone.open(f"{relay.url}app/")
        assert phone.check(photo("lsd-skin"), camera=True) == "lsd"
        phone.tap("Report to a vet")
        phone.tap("Add my location")
        expect(phone.page.get_by_label("Send the animal's location")).to_be_checked()
        phone.page.locator("[name=farm]").fill(FARM)
        phone.tap("Next")
        confirm_report(phone)
        states(phone, "Not sent")

        relay.signal = "poor"
        phone.context.set_offline(False)
        states(phone, "Received")
        expect(phone.page.locator("nav .count")).to_have_count(0)
        assert (relay.lost_replies, relay.cut_photos) == (1, 1)
        relay.signal = "good"

        desk.goto(f"{hub.url}hub/")
        expect(desk.locator("tbody tr")).to_have_count(1)
        desk.keyboard.press("j")
        with desk.expect_navigation():
            desk.keyboard.press("Enter")
        expect(desk.locator("h1")).to_contain_text(FARM)
        widths = "pictures => pictures.map(picture => picture.naturalWidth)"
        assert desk.locator(".pair img").evaluate_all(widths)[0] == 320
        message = "<b>Keep her apart.</b> I will come tomorrow."
        desk.keyboard.type(f"2m{message}")
        desk.keyboard.press("Control+Enter")
        expect(desk.locator("main")).to_contain_text("Nothing is waiting")

        desk.get_by_role("link", name="Map").click()
        expect(desk.locator(".zone")).to_have_count(2)
        desk.get_by_label("LSD surveillance").fill("0")
        expect(desk.locator(".zone")).to_have_count(1)
        desk.locator(".spot.confirmed").click()
        expect(desk.locator(".leaflet-popup li a")).to_have_text(FARM)
        expect(desk.locator(".country", has_text="Kenya")).to_have_count(1)

        phone.tap("Send and refresh")
        states(phone, "Reviewed")
        says(phone, "Confirmed by the vet: lumpy skin disease")
        says(phone, message)

        vet = Visitor(hub.url)
        vet.post("hub/sign-in/", username="chief", password=PASSWORD)
        other = vet.new_phone(invitation.rpartition("/")[2])
        for seed in range(1, 9):
            review(vet, send(other, "lsd-skin", seed), state="vet-confirmed", disease="lsd")
            review(vet, send(other, "healthy-skin", 10 + seed), "healthy-skin", state="rejected")
        desk.get_by_role("link", name="Export").click()
        with desk.expect_download() as saving:
            fill(desk, "Download the collection")
        zipfile.ZipFile(saving.value.path()).extractall(tmp_path / "photos")
        assert len(list(tmp_path.glob("photos/lsd-skin/*.jpg"))) == 9
        options = ("--recipe", "debug", "--epochs", 1, "--output", tmp_path / "run")
        trained = run("train", tmp_path / "photos", *options)
        assert (trained.code, "same group or farm_id" in trained.words) == (0, True), trained.words

        desk.get_by_role("link", name="Models").click()
        for model, answer in (
            (tmp_path / "run" / "model.onnx", "does not cover FMD"),
            (partless_model, "before it was published|is being scored"),
        ):
            desk.get_by_label("Model file").set_input_files(model)
            fill(desk, "Publish to the phones")
            expect(desk.locator("main")).to_contain_text(re.compile(answer))
        while desk.get_by_role("link", name="Check again").count():
            desk.wait_for_timeout(200)
            desk.reload()
        expect(desk.locator("main")).to_contain_text("Of 9 confirmed animals, it cleared 0")
        phone.go()
        phone.page.evaluate("() => dispatchEvent(new Event('online'))")
        with phone.page.expect_event("load"):
            phone.tap("Update ready")
        phone.wait_until_ready()
        phone.go("reports")
        phone.page.locator("[data-contact=done]").wait_for()
        phone.tap("Send and refresh")
        phone.page.locator("[data-contact=done]").wait_for()
        assert Model(partless_model).id in vet.text("hub/teams/1/")


def test_the_phone_shows_a_conditions_name_and_advice(new_phone, tmp_path, toy_model):
    model, phone = onnx.load(toy_model), new_phone
    record = json.loads(model.metadata_props[0].value)
    mange = next(label for label in record["classes"] if label["name"] == "mange")
    mange |= {"title": "Sarcoptic mange", "advice": "Treat the {whole} herd."}
    model.metadata_props[0].value = json.dumps(record)
    onnx.save(model, tmp_path / "model.onnx")
    with RunningHub(tmp_path / "hub", "--model", tmp_path / "model.onnx") as hub:
        vet = hub.administrator()
        phone.open(f"{hub.url}app/")
        accept(phone, f"{hub.url}app/#/join/{vet.invite()}")
        assert phone.check(photo("mange"), camera=True) == "other-condition"
        says(phone, "Sarcoptic mange: Treat the {whole} herd.")
        report(phone)
        states(phone, "Received")
        expect(phone.page.locator("nav .count")).to_have_count(0)
        vet.post("hub/conditions/", name="Ringworm", advice="<b>Wash</b> your hands.")
        path = re.search(r"hub/reports/[\w-]+/", vet.text("hub/"))[0]
        review(vet, path, state="rejected", condition="ringworm")
        phone.tap("Send and refresh")
        says(phone, "Signs of another condition: Ringworm")
        says(phone, "<b>Wash</b> your hands.")


def test_the_map_keeps_its_view_lists_everything_and_takes_keys(desk, tmp_path, toy_model):
    village = [f"Village {number},1,30,2024-01-01" for number in range(30)]
    cluster = [f"Farm {number},{5 + number / 100},35,2024-01-01" for number in range(11)]
    table = "\n".join(["farm,lat,lon,date", *village, *cluster]).encode()
    with RunningHub(tmp_path / "hub", "--model", toy_model) as hub:
        chief = hub.administrator()
        chief.post("hub/import/", file=("a.csv", table), disease="lsd", state="vet-confirmed")
        desk.goto(f"{hub.url}hub/map/")
        fill(desk, "Sign in", username="chief", password=PASSWORD)
        desk.locator("#map").focus()
        desk.keyboard.press("+")
        desk.wait_for_url(re.compile("#"))
        desk.goto(f"{hub.url}hub/map/#1,30,16")
        desk.wait_for_url(re.compile("#1.00000,30.00000,16$"))
        desk.get_by_label("Disease").select_option("lsd")
        with desk.expect_event("load"):
            fill(desk, "Filter")
        assert re.search("disease=lsd.*#1.00000,30.00000,16$", desk.url)

        marker, listed = desk.get_by_role("button", name="LSD: 30"), desk.locator("#map li a")
        marker.focus()
        desk.keyboard.press("Enter")
        expect(listed).to_have_count(25)
        expect(listed.first).to_be_focused()
        fill(desk, "Show more")
        expect(listed).to_have_count(30)
        assert len(set(listed.all_inner_texts())) == 30
        desk.keyboard.press("Escape")
        expect(marker).to_be_focused()

        desk.get_by_label("FMD protection").fill("25")
        desk.keyboard.press("Tab")
        expect(desk.get_by_label("FMD surveillance")).to_have_value("25")

        deadline, found = time.monotonic() + PATIENCE_MS / 1000, []
        while not found and time.monotonic() < deadline:  # They are worked out in the background.
            found = re.findall(r"map/\?cluster=\d+", chief.text("hub/clusters/?order=size"))
            time.sleep(0.2)
        desk.goto(f"{hub.url}hub/{found[-1]}")
        expect(desk.locator("[data-row]")).to_have_count(11)
        expect(desk.locator(".spot").nth(5)).to_be_visible()  # From zoom 8 they were one or two.


def test_an_outbreak_from_a_phones_photo_to_its_closure(new_phone, desk, tmp_path, toy_model):
    def go(name):
        with desk.expect_navigation():
            desk.get_by_role("link", name=name).first.click()

    def record(summary, button, **fields):
        desk.get_by_text(summary, exact=True).click()
        fill(desk, button, **fields)
        expect(desk.locator(".notice.success")).to_be_visible()

    def totals():
        go("Situation")
        return desk.locator(".totals dd")

    phone, today = new_phone, datetime.now(UTC).date()
    with RunningHub(tmp_path / "hub", "--model", toy_model) as hub:
        chief = hub.administrator()
        invitation = chief.invite()
        chief.post("hub/teams/1/rename/", name="North district", country="Kenya", admin1="Kiambu")
        phone.open(f"{hub.url}app/")
        accept(phone, f"{hub.url}app/#/join/{invitation}")
        phone.context.grant_permissions(["geolocation"])
        phone.context.set_geolocation({"latitude": -1, "longitude": 37})
        phone.go()
        assert phone.check(photo("lsd-skin"), camera=True) == "lsd"
        phone.tap("Report to a vet")
        phone.tap("Add my location")
        expect(phone.page.get_by_label("Send the animal's location")).to_be_checked()
        phone.tap("More about")
        for name, value in {"farm": "River farm", "total": "30", "sick": "2"}.items():
            phone.page.locator(f"[name={name}]").fill(value)
        phone.tap("Next")
        confirm_report(phone)
        states(phone, "Received")
        # A neighbour 0.1 degrees, or 11.1 km, to the north, whose case began ten days ago.
        herd, seen = {"total": 12, "sick": 4, "dead": 1}, str(today - timedelta(10))
        neighbour = send(chief.new_phone(invitation), "lsd-skin", 5, herd=herd, observed_at=seen)
        review(chief, neighbour, state="suspected", disease="lsd")

        desk.goto(f"{hub.url}hub/today/")
        fill(desk, "Sign in", username="chief", password=PASSWORD)
        go("Signs of LSD")
        desk.keyboard.type("1mI will come today.")
        desk.get_by_text("Correct the farm").click()
        desk.get_by_label("Farm or village").fill("River Bend")
        with desk.expect_navigation():
            desk.keyboard.press("Enter")  # It saves the correction, and not the verdict.
        expect(desk.locator("h1")).to_contain_text("River Bend")
        desk.context.clear_cookies(name="herdlens_session")
        fill(desk, "Save")
        with desk.expect_navigation(url=re.compile("/reports/")):
            fill(desk, "Sign in", username="chief", password=PASSWORD)
        expect(desk.get_by_label("Message to the reporter")).to_have_value("I will come today.")
        desk.keyboard.press("Control+Enter")
        expect(desk.locator("main")).to_contain_text("Nothing is waiting")
        go("LSD case")
        desk.get_by_label("Assigned to").select_option(label="chief")
        fill(desk, "Save the assignment", due_on=str(today))
        go("Today")
        desk.locator("#due [data-row]").click()
        record("Record a visit", "Save the visit", examined="28", sick="7", dead="2")
        desk.get_by_text("Record a sample", exact=True).click()
        desk.get_by_label("Kind").select_option("skin")
        fill(desk, "Save the sample", code="LAB-1")
        go("Today")
        expect(desk.locator("main")).to_contain_text("No visit is due")
        go("LAB-1")
        desk.get_by_label("Result", exact=True).select_option("positive")
        fill(desk, "Save")
        expect(desk.locator(".heading .badge").first).to_have_text("Laboratory-confirmed")
        case = desk.url
        go("Farms in its zones")
        expect(desk.locator("tbody tr")).to_contain_text(["River Bend", "11.1 km"])
        # New, active, closed; then 30 + 12 at risk, 7 + 4 sick and 2 + 1 dead.
        expect(totals()).to_have_text(["1", "2", "0", "42", "11", "3"])
        expect(desk.locator(".zone")).to_have_count(2)

        desk.goto(case)
        record("Record a visit", "Save the visit", dead="3", vaccinated="20")
        record("Close the case", "Close it", outcome="The rest have recovered.")
        expect(totals()).to_have_text(["1", "1", "1", "42", "11", "4"])
        expect(desk.locator("#areas tbody tr").first).to_contain_text("Kiambu, Kenya")
        expect(desk.locator(".zone")).to_have_count(0)

        go("Export")
        desk.get_by_label("Seen until").fill(seen)  # Typed, but not applied.
        for button in ("Download CSV", "Cases as CSV"):
            with desk.expect_download() as saving:
                fill(desk, button)
            rows = csv.DictReader(Path(saving.value.path()).read_text().splitlines())
            assert [row["farm"] for row in rows] == ["Farm 5"]
        phone.tap("Send and refresh")
        says(phone, "I will come today.")


def test_every_page_is_usable_at_a_phones_width(desk, request, tmp_path, toy_model):
    folder, faults = os.environ.get("HERDLENS_SCREENSHOTS"), {}
    with RunningHub(tmp_path / "hub", "--model", toy_model) as hub:

        def look(name, path=None):
            for width in (360, 1280):
                desk.set_viewport_size({"width": width, "height": 800})
                if width == 360 or folder:
                    desk.goto(hub.url + path) if path else None
                    if name.startswith("map"):
                        desk.locator(".spot, #map-note:has-text('No cases')").first.wait_for()
                    desk.evaluate(AXE.read_text())
                    if found := desk.evaluate(FAULTS):
                        faults[name, width] = found
                if folder:
                    desk.screenshot(path=Path(folder, f"hub-{name}-{width}.png"), full_page=True)

        look("set-up", hub.setup_path)
        chief = hub.administrator()
        phone = chief.new_phone(chief.invite())
        paths = [send(phone, "lsd-skin", seed) for seed in range(4)]
        for path, state in zip(
            paths, ("suspected", "vet-confirmed", "lab-confirmed"), strict=False
        ):
            review(chief, path, state=state, disease="lsd", message="Keep her apart.")
        send(phone, "fmd-mouth", 9, place=None, symptoms={"drooling": "yes", "fever": "no"})
        send(phone, "lsd-skin", 1)
        today = str(datetime.now(UTC).date())
        chief.post("hub/teams/1/rename/", name="North district", country="Kenya", admin1="Kiambu")
        chief.post("hub/cases/2/visits/", examined=14, sick=5, dead=1, notes="Lumps on the neck.")
        chief.post("hub/cases/2/samples/", code="LAB-2041", kind="skin")
        chief.post("hub/cases/2/assign/", assignee=1, due_on=today)
        chief.post("hub/cases/3/close/")
        well = {"name": "Hill farm", "latitude": -1.2, "longitude": 37.1, "examined": 9, "sick": 0}
        farm = chief.post("hub/farms/new/save/", **well).headers["Location"]
        chief.post("hub/people/", username="reporter", role="reporter")
        chief.post("hub/conditions/", name="Ringworm", advice="Wash your hands.")
        chief.post("hub/tokens/", name="Registry")
        if folder:
            for file in (request.getfixturevalue("shared") / "outbreaks").iterdir():
                upload = (file.name, file.read_bytes())
                chief.post("hub/import/", file=upload, disease="lsd", state="vet-confirmed")
        look("sign-in", "hub/sign-in/")
        fill(desk, "Sign in", username="chief", password=PASSWORD)
        desk.goto(f"{hub.url}hub/import/")
        rows = {
            "name": "a.csv",
            "mimeType": "text/csv",
            "buffer": b"lat,lon,disease,state\n1,1,LSD,suspected\n99,1,LSD,",
        }
        desk.get_by_label("File", exact=True).set_input_files(rows)
        fill(desk, "Import")
        expect(desk.locator("main")).to_contain_text("Line 3: latitude 99")
        look("import")
        pages = "export people teams models systems settings password trends map clusters"
        pages += " today cases farms sitrep notifications mail"
        for name, path in {
            "queue": "",
            "reports": "?state=all",
            "report": paths[1].removeprefix("hub/"),
            "case": "cases/2/",
            "zones": "cases/2/zones/",
            "sample": "samples/1/",
            "farm": farm.removeprefix("/hub/"),
            "new-herd": "farms/new/",
            "person": "people/2/",
            "erase": "people/2/delete/",
            "undo": "import/1/undo/",
            "team": "teams/1/",
            "remove-team": "teams/1/delete/",
            "accuracy": "accuracy/",
            "conditions": "conditions/",
            "condition": "conditions/1/",
            "phone": "phones/1/",
            "invitation": "invitations/1/",
            "problem": "nowhere/",
            "map-2016": "map/?since=2016-01-01&until=2016-12-31&disease=lsd",
            "trends-2016": "trends/?since=2016-01-01&until=2016-12-31",
            **{name: f"{name}/" for name in pages.split()},
        }.items():
            look(name, f"hub/{path}")
    assert faults == {}

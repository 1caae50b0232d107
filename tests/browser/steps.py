"""Things that a user does in several tests."""

import io
import json
import zipfile

from mock_hub import INVITATION
from pictures import encoded, picture
from PIL import Image
from playwright.sync_api import expect

SYMPTOMS = ("fever", "drooling", "lameness", "milk_drop", "others_sick")
DARK = encoded(picture().point(lambda level: level // 8))
FAILED_UPDATE = """async () => {
  const registration = await navigator.serviceWorker.ready;
  await registration.update();
  const worker = registration.installing;
  while (worker?.state === "installing") await new Promise(r => { worker.onstatechange = r });
  return registration.waiting === null;
}"""


def photo(kind="healthy-skin", seed=0, size=(320, 240)):
    return encoded(picture(seed, kind, size))


def withhold_expert(site, answer="drop"):
    """Answer so for the parts that only a cascade's full model has."""
    release = json.loads((site.folder / "release.json").read_bytes())
    parts = set(release["model_parts"]) - set(release["first_network"]["parts"])
    site.interfere = lambda request: answer if any(part in request for part in parts) else None


def says(phone, text):
    expect(phone.page.locator("main")).to_contain_text(text, use_inner_text=True)


def at_step(phone, step):
    phone.page.locator(f"[data-step={step}]").wait_for()


def animal_check(phone, photos, answers=("No",) * 5):
    """Go through a whole check. A photo of `None` is skipped."""
    phone.go()
    phone.tap("Full animal check")
    for step, shot in zip(("skin", "mouth", "foot"), photos, strict=True):
        at_step(phone, step)
        if shot:
            phone.choose(shot, camera=True)
        phone.tap("Next" if shot else "Skip")
    answer(phone, answers)
    return phone.outcome()


def answer(phone, answers):
    for symptom, given in zip(SYMPTOMS, answers, strict=True):
        at_step(phone, symptom)
        phone.page.get_by_role("button", name=given, exact=True).click()


def report(phone, **fields):
    """Report the result on the screen, and return the report's id."""
    phone.tap("Report to a vet")
    for name, value in fields.items():
        phone.page.locator(f"[name={name}]").fill(value)
    phone.tap("Next")
    return confirm_report(phone)


def confirm_report(phone):
    phone.tap("(Send the report|Keep it to send later)")
    phone.page.wait_for_url("**/#/reports")
    return max(phone.stored("outbox"), key=lambda entry: entry["queued_at"])["report"]["id"]


def join(phone, site):
    site.has_hub = True
    accept(phone, f"{site.url}#/join/{INVITATION}")


def accept(phone, invitation_link):
    phone.page.goto(invitation_link)
    phone.page.get_by_role("button", name="Join", exact=True).click()
    says(phone, "North district")


def states(phone, *expected):
    expect(phone.page.locator("[data-state] .state")).to_have_text(list(expected))


def exported(phone, button):
    """The index and the files of the ZIP that a button saves."""
    with phone.page.expect_download() as saving:
        phone.tap(button)
    with zipfile.ZipFile(saving.value.path()) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    return json.loads(files.pop("herdlens.json")), files


def with_location(image, **options):
    exif = Image.Exif()
    exif.get_ifd(0x8825).update({1: "N", 2: (1.0, 17.0, 0.0), 3: "E", 4: (36.0, 49.0, 0.0)})
    return encoded(image, exif=exif, **options)


def has_no_exif(jpeg):
    return not Image.open(io.BytesIO(jpeg)).getexif() and b"Exif" not in jpeg[:2000]

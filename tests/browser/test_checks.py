"""The quick check, the animal check and the history."""

import csv
import io
import re
from urllib.parse import unquote

from pictures import encoded, picture
from PIL import Image
from playwright.sync_api import expect
from steps import (
    DARK,
    animal_check,
    answer,
    at_step,
    exported,
    has_no_exif,
    photo,
    says,
    with_location,
)

import herdlens
from herdlens.screening.advice import advise, title

TINTED_SHARE = """canvas => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return data.filter((value, at) => at % 4 === 3 && value > 30).length / (data.length / 4);
}"""


def advice_shown(phone):
    return " ".join(phone.page.locator(".advice li").all_text_contents())


def half_diseased():
    image = picture(1, "lsd-skin")
    image.paste(picture(1).convert("L").crop((0, 0, 160, 240)))
    return image


def test_each_finding_is_worded_as_python_words_it_in_every_language(phone, toy):
    kinds = ("lsd-skin", "fmd-mouth", "mange", "healthy-skin", "not-cattle")
    for shot in (*map(photo, kinds), DARK):
        wanted = toy.screen(shot)
        assert phone.check(shot) == wanted.finding
        stored = max(phone.stored("checks"), key=lambda check: check["checked_at"])["photos"][0]
        assert (stored["body_part"], stored["reason"]) == (wanted.body_part, wanted.reason)
        assert stored["model"] == wanted.model
        for language in ("hi", "ur", "sw", "pt", "fr", "en"):
            phone.page.locator("header select").select_option(language)
            expect(phone.page.locator("h1")).to_have_text(title(wanted.finding, language))
            assert advice_shown(phone) == advise(
                wanted.finding, wanted.body_part, wanted.reason, wanted.probabilities, language
            )


def test_no_signs_is_not_a_green_tick_and_names_what_was_not_checked(phone):
    assert phone.check(photo()) == "no-signs"
    says(phone, "Not checked: Mouth, Feet")
    verdict = phone.page.locator(".verdict")
    colour = verdict.evaluate("box => getComputedStyle(box).backgroundColor")
    red, green, blue = map(int, re.findall(r"\d+", colour))
    assert green <= max(red, blue)
    assert "check" not in verdict.locator("svg").get_attribute("class")


def test_a_disease_gets_a_heatmap_and_a_way_to_reach_the_vet(phone):
    assert phone.check(with_location(half_diseased()), camera=True) == "lsd"
    expect(phone.page.locator(".layers img")).to_have_js_property("naturalWidth", 320)
    assert 0.3 < phone.page.locator(".layers canvas").evaluate(TINTED_SHARE) < 0.7
    phone.page.get_by_label("Colour where signs were seen").uncheck()
    expect(phone.page.locator(".layers canvas")).to_be_hidden()

    phone.page.get_by_label("vet's phone number").fill("*21*5550100#")
    phone.tap("Save number")
    says(phone, "That is not a phone number")
    phone.page.get_by_label("vet's phone number").fill("+1 (202) 555-0100")
    phone.tap("Save number")
    phone.page.get_by_label("Ear tag").fill("7 & <b>?body=#")
    expect(phone.control("SMS vet")).to_have_attribute("href", re.compile("%3Cb%3E"))

    phone.page.reload()
    expect(phone.control("Call vet")).to_have_attribute("href", "tel:+12025550100")
    recipient, body = phone.control("SMS vet").get_attribute("href").split("?&body=")
    assert recipient == "sms:+12025550100"
    assert "Signs of lumpy skin disease\nEar tag: 7 & <b>?body=#\n" in unquote(body)


def test_a_model_of_one_disease_claims_no_other(new_phone, site, app_with, lsd_only_model):
    site.folder = app_with(lsd_only_model)
    new_phone.open(site.url)
    assert new_phone.check(photo()) == "no-signs"
    assert advice_shown(new_phone) == herdlens.Screener(lsd_only_model).screen(photo()).advice
    assert new_phone.stored("checks")[0]["photos"][0]["probabilities"]["fmd"] is None


def test_the_animal_check_gives_one_result(new_phone, site, app_with, partless_model):
    site.folder = app_with(partless_model)
    phone, clear = new_phone, photo()
    phone.open(site.url)
    assert animal_check(phone, [clear] * 3) == "no-signs"
    says(phone, "Early cases can be missed")

    assert animal_check(phone, [clear] * 3, ("No", "Yes", "No", "No", "No")) == "call-vet"
    says(phone, "You reported: Drooling")

    assert animal_check(phone, [clear, None, DARK]) == "incomplete"
    says(phone, "Not checked: Mouth, Feet")

    assert animal_check(phone, [photo("lsd-skin"), photo("fmd-mouth"), None]) == "fmd"
    for line in ("Signs of lumpy skin disease", "Check incomplete", "biting insects", "milk"):
        says(phone, line)


def test_a_doubtful_photo_cannot_be_retaken_until_it_clears(phone, toy):
    blends = (Image.blend(picture(0, "mange"), picture(), share / 100) for share in range(45, 70))
    shots = (encoded(blend, "PNG") for blend in blends)
    doubtful = next(shot for shot in shots if toy.screen(shot).finding == "unsure")
    phone.tap("Full animal check")
    at_step(phone, "skin")
    phone.choose(doubtful, camera=True)
    says(phone, "Cannot tell")
    expect(phone.page.locator("[type=file]")).to_have_count(0)
    phone.tap("Finish now")
    assert phone.outcome() == "unsure"
    says(phone, "Call a vet now if the animal has lumps")


def test_a_new_step_ignores_the_second_half_of_a_double_tap(phone):
    phone.page.clock.install()
    phone.tap("Full animal check")
    for step in ("skin", "mouth", "foot"):
        at_step(phone, step)
        phone.tap("Skip")
    at_step(phone, "fever")
    no = phone.page.get_by_role("button", name="No", exact=True)
    no.click(trial=True)
    phone.page.clock.pause_at(phone.page.evaluate("Date.now()") / 1000 + 60)
    no.click()
    at_step(phone, "drooling")
    no.click(force=True)
    phone.page.clock.resume()
    phone.page.get_by_role("button", name="Yes", exact=True).click()
    at_step(phone, "lameness")
    assert phone.stored("checks")[0]["symptoms"] == {"fever": "no", "drooling": "yes"}


def test_a_second_tab_erases_nothing(phone, site):
    phone.tap("Full animal check")
    at_step(phone, "skin")
    first, phone.page = phone.page, phone.context.new_page()
    phone.open(site.url)
    second, phone.page = phone.page, first
    phone.choose(photo("lsd-skin"), camera=True)
    phone.tap("Finish now")
    phone.page.get_by_label("vet's phone number").fill("+12025550100")
    phone.tap("Save number")
    expect(phone.control("Call vet")).to_be_visible()

    phone.page = second
    phone.tap("Full animal check")
    at_step(phone, "skin")
    phone.page.locator("header select").select_option("fr")
    says(phone, "Étape")
    assert sorted(len(check["photos"]) for check in phone.stored("checks")) == [0, 1]
    assert phone.stored("settings")[0]["vet_number"] == "+12025550100"


def test_a_photo_of_the_wrong_part_clears_nothing(phone):
    assert animal_check(phone, [photo()] * 3) == "incomplete"
    says(phone, "Not checked: Mouth, Feet")


def test_a_check_survives_a_reload_and_a_killed_browser(phone, site):
    phone.tap("Full animal check")
    at_step(phone, "skin")
    assert [check["step"] for check in phone.stored("checks")] == ["skin"]
    phone.choose(DARK, camera=True)
    says(phone, "It is too dark")
    phone.choose(photo("lsd-skin"), camera=True)
    says(phone, "Signs of lumpy skin disease")
    expect(phone.page.locator("[type=file]")).to_have_count(0)  # It cannot be replaced.
    assert len(phone.stored("photos")) == 1
    phone.tap("Next")
    at_step(phone, "mouth")

    phone.page.reload()
    at_step(phone, "mouth")
    phone.tap("Skip")
    at_step(phone, "foot")

    phone.restart()
    phone.open(site.url)
    phone.tap("Continue the animal check")
    at_step(phone, "foot")
    phone.tap("Skip")
    answer(phone, ["No"] * 5)
    assert phone.outcome() == "lsd"


def test_history_by_ear_tag_with_export_and_deletion(phone):
    note = '=HYPERLINK("x"), <img src=x>\nगाँठ'
    for kind, tag in (("lsd-skin", "KE 0123"), ("healthy-skin", "ke-0123"), ("mange", "TZ 9")):
        phone.check(photo(kind))
        phone.page.get_by_label("Ear tag").press_sequentially(tag)
    phone.page.get_by_label("Notes").fill(note)
    phone.go("history")
    says(phone, "<img src=x>")
    expect(phone.page.locator(".animal h2")).to_have_text(["TZ 9", "ke-0123"])

    index, files = exported(phone, "Export the history")
    assert (index["format"], index["version"], len(index["checks"])) == ("herdlens-history", 1, 3)
    rows = list(csv.DictReader(io.StringIO(files.pop("history.csv").decode("utf-8-sig"))))
    assert [row["result"] for row in rows] == ["other-condition", "no-signs", "lsd"]
    assert rows[0]["notes"] == f"'{note}"
    assert {row["photos"] for row in rows} == set(files)

    phone.page.get_by_label("Find by ear tag").fill("ke01")
    expect(phone.page.locator("a.row")).to_have_count(2)
    phone.page.locator("a.row").first.click()
    phone.tap("Delete this check")
    phone.page.get_by_role("button", name="Delete", exact=True).click()
    expect(phone.page.locator("a.row")).to_have_count(2)
    assert sorted(check["ear_tag"] for check in phone.stored("checks")) == ["KE 0123", "TZ 9"]
    assert len(phone.stored("photos")) == 2


def test_sharing_sends_words_and_a_picture_with_no_exif(phone):
    phone.check(with_location(half_diseased()))
    phone.page.evaluate("() => { navigator.canShare = undefined }")
    with phone.page.expect_download() as saving:
        phone.tap("Share")
    says(phone, "saved to your downloads")
    assert has_no_exif(saving.value.path().read_bytes())

    phone.page.evaluate("""() => {
      navigator.canShare = () => true;
      window.sheet = new Promise(open => { navigator.share = async data => open(data) });
    }""")
    phone.tap("Share")
    text, kinds = phone.page.evaluate("() => sheet.then(d => [d.text, d.files.map(f => f.type)])")
    assert text.startswith("herdlens: Signs of lumpy skin disease")
    assert kinds == ["image/jpeg"]

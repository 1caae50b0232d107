"""Every screen on the narrowest phone. Set HERDLENS_SCREENSHOTS to a folder to look at them."""

import os
from pathlib import Path

from playwright.sync_api import expect
from steps import DARK, answer, at_step, confirm_report, join, photo, report, says, withhold_expert

AXE = Path(__file__).parents[2] / "web" / "node_modules" / "axe-core" / "axe.min.js"
LANGUAGES = ("hi", "ur", "sw", "pt", "fr", "en")

FAULTS = """async withAxe => {
  const faults = [];
  if (document.documentElement.scrollWidth > 320) faults.push("it scrolls sideways");
  for (const control of document.querySelectorAll("a, button, input, select, textarea, summary")) {
    const { width, height } = (control.closest("label") ?? control).getBoundingClientRect();
    if (width && Math.min(width, height) < 48) faults.push(`small: ${control.outerHTML}`);
  }
  if (/undefined|\\{\\w+\\}/.test(document.body.innerText)) faults.push("a word is missing");
  if (withAxe) {
    const { violations } = await axe.run({ resultTypes: ["violations"], preload: false });
    for (const { id, impact, nodes } of violations) {
      if (["serious", "critical"].includes(impact)) faults.push(`${id}: ${nodes[0].html}`);
    }
  }
  return faults;
}"""


def inspector(phone, faults):
    """A function that looks at the present screen in every language, and notes its faults."""
    page = phone.page
    page.set_viewport_size({"width": 320, "height": 640})
    page.evaluate(AXE.read_text())
    page.locator("nav").evaluate("tabs => { tabs.style.position = 'static' }")  # For screenshots.

    def look(name):
        for language in LANGUAGES:
            page.locator("header select").select_option(language)
            expect(page.locator("html")).to_have_attribute("lang", language)
            assert page.evaluate("() => document.dir") == ("rtl" if language == "ur" else "ltr")
            if found := page.evaluate(FAULTS, language in ("en", "ur")):
                faults[name, language] = found
            if folder := os.environ.get("HERDLENS_SCREENSHOTS"):
                page.screenshot(path=Path(folder, f"{language}-{name}.png"), full_page=True)

    return look


def test_the_second_looks_screens_are_usable(new_phone, site, app_with, cascade_model):
    phone, faults, site.folder = new_phone, {}, app_with(cascade_model)
    withhold_expert(site)
    phone.open(site.url)
    look = inspector(phone, faults)
    look("home-downloading")
    phone.check(photo("lsd-skin"), camera=True)
    look("pending")
    report(phone)
    site.interfere = lambda request: None
    phone.page.evaluate("() => dispatchEvent(new Event('online'))")
    says(phone, "Result changed")
    look("reports-outdated")
    phone.tap("Result changed")
    says(phone, "the full check changed")
    look("changed")
    assert faults == {}


def test_every_screen_is_usable_in_every_language(phone, site):
    page, faults = phone.page, {}
    look = inspector(phone, faults)
    look("home")
    phone.choose(b"no photo")
    says(phone, "not a photo")
    look("problem")
    for screen in ("history", "reports", "settings"):
        phone.go(screen)
        look(f"{screen}-new")
    phone.tap("About")
    says(phone, "Measured accuracy")
    look("about")
    for shot in (DARK, *map(photo, ("healthy-skin", "not-cattle", "mange", "fmd-mouth"))):
        look(phone.check(shot, camera=True))
    page.get_by_label("vet's phone number").fill("+12025550100")
    phone.tap("Save number")
    page.get_by_label("Ear tag").fill("KE 0123")
    reviewed = report(phone)
    look("reports-no-hub")
    phone.tap("Join a vet")
    says(phone, "Invitation")
    look("join")

    phone.go()
    phone.tap("Full animal check")
    for step, shot in (("skin", photo("lsd-skin")), ("mouth", photo()), ("foot", None)):
        at_step(phone, step)
        look(f"guide-{step}")
        if shot:
            phone.choose(shot)
            look(f"step-{phone.outcome()}")
        phone.tap("Next" if shot else "Skip")
    at_step(phone, "fever")
    look("question")
    answer(phone, ("Yes", "No", "Not sure", "No", "No"))
    look(f"animal-{phone.outcome()}")
    phone.tap("Report to a vet")
    phone.tap("More about")
    look("report-form")
    page.locator("[name=date]").fill("2024-12-24")
    phone.tap("Next")
    says(phone, "This will be sent")
    look("report-review")
    refused = confirm_report(phone)

    site.verdicts[reviewed] = {"status": "suspected", "disease": "fmd", "message": "I will call."}
    site.interfere = lambda request: (422, {"detail": "Bad date."}) if refused in request else None
    join(phone, site)
    says(phone, "I will call.")
    look("reports")
    for screen in ("history", ""):
        phone.go(screen)
        look(screen or "home-unsent")
    assert faults == {}

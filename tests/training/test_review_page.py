import json
import os

from driving import chromium
from playwright.sync_api import expect, sync_playwright


def test_a_review_by_keyboard_survives_a_reload_and_is_accepted(run, photos, tmp_path):
    gan = tmp_path / "gan"
    run("gan", "train", photos, "--epochs", 1, "-o", gan)
    run("gan", "generate", gan, "--count", 2)
    with sync_playwright() as driver:
        sandbox = hasattr(os, "geteuid") and os.geteuid() != 0
        page = driver.chromium.launch(
            executable_path=chromium(), chromium_sandbox=sandbox
        ).new_page()
        page.goto((gan / "review.html").as_uri())
        page.keyboard.type("ara")
        page.reload()
        expect(page.get_by_role("status")).to_have_text("2 accepted, 1 rejected, 1 to go")
        with page.expect_download() as download:
            page.get_by_role("button", name="Save decisions").click()
        download.value.save_as(tmp_path / "decisions.json")
    assert (
        "Accepted 2 and rejected 1" in run("gan", "accept", gan, tmp_path / "decisions.json").words
    )
    first, _, third, _ = sorted(json.loads((gan / "candidates.json").read_text()))
    accepted = gan / "accepted"
    assert sorted(accepted.glob("*/*")) == [accepted / first, accepted / third]

"""A cascade, whose first network answers while its expert is still downloading."""

import json
import shutil

import pytest
from pictures import toy_cascade, write_toy_model
from playwright.sync_api import expect
from steps import (
    DARK,
    FAILED_UPDATE,
    at_step,
    confirm_report,
    exported,
    photo,
    report,
    says,
    states,
    withhold_expert,
)

from herdlens.hub.phone_app import model_record
from herdlens.hub.phone_app.static_site import write_app
from herdlens.screening.screener import Screener

STILL_DOWNLOADING = "The full check is still downloading"


@pytest.fixture(autouse=True)
def cascade_site(site, app_with, cascade_model):
    site.folder = app_with(cascade_model)


def signal_returns(phone, site):
    site.interfere = lambda request: None
    phone.page.evaluate("() => dispatchEvent(new Event('online'))")


def test_the_first_network_answers_offline_and_the_expert_looks_again(
    new_phone, site, cascade_model
):
    phone, sick = new_phone, photo("lsd-skin", size=(2000, 1500))
    withhold_expert(site)
    phone.open(site.url)
    says(phone, "Downloading the full check")
    site.interfere = lambda request: "drop"
    phone.restart()
    phone.open(site.url)
    says(phone, "Waiting for a signal")
    assert phone.check(photo()) == "no-signs"
    expect(phone.page.locator("main")).not_to_contain_text(STILL_DOWNLOADING)
    assert phone.check(sick, camera=True) == "unsure"
    says(phone, STILL_DOWNLOADING)
    early = report(phone)
    phone.go("history")
    says(phone, "Waiting for the full check")
    (sent,) = phone.stored("outbox")

    phone.restart()
    site.interfere = lambda request: None
    phone.open(site.url)
    phone.tap("Result changed: Signs of lumpy skin disease")
    says(phone, "the full check changed “Cannot tell” to “Signs of lumpy skin disease”")
    says(phone, "Your report was made before the full check")
    assert phone.stored("outbox") == [sent]
    assert "full check" in sent["report"]["photos"][0]["reason"]
    assert phone.stored("inputs") == []
    phone.tap("Report the new result")
    phone.tap("Next")
    assert confirm_report(phone) != early
    states(phone, "Not sent", "Not sent")
    expect(phone.page.get_by_text("made before the full check")).to_have_count(1)
    expect(phone.control("(Report the new result|Result changed)")).to_have_count(0)
    reports = exported(phone, "Export unsent reports")[0]["reports"]
    assert [one["result"] for one in reports] == ["lsd", "unsure"]
    assert {"pending", "first_finding"}.isdisjoint(k for r in reports for k in r["photos"][0])

    # With no signal, the stored expert gives at once exactly what the second look gave.
    site.interfere = lambda request: "drop"
    phone.restart()
    phone.open(site.url)
    assert phone.check(sick) == Screener(cascade_model).screen(sick).finding == "lsd"
    _, again, at_once = (
        check["photos"][0]
        for check in sorted(phone.stored("checks"), key=lambda c: c["checked_at"])
    )
    for name in ("probabilities", "evidence", "body_part", "reason", "confidence", "model"):
        assert again[name] == at_once[name]


def test_a_bad_part_is_refused_and_an_open_check_is_updated(new_phone, site):
    phone = new_phone
    withhold_expert(site, (200, b"Log in to use Wi-Fi"))
    phone.open(site.url)
    says(phone, "Waiting for a signal")
    assert phone.check(photo("fmd-mouth")) == "unsure"
    phone.tap("Delete this check")
    phone.page.get_by_role("button", name="Delete", exact=True).click()
    says(phone, "No checks found")
    assert phone.stored("inputs") == []

    phone.go()
    phone.tap("Full animal check")
    at_step(phone, "skin")
    phone.choose(DARK)
    says(phone, "Take the photo again")
    phone.choose(photo("lsd-skin"))
    says(phone, STILL_DOWNLOADING)
    expect(phone.page.locator("[type=file]")).to_have_count(0)  # It may yet show signs.
    assert len(phone.stored("inputs")) == 1

    first_worker, site.log = phone.screening_worker(), []
    signal_returns(phone, site)
    says(phone, "Skin: the full check changed")
    assert phone.outcome() == "lsd"
    assert first_worker not in phone.page.workers
    release = json.loads((site.folder / "release.json").read_bytes())
    stored_before = release["runtime_parts"] + release["first_network"]["parts"]
    assert not [part for part in stored_before for request in site.log if part in request]


def test_an_expert_that_computes_wrongly_gives_no_results(
    new_phone, site, tmp_path, cascade_model, monkeypatch
):
    right = model_record.self_test

    def wrong(*arguments):
        file, expected = right(*arguments)
        return file, expected | {"class_probabilities": [0.2] * 5}

    monkeypatch.setattr(model_record, "self_test", wrong)
    site.folder = tmp_path / "site"
    write_app(site.folder, Screener(cascade_model).model)
    withhold_expert(site)
    new_phone.open(site.url)
    assert new_phone.check(photo("lsd-skin")) == "unsure"
    new_phone.go()
    signal_returns(new_phone, site)
    says(new_phone, "failed the app's self-test")
    assert new_phone.stored("checks")[0]["photos"][0]["pending"]


def test_an_update_waits_for_its_expert(new_phone, site, tmp_path):
    phone = new_phone
    phone.open(site.url)
    phone.wait_for_full_model()
    newer = Screener(write_toy_model(tmp_path / "new.onnx", cascade=toy_cascade(expert_weight=0.7)))
    site.folder = shutil.copytree(site.folder, tmp_path / "site")
    write_app(site.folder, newer.model)
    withhold_expert(site)
    assert phone.page.evaluate(FAILED_UPDATE)

    signal_returns(phone, site)
    phone.control("Update ready").wait_for()
    site.interfere = lambda request: "drop"
    with phone.page.expect_event("load"):
        phone.tap("Update ready")
    assert phone.check(photo("lsd-skin")) == "lsd"
    assert phone.stored("checks")[0]["photos"][0]["model"] == newer.model.id


def test_a_pending_photo_outlasts_a_change_of_input_size(new_phone, site, app_with, toy_model):
    phone = new_phone
    withhold_expert(site)
    phone.open(site.url)
    assert phone.check(photo("fmd-mouth")) == "unsure"
    phone.go()
    site.folder = app_with(toy_model)
    signal_returns(phone, site)
    phone.tap("Update ready")
    says(phone, "Result changed: Signs of foot-and-mouth disease")

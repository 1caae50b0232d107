"""Two vets at one report, and text that was typed but not yet saved."""

import pytest
from acting import OpenPage, jpeg, near
from running import PASSWORD

from herdlens.hub.models import Photo, Report


@pytest.fixture
def report(hub):
    return hub.phone.send("lsd", photos=[jpeg()])


def opened(vet, report):
    return OpenPage(vet, f"/hub/reports/{report['id']}/")


def test_saving_after_a_conflict_changes_only_what_each_vet_changed(hub, report):
    first, second = opened(hub.vet, report), opened(hub.person("vet", "second"), report)
    first.press("Save the correction", latitude="2", longitude="31")
    assert second.press("Save the correction", farm_name="Ridge").status_code == 409
    second.press("Save the correction")
    stored = Report.objects.get()
    assert (stored.farm_name, stored.place) == ("Ridge", (2, 31))

    first, photo = opened(hub.vet, report), Photo.objects.get().id
    lesions = {f"choice_{photo}": "healthy-skin", f"morphology_{photo}": "Firm"}
    first.press("Save", state="suspected", message="Keep her apart.", **lesions)
    assert second.press("Save", state="suspected", note="Seen").status_code == 409
    second.press("Save")
    assert hub.phone.verdict(report)["message"] == "Keep her apart."
    assert Photo.objects.values_list("choice", "morphology").get() == ("healthy-skin", "Firm")
    assert stored.history.last().note == "Seen"


def test_typed_text_outlasts_a_correction_a_slip_and_a_colleagues_merge(hub, report):
    page, lead = opened(hub.vet, report), hub.phone.send("lsd", farm="Far", place=near(9))
    page.press("Save the correction", farm_name="Ridge", message="My words", note="My note")
    assert page.press("Save the correction", latitude="").status_code == 422
    hub.act(lead, "merge", hub.person("vet", "second"), other=report["id"])
    page.press("Save", state="suspected")
    assert hub.phone.verdict(report)["message"] == "My words"
    assert Report.objects.get(id=report["id"]).history.last().note == "My note"
    assert (page.fields["message"], page.fields["note"]) == ("", "")


def test_typed_text_outlasts_an_expired_sign_in(hub, report):
    page = opened(hub.vet, report)
    hub.vet.logout()
    assert hub.vet.get(f"/hub/reports/{report['id']}/verdict/").url.endswith(f"{report['id']}/")
    assert "had expired" in page.press("Save", state="suspected", message="मेरे शब्द").text
    page.press("Sign in", username="vet", password="wrong")
    assert page.press("Sign in", password=PASSWORD).status_code == 200
    assert hub.phone.verdict(report) is None
    page.press("Save")
    assert hub.phone.verdict(report) == {
        "status": "suspected",
        "disease": "lsd",
        "message": "मेरे शब्द",
    }


def test_a_message_goes_with_its_verdict(hub, report):
    page = opened(hub.vet, report)
    page.press("Save", state="vet-confirmed", message="Keep her apart.")
    page.press("Save", note="Seen again")
    assert hub.phone.verdict(report)["message"] == "Keep her apart."
    page.press("Save", state="rejected", condition="ringworm")
    assert (hub.phone.verdict(report)["message"], Report.objects.get().condition) == (
        "",
        "ringworm",
    )
    page.press("Save", message="A slip")
    page.press("Save", withdraw="on")
    assert hub.phone.verdict(report)["message"] == ""

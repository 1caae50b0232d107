"""A merge is a link: it changes no report, and undoing it leaves no trace in the counts."""

import pytest
from acting import ago, cases, jpeg, listed, near

from herdlens.hub.models import Case, Photo, Report


def pair(hub, lead="lsd", other="lsd", **changes):
    return hub.phone.send(lead), hub.phone.send(other, farm="Far", place=near(5), **changes)


def merge(hub, lead, other):
    assert hub.act(lead, "merge", other=other["id"][:8]).status_code == 302


def delete(hub, report):
    assert hub.act(report, "delete", hub.administrator).status_code == 302


def test_merged_reports_count_once_and_each_gets_its_own_verdict(hub):
    lead, other = pair(hub, photos=[jpeg()], observed_at=ago(90))
    before = list(Case.objects.order_by("id").values())
    assert hub.act(lead, "merge", other=lead["id"]).status_code == 422
    merge(hub, lead, other)
    case = Case.objects.get()
    assert (case.id, case.farm_name, str(case.first_on)) == (before[0]["id"], "River farm", ago(90))
    assert other["photos"][0]["id"] in hub.vet.get(f"/hub/reports/{lead['id']}/").text
    assert hub.act(other, "merge", other=lead["id"]).status_code == 409
    hub.act(other, "separate")
    assert list(Case.objects.order_by("id").values()) == before

    merge(hub, lead, other)
    hub.decide(lead, message="For the lead")
    assert (hub.phone.verdict(other), listed(hub.vet)) == (None, [other["id"]])
    hub.decide(other, "suspected")
    assert (cases(), listed(hub.vet)) == ([("lsd", "vet-confirmed")], [])


def test_another_disease_stays_a_case_of_its_own(hub):
    lead, other = pair(hub, "lsd", "fmd")
    both = [("fmd", "unreviewed"), ("lsd", "unreviewed")]
    merge(hub, lead, other)
    assert (cases(), {case.farm_name for case in Case.objects.all()}) == (both, {"River farm"})
    hub.act(other, "separate")
    assert cases() == both


def test_verdicts_messages_and_labels_outlast_a_merge(hub):
    lead, other = pair(hub, photos=[jpeg()])
    hub.decide(lead, "lab-confirmed", message="For the lead")
    hub.decide(other, "lab-confirmed", message="For the other")
    verdict = hub.phone.verdict(other)
    merge(hub, lead, other)
    hub.decide(lead, "lab-confirmed", message="Again")
    assert hub.phone.verdict(other) == verdict
    hub.act(other, "separate")
    assert hub.phone.verdict(other) == verdict
    assert Photo.objects.get(report=other["id"]).label == "lsd-skin"
    assert cases() == [("lsd", "lab-confirmed")] * 2


def test_deleting_a_merged_report_takes_its_case_away(hub):
    lead, other = pair(hub, "no-signs", "fmd")
    merge(hub, lead, other)
    assert cases() == [("fmd", "unreviewed")]
    delete(hub, other)
    assert (Case.all_objects.count(), Report.objects.get().disease) == (0, "")


def test_deleting_a_confirmed_lead_leaves_the_other_as_it_was(hub):
    lead, other = pair(hub)
    own = Report.objects.get(id=other["id"]).case_id
    merge(hub, lead, other)
    hub.decide(lead, message="For the lead")
    delete(hub, lead)
    assert hub.phone.verdict(other) is None
    assert list(Case.all_objects.values_list("id", "state", "farm_name")) == [
        (own, "unreviewed", "Far")
    ]


def test_a_rejection_does_not_pass_to_a_merged_report(hub):
    lead, other = pair(hub, "lsd", "fmd")
    hub.decide(lead, "rejected")
    merge(hub, lead, other)
    assert (hub.phone.verdict(other), listed(hub.vet)) == (None, [other["id"]])
    assert cases() == [("fmd", "unreviewed")]


@pytest.mark.parametrize("end", ["separate", "delete"])
def test_a_merged_reports_place_is_only_lent(hub, end):
    owner, place = hub.person("reporter"), {"latitude": 7.654321, "longitude": 30}
    lead = hub.new_phone(owner.user).send("lsd", place=None)
    other = hub.phone.send("no-signs", farm="Riverside", place=place)
    merge(hub, lead, other)
    assert Case.objects.get().latitude == 7.654321
    assert "7.654321" not in owner.get(f"/hub/reports/{lead['id']}/").text
    assert hub.act(other, end, hub.administrator).status_code == 302
    left = Report.objects.get(id=lead["id"])
    assert (left.place, left.farm.place, left.case.place) == (None, None, None)

"""Following a case, farms, zones and the exports of cases."""

import csv
import io
import json
import re

import pytest
from acting import OpenPage, ago, cases, imported, listed, near

from herdlens.hub.models import Batch, Case, Delivery, Farm, Report, Sample, Visit, Webhook
from herdlens.hub.reports.farms import distance_km

WORLD = "south=-90&north=90&west=-180&east=180&zoom=6&reach=50"


def case_of(report):
    return Report.objects.get(id=report["id"]).case


def opened(hub, report, vet=None):
    return OpenPage(vet or hub.vet, f"/hub/cases/{case_of(report).id}/")


def linked(hub, path, kind="cases"):
    return re.findall(rf"data-row[^>]+/{kind}/([\w-]+)/", hub.vet.get(f"/hub/{path}").text)


def table(hub, path):
    return list(csv.DictReader(io.StringIO(hub.vet.get(f"/hub/{path}").getvalue().decode())))


@pytest.fixture
def report(hub):
    """14 animals, of which 2 were sick five days ago."""
    return hub.decide(hub.phone.send("lsd", place=near(), observed_at=ago(5)), "suspected")


def test_a_case_from_its_assignment_to_its_closure(hub, report):
    def zones():
        return hub.vet.get(f"/hub/map/data/?{WORLD}").json()["zones"]["centres"]

    page, number = opened(hub, report), str(case_of(report).id)
    Webhook.objects.create(url="http://127.0.0.1/")
    page.press("Save the assignment", assignee=hub.vet.user.id, due_on=ago(1), notes="Half typed")
    assert (linked(hub, "today/?mine=on"), "Overdue" in hub.vet.get("/hub/today/").text) == (
        [number],
        True,
    )
    page.press("Save the visit", examined=14, sick=5, dead=1, vaccinated=8)
    case = case_of(report)
    assert (case.at_risk, case.sick, case.dead, case.due_on) == (14, 5, 1, None)
    assert Visit.objects.get().notes == "Half typed"

    page.press("Save the sample", code="LAB-77", kind="skin")
    assert "already has" in page.press("Save the sample", code="lab-77", kind="skin").text
    (sample,) = linked(hub, "today/", "samples")
    assert zones() == []
    result = OpenPage(hub.vet, f"/hub/samples/{sample}/")
    result.press("Save", result="positive")
    assert (cases(), len(zones()), linked(hub, "today/", "samples")) == (
        [("lsd", "lab-confirmed")],
        1,
        [],
    )
    assert Delivery.objects.get().event == "case.confirmed"
    assert hub.phone.verdict(report)["status"] == "suspected"

    assert page.press("Close it", closed_on=ago(6)).status_code == 422
    page.press("Close it", closed_on=ago(2))
    assert (zones(), linked(hub, "cases/?status=closed")) == ([], [number])
    assert hub.vet.post(f"/hub/cases/{number}/assign/", {"due_on": ago(0)}).status_code == 409
    later = hub.phone.send("lsd", place=near())
    assert (str(case_of(report).id), case_of(later).status) == (number, "active")
    page.press("Reopen the case")
    assert (str(case_of(later).id), len(zones())) == (number, 1)


def test_search_finds_samples_and_phone_numbers(hub, report):
    hub.phone.send("fmd", farm="Other", callback_number="+254700111222", ear_tag="TZ 9")
    opened(hub, report).press("Save the sample", code="LAB-77", kind="skin")
    for text in ("lab-77", "0202 555-0199", "%2B12025550199", "ke 0123", "river"):
        assert linked(hub, f"cases/?text={text}") == [str(case_of(report).id)], text
        assert listed(hub.vet, f"state=all&text={text}") == [report["id"]], text
    assert linked(hub, "farms/?text=5550199", "farms") == [str(case_of(report).farm_id)]


def test_counts_that_cannot_be_right_are_refused_and_slips_can_be_mended(hub, report):
    for counts, cause in (
        ({"at_risk": 5, "dead": 50}, "50 dead cannot be right in a herd of 5"),
        ({"dead": 50}, "in a herd of 14"),
        ({"dead": 10, "destroyed": 10}, "20 dead, destroyed or slaughtered"),
        ({"examined": 3, "sick": 9}, "3 examined"),
        ({"sick": 1, "visited_on": ago(-5)}, "between 1900 and today"),
        ({}, "Give a count or a note"),
    ):
        assert cause in opened(hub, report).press("Save the visit", **counts).text
    opened(hub, report).press("Save the visit", visited_on=ago(1), sick=9, dead=4)
    opened(hub, report).press("Save the visit", visited_on=ago(3), sick=4, dead=1)
    assert (case_of(report).sick, case_of(report).dead) == (9, 4)
    address = f"/hub/visits/{Visit.objects.last().id}/"
    first, second = OpenPage(hub.vet, address), OpenPage(hub.person("vet", "second"), address)
    first.press("Save", sick=8)
    second.press("Save", dead=2)
    assert (case_of(report).sick, case_of(report).dead) == (8, 2)
    assert "Removed the visit" in OpenPage(hub.vet, address).press("Remove it").text
    opened(hub, report).press("Save the visit", examined=13, sick=0)  # They have recovered.
    assert (case_of(report).sick, case_of(report).dead) == (4, 1)


def test_a_case_keeps_its_id_and_follow_up_whatever_its_reports_go_through(hub, report):
    number = case_of(report).id
    opened(hub, report).press("Save the sample", code="LAB-1", kind="skin")
    hub.act(report, "correct", farm_name="Ridge", latitude=3, longitude=33)
    hub.decide(report, "suspected", "fmd")
    hub.decide(report, "rejected")
    assert (cases(), linked(hub, "cases/?text=LAB-1")) == ([], [str(number)])
    OpenPage(hub.vet, f"/hub/samples/{Sample.objects.get().id}/").press("Save", result="positive")
    assert list(Case.objects.values_list("id", "disease", "state")) == [
        (number, "lsd", "lab-confirmed")
    ]
    repeat = hub.phone.send("lsd", farm="Ridge", place={"latitude": 3, "longitude": 33})
    hub.act(report, "delete", hub.administrator)
    assert (case_of(repeat).id, case_of(repeat).state) == (number, "lab-confirmed")


def test_a_merge_pools_two_cases_follow_up_and_a_separation_returns_it(hub, report):
    other = hub.decide(hub.phone.send("lsd", farm="Far", place=near(5)), "suspected")
    own = case_of(other).id
    opened(hub, other).press("Save the sample", code="LAB-2", kind="skin", result="positive")
    opened(hub, other).press("Save the assignment", due_on=ago(0))
    before = list(Case.objects.order_by("id").values())
    hub.act(report, "merge", other=other["id"])
    assert (cases(), linked(hub, "today/")) == ([("lsd", "lab-confirmed")], [str(own)])
    page = hub.vet.get(f"/hub/cases/{own}/").text
    assert (f"Case {own} is now part of this one" in page, "LAB-2" in page) == (True, True)
    assert len(linked(hub, "farms/", "farms")) == 1
    exported = hub.vet.get("/hub/export/download/?format=csv").getvalue()
    hub.act(other, "separate")
    assert list(Case.objects.order_by("id").values()) == before

    Report.objects.all().delete()  # As another hub would be.
    assert (imported(exported).added, cases()) == (2, [("lsd", "suspected")])


def test_visits_that_find_sick_animals_keep_an_episode_going(hub):
    report = hub.decide(hub.phone.send("lsd", observed_at=ago(50)))
    opened(hub, report).press("Save the visit", visited_on=ago(25), sick=3)
    assert case_of(hub.decide(hub.phone.send("lsd"))) == case_of(report)


def test_an_import_lapses_unless_a_vet_follows_it(hub):
    rows = ["farm,lat,lon,date,cases", "A,1,1,2016-01-01,2", "B,2,2,2016-01-01,2", "C,3,3,,0"]
    imported("\n".join(rows), disease="lsd", state="suspected")
    assert [case.status for case in Case.objects.all()] == ["lapsed"] * 2
    followed = Case.objects.get(farm_name="A").id
    hub.vet.post(f"/hub/cases/{followed}/assign/", {"assignee": hub.vet.user.id})
    assert linked(hub, "cases/?status=active") == [str(followed)]
    hub.vet.post(f"/hub/import/{Batch.objects.get().id}/undo/")
    assert [farm.display_name for farm in Farm.objects.all()] == ["A"]


def test_the_farms_in_a_zone_include_herds_that_were_found_well(hub, report):
    hub.decide(report)
    for name, km in (("=Near", 19.9), ("Middle", 20.1), ("Outside", 50.1)):
        hub.phone.send("no-signs", farm=name, place=near(0, km), herd={"total": 9})
    form = OpenPage(hub.vet, "/hub/farms/new/")
    assert form.press("Save the herd", name="Well", **near(-3), examined=30).status_code == 422
    assert "Found well" in form.press("Save the herd", sick=0).text
    (well,) = linked(hub, "farms/?show=well", "farms")
    assert cases() == [("lsd", "vet-confirmed")]

    zones = f"cases/{case_of(report).id}/zones/"
    rows = table(hub, f"{zones}download/?format=csv")
    assert [(r["farm"], r["zone"], r["distance_km"], r["found_well"]) for r in rows] == [
        ("River farm", "protection", "0.0", ""),
        ("Well", "protection", "3.0", "True"),
        ("'=Near", "protection", "19.9", ""),
        ("Middle", "surveillance", "20.1", ""),
    ]
    assert linked(hub, zones, "farms") == [row["farm_id"] for row in rows]
    drawn = json.loads(hub.vet.get("/hub/export/zones/?disease=lsd").getvalue())["features"]
    assert [feature["properties"]["radius_km"] for feature in drawn] == [50, 20]
    (ring,) = drawn[1]["geometry"]["coordinates"]
    assert {round(distance_km((0, 30), (y, x)), 2) for x, y in ring} == {20}
    assert (ring[0] == ring[-1], ring[1][0] < ring[0][0]) == (True, True)  # Anticlockwise.

    assert str(case_of(hub.phone.send("fmd", farm="Well", place=near(-3))).farm_id) == well
    assert "FMD case" in hub.vet.get(f"/hub/farms/{well}/").text


def test_every_screen_and_export_picks_the_same_area(hub, report):
    rows = ["farm,lat,lon,date,country,admin1", "A,1,1,2016-01-01,Kenya,Kisumu"]
    rows += ["B,2,2,2016-02-01,Kenya,Nakuru", "C,3,3,2016-01-01,Uganda,Gulu"]
    imported("\n".join(rows), disease="lsd", state="suspected")
    team = {"name": hub.team.name, "country": "Kenya", "admin1": "Kisumu"}
    hub.administrator.post(f"/hub/teams/{hub.team.id}/rename/", team)
    for query, farms in {
        "country=Kenya": ["River farm", "B", "A"],
        "admin1=Kisumu": ["River farm", "A"],
        "country=Kenya&until=2016-01-31": ["A"],
    }.items():
        exported = table(hub, f"export/cases/?format=csv&{query}")
        assert [row["farm"] for row in exported] == farms
        assert [row["case_id"] for row in exported] == linked(hub, f"cases/?{query}")
        reports = table(hub, f"export/download/?format=csv&{query}")
        shared = ("case_id", "country", "admin1", "report_id", "herd_sick", "observed_on")
        assert sorted([row[n] for n in shared] for row in reports) == sorted(
            [row[n] for n in shared] for row in exported
        )
        spots = hub.vet.get(f"/hub/map/data/?{WORLD}&{query}").json()["spots"]
        assert sum(spot["states"]["suspected"] for spot in spots) == len(farms)
    assert len(linked(hub, "farms/?country=Uganda", "farms")) == 1
    assert "Gulu" not in hub.vet.get("/hub/cases/?country=Kenya").text


def test_users_text_stays_text_on_the_pages_of_cases(hub):
    script = '<script>alert("x")</script>'
    report = hub.decide(hub.phone.send("lsd", farm=script))
    hub.act(report, "correct", country=script, admin1=script)
    page, case = opened(hub, report), case_of(report)
    page.press("Save the visit", notes=script)
    page.press("Save the sample", code=script, kind="skin", serotype=script)
    paths = ["today", "cases", f"cases/{case.id}", f"cases/{case.id}/zones", "farms", "sitrep"]
    paths += [f"farms/{case.farm_id}", f"samples/{Sample.objects.get().id}"]
    for path in paths:
        text = hub.vet.get(f"/hub/{path}/").text
        assert ("&lt;script&gt;" in text, "<script>" in text) == (True, False), path


def test_a_visit_with_a_slip_in_its_year_is_refused(hub):
    case = case_of(hub.decide(hub.phone.send("lsd")))
    for days, status in ((365, 422), (28, 302)):
        visit = {"visited_on": ago(days), "sick": 2}
        assert hub.vet.post(f"/hub/cases/{case.id}/visits/", visit).status_code == status


def test_merging_into_a_closed_case_comes_with_a_warning(hub):
    old = hub.decide(hub.phone.send("lsd", observed_at=ago(10)))
    new = hub.decide(hub.phone.send("lsd", farm="Hill farm", place=near(9)))
    hub.vet.post(f"/hub/cases/{case_of(old).id}/close/", {"closed_on": ago(5)})
    page = hub.vet.get(hub.act(old, "merge", other=new["id"]).url).text
    assert f"closed on {ago(5)}, so it has no zones" in page

"""The queue, verdicts and erasing."""

import re

import pytest
from acting import ago, cases, imported, jpeg, listed, near
from django.db import IntegrityError

from herdlens.hub.models import Case, Entry, Farm, Report, User
from herdlens.hub.reports import rescreening


def test_the_queue_has_the_most_urgent_first_and_filters(hub):
    sent = [
        hub.phone.send("no-signs", farm="Calm", herd={}),
        hub.phone.send("no-signs", symptoms={"fever": "yes"}, observed_at=ago(9)),
        hub.phone.send("lsd"),
        hub.phone.send("lsd", ear_tag="TZ 77"),
        hub.phone.send("lsd", herd={"dead": 2}),
        hub.phone.send("fmd"),
    ]
    ids = [report["id"] for report in sent]
    assert listed(hub.vet) == [ids[at] for at in (5, 4, 2, 3, 1, 0)]
    assert "0\xa0minutes" in hub.vet.get("/hub/").text
    for query, expected in {
        "disease=fmd": 5,
        "text=calm": 0,
        "text=tz+77": 3,
        f"text={ids[2][:8]}": 2,
        f"until={ago(5)}&team={hub.team.id}": 1,
    }.items():
        assert listed(hub.vet, query) == [ids[expected]]
    advanced = hub.act(sent[5], "verdict", state="rejected", advance="")
    assert ids[4] in advanced["Location"]
    assert ids[5] not in listed(hub.vet)
    assert listed(hub.vet, "state=rejected") == [ids[5]]
    assert "valid date" in hub.vet.get("/hub/?since=soon").text


def test_each_verdict_reaches_the_phone_and_stays_in_the_history(hub):
    owner = hub.person("reporter")
    phone, states = hub.new_phone(owner.user), ("suspected", "vet-confirmed", "lab-confirmed")
    report, others = phone.send("lsd"), hub.phone.send("lsd", farm="Hill farm")
    assert hub.act(report, "verdict", state="suspected", disease="").status_code == 422
    for state in states:
        hub.decide(report, state, "fmd", message=f"It is {state}.", note="Sample 12")
        assert phone.verdict(report) == {
            "status": state,
            "disease": "fmd",
            "message": f"It is {state}.",
        }
    hub.decide(report, "rejected", message="Only bites.")
    assert phone.verdict(report) == {
        "status": "rejected",
        "disease": None,
        "message": "Only bites.",
    }
    assert [entry.state for entry in Entry.objects.all()] == [*states, "rejected"]

    assert listed(owner, "state=all") == [report["id"]]
    page = owner.get(f"/hub/reports/{report['id']}/").text
    assert ("Only bites." in page, "Sample 12" in page, others["id"] in page) == (
        True,
        False,
        False,
    )

    entry = Entry.objects.first()
    for change in (entry.delete, Entry.objects.all().delete, lambda: Entry.objects.update(note="")):
        with pytest.raises(TypeError):
            change()
    with pytest.raises(IntegrityError):
        entry.save()


def test_two_vets_cannot_overwrite_each_other(hub):
    report, second = hub.phone.send("lsd"), hub.person("vet", "second")
    hub.decide(report, "vet-confirmed")
    late = hub.act(report, "verdict", second, version=0, state="rejected", message="My words")
    assert late.status_code == 409
    assert "vet changed it (Vet-confirmed" in late.text
    assert "My words" in late.text
    assert hub.act(report, "correct", second, version=0, farm_name="Other").status_code == 409
    assert hub.phone.verdict(report)["status"] == "vet-confirmed"


def test_evidence_that_the_vet_did_not_see_reopens_a_report(hub):
    late, during = hub.phone.send("lsd"), hub.phone.send("lsd", photos=[jpeg()])
    hub.decide(late, "rejected")
    hub.phone.put_photo(late, jpeg())
    hub.act(during, "verdict", state="rejected")
    assert listed(hub.vet) == [late["id"], during["id"]]
    hub.decide(late, "rejected")
    assert listed(hub.vet) == [during["id"]]

    confirmed = hub.decide(hub.phone.send("lsd", photos=[jpeg("fmd-mouth")]))
    rescreening.screen_waiting()
    assert listed(hub.vet) == [confirmed["id"], during["id"]]
    assert hub.phone.verdict(confirmed)["disease"] == "lsd"


def test_a_correction_moves_the_case(hub):
    report = hub.decide(hub.phone.send("lsd", place=None))
    assert hub.act(report, "correct", latitude=1).status_code == 422
    assert hub.act(report, "correct", observed_on=ago(-9)).status_code == 422
    hub.act(report, "correct", farm_name="Ridge", observed_on=ago(40), latitude=2, longitude=31)
    case = Case.objects.get()
    assert (str(case.first_on), case.latitude, Farm.objects.get().name) == (ago(40), 2, "ridge")
    assert "the place from none to 2.0 31.0" in Entry.objects.last().summary
    assert hub.phone.put(report).status_code == 200


def test_a_reporters_data_can_be_deleted_for_good(hub):
    reporter = hub.person("reporter")
    phone = hub.new_phone(reporter.user)
    own = phone.send("lsd", photos=[jpeg()], farm="Secretive farm", callback_number="+15550123")
    kept = hub.phone.send("lsd", photos=[jpeg()], place=near(50))
    hub.act(own, "merge", other=kept["id"])
    hub.decide(own)
    exported = hub.vet.get("/hub/export/download/?format=csv").getvalue()
    hub.administrator.post(f"/hub/people/{reporter.user.id}/delete/")

    assert not User.objects.filter(role="reporter").exists()
    assert [str(report.id) for report in Report.objects.all()] == [kept["id"]]
    assert cases() == [("lsd", "unreviewed")]
    assert [path.name[:36] for path in hub.config.folder.glob("photos/*/*")] == [kept["id"]]
    for path in hub.config.folder.glob("hub.sqlite3*"):
        assert not re.search(b"(?i)secretive|15550123", path.read_bytes())
    assert (phone.put(own).status_code, hub.phone.put(own).status_code) == (401, 410)
    assert imported(exported).added == 0


def test_users_text_stays_text_in_pages(hub):
    script = '<script>alert("x")</script>'
    report = hub.phone.send("lsd", farm=script, notes=script, ear_tag=script, breed=script)
    hub.decide(report, message=script, note=script)
    for page in ("?state=all", f"reports/{report['id']}/", "map/", f"?text={script}"):
        answer = hub.vet.get(f"/hub/{page}")
        assert ("&lt;script&gt;" in answer.text, "<script>" in answer.text) == (True, False)
        assert "script-src 'self';" in answer["Content-Security-Policy"]
        assert answer["Cache-Control"] == "no-store"


def test_a_verdict_does_not_bury_what_the_hub_saw_meanwhile(hub):
    report = hub.phone.send("lsd", photos=[jpeg("fmd-mouth")])
    rescreening.screen_waiting()
    late = hub.act(report, "verdict", version=0, state="vet-confirmed", disease="lsd")
    assert (late.status_code, "the hub changed it" in late.text) == (409, True)
    assert listed(hub.vet) == [report["id"]]


def test_a_farm_forgets_what_only_a_deleted_report_said(hub):
    own = hub.phone.send(farm="Secretive farm", place=near())
    hub.new_phone().send(farm=None, place=near(0.1))
    hub.administrator.post(f"/hub/reports/{own['id']}/delete/")
    farm = Farm.objects.get()
    assert (farm.name, farm.place, farm.namesakes.count("secretive")) == (
        "",
        Report.objects.get().place,
        0,
    )


def test_next_visits_every_report_of_one_import(hub):
    imported("path,finding\n" + "".join(f"{name}.jpg,lsd\n" for name in "abcd"))
    queue = listed(hub.vet)
    pages = (hub.vet.get(f"/hub/reports/{each}/").text for each in queue)
    following = [re.search(r'/([\w-]+)/\??" data-key="n"', page)[1] for page in pages]
    assert following == [*queue[1:], queue[0]]

"""Random histories, against counts that are worked out afresh from what people entered."""

import random
from collections import defaultdict
from datetime import date

import pytest
from acting import ago, near
from django.db import transaction
from running import sent_report

from herdlens.hub.cases import derivation
from herdlens.hub.errors import RefusedError
from herdlens.hub.models import Case, Farm, Report, State
from herdlens.hub.reports import erasure, intake, merging
from herdlens.hub.reports.schema import SentReport
from herdlens.hub.review import services

GAP = {"lsd": 28, "fmd": 14}
STEPS = {"report": 5, "verdict": 5, "correct": 2, "merge": 4, "separate": 2, "delete": 1}


class History:
    """Takes random steps, and keeps its own record of what was said of each report."""

    def __init__(self, hub, seed):
        self.phone, self.vet, self.random = hub.phone.record, hub.vet.user, random.Random(seed)
        self.said = {}

    def step(self):
        (name,) = self.random.choices(list(STEPS), list(STEPS.values()))
        if name == "report" or len(self.said) < 2:
            return self.report()
        return getattr(self, name)(Report.objects.get(id=self.random.choice(list(self.said))))

    def whereabouts(self):
        farm = self.random.randrange(4)
        return farm, date.fromisoformat(ago(self.random.randrange(0, 90, 5)))

    def report(self):
        (farm, day), finding = self.whereabouts(), self.random.choice(("lsd", "fmd", "no-signs"))
        sent = sent_report(finding, farm=f"Farm {farm}", place=near(9 * farm), observed_at=str(day))
        intake.receive(SentReport(**sent), self.phone)
        disease = finding if finding in GAP else ""
        self.said[sent["id"]] = {"farm": farm, "day": day, "disease": disease, "lead": None}
        self.said[sent["id"]] |= {"state": "unreviewed", "verdict": None}

    def verdict(self, report):
        state = self.random.choice([s for s in State.values if s != "unreviewed"])
        disease, message = self.random.choice(list(GAP)), f"Message {self.random.random()}"
        given = {"state": state, "disease": disease, "condition": "", "message": message}
        services.decide(report.id, report.version, self.vet, **given, note="", photos={})
        named = None if state == "rejected" else disease
        verdict = {"status": state, "disease": named, "message": message}
        self.said[str(report.id)] |= {"state": state, "disease": named, "verdict": verdict}

    def correct(self, report):
        farm, day = self.whereabouts()
        said, place = self.said[str(report.id)], near(9 * farm)
        if (farm, day) != (said["farm"], said["day"]):
            values = {"farm_name": f"Farm {farm}", "observed_on": day, **place}
            services.correct(report.id, report.version, self.vet, **values)
            said |= {"farm": farm, "day": day}

    def merge(self, report):
        other, before = self.random.choice(list(self.said)), counted(with_ids=True)
        if self.said[other]["lead"] or other in self.chain(str(report.id)):
            with pytest.raises(RefusedError):
                merging.link(other, report.id, self.vet)
            return
        merging.link(other, report.id, self.vet)
        if self.random.random() < 0.3:
            merging.unlink(other, self.vet)
            assert counted(with_ids=True) == before
        else:
            self.said[other]["lead"] = str(report.id)

    def separate(self, report):
        if merged := [each for each, said in self.said.items() if said["lead"]]:
            chosen = self.random.choice(merged)
            merging.unlink(chosen, self.vet)
            self.said[chosen]["lead"] = None

    def delete(self, report):
        erasure.erase(Report.objects.filter(id=report.id))
        del self.said[str(report.id)]
        for said in self.said.values():
            said["lead"] = None if said["lead"] == str(report.id) else said["lead"]

    def chain(self, report_id):
        """From the report that it is merged into in the end, down to itself."""
        lead = self.said[report_id]["lead"]
        return [*(self.chain(lead) if lead else ()), report_id]

    def expected(self):
        """The documented rules, as connected sets of reports."""
        arrival, linked = list(self.said), defaultdict(list)
        for each in sorted(arrival, key=lambda r: self.position(r, arrival)):
            if self.said[each]["disease"]:
                linked[self.chain(each)[0], self.said[each]["disease"]].append(self.said[each])
        on_farm = defaultdict(list)
        for (top, disease), alike in linked.items():
            on_farm[self.said[top]["farm"], disease] += [(alike[0]["day"], said) for said in alike]
        found = []
        for (farm, disease), rows in on_farm.items():
            reviewed = [row for row in rows if row[1]["state"] != "unreviewed"]
            apart = [row for row in rows if not any(is_near(row, r, disease) for r in reviewed)]
            for episode in (*connected(reviewed, disease), *connected(apart, disease)):
                state = max((said["state"] for _, said in episode), key=State.values.index)
                found.append(
                    (f"Farm {farm}", disease, state, min(said["day"] for _, said in episode))
                )
        return sorted(found)

    def position(self, report_id, arrival):
        chain = self.chain(report_id)
        return len(chain), [arrival.index(each) for each in chain]


def is_near(one, other, disease):
    return abs(one[0] - other[0]).days <= GAP[disease]


def connected(rows, disease):
    sets = []
    for row in rows:
        joined = [each for each in sets if any(is_near(row, other, disease) for other in each)]
        sets = [each for each in sets if not any(each is other for other in joined)]
        sets.append([row, *(member for each in joined for member in each)])
    return sets


def counted(*, with_ids=False):
    columns = ("farm_name", "disease", "state", "first_on", *["id"] * with_ids)
    return sorted(Case.objects.values_list(*columns))


def recounted():
    """The hub's own count from nothing, with every derived column."""

    def described():
        rows = Case.objects.values()
        lasting = ("id", "index_report_id")
        return sorted(str({n: v for n, v in row.items() if n not in lasting}) for row in rows)

    kept = described()
    with transaction.atomic():
        Case._base_manager.all().delete()
        derivation.rebuild()
        fresh = described()
        transaction.set_rollback(True)
    return kept, fresh


@pytest.mark.parametrize("seed", range(2))
def test_counts_and_verdicts_hold_after_every_step(hub, seed):
    history = History(hub, f"{seed} {hub.config.database_url is None}")
    for _ in range(70):
        history.step()
        assert counted() == history.expected()
        kept, fresh = recounted()
        assert kept == fresh
        receipts = intake.receipts(hub.phone.record.reports.all())
        verdicts = {str(receipt["id"]): receipt["verdict"] for receipt in receipts}
        assert verdicts == {each: said["verdict"] for each, said in history.said.items()}
        assert Farm.objects.count() == len({said["farm"] for said in history.said.values()})


def test_any_way_of_writing_a_report_updates_its_case(hub):
    hub.phone.send("lsd")
    case = Case.objects.get().id
    Report.objects.update(state="suspected", disease="fmd")
    assert list(Case.objects.values_list("id", "disease", "state")) == [(case, "fmd", "suspected")]
    report = Report.objects.get()
    report.state = "rejected"
    report.save()
    assert (Case.objects.count(), Case.all_objects.get().status) == (0, "ruled out")
    hub.team.admin1 = "Upland"
    hub.team.save()
    report.state = "suspected"
    Report.objects.bulk_update([report], ["state"])
    assert list(Case.objects.values_list("id", "admin1")) == [(case, "Upland")]
    report.delete()
    assert (Case.all_objects.count(), Farm.objects.count()) == (0, 0)

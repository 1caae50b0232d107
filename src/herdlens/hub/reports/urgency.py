"""How soon a vet should see a report, by the rules that the phone uses."""

import json
from collections.abc import Iterable
from importlib.resources import files

from herdlens.hub.models import Disease, Report, State
from herdlens.screening.findings import DISEASE_INFO

_RULES = json.loads((files("herdlens.screening") / "data" / "animal-check.json").read_bytes())
_LEAST_SERIOUS_FIRST: list[str] = _RULES["most_serious_first"][::-1]

CONCERNS = {
    **{code.value: f"Signs of {info.abbreviation}" for code, info in DISEASE_INFO.items()},
    "call-vet": "Sick animals",
    "other-condition": "Another condition",
    "unsure": "Cannot tell",
    "incomplete": "Incomplete check",
    "no-signs": "No signs seen",
}


def raise_concern(report: Report, findings: Iterable[str]) -> bool:
    """Take findings into account, and say whether it became more urgent. Nothing lowers it."""
    outcomes = [_RULES["outcome_of_finding"].get(finding, finding) for finding in findings]
    herd = report.details.get("herd", {})
    sick = "yes" in report.details.get("symptoms", {}).values() or bool(herd.get("dead"))
    outcomes += [report.concern, "call-vet" if sick else "no-signs"]
    known = (outcome for outcome in outcomes if outcome in _LEAST_SERIOUS_FIRST)
    report.concern = max(known, key=_LEAST_SERIOUS_FIRST.index)
    if report.state == State.UNREVIEWED:
        report.disease = report.concern if report.concern in Disease.values else ""
    # Among equal findings, symptoms and deaths go first.
    before, urgency = report.urgency or 0, 2 * _LEAST_SERIOUS_FIRST.index(report.concern) + sick
    report.urgency = max(before, urgency)
    return urgency > before

"""How soon a vet should see a report, by the rules that the phone uses."""

import json
from collections.abc import Iterable
from importlib.resources import files

from herdlens.hub.models import Disease, Report, State
from herdlens.screening.findings import DISEASE_INFO

_RULES = json.loads((files("herdlens.screening") / "data" / "animal-check.json").read_bytes())
_LEAST_SERIOUS_FIRST: list[str] = _RULES["most_serious_first"][::-1]

_SEVERAL = 3
#: The least urgency at which a report points to disease or to sick animals.
URGENT = 2 * _LEAST_SERIOUS_FIRST.index("call-vet")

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
    grave = "yes" in report.details.get("symptoms", {}).values() or bool(herd.get("dead"))
    outcomes += [report.concern, "call-vet" if grave or herd.get("sick") else "no-signs"]
    known = (outcome for outcome in outcomes if outcome in _LEAST_SERIOUS_FIRST)
    report.concern = max(known, key=_LEAST_SERIOUS_FIRST.index)
    if report.state == State.UNREVIEWED:
        report.disease = report.concern if report.concern in Disease.values else ""
    # Among equal findings, those with symptoms, deaths or several sick animals go first.
    first = grave or herd.get("sick", 0) >= _SEVERAL
    before, urgency = report.urgency or 0, 2 * _LEAST_SERIOUS_FIRST.index(report.concern) + first
    report.urgency = max(before, urgency)
    return urgency > before

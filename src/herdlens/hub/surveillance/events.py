"""Which changes to a case other systems are told of."""

from typing import Any

from herdlens.hub.models import Case, State
from herdlens.hub.surveillance import webhooks

_EVENTS: dict[str, str] = {
    State.UNREVIEWED: "case.unreviewed",
    State.SUSPECTED: "case.suspected",
    State.VET_CONFIRMED: "case.confirmed",
    State.LAB_CONFIRMED: "case.confirmed",
}


def on_case_raised(case: Case, before: str, **kwargs: Any) -> None:
    if _EVENTS[case.state] != _EVENTS.get(before):
        webhooks.announce(_EVENTS[case.state], case.report_id)

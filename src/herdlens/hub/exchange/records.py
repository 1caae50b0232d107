"""From a row of a file to a report, with an id that the same row gets every time."""

import functools
import hashlib
import json
import math
import re
import uuid
from collections import Counter
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from django.utils import timezone

from herdlens.hub.errors import RefusedError
from herdlens.hub.exchange import dates
from herdlens.hub.exchange.tables import EMPRES, OUTBREAK_IN, SCREENING
from herdlens.hub.models import Disease, Origin, Report, State
from herdlens.hub.reports import herd
from herdlens.hub.reports.farms import compared
from herdlens.hub.reports.schema import digits
from herdlens.hub.reports.urgency import CONCERNS, raise_concern
from herdlens.screening.findings import FINDINGS, FLAGGED, Finding

Cells = Mapping[str, str]

_NAMESPACE = uuid.UUID("5d1c0b0e-6a3f-4f0b-9c55-0c7e1e6d8a41")
#: Pseudo-lumpy skin disease, and hand, foot and mouth disease, are other diseases.
_DISEASES = {
    Disease.LSD: "lsdv?$|.*(?<!pseudo)lumpyskin",
    Disease.FMD: "fmdv?$|.*(?<!hand)footandmouth",
}
_STATES = {
    **{compared(text): state for state in State for text in (state.value, str(state.label))},
    "confirmed": State.VET_CONFIRMED,  # It does not say that a laboratory did.
    "denied": State.REJECTED,
    "suspect": State.SUSPECTED,
}
#: Columns that are kept only to be shown and exported.
SOURCE = (
    *("country", "region", "place_quality", "source", "serotype", "event_id", "reported"),
    *("destroyed", "slaughtered"),
)
_LONGEST = {"farm": 200, "ear_tag": 200, "country": 200, "region": 200, "path": 5000}


class LeftOutError(RefusedError):
    """Nothing is wrong with the row, but it is not one for the hub."""


class Reader:
    """Reads one file's rows. `disease` and `state` serve for those that give none."""

    def __init__(self, order: dates.Order | None, disease: str, state: str) -> None:
        self._disease, self._state = disease, state
        self._time = functools.cache(lambda text: dates.read_time(text, order))
        self._alike: Counter[uuid.UUID] = Counter()
        self._now = timezone.now()

    def report(self, cells: Cells) -> Report:
        for name, text in cells.items():
            if len(text) > (longest := _LONGEST.get(name, 2000)):
                raise RefusedError(f"its {name} is longer than {longest:,} characters")
        report = Report(received_at=self._now, details=_details(cells))
        report.farm_name, report.ear_tag = cells.get("farm", ""), cells.get("ear_tag", "")
        report.latitude, report.longitude = _place(cells)
        report.country, report.admin1 = cells.get("country", ""), cells.get("region", "")
        report.callback_digits = digits(cells.get("callback_number", ""))
        if slip := herd.contradiction_in(report):
            raise RefusedError(slip)
        time = self._time(cells["date"]) if "date" in cells else None
        if time:
            report.observed_on = time.date()
            dates.check_believable(time.date(), self._now.date())
        if SCREENING in cells:
            _fill_from_screening(report, cells, time)
        else:
            self._fill_from_record(report, cells)
        report.waiting = report.state == State.UNREVIEWED
        return report

    def _fill_from_record(self, report: Report, cells: Cells) -> None:
        report.origin = Origin.RECORD
        state = _STATES.get(compared(cells.get("state", self._state)))
        if state is None:
            given = cells.get("state", "")[:40]
            raise RefusedError(f"the state {given!r} is not one of {', '.join(State.values)}")
        own = "report_id" in cells  # The hub's export, in which a report may have no disease.
        if not (own or report.place or report.observed_on or report.farm_name):
            raise RefusedError("it has no place, date or name")
        named = cells.get("disease", "" if own else self._disease)
        disease = _disease(named) if named else ""
        if not (disease or (own and state in (State.UNREVIEWED, State.REJECTED))):
            raise RefusedError("it names no disease")
        report.state, report.disease, report.details["imported_as"] = state, disease, state.value
        concern = cells.get("concern", "")
        raise_concern(report, [disease, concern if concern in CONCERNS else ""])
        facts = [disease, str(report.observed_on)]
        if own:
            try:
                report.id = uuid.UUID(cells["report_id"])
                if "farm_id" in cells:
                    report.farm_id = uuid.UUID(cells["farm_id"])
                if "merged_into" in cells:
                    report.merged_into_id = uuid.UUID(cells["merged_into"])
            except ValueError:
                raise RefusedError("its report_id, farm_id or merged_into is not a UUID") from None
        elif EMPRES in cells and "id" in cells:
            report.id = _identity(EMPRES, re.sub(r"\.0+$|[\s,]", "", cells["id"]))
        else:
            # Such files number their rows afresh, and may list like outbreaks in one village.
            place = [f"{degrees:.4f}" for degrees in report.place or ()]
            alike = _identity(*facts, *place, compared(report.farm_name))
            self._alike[alike] += 1
            report.id = _identity(str(alike), str(self._alike[alike]))
        if not own:
            report.digest = hashlib.sha256(json.dumps([*facts, state]).encode()).hexdigest()
            if OUTBREAK_IN in cells:
                report.details["outbreak_in"] = cells[OUTBREAK_IN]


def _fill_from_screening(report: Report, cells: Cells, time: datetime | None) -> None:
    finding = cells.get("finding", "").casefold()
    if finding not in FINDINGS or "path" not in cells:
        raise RefusedError(f"it needs a path, and one of the findings {', '.join(FINDINGS)}")
    if finding not in (*FLAGGED, Finding.UNSURE):
        raise LeftOutError(f"{finding}, with nothing to review")
    report.origin = Origin.SCREENING
    report.details["source"] |= {name: cells[name] for name in ("path", "model") if name in cells}
    raise_concern(report, [finding])
    # Cameras use names again, so the name alone does not tell photos apart.
    confidence = _number(cells.get("confidence", "0"), "confidence")
    mark = f"{time:%Y-%m-%d %H:%M}" if time else f"{confidence:.4f}"
    path = cells["path"].replace("\\", "/").removeprefix("./")
    report.id = _identity(SCREENING, path, mark, finding)


def _details(cells: Cells) -> dict[str, Any]:
    texts = ("species", "breed", "notes", "callback_number")
    details: dict[str, Any] = {name: cells[name] for name in texts if name in cells}
    if "age_months" in cells:
        details["age_months"] = _count(cells, "age_months")
    counts = (name for name in ("total", "sick", "dead") if f"herd_{name}" in cells)
    details["herd"] = {name: _count(cells, f"herd_{name}") for name in counts}
    details["source"] = {name: cells[name] for name in SOURCE if name in cells}
    return details


def _disease(text: str) -> str:
    name = compared(text.replace("&", "and"))
    for disease, pattern in _DISEASES.items():
        if re.match(pattern, name):
            return disease.value
    raise LeftOutError(f"another disease ({text[:40]})")


def _place(cells: Cells) -> tuple[float, float] | tuple[None, None]:
    given = [name for name in ("latitude", "longitude") if name in cells]
    if len(given) == 1:
        raise RefusedError(f"it has only a {given[0]}")
    latitude, longitude = [_number(cells[name], name) for name in given] or (0, 0)
    if abs(latitude) > 90 or abs(longitude) > 180:
        raise RefusedError(f"latitude {latitude:g} and longitude {longitude:g} are not a place")
    return (latitude, longitude) if latitude or longitude else (None, None)


def _number(text: str, name: str) -> float:
    try:
        number = float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise RefusedError(f"the {name} {text[:40]!r} is not a decimal number")
    return number


def _count(cells: Cells, name: str) -> int:
    # A count is whole, so a separator before three digits can only mark thousands.
    text = cells[name]
    grouped = re.fullmatch(r"(\d{1,3}(?:[,.'\s]\d{2,3})*[,.'\s]\d{3}|\d+)(?:[.,]0{1,2})?", text)
    figures = re.sub(r"\D", "", grouped[1]) if grouped else ""
    if not 0 < len(figures) < 10:
        raise RefusedError(f"its {name.replace('_', ' ')}, {text[:40]!r}, is not a count")
    return int(figures)


def _identity(*parts: str) -> uuid.UUID:
    return uuid.uuid5(_NAMESPACE, json.dumps(parts))

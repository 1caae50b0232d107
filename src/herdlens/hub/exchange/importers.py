"""Importing a file. Every row ends up added, already there, left out or listed as bad."""

import itertools
import json
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import IO, Any
from uuid import UUID

from django.db.models import F
from pydantic import ValidationError

from herdlens.hub import limits
from herdlens.hub.errors import GoneError, RefusedError
from herdlens.hub.exchange import dates, records
from herdlens.hub.exchange.tables import SCREENING, Row, read_rows
from herdlens.hub.models import Batch, Erased, Origin, Report, write_lock
from herdlens.hub.reports import farms, intake, merging
from herdlens.hub.reports.schema import SentReport, explain, storable

#: Phones' reports wait for one such batch at most.
_BATCH_SIZE = 500
_DELETED = "deleted from the hub earlier"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


@dataclass
class Outcome:
    """What became of a file's rows."""

    file_name: str
    added: int = 0
    #: Of those added.
    undated: int = 0
    unplaced: int = 0
    known: int = 0
    left_out: Counter[str] = field(default_factory=Counter)
    #: The line, or in an outbox the report's number, and the cause.
    bad: list[tuple[int, str]] = field(default_factory=list)
    unit: str = "Line"
    order: dates.Order | None = None

    def summary(self) -> Iterator[str]:
        yield f"Added: {self.added:,}"
        if self.undated:
            yield f"Of those, with no date, so kept out of curves and clusters: {self.undated:,}"
        if self.unplaced:
            yield f"Of those, with no place, so counted beside the map: {self.unplaced:,}"
        yield f"Already in the hub: {self.known:,}"
        for reason, count in self.left_out.most_common(20):
            yield f"Left out, {reason}: {count:,}"
        if rest := sum(count for _, count in self.left_out.most_common()[20:]):
            yield f"Left out, for other such reasons: {rest:,}"
        yield f"Bad rows: {len(self.bad):,}"
        if self.order:
            yield f"Dates were read {self.order}"

    def problems(self) -> list[str]:
        return [f"{self.unit} {number}: {cause}" for number, cause in sorted(self.bad)]

    def count_added(self, report: Report) -> None:
        self.added += 1
        self.undated += report.observed_on is None
        self.unplaced += report.place is None


def import_file(
    file: IO[bytes],
    name: str,
    *,
    disease: str = "",
    state: str = "",
    order: dates.Order | None = None,
) -> Outcome:
    """Import a table or a phone's outbox. After a stop, the same import adds what is missing."""
    outcome = Outcome(storable(name)[-255:], order=order)
    batch = Batch.objects.create(file_name=outcome.file_name)
    try:
        if file.seek(0, 2) > limits.FILE_BYTES:
            raise RefusedError(
                f"it is larger than the limit of {limits.in_words(limits.FILE_BYTES)}"
            )
        file.seek(0)
        is_zip = file.read(4) == b"PK\3\4"
        file.seek(0)
        if is_zip:
            _import_outbox(file, batch, outcome)
        else:
            rows = list(itertools.islice(read_rows(file.read()), limits.IMPORTED_ROWS + 1))
            _import_rows(rows, batch, outcome, disease, state)
    except RefusedError as error:
        raise RefusedError(f"cannot import {outcome.file_name}: {error}") from error
    finally:
        Batch.objects.filter(id=batch.id, reports=None).delete()
    return outcome


def _import_rows(rows: list[Row], batch: Batch, outcome: Outcome, disease: str, state: str) -> None:
    if len(rows) > limits.IMPORTED_ROWS:
        raise RefusedError(f"it has more than {limits.IMPORTED_ROWS:,} rows: split it")
    _check_said(rows, {"disease": disease, "state": state})
    outcome.order = outcome.order or dates.order_of(rows)
    reader = records.Reader(outcome.order, disease, state)
    merges: dict[UUID, UUID] = {}
    for start in range(0, len(rows), _BATCH_SIZE):
        read = []
        for row in rows[start : start + _BATCH_SIZE]:
            try:
                if row.problem:
                    raise RefusedError(row.problem)
                read.append((row.line, reader.report(row.cells)))
            except records.LeftOutError as reason:
                outcome.left_out[str(reason)] += 1
            except RefusedError as error:
                outcome.bad.append((row.line, str(error)))
        for _, report in read:  # The report that it is merged into may be in a later row.
            if report.merged_into_id:
                merges[report.id], report.merged_into = report.merged_into_id, None
        _store(read, batch, outcome)
    for report_id, lead_id in merges.items():
        with suppress(RefusedError), write_lock():  # It then stands alone.
            if Report.objects.filter(id=report_id, history=None, origin=Origin.RECORD).exists():
                merging.link(report_id, lead_id)


def _check_said(rows: Sequence[Row], chosen: dict[str, str]) -> None:
    """Neither is guessed: a wrong one would be on the map as a fact."""
    listed = [
        row.cells
        for row in rows
        if not (row.problem or SCREENING in row.cells or "report_id" in row.cells)
    ]
    unsaid = [n for n in chosen if listed and not chosen[n] and all(n not in c for c in listed)]
    if unsaid:
        options = " and ".join(f"the {name} (--{name})" for name in unsaid)
        raise RefusedError(f"its rows give no {' or '.join(unsaid)}: choose {options}")


def _store(read: list[tuple[int, Report]], batch: Batch, outcome: Outcome) -> None:
    ids = [report.id for _, report in read]
    with write_lock():
        digests = dict(Report.objects.filter(id__in=ids).values_list("id", "digest"))
        erased = set(Erased.objects.filter(id__in=ids).values_list("id", flat=True))
        fresh = []
        for line, report in read:
            if report.id in erased:
                outcome.left_out[_DELETED] += 1
            elif report.id not in digests:
                digests[report.id], report.batch = report.digest, batch
                fresh.append(report)
                outcome.count_added(report)
            elif report.digest and digests[report.id] not in ("", report.digest):
                cause = f"it is report {report.code}, but with another state, disease or date"
                outcome.bad.append((line, f"{cause}. The hub's was kept: change it there"))
            else:
                outcome.known += 1
        if fresh:
            farms.assign(fresh)
            Report.objects.bulk_create(fresh)
            Batch.objects.filter(id=batch.id).update(added=F("added") + len(fresh))


def _import_outbox(file: IO[bytes], batch: Batch, outcome: Outcome) -> None:
    outcome.unit, outcome.order = "Report", None
    try:
        archive = zipfile.ZipFile(file)
        index = json.loads(_member(archive, "herdlens.json", 20_000_000) or b"null")
    except _DAMAGE as error:
        raise RefusedError(f"it is damaged ({error})") from error
    match index:
        case {"format": "herdlens-outbox", "version": 1, "reports": list(reports)}:
            for number, report in enumerate(reports, 1):
                _import_report(report, number, archive, batch, outcome)
        case {"format": "herdlens-outbox", "version": int()}:
            raise RefusedError("it is from a later release: upgrade herdlens")
        case {"format": "herdlens-history"}:
            raise RefusedError("it is a phone's history. Export the reports from its Reports tab")
        case _:
            raise RefusedError("it is not a phone's outbox. Save a workbook as 'CSV UTF-8' first")


def _import_report(
    record: Any, number: int, archive: zipfile.ZipFile, batch: Batch, outcome: Outcome
) -> None:
    try:
        sent = SentReport.model_validate(record)
        if intake.receive(sent, None, batch):
            outcome.count_added(Report.objects.get(id=sent.id))
            Batch.objects.filter(id=batch.id).update(added=F("added") + 1)
        else:
            outcome.known += 1
    except ValidationError as error:
        outcome.bad.append((number, explain(error.errors())))
    except GoneError:
        outcome.left_out[_DELETED] += 1
    except RefusedError as error:
        outcome.bad.append((number, str(error)))
    else:
        for photo in sent.photos:
            if cause := _import_photo(archive, sent.id, photo.id):
                outcome.bad.append((number, f"its text was taken, but not a photo: {cause}"))


def _import_photo(archive: zipfile.ZipFile, report_id: UUID, photo_id: UUID) -> str:
    name = f"photos/{photo_id}.jpg"
    try:
        if (jpeg := _member(archive, name, limits.PHOTO_BYTES)) is None:
            return f"{name} is missing"
        intake.receive_photo(Report.objects.all(), report_id, photo_id, jpeg)
    except RefusedError as error:
        return str(error)
    return ""


def _member(archive: zipfile.ZipFile, name: str, limit: int) -> bytes | None:
    try:
        with archive.open(name) as member:
            data = member.read(limit + 1)
    except KeyError:
        return None
    except _DAMAGE as error:
        raise RefusedError(f"{name} is damaged ({error})") from error
    if len(data) > limit:
        raise RefusedError(f"{name} is larger than the limit of {limits.in_words(limit)}")
    return data

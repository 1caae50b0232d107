"""CSV, GeoJSON, JSON and JSON Lines files as rows of text, each with its line."""

import json
import re
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from herdlens.files.tables import CsvError, find_header, read_csv, unguarded
from herdlens.hub.errors import RefusedError
from herdlens.hub.reports.schema import storable

#: The names that each column goes by, without case or punctuation, the preferred first.
_SPELLINGS = {
    "id": "id",
    "latitude": "latitude lat",
    "longitude": "longitude lon long lng",
    "date": "observedon observationdate takenat date onsetdate startdate outbreakstartdate",
    "reported": "reportingdate reportdate",
    "disease": "disease diseasename",
    "state": "state status diagnosisstatus",
    "farm": "farm farmname localityname locality locationname location village",
    "country": "country",
    "region": "admin1",
    "place_quality": "localityquality",
    "source": "source diagnosissource",
    "serotype": "serotype serotypes",
    "species": "species speciesdescription",
    "herd_total": "herdtotal sumatrisk atrisk susceptible",
    "herd_sick": "herdsick sumcases cases",
    "herd_dead": "herddead sumdeaths deaths",
    "destroyed": "destroyed sumdestroyed",
    "slaughtered": "slaughtered sumslaughtered",
    "event_id": "eventid epieventid",
    **{
        name: name.replace("_", "")
        for name in (
            *("report_id", "farm_id", "merged_into", "concern", "ear_tag", "breed", "age_months"),
            *("notes", "callback_number", "path", "finding", "confidence", "model"),
        )
    },
}
#: Marks a row of FAO's EMPRES-i, whose ids hold across files and whose dates are day-first.
EMPRES = "empres"
#: Marks a result of `herdlens screen`.
SCREENING = "screening"
#: Marks a row that is one outbreak, as its file has no column for farms. It names the source.
OUTBREAK_IN = "outbreak_in"
_EMPRES_COLUMNS = {"id", "observationdate", "reportingdate"}
_BLANKS = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-"}
#: A row that ends before one of these was cut short.
_ESSENTIAL = ("latitude", "longitude", "date", "disease", "state", "finding")
_GAP = re.compile(r"\s*")


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    #: By the keys of `_SPELLINGS`. Blank cells are absent.
    cells: dict[str, str] = field(default_factory=dict)
    #: Why it could not be read, if so.
    problem: str = ""


def read_rows(data: bytes) -> Iterator[Row]:
    """Every row that is not empty. The contents decide the format."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeError as error:
        raise RefusedError(
            "it is not UTF-8 text. In a spreadsheet, save it as 'CSV UTF-8'"
        ) from error
    try:
        yield from _json_rows(text) if re.match(r"\s*[\[{]", text) else _csv_rows(text)
    except CsvError as error:
        raise RefusedError(str(error)) from error
    except (ValueError, RecursionError) as error:
        raise RefusedError(f"it is not valid JSON: {error}") from error


class _Columns:
    """Finds the hub's columns among a file's."""

    def __init__(self, names: tuple[str, ...]) -> None:
        normalised = [re.sub("[^a-z0-9]", "", name.casefold()) for name in names]
        self.positions: dict[str, int] = {}
        for column, spellings in _SPELLINGS.items():
            if found := next((s for s in spellings.split() if s in normalised), None):
                self.positions[column] = normalised.index(found)
        if {"state", "status"} <= set(normalised):  # The first is then a part of a country.
            self.positions["state"] = normalised.index("status")
        kinds = {EMPRES: _EMPRES_COLUMNS, SCREENING: {"path", "finding"}}
        self.marks = {kind: "yes" for kind, needed in kinds.items() if needed <= set(normalised)}
        if not {"farm", "farmname", "farmid"} & set(normalised):
            # A source's later files have its columns, whatever they are called.
            columns = f"{zlib.crc32(' '.join(sorted(self.positions)).encode()):x}"
            self.marks[OUTBREAK_IN] = EMPRES if EMPRES in self.marks else f"columns {columns}"

    def cells(self, values: list[Any]) -> dict[str, str]:
        texts = {name: _text(values[at]) for name, at in self.positions.items() if at < len(values)}
        cells = {name: text for name, text in texts.items() if text.casefold() not in _BLANKS}
        return cells | self.marks

    @property
    def are_enough(self) -> bool:
        return SCREENING in self.marks or self.positions.keys() >= {"latitude", "longitude"}


def _csv_rows(text: str) -> Iterator[Row]:
    found = find_header(text, lambda names: _Columns(names).are_enough)
    if found is None:
        raise RefusedError(
            "it has no header with latitude and longitude, as an outbreak list has, nor with path "
            "and finding, as the results of herdlens screen have"
        )
    header, delimiter, columns = found.names, found.delimiter, _Columns(found.names)
    for line, values in read_csv(text, found):
        used = max((at + 1 for at, value in enumerate(values) if value.strip()), default=0)
        if used > len(header):
            cause = f"it has more cells than the header: quote a value that holds {delimiter!r}"
            yield Row(line, problem=cause)
        elif used and len(values) <= max(columns.positions.get(n, 0) for n in _ESSENTIAL):
            yield Row(line, problem="it has too few cells")
        elif used and tuple(values) != header:  # Joined files repeat the header.
            yield Row(line, columns.cells([unguarded(value) for value in values]))


def _json_rows(text: str) -> Iterator[Row]:
    known: dict[tuple[str, ...], _Columns] = {}
    for line, record in _json_records(text):
        try:
            flat = _flattened(record)
        except RefusedError as error:
            yield Row(line, problem=str(error))
            continue
        names = tuple(flat)
        columns = known.get(names) or known.setdefault(names, _Columns(names))
        if columns.are_enough:
            yield Row(line, columns.cells(list(flat.values())))
        else:
            yield Row(line, problem="it is neither a GeoJSON feature nor a screening result")


def _json_records(text: str) -> Iterator[tuple[int, Any]]:
    """The items of the file's list, or else its values, decoded one by one to learn their lines."""
    decoder = json.JSONDecoder()
    start = re.match(r"\s*\[", text) or re.search(r'"features"\s*:\s*\[', text)
    at, counted, line = _skip(text, start.end() if start else 0), 0, 1
    while at < len(text) and not (start and text[at] == "]"):
        line, counted = line + text.count("\n", counted, at), at
        record, end = decoder.raw_decode(text, at)
        yield line, record
        at = _skip(text, end)
        if start and text[at : at + 1] not in ("]", ""):
            if text[at] != ",":
                raise json.JSONDecodeError("Expecting ',' delimiter", text, at)
            at = _skip(text, at + 1)
    if start:
        gap = "\n" * text.count("\n", start.end(), at)  # So that an error names the right line.
        _check_frame(json.loads(text[: start.end()] + gap + text[at:]))


def _check_frame(frame: Any) -> None:
    system = json.dumps(frame.get("crs")) if isinstance(frame, dict) else "null"
    if not re.search("^null$|CRS84|4326", system):
        raise RefusedError("its coordinates are not degrees of WGS 84: export it as EPSG:4326")


def _flattened(record: Any) -> Mapping[str, Any]:
    if not isinstance(record, dict):
        raise RefusedError("it is not an object")
    if "geometry" not in record:
        return record
    properties, geometry = record.get("properties") or {}, record["geometry"]
    if not isinstance(properties, dict):
        raise RefusedError("its properties are not an object")
    match geometry:
        case None:
            return {"latitude": None, "longitude": None} | properties
        case {"type": "Point", "coordinates": [longitude, latitude, *_]}:
            return properties | {"latitude": latitude, "longitude": longitude}
    raise RefusedError("its geometry is not a point")


def _skip(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at


def _text(value: Any) -> str:
    return "" if value is None else str(storable(str(value).replace("\0", ""))).strip()

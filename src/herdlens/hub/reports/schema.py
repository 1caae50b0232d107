"""A report as a phone sends it: see docs/hub/protocol.md."""

import re
from collections.abc import Iterable, Mapping
from datetime import date, datetime
from typing import TYPE_CHECKING, Annotated, Any, Literal
from uuid import UUID

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from herdlens.screening.findings import DISEASES, SCORED

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def storable(text: Any) -> Any:
    """Text that either database takes. Half an emoji must not cost a farmer their report."""
    return _UNSTORABLE.sub("\ufffd", text) if isinstance(text, str) else text


def digits(number: str) -> str:
    """A phone number as it is searched: without a leading 0, which its full form lacks."""
    return re.sub("[^0-9]", "", number).lstrip("0")[:30]


def _time(text: str) -> str:
    datetime.fromisoformat(text)
    return text


def _distinct(photos: list["SentPhoto"]) -> list["SentPhoto"]:
    if len({photo.id for photo in photos}) < len(photos):
        raise ValueError("two photos have the same id")
    return photos


Answer = Literal["yes", "no", "unknown"]
if TYPE_CHECKING:  # A type checker cannot read the table.
    DiseaseCode = str
    Scored = str
    PhotoFinding = str
    Outcome = str
else:
    DiseaseCode = Literal[*map(str, DISEASES)]
    Scored = Literal[*map(str, SCORED)]
    PhotoFinding = Literal[Scored, "unsure", "retake"]
    Outcome = Literal[PhotoFinding, "call-vet", "incomplete"]
Name = Annotated[str, Field(max_length=100), BeforeValidator(storable)]
Phrase = Annotated[str, Field(max_length=500), BeforeValidator(storable)]
Notes = Annotated[str, Field(max_length=2000), BeforeValidator(storable)]
Count = Annotated[int, Field(ge=0, le=10**9)]
Probability = Annotated[float, Field(ge=0, le=1)]


class _Part(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class Place(_Part):
    latitude: float = Field(ge=-90, le=90)
    longitude: float = Field(ge=-180, le=180)
    accuracy_m: float | None = Field(None, ge=0, le=10**9)
    source: Literal["check", "reporter"] | None = None


class Vaccination(_Part):
    status: Answer
    given_on: date | None = Field(None, alias="date")


class Herd(_Part):
    total: Count | None = None
    sick: Count | None = None
    dead: Count | None = None


class SentPhoto(_Part):
    id: UUID
    bytes: Count
    source: Literal["camera", "gallery"]
    step: Literal["skin", "mouth", "foot"] | None = None
    finding: PhotoFinding
    confidence: Probability | None = None
    probabilities: dict[Scored, Probability | None] = {}
    body_part: Phrase | None = None
    reason: Phrase | None = None
    model: Phrase


class SentReport(_Part):
    id: UUID
    version: Literal[1]
    kind: Literal["quick", "animal"]
    result: Outcome
    incomplete: bool = False
    symptoms: dict[
        Literal["fever", "drooling", "lameness", "milk_drop", "others_sick"], Answer
    ] = {}
    observed_at: Annotated[str, Field(pattern=r"^[0-9TZ:.+-]{10,40}$"), AfterValidator(_time)] = (
        Field(examples=["2027-01-01T16:05:00.000+03:00"])
    )
    time_source: Literal["check", "reporter"]
    place: Place | None = None
    farm: Name | None = None
    callback_number: Annotated[str, Field(pattern=r"^\+?[0-9]{3,15}$")] | None = None
    ear_tag: Name | None = None
    species: Literal["cattle", "buffalo", "other"] | None = None
    breed: Name | None = None
    age_months: Count | None = None
    vaccination: dict[DiseaseCode, Vaccination] = {}
    herd: Herd = Herd()
    notes: Notes | None = None
    language: Name = "en"
    photos: Annotated[list[SentPhoto], Field(max_length=3), AfterValidator(_distinct)] = []


class NamedCondition(BaseModel):
    name: str
    advice: str


class Verdict(BaseModel):
    status: Literal["suspected", "vet-confirmed", "lab-confirmed", "rejected"]
    disease: DiseaseCode | None
    message: str
    #: Only with a rejection in which the vet said what it is instead.
    condition: NamedCondition | None = None


class Receipt(BaseModel):
    """A promise that the text, and every photo that is not missing, is durable."""

    id: UUID
    missing_photos: list[UUID]
    verdict: Verdict | None


def explain(errors: Iterable[Mapping[str, Any]]) -> str:
    """Pydantic's first few complaints in one line, each with the key that it is about."""
    wrappers = ("body", "path", "sent")
    causes = [
        (".".join(str(key)[:40] for key in error["loc"] if key not in wrappers), error["msg"])
        for error in errors
    ]
    return str(storable("; ".join(f"{key or 'the body'}: {cause}" for key, cause in causes[:3])))

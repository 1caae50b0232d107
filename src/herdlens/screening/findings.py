"""The answers that screening can give, from the table that the hub and the phone share.

The order of these lists is only for display. A model file names the order of its own outputs.
"""

import json
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import ClassVar

DATA_FOLDER = Path(__file__).parent / "data"
_TABLE = json.loads((DATA_FOLDER / "findings.json").read_bytes())


class Finding(StrEnum):
    """What a photo shows: a disease of the table, or one of the answers that the rules name."""

    locals().update({code.upper().replace("-", "_"): code for code in _TABLE["diseases"]})
    LSD: ClassVar["Finding"]
    FMD: ClassVar["Finding"]

    OTHER_CONDITION = "other-condition"
    NO_SIGNS = "no-signs"
    NOT_CATTLE = "not-cattle"
    UNSURE = "unsure"
    RETAKE = "retake"
    ERROR = "error"


class Flaw(StrEnum):
    """Why a photo must be retaken."""

    SMALL = "too small"
    DARK = "too dark"
    BRIGHT = "too bright"
    BLURRED = "too blurred"
    NOISY = "too noisy"


@dataclass(frozen=True, kw_only=True)
class DiseaseInfo:
    """A disease's row in the table."""

    name: str
    abbreviation: str
    incubation_days: int


def _in_group(group: str) -> tuple[Finding, ...]:
    return tuple(Finding(code) for code, its in _TABLE["other_findings"].items() if its == group)


DISEASE_INFO = {Finding(code): DiseaseInfo(**row) for code, row in _TABLE["diseases"].items()}
FINDINGS = tuple(Finding)
FLAWS = tuple(Flaw)
DISEASES = tuple(DISEASE_INFO)
FLAGGED = (*DISEASES, *_in_group("flagged"))
CLEARING = _in_group("clearing")
#: The findings that have a probability, and that a class of photos can stand for.
SCORED = (*FLAGGED, *CLEARING)
NOT_CLEARED = _in_group("not_cleared")


def listed_diseases(conjunction: str) -> str:
    """Every disease's abbreviation, as in "LSD or FMD"."""
    return f" {conjunction} ".join(info.abbreviation for info in DISEASE_INFO.values())

"""The answers that screening can give."""

from enum import StrEnum


class Finding(StrEnum):
    """What a photo shows. Model files refer to these by position, so only ever append."""

    LSD = "lsd"
    FMD = "fmd"
    OTHER_CONDITION = "other-condition"
    NO_SIGNS = "no-signs"
    NOT_CATTLE = "not-cattle"
    UNSURE = "unsure"
    RETAKE = "retake"
    ERROR = "error"


class Flaw(StrEnum):
    """Why a photo must be retaken. Model files refer to these by position too."""

    SMALL = "too small"
    DARK = "too dark"
    BRIGHT = "too bright"
    BLURRED = "too blurred"
    NOISY = "too noisy"


FINDINGS = tuple(Finding)
FLAWS = tuple(Flaw)
DISEASES = (Finding.LSD, Finding.FMD)
FLAGGED = (*DISEASES, Finding.OTHER_CONDITION)
CLEARING = (Finding.NO_SIGNS, Finding.NOT_CATTLE)
#: The findings that have a probability, and that a class of photos can stand for.
SCORED = (*FLAGGED, *CLEARING)
NOT_CLEARED = (Finding.UNSURE, Finding.RETAKE, Finding.ERROR)

"""The class under which a reviewed photo goes into a training collection."""

from collections.abc import Sequence
from typing import Any

from herdlens.hub.models import CONFIRMED, Condition, Disease, Photo
from herdlens.screening.findings import FLAGGED, Finding

LEAVE_OUT = "ignore"
BUILT_IN = {
    "lsd-skin": "LSD, skin",
    "fmd-mouth": "FMD, mouth",
    "fmd-foot": "FMD, foot",
    "healthy-skin": "Healthy skin",
    "healthy-mouth": "Healthy mouth",
    "healthy-foot": "Healthy foot",
    "not-cattle": "Not cattle",
    "other-condition": "Another condition",
}


def choices() -> list[tuple[str, str]]:
    named = Condition.objects.values_list("label", "name")
    return [("", "Follow the verdict"), *BUILT_IN.items(), *named, (LEAVE_OUT, "Leave it out")]


def label_for(photo: Photo, state: str, disease: str, condition: Condition | None = None) -> str:
    """The class, or nothing. A verdict is about the animal, and not every photo shows its cause."""
    if condition and photo.choice == Finding.OTHER_CONDITION:
        return condition.label
    if condition and not photo.choice:
        return condition.label if _may_show(photo, FLAGGED) else ""
    label = photo.choice or _implied(photo, disease)
    named = label.partition("-")[0] if label in BUILT_IN else ""
    if label == LEAVE_OUT or (
        named in Disease.values and (named != disease or state not in CONFIRMED)
    ):
        return ""
    return label


def _implied(photo: Photo, disease: str) -> str:
    """A disease's class, if the photo is of a part that shows it. Health is never implied."""
    step = photo.sent.get("step")
    parts = [step] if step else [result.get("body_part") for result in _results(photo)]
    labels = (f"{disease}-{part}" for part in parts if _may_show(photo, [disease]))
    return next((label for label in labels if label in BUILT_IN), "")


def _may_show(photo: Photo, signs: Sequence[str]) -> bool:
    """Where the model missed the signs in a report's only photo, that photo is the best lesson."""
    findings = {result.get("finding") for result in _results(photo)}
    unusable = findings & {Finding.RETAKE, Finding.NOT_CATTLE}
    return bool(findings.intersection(signs)) or not (photo.sent.get("step") or unusable)


def _results(photo: Photo) -> tuple[dict[str, Any], ...]:
    return photo.sent, photo.screening or {}

"""The class under which a reviewed photo goes into a training collection."""

from herdlens.hub.models import CONFIRMED, Disease, Photo

LEAVE_OUT = "ignore"
CHOICES = (
    ("", "Follow the verdict"),
    ("lsd-skin", "LSD, skin"),
    ("fmd-mouth", "FMD, mouth"),
    ("fmd-foot", "FMD, foot"),
    ("healthy-skin", "Healthy skin"),
    ("healthy-mouth", "Healthy mouth"),
    ("healthy-foot", "Healthy foot"),
    ("other-condition", "Another condition"),
    ("not-cattle", "Not cattle"),
    (LEAVE_OUT, "Leave it out"),
)


def label_for(photo: Photo, state: str, disease: str) -> str:
    """The class, or nothing. A verdict is about the animal, and not every photo shows its cause."""
    label = photo.choice or _implied(photo, disease)
    named = label.partition("-")[0]
    if label == LEAVE_OUT or (
        named in Disease.values and (named != disease or state not in CONFIRMED)
    ):
        return ""
    return label


def _implied(photo: Photo, disease: str) -> str:
    """A disease's class, if the photo is of a part that shows it. Health is never implied."""
    step, looks = photo.sent.get("step"), (photo.sent, photo.screening or {})
    findings = {look.get("finding") for look in looks}
    parts = [step] if step else [look.get("body_part") for look in looks]
    # Where the model missed the disease in a report's only photo, that photo is the best lesson.
    if disease not in findings and (step or findings & {"retake", "not-cattle"}):
        return ""
    return next((f"{disease}-{part}" for part in parts if f"{disease}-{part}" in dict(CHOICES)), "")

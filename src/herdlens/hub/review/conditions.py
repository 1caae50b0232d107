"""Other conditions that vets name. Reports hold one's name, and photos its class."""

from django.core.exceptions import ValidationError

from herdlens.hub.models import Condition, Photo, Report, write_lock
from herdlens.screening.class_names import IGNORE, built_in_label, class_name, normalised
from herdlens.screening.findings import Finding

_MAX_LABEL = 60


def validate_name(name: str) -> None:
    """Training would take a name such as Normal for the class that it already knows by it."""
    if not 0 < len(class_name(name)) <= _MAX_LABEL:
        raise ValidationError(f"Give a name of up to {_MAX_LABEL} letters.")
    if built_in_label(name) or normalised(name) == IGNORE:
        raise ValidationError("That is not the name of another condition. Give one like ringworm.")


def find(name: str) -> Condition | None:
    """As in a collection, case, spaces and punctuation do not count."""
    return next(
        (c for c in Condition.objects.all() if normalised(c.label) == normalised(name)), None
    )


def get_or_create(name: str) -> Condition:
    with write_lock():
        return find(name) or Condition.objects.create(name=name, label=class_name(name))


def update(condition: Condition, name: str, advice: str) -> Condition:
    """Given another's name, it becomes part of that one, whose advice stays if it has any."""
    with write_lock():
        before = Condition.objects.get(id=condition.id)
        after = find(name) or condition
        if after.id == before.id:
            after.name, after.label, after.advice = name, class_name(name), advice
        else:
            after.advice = after.advice or advice
            Condition.objects.filter(id=before.id).delete()
        after.save()
        _replace(before, after.name, after.label)
        return after


def delete(condition: Condition) -> None:
    """Its verdicts stay as plain rejections, and photos that a vet gave its class as unnamed."""
    with write_lock():
        Photo.objects.filter(label=condition.label, choice="").update(label="")
        _replace(condition, "", Finding.OTHER_CONDITION)
        condition.delete()


def _replace(old: Condition, name: str, label: str) -> None:
    if name != old.name:
        Report.objects.filter(condition=old.name).update(condition=name)
    Photo.objects.filter(choice=old.label).update(choice=label)
    Photo.objects.filter(label=old.label).update(label=label)

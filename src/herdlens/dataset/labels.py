"""What a class name stands for."""

from herdlens.errors import CollectionError
from herdlens.screening.findings import Finding
from herdlens.screening.metadata import Label

_CLASSES = {
    label.name: label
    for label in (
        Label("lsd-skin", Finding.LSD, "skin"),
        Label("fmd-mouth", Finding.FMD, "mouth"),
        Label("fmd-foot", Finding.FMD, "foot"),
        Label("healthy-skin", Finding.NO_SIGNS, "skin"),
        Label("healthy-mouth", Finding.NO_SIGNS, "mouth"),
        Label("healthy-foot", Finding.NO_SIGNS, "foot"),
        Label("other-condition", Finding.OTHER_CONDITION),
        Label("not-cattle", Finding.NOT_CATTLE),
    )
}


def label_named(name: str) -> Label:
    """Look up a class."""
    if name not in _CLASSES:
        raise CollectionError(f"unknown class {name!r}; the known ones are {', '.join(_CLASSES)}")
    return _CLASSES[name]

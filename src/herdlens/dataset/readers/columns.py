"""The usual spellings of columns, metadata keys and splits."""

import re

from herdlens.screening.class_names import normalised

SPLITS = ("train", "val", "test")
#: Photos that share a value in any of these stay on one side of a split.
GROUPING = ("group", "animal_id", "ear_tag", "farm_id", "herd_id")
#: Names for the folder of photos, where annotations have their own beside it.
PHOTO_FOLDERS = ("images", "jpegimages", "photos")
#: In order of preference, where a file has several.
PATH_NAMES = ("path", "filepath", "imagepath", "file", "filename", "image", "imagename", "photo")
LABEL_NAMES = ("label", "class", "classname", "classlabel", "category", "diagnosis", "disease")

_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_FIELDS = {
    "split": ("split", "subset", "set"),
    "group": ("group", "groupid"),
    "animal_id": ("animal", "animalid", "cowid", "cattleid"),
    "ear_tag": ("eartag", "eartagid"),
    "farm_id": ("farm", "farmid", "farmname"),
    "herd_id": ("herd", "herdid"),
    "latitude": ("latitude", "lat", "gpslat", "gpslatitude"),
    "longitude": ("longitude", "lon", "lng", "gpslon", "gpslng", "gpslongitude"),
    "taken_at": ("takenat", "time", "timestamp", "datetime"),
    "vet_confirmed": ("vetconfirmed", "vetconfirmedstatus"),
    "vet_id": ("vetid", "veterinarianid"),
    "lesion_morphology": ("lesionmorphology", "morphology"),
}
_BY_SPELLING = {spelling: name for name, spellings in _FIELDS.items() for spelling in spellings}
_BLANKS = ("", "na", "none", "null", "nan", "unknown")


def field_named(name: str) -> str:
    """The one name for a column or key, however it was written."""
    return _BY_SPELLING.get(normalised(name)) or "_".join(name.casefold().split())


def split_named(name: str) -> str | None:
    """`train`, `val` or `test`, if that is what the name means."""
    return _SPLITS.get(
        re.sub("^seg|(data|set|images|imgs|photos|split|dir)+$", "", normalised(name)[:40])
    )


def identity(value: str) -> str | None:
    """An id in the form that is compared, or `None` for a placeholder such as N/A."""
    return None if normalised(value) in _BLANKS else " ".join(value.casefold().split())

"""Labelled photos in SPLIT/CLASS folders."""

from dataclasses import dataclass
from pathlib import Path

from herdlens.dataset.labels import label_named
from herdlens.errors import CollectionError
from herdlens.screening.discovery import Search
from herdlens.screening.metadata import Label


@dataclass(frozen=True)
class Photo:
    """One labelled photo."""

    path: Path
    label: Label
    split: str


def read_collection(folder: Path) -> list[Photo]:
    """The training and validation photos below a folder."""
    photos = []
    for split in ("train", "val"):
        if not (folder / split).is_dir():
            raise CollectionError(f"{folder} has no {split} folder")
        for path in map(Path, Search().photos([str(folder / split)])):
            photos.append(Photo(path, label_named(path.relative_to(folder).parts[1]), split))
    return photos

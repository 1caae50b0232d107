"""Per-photo JSON metadata and Pascal VOC XML annotations."""

import functools
import json
import math
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from xml.etree import ElementTree

from herdlens.dataset.readers.columns import PHOTO_FOLDERS, field_named
from herdlens.dataset.readers.manifest import flattened, parse_json
from herdlens.errors import CollectionError
from herdlens.files.text import read_text

EXTENSIONS = frozenset({".json", ".xml"})
FOLDERS = ("annotations", "annotation", "labels", "metadata", "meta", "json", "xml")
_MAX_BYTES = 5_000_000
_CORNERS = ("xmin", "ymin", "xmax", "ymax")


class Sidecars:
    """Finds a photo's `cow.json` or `cow.jpg.json`, beside it or in a twin folder."""

    def __init__(self, files: Iterable[Path], photos: Sequence[Path]) -> None:
        photo_folders = {photo.parent for photo in photos}
        self._stems = Counter(photo.stem.casefold() for photo in photos)
        self._by_place: dict[tuple[Path, str], Path] = {}
        self._by_name: defaultdict[str, list[Path]] = defaultdict(list)
        for file in files:
            name = file.name.casefold()
            if file.parent in photo_folders:
                self._by_place[file.parent, name] = file
                continue
            if any(part.casefold() in FOLDERS for part in file.parts[:-1]):
                self._by_name[name].append(file)
            for folder in _twins(file.parent) & photo_folders:
                self._by_place.setdefault((folder, name), file)
        #: The files that some photo has claimed.
        self.used: set[Path] = set()

    def metadata(self, photo: Path) -> dict[str, str]:
        """What a photo's sidecars say, as columns of text."""
        columns: dict[str, str] = {}
        for extension, read in ((".xml", read_annotation), (".json", read_metadata)):
            if file := self._find(photo, extension):
                self.used.add(file)
                columns |= read(file)
        return {name: value for name, value in columns.items() if value}

    def _find(self, photo: Path, extension: str) -> Path | None:
        for name in (f"{photo.name}{extension}".casefold(), f"{photo.stem}{extension}".casefold()):
            if file := self._by_place.get((photo.parent, name)):
                return file
            if len(self._by_name.get(name, ())) == self._stems[photo.stem.casefold()] == 1:
                return self._by_name[name][0]
        return None


@functools.lru_cache(maxsize=64)
def _twins(folder: Path) -> frozenset[Path]:
    """The folders whose photos a folder of sidecars may describe: one step less, or renamed."""
    parts = folder.parts
    spellings = ("", "JPEGImages", *PHOTO_FOLDERS, *map(str.title, PHOTO_FOLDERS))
    return frozenset(
        Path(*parts[:i], name, *parts[i + 1 :]) for i in range(len(parts)) for name in spellings
    )


def read_metadata(path: Path) -> dict[str, str]:
    """A JSON object's keys and values."""
    record = parse_json(read_text(path, _MAX_BYTES, CollectionError), path)
    if not isinstance(record, dict):
        raise CollectionError(f"{path} must hold one JSON object with its photo's metadata")
    return flattened(record)


def read_annotation(path: Path) -> dict[str, str]:
    """A VOC file's classes, lesion morphology and boxes."""
    try:
        if os.path.getsize(path) > _MAX_BYTES:
            raise ValueError(f"it is larger than the limit of {_MAX_BYTES // 10**6} MB")
        root = ElementTree.parse(path).getroot()
        objects = [element for element in root if _tag(element) == "object"]
        boxes = [box for box in map(_box, objects) if box]
    except (OSError, LookupError, ValueError, ElementTree.ParseError) as error:
        raise CollectionError(f"cannot read the annotation {path}: {error}") from error
    classes = [name for parent in (root, *objects) for name in _texts(parent, "name", "class")]
    return {
        "annotation_class": "; ".join(dict.fromkeys(classes)),
        "lesion_morphology": "; ".join(dict.fromkeys(_texts(root.iter(), "lesion_morphology"))),
        "boxes": json.dumps(boxes, ensure_ascii=False) if boxes else "",
    }


def _box(element: ElementTree.Element) -> dict[str, str | float] | None:
    edges = next((child for child in element if _tag(child) == "bndbox"), None)
    if edges is None:
        return None
    box: dict[str, str | float] = {"class": "; ".join(_texts(element, "name", "class"))}
    for corner in _CORNERS:
        values = [float(text) for text in _texts(edges, corner)]
        if len(values) != 1 or not math.isfinite(values[0]):
            raise ValueError(f"a box needs one number for {corner}")
        box[corner] = values[0]
    return box


def _texts(elements: Iterable[ElementTree.Element], *tags: str) -> list[str]:
    return [text for e in elements if _tag(e) in tags and (text := (e.text or "").strip())]


def _tag(element: ElementTree.Element) -> str:
    return field_named(element.tag.rpartition("}")[2])

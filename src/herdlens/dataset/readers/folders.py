"""Each photo's class and split, from the folders that it is in."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from herdlens.dataset.readers.columns import PHOTO_FOLDERS, split_named
from herdlens.dataset.readers.labels import Names
from herdlens.screening.class_names import words
from herdlens.screening.findings import FLAGGED, Finding

_NEGATIONS = {"no", "non", "not", "neg", "negative", "without", "free", "control", "controls"}

_Parts = tuple[str, ...]


@dataclass(frozen=True)
class Meaning:
    """What a folder says of its photos."""

    #: A class name, known or not. Empty if there is no class folder.
    name: str
    split: str | None
    #: Whether the name is only that of a folder around the whole collection.
    guessed: bool = False


def split_of(parts: Iterable[str]) -> str | None:
    """The split that a path's folders name."""
    return next(filter(None, map(split_named, parts)), None)


def read_folders(root: Path, folders: Iterable[Path], names: Names) -> dict[Path, Meaning]:
    """The meaning of each folder below `root` that holds photos."""
    paths = {folder: folder.relative_to(root).parts for folder in folders}
    if not paths:
        return {}
    plain = {folder: _plain(parts) for folder, parts in paths.items()}
    # An unzipped download often wraps everything in a folder or two.
    wrapping = Path(os.path.commonpath([Path(*parts) for parts in plain.values()])).parts
    below = {folder: parts[len(wrapping) :] for folder, parts in plain.items()}
    # Folders such as FMD/ in FMD/Infected and FMD/Healthy, which name a topic and not a class.
    topics = defaultdict(set)
    for parts in below.values():
        for depth, name in enumerate(parts):
            if label := names.label(name):
                topics[parts[:depth]].add(label.finding)

    outer = (root.resolve().name, *wrapping)
    meanings = {}
    for folder, parts in below.items():
        name, split = _class_name(parts, topics, names), split_of(paths[folder])
        if parts and not names.label(name) and names.label(joined := f"{outer[-1]}/{name}"):
            name = joined if len(words(name)) == 1 else name  # As in FMD/mouth, with FMD/foot.
        guessed = not any(below.values())
        if guessed and wrapping:
            name = _class_name(wrapping[-2:], {}, names)
        elif guessed and not paths[folder] and names.label(outer[0]):
            name = outer[0]
        meanings[folder] = Meaning(name, split, guessed)
    return meanings


def _plain(parts: _Parts) -> _Parts:
    return tuple(p for p in parts if not split_named(p) and p.lower() not in PHOTO_FOLDERS)


def _class_name(parts: Sequence[str], topics: dict[_Parts, set[Finding]], names: Names) -> str:
    """The name that decides. An unknown one is returned for the user to map, never passed over."""
    if ignored := [part for part in parts if names.ignores(part)]:
        return ignored[0]
    known: dict[Finding, str] = {}
    doubtful = None
    for depth, part in enumerate(parts):
        pair = "/".join(parts[max(0, depth - 1) : depth + 1])
        name = pair if names.label(pair) else part
        if label := names.label(name):
            known[label.finding] = name
            doubtful = None
            if name != part and names.maps(pair):
                return pair
        elif known and (_NEGATIONS & set(words(part)) or topics.get(tuple(parts[:depth]))):
            doubtful = doubtful or part
    # A healthy goat is not cattle, and healthy photos filed under a disease are healthy.
    for finding in (Finding.NOT_CATTLE, Finding.NO_SIGNS):
        if finding in known and not (doubtful and finding == Finding.NO_SIGNS):
            return known[finding]
    sick = [name for finding, name in known.items() if finding in FLAGGED]
    return doubtful or "/".join(sick) or next(iter(parts), "")

"""Several collections as one."""

import dataclasses
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from herdlens.dataset.collection import Collection, Photo
from herdlens.dataset.readers.columns import identity
from herdlens.files.plural import counted

#: The metadata column that says which of several collections a photo came from.
COLUMN = "collection"


def merge_collections(collections: Sequence[Collection]) -> Collection:
    """Their photos in the order given. A file that several hold counts once, as the first has it.

    Names and `group` values get their collection's name in front, since each collection numbers
    its own. Animal and farm ids name real things, so they hold across collections.
    """
    parts: list[Collection] = []
    labels: dict[str, str] = {}
    disputed: list[Path] = []
    for collection in collections:
        files = {photo: os.path.realpath(photo.path) for photo in collection.photos}
        disputed += [
            p.path for p, f in files.items() if labels.get(f, p.label.name) != p.label.name
        ]
        if new := [photo for photo, file in files.items() if file not in labels]:
            parts.append(dataclasses.replace(collection, photos=new))
        labels = {file: photo.label.name for photo, file in files.items()} | labels

    photos = parts[0].photos
    if len(parts) > 1:
        roots = short_names(part.root.resolve() for part in parts)
        tops = short_names(part.top.resolve() for part in parts)
        photos = [
            _qualified(photo, roots[part.root.resolve()], tops[part.top.resolve()])
            for part in parts
            for photo in part.photos
        ]
    notes = [note for part in parts for note in part.notes]
    if disputed:
        notes.append(
            f"The collections give two labels to {counted(len(disputed), 'photo')}, such as "
            f"{disputed[0]}. The first label counts."
        )
    unused = [n for n in parts[0].unused_labels if all(n in c.unused_labels for c in collections)]
    return dataclasses.replace(parts[0], photos=photos, notes=notes, unused_labels=unused)


def short_names(paths: Iterable[Path]) -> dict[Path, str]:
    """For each path, the shortest ending that tells it from the others."""
    distinct = dict.fromkeys(paths)
    depth = 1
    while len({path.parts[-depth:] for path in distinct}) < len(distinct):
        depth += 1
    return {path: Path(*path.parts[-depth:]).as_posix() for path in distinct}


def _qualified(photo: Photo, root: str, top: str) -> Photo:
    metadata = {COLUMN: root, **photo.metadata}
    if identity(metadata.get("group", "")):
        metadata["group"] = f"{top}/{metadata['group']}"
    return dataclasses.replace(photo, name=f"{root}/{photo.name}", metadata=metadata)

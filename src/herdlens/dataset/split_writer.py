"""A split on disk: manifests, and copies of the photos in SPLIT/CLASS folders."""

import dataclasses
import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from herdlens.dataset.collection import Photo
from herdlens.dataset.readers.manifest import write_manifest
from herdlens.errors import OutputError
from herdlens.files.outputs import CHECKSUMS, check_folder, is_empty, write_output
from herdlens.files.paths import common_folders, relative_path
from herdlens.screening.class_names import LABELS_FILE, table_for


def check_destination(folder: Path, photos: Sequence[Photo]) -> None:
    """Refuse a folder that holds something, or that would add to the collection itself."""
    check_folder(folder)
    if not is_empty(folder):
        raise OutputError(f"{folder} is not empty, so it was left alone: choose a new folder")
    tops = common_folders({photo.path.parent.resolve() for photo in photos})
    if any(map(folder.resolve().is_relative_to, tops)):
        raise OutputError(f"{folder} is inside the collection: choose a folder outside it")


def write_split(photos: Sequence[Photo], folder: Path) -> None:
    """Fill an empty folder. Its contents appear only once every photo has been copied."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".herdlens-", dir=folder.resolve().parent) as name:
            draft = Path(name)
            copies = _copy(photos, draft)
            write_photo_manifest(copies, draft / "manifest.csv")
            for fold in {photo.metadata["fold"] for photo in copies if "fold" in photo.metadata}:
                write_photo_manifest(
                    [_for_fold(photo, fold) for photo in copies], draft / f"fold-{fold}.csv"
                )
            (draft / CHECKSUMS).unlink(missing_ok=True)  # A split is never written over.
            for entry in list(draft.iterdir()):
                shutil.move(entry, folder)
    except OSError as error:
        raise OutputError(f"cannot write the split to {folder}: {error}") from error


def write_photo_manifest(photos: Sequence[Photo], manifest: Path) -> None:
    """Write a manifest that `read_collection` reads back, with a labels file if it needs one."""
    rows = []
    for photo in photos:
        path = relative_path(photo.path.resolve(), manifest.parent.resolve()).as_posix()
        row = {"path": path, "label": photo.label.name, "split": photo.split or ""}
        rows.append(row | {name: text for name, text in photo.metadata.items() if name not in row})
    write_manifest(manifest, rows)
    if table := table_for(photo.label for photo in photos):
        with write_output(manifest.parent / LABELS_FILE) as file:
            file.write(table.encode())


def _copy(photos: Sequence[Photo], folder: Path) -> list[Photo]:
    copies = []
    taken: set[str] = set()
    for number, photo in enumerate(photos, 1):
        # A manifest holds UTF-8, and reads a backslash as a step into a folder.
        name = re.sub(r"^[.\s]|[\\\r\ud800-\udfff]", "_", photo.path.name).rstrip()
        target = folder / str(photo.split) / photo.label.name / name
        while str(target).casefold() in taken:
            target = target.with_stem(f"{target.stem}-{number}")
        taken.add(str(target).casefold())
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(photo.path, target)
        metadata = {"original_path": photo.name, **photo.metadata}
        copies.append(dataclasses.replace(photo, path=target, metadata=metadata))
    return copies


def _for_fold(photo: Photo, fold: str) -> Photo:
    if "fold" not in photo.metadata:
        return photo
    return dataclasses.replace(photo, split="val" if photo.metadata["fold"] == fold else "train")

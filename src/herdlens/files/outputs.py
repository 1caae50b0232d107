"""Checks that an output can be written, and replaces no one else's file."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from herdlens.errors import OutputError

#: Stands near the start of each report and heatmap.
MARK = "Made by herdlens"
_HEAD_BYTES = 512


def head(path: Path) -> bytes:
    """Enough of a file to hold its signature or mark, or nothing if it cannot be read."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(_HEAD_BYTES)
    return b""


def is_ours(path: Path) -> bool:
    """Whether herdlens wrote this report or heatmap."""
    return MARK.encode() in head(path)


def check_replaceable(path: Path, ours: Callable[[Path], bool] = is_ours) -> None:
    """Before any work is done, refuse an output that cannot or must not be written."""
    if os.path.isdir(path):
        raise OutputError(f"cannot write {path}: it is a folder")
    if os.path.exists(path) and not (path.is_file() and (not path.stat().st_size or ours(path))):
        raise OutputError(
            f"{path} exists and is not this kind of herdlens output, so it was left alone: "
            "move it, or choose another name"
        )
    check_folder(path.parent)


def check_report(path: Path) -> None:
    """Refuse a name that is not an HTML report's to take."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise OutputError(f"{path} will hold a web page: end its name in .html")
    check_replaceable(path)


def check_folder(folder: Path) -> None:
    """Refuse a folder that could not be made or written to."""
    existing = next(p for p in (folder, *folder.absolute().parents) if os.path.exists(p))
    if not existing.is_dir():
        raise OutputError(f"cannot write in {folder}: {existing} is a file, not a folder")
    if not os.access(existing, os.W_OK):
        raise OutputError(f"cannot write in {folder}: permission denied")

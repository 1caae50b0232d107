"""Outputs that replace only what herdlens itself wrote, and only while it is unchanged.

Call `check_replaceable` before the work and `write_output` after it. Each output's checksum is
appended to a hidden file in its folder, so the record travels when the folder is moved or copied.
"""

import hashlib
import os
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from herdlens.errors import OutputError
from herdlens.files.atomic import atomic_write

CHECKSUMS = ".herdlens-checksums"
#: Stands near the start of each report and heatmap.
MARK = "Made by herdlens"
_HEAD_BYTES = 512


class OutputExistsError(OutputError):
    """The name is taken by a file that must not be replaced."""


def check_replaceable(path: Path, kind: str = "") -> None:
    """Before any work is done, refuse an output that cannot or must not be written.

    `kind` keeps apart outputs with one extension, such as the JSON of audits and of evaluations.
    """
    if os.path.isdir(path):
        raise OutputError(f"cannot write {path}: it is a folder")
    if not is_replaceable(path, kind):
        raise _refusal(path, kind)
    check_folder(path.parent)


@contextmanager
def write_output(
    path: Path, kind: str = "", *, private: bool = False, force: bool = False
) -> Iterator[BinaryIO]:
    """An `atomic_write` that is recorded, and refused if it would lose anything.

    `force` is for a caller that has its own grounds to replace whatever is there.
    """
    with atomic_write(path, private=private) as file:
        yield file
        file.seek(0)
        digest = _digest(file)
        # The check comes last, because the file may have been edited during hours of work.
        if not (force or _digest_at(path) == digest or is_replaceable(path, kind)):
            raise _refusal(path, kind)
        # The record comes before the rename, so that a kill leaves either version recorded.
        _record(path, kind, digest)


def is_replaceable(path: Path, kind: str = "") -> bool:
    """Whether there is nothing to lose: no file, an empty one, or an unchanged output."""
    if not os.path.exists(path) or (path.is_file() and not path.stat().st_size):
        return True
    digest = _digest_at(path)
    return digest is not None and _is_recorded(path, kind, digest)


def check_unchanged(path: Path, kind: str = "") -> None:
    """Refuse a recorded output that now holds something else. One that is not on record passes."""
    if _is_recorded(path, kind) and not is_replaceable(path, kind):
        raise _refusal(path, kind)


def check_report(path: Path) -> None:
    """Refuse a name that is not an HTML report's to take."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise OutputError(f"{path} will hold a web page: end its name in .html")
    check_replaceable(path)


def check_folder(folder: Path) -> None:
    """Refuse a folder that could not be made or written to."""
    existing = next((p for p in (folder, *folder.absolute().parents) if os.path.exists(p)), None)
    if existing is None:
        raise OutputError(f"cannot write in {folder}: there is no drive {folder.absolute().anchor}")
    if not existing.is_dir():
        raise OutputError(f"cannot write in {folder}: {existing} is a file, not a folder")
    if not os.access(existing, os.W_OK):
        raise OutputError(f"cannot write in {folder}: permission denied")


def is_empty(folder: Path) -> bool:
    """Whether a folder is absent, or holds no more than the checksums of deleted outputs."""
    return not folder.exists() or all(entry.name == CHECKSUMS for entry in folder.iterdir())


def read_head(path: Path) -> bytes:
    """Enough of a file to hold its signature or mark, or nothing if it cannot be read."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(_HEAD_BYTES)
    return b""


def _refusal(path: Path, kind: str) -> OutputExistsError:
    cause = (
        "has been changed since herdlens wrote it"
        if _is_recorded(path, kind)
        else "exists and is not on record as this command's own output"
    )
    return OutputExistsError(
        f"{path} {cause}, so it was left alone: move or delete it, or choose another name"
    )


def _entry(path: Path, kind: str) -> tuple[Path, str]:
    """The checksum file beside an output, and the output's key in it: a hash of its name."""
    real = Path(os.path.realpath(path))
    name = unicodedata.normalize("NFC", real.name).casefold()  # As Windows and macOS compare them.
    key = hashlib.sha256(os.fsencode(f"{kind}/{name}")).hexdigest()[:16]
    return real.parent / CHECKSUMS, f"{key} "


def _is_recorded(path: Path, kind: str, digest: str = "") -> bool:
    checksums, key = _entry(path, kind)
    try:
        return (key + digest).encode() in checksums.read_bytes()
    except OSError:
        return False


def _record(path: Path, kind: str, digest: str) -> None:
    if os.path.exists(path) and _is_recorded(path, kind, digest):
        return
    checksums, key = _entry(path, kind)
    # Appending needs no lock. If it fails, the only cost is that the next run refuses the file.
    with suppress(OSError), checksums.open("ab") as file:
        file.write(f"{key}{digest}\n".encode())


def _digest_at(path: Path) -> str | None:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return _digest(file)
    return None


def _digest(file: Any) -> str:
    return hashlib.file_digest(file, "sha256").hexdigest()[:32]

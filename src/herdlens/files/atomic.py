"""Atomic writes: a killed process never leaves half a file."""

import os
import secrets
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from herdlens.errors import OutputError

#: At four bytes a character, a draft's name stays within the usual limit of 255 bytes.
_DRAFT_NAME_CHARACTERS = 56


@contextmanager
def atomic_write(path: Path, *, private: bool = False, durable: bool = False) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it has been written whole.

    Each writer has its own draft, so of two at once the last to finish wins. Only its owner can
    read a `private` file. A `durable` one is on the disk, and outlasts a power cut, on return.
    """
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{target.name[:_DRAFT_NAME_CHARACTERS]}.{secrets.token_hex(6)}.part")
    try:
        target.parent.mkdir(0o700 if private else 0o777, parents=True, exist_ok=True)
        with open(draft, "x+b", opener=partial(os.open, mode=0o600 if private else 0o666)) as file:
            if not private:
                with suppress(OSError):  # The file that is replaced may have been made private.
                    draft.chmod(target.stat().st_mode)
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        os.replace(draft, target)
        if durable:
            sync_folder(target.parent)
            sync_folder(target.parent.parent)  # The file's folder may be new too.
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def durable_write(path: Path) -> AbstractContextManager[BinaryIO]:
    """A private and durable `atomic_write`, for data of which there may be no other copy."""
    return atomic_write(path, private=True, durable=True)


def remove_drafts(folder: Path) -> None:
    """Delete what killed writers left in a folder, to which no one may be writing now."""
    for draft in folder.glob(".*.part"):
        draft.unlink(missing_ok=True)


def sync_folder(folder: Path) -> None:
    """Make the names in a folder outlast a power cut."""
    # Windows cannot open a folder, nor can anyone open a parent that they may not list.
    with suppress(PermissionError):
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)

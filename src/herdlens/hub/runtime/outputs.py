"""Backups and collections: private, whole or absent, and never in the place of another file.

Each is built in a locked staging folder beside it. One whose lock is free was left by a killed
command, and the next command to write there removes it.
"""

import os
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock

from herdlens.errors import OutputError
from herdlens.files.atomic import sync_folder
from herdlens.files.outputs import check_folder

#: A draft of `atomic_write` has no lock, so it counts as abandoned after this long untouched.
DRAFT_LIFETIME = timedelta(hours=1)
_PREFIX, _SUFFIX = ".herdlens-", ".part"


@contextmanager
def new_file(path: Path) -> Iterator[BinaryIO]:
    """A file that gets the name `path` once it is on the disk."""
    with _staged(path) as draft:
        with open(draft, "x+b", opener=partial(os.open, mode=0o600)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        # Of two commands, only one can create it. A hard link would fail on a FAT memory stick.
        path.touch(0o600, exist_ok=False)
        os.replace(draft, path)
        sync_folder(path.parent)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """An empty folder that gets the name `path` once it has been filled."""
    with _staged(path) as draft:
        draft.mkdir(0o700)
        yield draft
        _check_absent(path)
        draft.rename(path)  # It fails if another command's has got there since.


@contextmanager
def _staged(path: Path) -> Iterator[Path]:
    _check_absent(path)
    check_folder(path.parent)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        remove_abandoned(path.parent)
        with (
            tempfile.TemporaryDirectory(_SUFFIX, _PREFIX, path.parent) as staging,
            FileLock(Path(staging, "lock")),
        ):
            yield Path(staging, "draft")
    except FileExistsError:
        _check_absent(path)
        raise
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror or error}") from error


def _check_absent(path: Path) -> None:
    if os.path.lexists(path):
        raise OutputError(f"{path} exists, so it was left alone: choose another name")


def remove_abandoned(folder: Path) -> None:
    """Delete what killed commands left in a folder, to which others may be writing now."""
    remove_old(folder.glob(f".*.{'[0-9a-f]' * 12}.part"), DRAFT_LIFETIME)
    for staging in folder.glob(f"{_PREFIX}*{_SUFFIX}"):
        with suppress(OSError):  # It is locked, or another user's.
            if (staging / "draft").exists():  # Until then, its command may not have the lock yet.
                with FileLock(staging / "lock", timeout=0):
                    pass
                shutil.rmtree(staging)


def remove_old(files: Iterable[Path], age: timedelta) -> None:
    cutoff = time.time() - age.total_seconds()
    for file in files:
        with suppress(OSError):  # Its writer has just finished, or it is another user's.
            if file.stat().st_mtime <= cutoff:
                file.unlink()

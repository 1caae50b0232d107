"""Relations between absolute paths, which on Windows may lie on different drives or shares."""

import os
from collections.abc import Iterable
from pathlib import PurePath
from typing import TypeVar

AnyPath = TypeVar("AnyPath", bound=PurePath)


def relative_path(path: AnyPath, start: AnyPath) -> AnyPath:
    """The way from the folder `start` to `path`, or `path` itself if it is on another drive."""
    for steps, above in enumerate((start, *start.parents)):
        if path.is_relative_to(above):
            return type(path)(*[os.pardir] * steps, path.relative_to(above))
    return path


def common_folders(folders: Iterable[AnyPath]) -> list[AnyPath]:
    """For each drive, the deepest folder that holds all of those on it."""
    tops: dict[AnyPath, AnyPath] = {}
    for folder in folders:
        drive = type(folder)(folder.anchor)
        top = tops.get(drive, folder)
        tops[drive] = next(above for above in (top, *top.parents) if folder.is_relative_to(above))
    return list(tops.values())

"""Heatmaps on disk, in a tree that mirrors the photos' own."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from herdlens.files.outputs import (
    MARK,
    OutputExistsError,
    check_folder,
    is_replaceable,
    read_head,
    write_output,
)
from herdlens.screening.discovery import HEATMAP_SUFFIX, canonical_path, is_heatmap

_MAX_NAME_BYTES = 220  # Leaves room for the suffixes within the usual limit of 255.


class HeatmapFolder:
    """Gives each photo below `paths` a file of its own."""

    def __init__(self, folder: Path, paths: Sequence[str]) -> None:
        check_folder(folder)
        self._folder = folder
        folders = {
            _rootless(path if os.path.isdir(path) else os.path.dirname(path)) for path in paths
        }
        self._root = os.path.commonpath(list(folders) or ["."])

    def has(self, photo: str) -> bool:
        """Whether a photo's heatmap is there."""
        return is_heatmap(self._path_for(photo))

    def update(self, photo: str, heatmap: Image.Image | None) -> bool:
        """Write a heatmap, or remove an outdated one. False if another file is in the way."""
        path = self._path_for(photo)
        if path.is_symlink() or any(map(os.path.isfile, path.parents)):
            return heatmap is None
        if heatmap is None:
            if is_replaceable(path):
                path.unlink(missing_ok=True)
            return True
        try:
            with write_output(path) as file:
                heatmap.save(file, "JPEG", quality=88, comment=f"{MARK} for {_path_hash(photo)}")
        except OutputExistsError:
            return False
        return True

    def _path_for(self, photo: str) -> Path:
        target = self._folder / Path(_rootless(photo)).relative_to(self._root)
        path_hash = _path_hash(photo)
        if len(os.fsencode(target.name)) > _MAX_NAME_BYTES:
            return target.with_name(f"{target.name[:40]}-{path_hash}{HEATMAP_SUFFIX}")
        plain = target.parent / (target.name + HEATMAP_SUFFIX)
        # Phones repeat names, so an earlier run may have put another photo's heatmap here.
        if is_heatmap(plain) and path_hash.encode() not in read_head(plain):
            return target.with_name(f"{target.name}-{path_hash}{HEATMAP_SUFFIX}")
        return plain


def _path_hash(photo: str) -> str:
    """Tells photos of one name apart, without giving their folders away."""
    return hashlib.sha256(os.fsencode(canonical_path(photo))).hexdigest()[:12]


def _rootless(path: str) -> str:
    """A path from the top of the file system, with any Windows drive as its first folder."""
    drive, rest = os.path.splitdrive(os.path.abspath(path))
    return (drive.replace(":", "").replace("?", "") + rest).lstrip("/\\")

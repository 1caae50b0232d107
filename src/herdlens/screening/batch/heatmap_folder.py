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
    head,
    is_replaceable,
    write_output,
)
from herdlens.screening.discovery import HEATMAP_SUFFIX, is_heatmap, located

_MAX_NAME_BYTES = 220  # Leaves room for the suffixes within the usual limit of 255.


class HeatmapFolder:
    """Gives each photo below `paths` a file of its own."""

    def __init__(self, folder: Path, paths: Sequence[str]) -> None:
        check_folder(folder)
        self._folder = folder
        places = {_flat(path if os.path.isdir(path) else os.path.dirname(path)) for path in paths}
        self._root = os.path.commonpath(list(places) or ["."])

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
                heatmap.save(file, "JPEG", quality=88, comment=f"{MARK} for {_token(photo)}")
        except OutputExistsError:
            return False
        return True

    def _path_for(self, photo: str) -> Path:
        target, token = self._folder / Path(_flat(photo)).relative_to(self._root), _token(photo)
        if len(os.fsencode(target.name)) > _MAX_NAME_BYTES:
            return target.with_name(f"{target.name[:40]}-{token}{HEATMAP_SUFFIX}")
        plain = target.parent / (target.name + HEATMAP_SUFFIX)
        # Phones repeat names, so an earlier run may have put another photo's heatmap here.
        if is_heatmap(plain) and token.encode() not in head(plain):
            return target.with_name(f"{target.name}-{token}{HEATMAP_SUFFIX}")
        return plain


def _token(photo: str) -> str:
    """Tells photos of one name apart, without giving their folders away."""
    return hashlib.sha256(os.fsencode(located(photo))).hexdigest()[:12]


def _flat(path: str) -> str:
    """A path from the top of the file system, with any Windows drive as its first folder."""
    drive, rest = os.path.splitdrive(os.path.abspath(path))
    return (drive.replace(":", "").replace("?", "") + rest).lstrip("/\\")

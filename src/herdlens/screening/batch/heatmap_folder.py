"""Heatmaps on disk, in a tree that mirrors the photos' own."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from herdlens.screening.discovery import HEATMAP_SUFFIX
from herdlens.screening.files import MARK, check_folder, is_ours, replacing

_MAX_NAME_BYTES = 230  # Leaves room for the suffixes within the usual limit of 255.


class HeatmapFolder:
    """Gives each photo below `paths` a file of its own."""

    def __init__(self, folder: Path, paths: Sequence[str]) -> None:
        check_folder(folder)
        self._folder = folder
        places = {_flat(path if os.path.isdir(path) else os.path.dirname(path)) for path in paths}
        self._root = os.path.commonpath(list(places) or ["."])

    def path_for(self, photo: str) -> Path:
        """Where a photo's heatmap goes."""
        target = self._folder / Path(_flat(photo)).relative_to(self._root)
        name = os.fsencode(target.name)
        if len(name) > _MAX_NAME_BYTES:
            target = target.with_name(f"{target.name[:40]}-{hashlib.sha256(name).hexdigest()[:16]}")
        return target.parent / (target.name + HEATMAP_SUFFIX)

    def has(self, photo: str) -> bool:
        """Whether a photo's heatmap is there."""
        return is_ours(self.path_for(photo))

    def update(self, photo: str, heatmap: Image.Image | None) -> bool:
        """Write a heatmap, or remove an outdated one. False if another file is in the way."""
        path = self.path_for(photo)
        if os.path.lexists(path) and not is_ours(path):
            return False
        if heatmap is not None:
            with replacing(path) as file:
                heatmap.save(file, "JPEG", quality=88, comment=MARK)
        elif os.path.lexists(path):
            path.unlink()
        return True


def _flat(path: str) -> str:
    """A path from the top of the file system, with any Windows drive as its first folder."""
    drive, rest = os.path.splitdrive(os.path.abspath(path))
    return (drive.replace(":", "") + rest).lstrip("/\\")

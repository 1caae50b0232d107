"""Finding the photos under some paths, in a stable order."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from herdlens.errors import InputError
from herdlens.files.outputs import MARK, read_head
from herdlens.files.plural import counted
from herdlens.screening.decoding import formats

HEATMAP_SUFFIX = ".heatmap.jpg"
MAX_LIST_BYTES = 200_000_000
_SYSTEM_NAMES = {"thumbs.db", "desktop.ini", "$recycle.bin", "system volume information", "@eadir"}


@dataclass
class Search:
    """One search for photos. It remembers the other files that it came across."""

    #: Files to pass over in silence, as absolute paths: a run's own outputs.
    ignored: frozenset[str] = frozenset()
    #: How many files were skipped, by extension.
    skipped: Counter[str] = field(default_factory=Counter)
    #: Extensions to give out along with the photos.
    also: frozenset[str] = frozenset()

    def photos(self, paths: Iterable[str]) -> Iterator[str]:
        """Photos among `paths` and below them.

        A path that is missing, or a folder that cannot be listed, is given out too. Reading it
        then fails with the cause, and no photo goes unmentioned.
        """
        for path in paths:
            if os.path.isdir(path):
                yield from self._below(path, ())
            elif os.path.basename(path).startswith("._"):
                continue
            elif not os.path.exists(path) or self._is_wanted(path):
                yield path

    def notes(self) -> list[str]:
        """What to tell the user about the skipped files."""
        if not self.skipped:
            return []
        kinds = [f"{count:,} {kind or 'unnamed'}" for kind, count in self.skipped.most_common(8)]
        more = ", and others" if len(self.skipped) > len(kinds) else ""
        notes = [
            f"Skipped {counted(self.skipped.total(), 'file')} of a type that herdlens does not "
            f"read: {', '.join(kinds)}{more}."
        ]
        if ".zip" in self.skipped:
            notes.append("To screen the photos in a ZIP file, unzip it first.")
        return notes

    def _below(self, folder: str, above: tuple[str, ...]) -> Iterator[str]:
        real = os.path.realpath(folder)
        if any(Path(parent).is_relative_to(real) for parent in above):  # A link back up the tree.
            return
        try:
            names = sorted(os.listdir(folder))
        except OSError:
            yield folder
            return
        for name in names:
            if name.startswith(".") or name.lower() in _SYSTEM_NAMES:
                continue
            path = name if folder == os.curdir else os.path.join(folder, name)
            if os.path.isdir(path):
                yield from self._below(path, (*above, real))
            elif self._is_wanted(path):
                yield path

    def _is_wanted(self, path: str) -> bool:
        if is_heatmap(path):
            return False
        extension = os.path.splitext(path)[1].lower()
        if extension in formats.EXTENSIONS or extension in self.also:
            return True
        if formats.is_photo(Path(path)):
            return True
        if os.path.abspath(path) not in self.ignored:
            self.skipped[extension] += 1
        return False


def is_heatmap(path: str | Path) -> bool:
    """Whether a file is one of herdlens's heatmaps, wherever it has been moved to."""
    return str(path).endswith(HEATMAP_SUFFIX) and MARK.encode() in read_head(Path(path))


def listed_paths(data: bytes, name: str) -> list[str]:
    """The paths in a text with one to a line, quoted or not."""
    if len(data) > MAX_LIST_BYTES:
        raise InputError(f"{name} is over the limit of {MAX_LIST_BYTES // 10**6} MB for a list")
    text = data.decode("utf-8-sig", "surrogateescape")
    if "\0" in text:
        raise InputError(f"{name} is not UTF-8 text with one path to a line")
    lines = filter(str.strip, text.replace("\r", "\n").split("\n"))
    return [line if os.path.exists(line) else line.strip().strip('"') for line in lines]


def canonical_path(path: str) -> str:
    """One spelling for a file, whichever links its folder was reached by."""
    folder, name = os.path.split(path)
    return os.path.join(os.path.realpath(folder), name)

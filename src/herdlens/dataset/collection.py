"""Reading a collection: class folders or a manifest, with each photo's metadata."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from herdlens.dataset import synthetic
from herdlens.dataset.readers import sidecars
from herdlens.dataset.readers.columns import LABEL_NAMES, split_named
from herdlens.dataset.readers.folders import read_folders, split_of
from herdlens.dataset.readers.labels import UNLABELLED, Names, how_to_map
from herdlens.dataset.readers.manifest import ManifestRow
from herdlens.dataset.readers.manifest_paths import resolve_rows
from herdlens.dataset.run_marker import without_runs
from herdlens.errors import CollectionError
from herdlens.files.paths import relative_path
from herdlens.files.plural import counted
from herdlens.screening.discovery import Search
from herdlens.screening.metadata import Label

_MANIFEST_NAMES = ("manifest.csv", "manifest.json")
_NOT_PHOTOS = sidecars.EXTENSIONS | {".csv", ".toml"}
_MAX_FAULTS = 20


@dataclass(frozen=True)
class Photo:
    """One photo of a collection."""

    path: Path
    #: Its path from the top of the collection, with forward slashes.
    name: str
    label: Label
    split: str | None = None
    metadata: Mapping[str, str] = field(default_factory=dict, hash=False)


@dataclass(frozen=True)
class Collection:
    """Photos, and what the user should hear about how they were read."""

    #: The folder that the photos' names start from.
    root: Path
    #: The whole collection's folder, which is above `root` if one split was named.
    top: Path
    photos: list[Photo]
    notes: list[str]
    #: The caller's label names that matched nothing.
    unused_labels: list[str]

    def all_notes(self) -> list[str]:
        """The notes, and one for each unused label."""
        return [*self.notes, *(f"--label {name!r} matched nothing." for name in self.unused_labels)]


def read_collection(
    source: Path, labels: Mapping[str, str] | None = None, *, lenient: bool = False
) -> Collection:
    """Read a folder or a manifest. `labels` maps names to classes, over the built-in table.

    With `lenient`, a photo with no known class gets `UNLABELLED` and a note, not an error.
    """
    _check_source(source)
    root = source if source.is_dir() else source.parent
    # One split of a collection shares the manifest, labels file and annotations above it.
    own_split = split_named(root.resolve().name) if source.is_dir() else None
    top = Path(os.path.normpath(root / os.pardir)) if own_split else root
    search = Search(also=_NOT_PHOTOS)
    found = without_runs([Path(path) for path in search.photos([str(root)])], root)
    files = [path for path in found if path.suffix.lower() not in _NOT_PHOTOS]
    manifest = source if source.is_file() else _find_manifest(root, top, files)
    names = Names([top, root, *([manifest.parent] if manifest else [])], labels or {})
    reader = _Reader(root, names, _sidecars(found, top, root), own_split)

    rows = resolve_rows(manifest, files) if manifest else {}
    if manifest and own_split and manifest.parent == top:
        inside = os.path.abspath(root) + os.sep
        rows = {path: row for path, row in rows.items() if os.path.abspath(path).startswith(inside)}
    for path, row in rows.items():
        reader.add(path, row)
    if source.is_dir():
        unlisted = [file for file in files if file not in rows]
        if manifest and not lenient and not own_split and unlisted:
            left_out = counted(len(unlisted), "photo")
            reader.notes.append(f"Left out {left_out} that {manifest} does not list.")
        else:
            reader.add_from_folders(unlisted)
        reader.notes += search.notes() + _unused(found, manifest, reader.extras)
    return reader.finish(top, lenient=lenient)


def _check_source(source: Path) -> None:
    if not source.exists():
        raise CollectionError(f"there is no folder or manifest {source}")
    extension = source.suffix.lower()
    if source.is_file() and extension not in (".csv", ".tsv", ".txt", ".json"):
        hint = "unzip it first" if extension == ".zip" else "name a folder, or a CSV or JSON file"
        raise CollectionError(f"{source} is not a collection: {hint}")


def _find_manifest(root: Path, top: Path, files: Sequence[Path]) -> Path | None:
    """The manifest in the root, above it if it is one split, or inside a wrapping folder."""
    wrapping = Path(os.path.commonpath([f.parent.relative_to(root) for f in files] or [Path()]))
    inner = [root / folder for folder in (*reversed(wrapping.parents), wrapping)]
    for folder in (*inner, top):
        present = sorted(p for p in folder.iterdir() if p.name.lower() in _MANIFEST_NAMES)
        if len(present) > 1:
            raise CollectionError(f"{folder} has two manifests: name one, not the folder")
        if present:
            return present[0]
    return None


def _sidecars(found: Sequence[Path], top: Path, root: Path) -> sidecars.Sidecars:
    if top != root:
        beside = [str(p) for p in top.iterdir() if p.name.lower() in sidecars.FOLDERS]
        found = [*found, *map(Path, Search(also=sidecars.EXTENSIONS).photos(beside))]
    return sidecars.Sidecars(
        [path for path in found if path.suffix.lower() in sidecars.EXTENSIONS],
        [path for path in found if path.suffix.lower() not in _NOT_PHOTOS],
    )


def _unused(found: Sequence[Path], manifest: Path | None, extras: sidecars.Sidecars) -> list[str]:
    """Notes on files that may hold labels or ids, and were not read."""
    rest = [path for path in found if path != manifest and path not in extras.used]
    notes = []
    if stray := [path for path in rest if path.suffix.lower() in sidecars.EXTENSIONS]:
        notes.append(
            f"{counted(len(stray), 'JSON or XML file')} matched no photo, such as {stray[0]}."
        )
    if tables := [p for p in rest if re.fullmatch(r"(?!fold-\d+\.).*\.csv", p.name.lower())]:
        notes.append(f"{tables[0]} was not read. If it is a manifest, name it and not the folder.")
    return notes


class _Reader:
    """Gives each photo its class, split and metadata, and gathers what went wrong."""

    def __init__(
        self, root: Path, names: Names, extras: sidecars.Sidecars, split: str | None
    ) -> None:
        self.extras = extras
        self.notes: list[str] = []
        self._root, self._names, self._split = root, names, split
        self._photos: list[Photo] = []
        self._faults: list[str] = []
        self._unknown: set[str] = set()
        self._nameless: list[str] = []
        self._disputed: list[Path] = []
        self._misplaced: list[Path] = []
        self._guesses: set[str] = set()
        self._ignored = 0

    def add_from_folders(self, files: Sequence[Path]) -> None:
        meanings = read_folders(self._root, {file.parent for file in files}, self._names)
        for file in files:
            meaning = meanings[file.parent]
            row = ManifestRow(str(file), str(file), meaning.name, meaning.split, {})
            self.add(file, row, guessed=meaning.guessed)

    def add(self, path: Path, row: ManifestRow, *, guessed: bool = False) -> None:
        metadata = dict(row.metadata)
        try:
            metadata = self.extras.metadata(path) | metadata
        except CollectionError as error:
            self._faults.append(str(error))
        stated = next(
            (metadata[k] for k in ("annotation_class", *LABEL_NAMES) if k in metadata), ""
        )
        name = (stated or row.label) if guessed else (row.label or stated)
        if guessed and name and not stated:
            self._guesses.add(name)
        if self._names.ignores(name):
            self._ignored += 1
            return
        label, annotated = self._names.label(name), self._names.label(stated)
        if not name:
            self._nameless.append(row.where)
        elif label is None:
            self._unknown.add(name)
        elif annotated and annotated.finding != label.finding:
            self._disputed.append(path)
        relative = relative_path(Path(os.path.abspath(path)), Path(os.path.abspath(self._root)))
        splits = (metadata.pop("split", ""), *relative.parts[:-1])
        split = row.split or split_of(splits) or self._split
        if synthetic.is_marked(metadata) or synthetic.has_mark(path):
            metadata[synthetic.COLUMN] = "true"
            if split not in (None, "train"):
                self._misplaced.append(path)
                split = "train"
        self._photos.append(Photo(path, relative.as_posix(), label or UNLABELLED, split, metadata))

    def finish(self, top: Path, *, lenient: bool) -> Collection:
        notes, faults = self.notes, self._faults
        if self._ignored:
            notes.append(f"Ignored {counted(self._ignored, 'photo')}, as asked.")
        if not self._photos:
            raise CollectionError(" ".join([f"found no photos in {self._root}.", *notes]))
        if self._unknown:
            faults.insert(0, f"{self._root} has {how_to_map(self._unknown)}")
        if self._nameless and (not lenient or len(self._nameless) < len(self._photos)):
            faults.append(
                f"no label for {counted(len(self._nameless), 'photo')}, such as "
                f"{self._nameless[0]}: label each in a manifest, or put it in a folder named for "
                "its class and name the folder above that"
            )
        if faults and not lenient:
            raise CollectionError(faults[0])
        notes += [f"{fault}." for fault in faults[:_MAX_FAULTS]]
        for name in self._guesses - self._unknown:
            notes.append(f"There is only one class folder, so its photos are all {name!r}.")
        if self._disputed:
            notes.append(
                f"The annotation gives another finding than the label for "
                f"{counted(len(self._disputed), 'photo')}, such as {self._disputed[0]}."
            )
        if self._misplaced:
            notes.append(
                f"Counted as train: {counted(len(self._misplaced), 'synthetic picture')} in val "
                f"or test, such as {self._misplaced[0]}."
            )
        return Collection(self._root, top, self._photos, notes, self._names.unmatched())

"""Reading a collection: class folders or a manifest, with each photo's metadata."""

import dataclasses
import os
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from herdlens.dataset import sidecars
from herdlens.dataset.fields import LABEL_NAMES, split_named
from herdlens.dataset.labels import UNLABELLED, Names, how_to_map
from herdlens.dataset.manifest import Listed, read_manifest
from herdlens.errors import CollectionError
from herdlens.screening.discovery import Search, counted
from herdlens.screening.metadata import Label

_MANIFEST_NAMES = ("manifest.csv", "manifest.json")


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

    root: Path
    photos: list[Photo]
    notes: list[str]


def read_collection(
    source: Path, labels: Mapping[str, str] | None = None, *, lenient: bool = False
) -> Collection:
    """Read a folder or a manifest. `labels` maps names to classes, over the built-in table.

    With `lenient`, a photo with no known class gets `UNLABELLED` and a note, not an error.
    """
    if not source.exists():
        raise CollectionError(f"there is no folder or manifest {source}")
    if source.is_file() and source.suffix.lower() not in (".csv", ".tsv", ".txt", ".json"):
        hint = (
            "unzip it first"
            if source.suffix.lower() == ".zip"
            else "name a folder, a CSV or a JSON"
        )
        raise CollectionError(f"{source} is not a collection: {hint}")
    root = source if source.is_dir() else source.parent
    search = Search(also=sidecars.EXTENSIONS)
    found = [Path(path) for path in search.photos([str(root)])]
    files = [path for path in found if path.suffix.lower() not in sidecars.EXTENSIONS]
    extras = sidecars.Sidecars((p for p in found if p.suffix.lower() in sidecars.EXTENSIONS), files)

    manifest = source if source.is_file() else _manifest_in(root)
    top, notes = root, []
    if manifest is None and split_named(root.resolve().name):
        # One split of a collection shares the manifest and the labels file above it.
        top = Path(os.path.normpath(root / os.pardir))
        manifest = _manifest_in(top)
    names = Names(top, labels or {})
    rows = _from_manifest(manifest, root, files, whole=top == root) if manifest else {}
    unlisted = [file for file in files if file not in rows]
    if not rows or (lenient and source.is_dir()) or top != root:
        rows |= _from_folders(root, unlisted, names)
    elif unlisted and source.is_dir():
        notes.append(f"Left out {counted(len(unlisted), 'photo')} that {manifest} does not list.")
    if source.is_dir():
        search.skipped.subtract([".csv"] if manifest and top == root else [])
        search.skipped = +search.skipped
        del search.skipped[".toml"]
        notes += search.notes()

    photos = _labelled(rows, root, names, extras, notes if lenient else None)
    if not photos:
        raise CollectionError(" ".join([f"found no photos in {source}.", *notes]))
    stray = [p for p in found if p.suffix.lower() in sidecars.EXTENSIONS and p not in extras.used]
    if stray := [path for path in stray if path != manifest and source.is_dir()]:
        notes.append(
            f"{counted(len(stray), 'JSON or XML file')} matched no photo, such as {stray[0]}."
        )
    return Collection(root, photos, notes)


def _manifest_in(folder: Path) -> Path | None:
    present = sorted(p for p in folder.iterdir() if p.name.lower() in _MANIFEST_NAMES)
    if len(present) > 1:
        raise CollectionError(f"{folder} has two manifests: name the one to read, not the folder")
    return present[0] if present else None


def _from_manifest(
    manifest: Path, root: Path, files: Sequence[Path], *, whole: bool
) -> dict[Path, Listed]:
    """The manifest's rows by file. Unless `whole`, only those for files in `root`."""
    exact = {os.path.abspath(file): file for file in files}
    # Windows and macOS ignore case, and spreadsheets often give the file's name alone.
    loose = defaultdict(list)
    for absolute, file in exact.items():
        loose[_folded(absolute)].append(file)
        loose[_folded(file.name)].append(file)
    rows: dict[Path, Listed] = {}
    for row in read_manifest(manifest):
        written = row.path.replace("\\", "/")
        path = Path(os.path.normpath(manifest.parent / written))
        absolute = os.path.abspath(path)
        if absolute in exact:
            path = exact[absolute]
        elif not os.path.exists(path):
            matches = loose.get(_folded(absolute)) or loose.get(_folded(written), [])
            if len(matches) > 1:
                raise CollectionError(
                    f"{row.where}: {row.path} could be {matches[0]} or {matches[1]}; give its path"
                )
            path = matches[0] if matches else path
        if not whole and not Path(os.path.abspath(path)).is_relative_to(os.path.abspath(root)):
            continue
        if row.split is None:  # The folders may say, where the manifest does not.
            row = dataclasses.replace(
                row, split=_split_of(Path(os.path.relpath(path, root)).parts[:-1])
            )
        first = rows.setdefault(path, row)
        if (first.label.casefold(), first.split) != (row.label.casefold(), row.split):
            raise CollectionError(
                f"{row.where} lists {row.path} with another label or split than {first.where}"
            )
    if whole and not any(map(os.path.exists, rows)):
        example = f", such as {next(iter(rows))}" if rows else ""
        raise CollectionError(
            f"{manifest} lists no photo that exists{example}. Paths start at the manifest's folder"
        )
    return rows


def _split_of(folders: Sequence[str]) -> str | None:
    return next(filter(None, map(split_named, folders)), None)


def _folded(path: str) -> str:
    return unicodedata.normalize("NFC", path).casefold()


def _from_folders(root: Path, files: Sequence[Path], names: Names) -> dict[Path, Listed]:
    folders = {file.parent: file.parent.relative_to(root).parts for file in files}
    # An unzipped download often wraps everything in a folder or two.
    shared = Path(
        os.path.commonpath([Path(*parts) for parts in folders.values()] or [Path()])
    ).parts
    meanings = {}
    for folder, parts in folders.items():
        rest = [
            part
            for part in parts
            if not split_named(part) and part.lower() not in sidecars.PHOTO_FOLDERS
        ]
        own = [part for part in rest if part not in shared]
        # With nothing below the wrapping, the innermost folder is the class, if it names one.
        own = own or [name for name in (rest or [root.resolve().name])[-1:] if names.label(name)]
        meanings[folder] = (_class_name(own or rest[-1:], names), _split_of(parts))
    return {file: Listed(str(file), str(file), *meanings[file.parent], {}) for file in files}


def _class_name(folders: Sequence[str], names: Names) -> str:
    """The deepest folder that names a class decides, as in "FMD set/Normal" or "FMD/mouth"."""
    if ignored := [folder for folder in folders if names.ignores(folder)]:
        return ignored[0]
    for depth in reversed(range(len(folders))):
        for name in ("/".join(folders[depth : depth + 2]), folders[depth]):
            if names.label(name):
                return name
    return folders[0] if folders else ""


def _labelled(
    rows: Mapping[Path, Listed],
    root: Path,
    names: Names,
    extras: sidecars.Sidecars,
    notes: list[str] | None,
) -> list[Photo]:
    """Give each row its class and metadata. Faults go to `notes`, or raise if there are none."""
    photos, faults, unknown, nameless = [], [], set(), []
    for path, row in rows.items():
        try:
            metadata = extras.metadata(path) | row.metadata
        except CollectionError as error:
            faults.append(str(error))
            metadata = row.metadata
        stated = (metadata[key] for key in ("annotation_class", *LABEL_NAMES) if key in metadata)
        name = row.label or next(stated, "")
        if names.ignores(name):
            continue
        label = names.label(name)
        if label is None:
            if name:
                unknown.add(name)
            else:
                nameless.append(row.where)
        relative = Path(os.path.relpath(path, root)).as_posix()
        photos.append(Photo(path, relative, label or UNLABELLED, row.split, metadata))
    if unknown:
        faults.insert(0, f"{root} has {how_to_map(unknown)}")
    if nameless and (notes is None or len(nameless) < len(photos)):
        faults.append(
            f"no label for {counted(len(nameless), 'photo')}, such as {nameless[0]}: "
            "put each in a folder named for its class, or label it in a manifest"
        )
    if notes is None and faults:
        raise CollectionError(faults[0])
    if notes is not None:
        notes += [f"{fault}." for fault in faults[:20]]
    return photos

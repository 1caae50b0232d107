"""The phone app as static files: the build of `web/app/`, joined to a model. It needs no extra."""

import base64
import gzip
import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from herdlens._version import __version__
from herdlens.errors import HerdlensError, OutputError
from herdlens.files.atomic import atomic_write
from herdlens.files.outputs import check_folder, check_unchanged, write_output
from herdlens.hub.phone_app import model_record
from herdlens.hub.phone_app.first_network import extract_first_network
from herdlens.screening.model import Model

#: Where Vite puts its build. It holds no model.
BUNDLE = Path(__file__).parents[1] / "bundle"
#: Files under these folders are named by their contents, so they never change.
HASHED_FOLDERS = ("assets", "parts")
#: Large files go in parts of this size, so that a download resumes where the signal dropped.
PART_BYTES = 1_000_000

_SERVICE_WORKER = "sw.js"
#: Lists the app's files. It is replaced before any of them changes, and again afterwards.
INVENTORY = ".herdlens-app"


class DownloadSize(NamedTuple):
    """The compressed bytes that a new phone downloads."""

    before_first_answer: int
    total: int


def write_app(folder: Path, model: Model, *, keep_changes: bool = False) -> DownloadSize:
    """Write or update the app in `folder`.

    Files that herdlens did not write, such as a host's settings, are left alone. With
    `keep_changes`, nothing is written if one of the app's own files has been edited.
    """
    files, deferred = _app_files(model)
    earlier = _earlier_files(folder, files)
    if keep_changes:
        for name in sorted(earlier):
            check_unchanged(folder / name)
    names = {name + suffix for name in files for suffix in ("", ".gz")}
    _write_inventory(folder, earlier | names)
    for name, data in files.items():
        _write_with_gzip(folder / name, data)
    for name in earlier - names:
        (folder / name).unlink(missing_ok=True)
    _write_inventory(folder, names)
    sizes = {name: (folder / f"{name}.gz").stat().st_size for name in files}
    return DownloadSize(sum(sizes[name] for name in sizes.keys() - deferred), sum(sizes.values()))


def check_built() -> None:
    """Refuse to go on if the install had no Node.js."""
    if not (BUNDLE / _SERVICE_WORKER).is_file():
        raise HerdlensError(
            "the phone app was not built when herdlens was installed. Install Node.js 20.19 or "
            "22.12 or later, with npm, from https://nodejs.org. Then, online and in a clone of "
            'herdlens, run: pip install ".[hub]" (with -v, it says why a build fails)'
        )


def _app_files(model: Model) -> tuple[dict[str, bytes], set[str]]:
    """Every file by its address, and the addresses that a phone's first answer does not wait for.

    No file comes before what it refers to.
    """
    check_built()
    built = {
        path.relative_to(BUNDLE).as_posix(): path.read_bytes()
        for path in sorted(BUNDLE.rglob("*"))
        if path.is_file()
    }
    worker = built.pop(_SERVICE_WORKER)
    runtime = built.pop(next(name for name in built if name.endswith(".wasm")))
    parts: dict[str, bytes] = {}

    def add_parts(*pieces: bytes) -> list[str]:
        added = [part for piece in pieces for part in _parts(piece)]
        parts.update(added)
        return [name for name, _ in added]

    release: dict[str, object] = {
        "version": __version__,
        "model": model_record.describe(model),
        "runtime_parts": add_parts(runtime),
    }
    graph = model.path.read_bytes()
    if first := extract_first_network(graph):
        picture, expected = model_record.first_network_self_test(model, first)
        picture, expected_of_both = model_record.self_test(model, picture)
        release["self_test"] = {"parts": add_parts(picture), "expected": expected_of_both}
        # Cut alike in both files, the first network's weights are downloaded only once.
        own_parts = add_parts(*first.graph.partition(first.weights))
        release["first_network"] = {"parts": own_parts, "expected": expected}
        needed_first = set(parts)
        release["model_parts"] = add_parts(*graph.partition(first.weights))
    else:
        picture, expected = model_record.self_test(model)
        release["self_test"] = {"parts": add_parts(picture), "expected": expected}
        release["model_parts"] = add_parts(graph)
        needed_first = set(parts)
    deferred = parts.keys() - needed_first
    release["integrity"] = {name: _integrity(data) for name, data in parts.items()}
    files = parts | built | {"release.json": json.dumps(release).encode()}
    # Any change to a file changes the service worker, which is how a phone learns of an update.
    listing = json.dumps([_cache_entry(name, files[name], name in deferred) for name in files])
    return files | {_SERVICE_WORKER: f"self.APP_FILES = {listing};\n".encode() + worker}, deferred


def _parts(data: bytes) -> list[tuple[str, bytes]]:
    parts = (data[start : start + PART_BYTES] for start in range(0, len(data), PART_BYTES))
    return [(f"parts/{_short_hash(part)}.bin", part) for part in parts]


def _cache_entry(name: str, data: bytes, deferred: bool) -> dict[str, object]:
    return {
        "url": name,
        "revision": None if name.partition("/")[0] in HASHED_FOLDERS else _short_hash(data),
        "integrity": _integrity(data),
        "bytes": len(data),
        "deferred": deferred,
    }


def _short_hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:20]


def _integrity(data: bytes) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(data).digest()).decode()}"


def _earlier_files(folder: Path, files: dict[str, bytes]) -> set[str]:
    """What an earlier run wrote here. Refuses to go on if another's file is in the way."""
    check_folder(folder)
    earlier: set[str] = set()
    if (folder / INVENTORY).is_file():
        listed = (folder / INVENTORY).read_text(errors="replace").splitlines()
        earlier = {n for n in listed if (folder / n).resolve().is_relative_to(folder.resolve())}
    for name in files.keys() - earlier:
        if os.path.lexists(folder / name):
            raise OutputError(
                f"{folder / name} exists and is not part of the phone app, so it was left alone: "
                "choose an empty folder"
            )
    return earlier - {""}


def _write_inventory(folder: Path, names: set[str]) -> None:
    with atomic_write(folder / INVENTORY) as file:
        file.write("\n".join(sorted(names)).encode())


def _write_with_gzip(path: Path, data: bytes) -> None:
    packed = path.with_name(f"{path.name}.gz")
    with suppress(OSError):
        if packed.is_file() and path.read_bytes() == data:
            return
    for target, content in ((packed, gzip.compress(data, 6, mtime=0)), (path, data)):
        with write_output(target, force=True) as file:
            file.write(content)

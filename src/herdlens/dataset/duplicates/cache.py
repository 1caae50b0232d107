"""Which files are copies, kept in the user's cache, since the search takes minutes."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import platformdirs

from herdlens._version import __version__
from herdlens.dataset.collection import Photo
from herdlens.dataset.duplicates import search
from herdlens.dataset.duplicates.groups import GroupedPhotos, group_photos, related
from herdlens.dataset.scan import Fingerprint, sha256_of
from herdlens.errors import OutputError, PhotoError
from herdlens.files.atomic import atomic_write
from herdlens.files.parallel import map_in_order
from herdlens.files.progress import OnProgress
from herdlens.screening.model import Model


def group_photos_cached(
    photos: Sequence[Photo], on_progress: OnProgress
) -> GroupedPhotos[Fingerprint]:
    """Like `group_photos`, unless files with these very contents have been examined before."""
    model, digests = Model(), list(map_in_order(_content, (photo.path for photo in photos)))
    inputs = [__version__, str(search.VERSION), model.id, *digests]
    key = hashlib.sha256(" ".join(inputs).encode()).hexdigest()
    path = platformdirs.user_cache_path("herdlens") / "copies" / f"{key}.json"
    with suppress(OSError, ValueError):
        entries, copies = json.loads(path.read_bytes())
        scans = [
            PhotoError(fault) if fault else Fingerprint(digest, bytes.fromhex(perceptual))
            for digest, (fault, perceptual) in zip(digests, entries, strict=True)
        ]
        return GroupedPhotos(photos, scans, copies, related(photos, copies))

    grouped = group_photos(photos, model, on_progress)
    entries = [
        (str(item), "") if isinstance(item, PhotoError) else ("", item.perceptual_hash.hex())
        for item in grouped.scans
    ]
    with suppress(OutputError), atomic_write(path) as file:  # With no cache, it is only slower.
        file.write(json.dumps([entries, grouped.copies]).encode())
    scans = [
        item if isinstance(item, PhotoError) else Fingerprint(item.sha256, item.perceptual_hash)
        for item in grouped.scans
    ]
    return GroupedPhotos(photos, scans, grouped.copies, grouped.groups)


def _content(path: Path) -> str:
    try:
        return sha256_of(path) if path.is_file() else "missing"
    except OSError as error:
        return str(error.errno)

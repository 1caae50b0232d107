"""Which files are copies, kept in the user's cache, since the search takes minutes."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import platformdirs

from herdlens._version import __version__
from herdlens.dataset.collection import Photo
from herdlens.dataset.grouping import Examined, examine, related
from herdlens.dataset.survey import Fingerprint, OnProgress, sha256_of
from herdlens.errors import OutputError, PhotoError
from herdlens.screening.files import replacing
from herdlens.screening.model import Model
from herdlens.screening.parallel import map_in_order


def examine_once(photos: Sequence[Photo], on_progress: OnProgress) -> Examined[Fingerprint]:
    """Like `examine`, unless files with these very contents have been examined before."""
    model, digests = Model(), list(map_in_order(_content, (photo.path for photo in photos)))
    key = hashlib.sha256(" ".join([__version__, model.id, *digests]).encode()).hexdigest()
    path = platformdirs.user_cache_path("herdlens") / "copies" / f"{key}.json"
    with suppress(OSError, ValueError):
        entries, copies = json.loads(path.read_bytes())
        facts = [
            PhotoError(fault) if fault else Fingerprint(digest, bytes.fromhex(perceptual))
            for digest, (fault, perceptual) in zip(digests, entries, strict=True)
        ]
        return Examined(photos, facts, copies, related(photos, copies))

    examined = examine(photos, model, on_progress)
    entries = [
        (str(item), "") if isinstance(item, PhotoError) else ("", item.perceptual_hash.hex())
        for item in examined.facts
    ]
    with suppress(OutputError), replacing(path) as file:  # With no cache, it is only slower.
        file.write(json.dumps([entries, examined.copies]).encode())
    facts = [
        item if isinstance(item, PhotoError) else Fingerprint(item.sha256, item.perceptual_hash)
        for item in examined.facts
    ]
    return Examined(photos, facts, examined.copies, examined.groups)


def _content(path: Path) -> str:
    try:
        return sha256_of(path) if path.is_file() else "missing"
    except OSError as error:
        return str(error.errno)

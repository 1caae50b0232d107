"""How much the hub takes, and how often."""

import re
from typing import Literal, NamedTuple

#: An imported file, or a model.
FILE_BYTES = 200_000_000
#: A photo for `POST screen`, which may come straight from a camera.
SCREENED_PHOTO_BYTES = 30_000_000
#: A report's photo, which the phone has shrunk to about 300 KB.
PHOTO_BYTES = 10_000_000
TEXT_BYTES = 100_000
IMPORTED_ROWS = 500_000

REPORTS_AN_HOUR = 300
#: For one token.
SCREENING_RATE = "600/m"
#: For one address, behind which a whole training course may sit.
JOINING_RATE = "120/10m"
SIGNING_IN_RATE = "60/10m"
#: How long a request's headers may take, or its body stall, before the connection is given up.
STALL_SECONDS = 120


class BodyLimit(NamedTuple):
    max_bytes: int
    #: Who may send that much. The headers show it, so others are refused before they send it.
    sender: Literal["anyone", "phone", "system", "vet", "administrator"]


_UPLOADS = {
    r"/hub/import/": BodyLimit(FILE_BYTES, "vet"),
    r"/hub/models/": BodyLimit(FILE_BYTES, "administrator"),
    r"/api/v1/screen": BodyLimit(SCREENED_PHOTO_BYTES, "system"),
    r"/api/v1/reports/[^/]+/photos/[^/]+": BodyLimit(PHOTO_BYTES, "phone"),
}


def body_limit(path: str) -> BodyLimit:
    """The longest body that a request for `path` may have."""
    matching = (limit for pattern, limit in _UPLOADS.items() if re.fullmatch(pattern, path))
    return next(matching, BodyLimit(TEXT_BYTES, "anyone"))


def in_words(size: int) -> str:
    """A limit, for a message."""
    return f"{size // 10**6} MB" if size >= 10**6 else f"{size // 1000} KB"

"""How much the hub takes, and how often."""

import re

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

_BY_PATH = (
    (r"/hub/(import|models)/$", FILE_BYTES),
    (r"/api/v1/screen$", SCREENED_PHOTO_BYTES),
    (r"/api/v1/reports/[^/]+/photos/[^/]+$", PHOTO_BYTES),
)


def body_bytes(path: str) -> int:
    """The longest body that a request for `path` may have."""
    return next((limit for pattern, limit in _BY_PATH if re.search(pattern, path)), TEXT_BYTES)


def in_words(size: int) -> str:
    """A limit, for a message."""
    return f"{size // 10**6} MB" if size >= 10**6 else f"{size // 1000} KB"

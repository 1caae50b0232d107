"""Screen photos of cattle for lumpy skin disease and foot-and-mouth disease."""

from herdlens._version import __version__
from herdlens.errors import HerdlensError, ModelError
from herdlens.screening.findings import Finding
from herdlens.screening.result import Screening
from herdlens.screening.runtime import warn_if_unusable as _warn_if_unusable
from herdlens.screening.screener import Screener, screen

__all__ = [
    "Finding",
    "HerdlensError",
    "ModelError",
    "Screener",
    "Screening",
    "__version__",
    "screen",
]

_warn_if_unusable()

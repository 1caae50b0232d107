"""What every step of a run is handed."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass

from herdlens.files.progress import OnProgress, no_progress
from herdlens.training.engine.distributed import DistributedContext


@dataclass(frozen=True, kw_only=True)
class Context:
    """The processes that train, and the callbacks for progress and messages."""

    dist: DistributedContext = dataclasses.field(default_factory=DistributedContext)
    on_progress: OnProgress = no_progress
    log: Callable[[str], None] = lambda message: None

"""The callback through which long work reports its progress."""

from collections.abc import Callable
from typing import TypeAlias

#: Called with the name of a stage, the work done and the total.
OnProgress: TypeAlias = Callable[[str, int, int], None]


def no_progress(stage: str, done: int, total: int) -> None:
    """An `OnProgress` that shows nothing."""

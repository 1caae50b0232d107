"""What the commands share: messages, progress and exit codes."""

import os
import re
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from herdlens.errors import HerdlensError

EXIT_SOME_UNREADABLE = 1
EXIT_FAILED = 2
EXIT_PIPE_CLOSED = 141


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # Rich would exit with 1, which has another meaning here.


out = _Console(highlight=False, markup=False, emoji=False)
err = _Console(highlight=False, markup=False, emoji=False, stderr=True)

_SECONDS_BETWEEN_LOG_LINES = 30
_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str, style: str = "") -> Text:
    """Text that cannot steer the terminal, whatever file name is in it."""
    return Text(_CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text), style)


def say(text: str, style: str = "") -> None:
    """A message on standard error."""
    err.print(plain(text, style), soft_wrap=True)


def show_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """A table on standard output, with names on the left and figures on the right."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, padding=0, collapse_padding=True)
    widest_word = max((len(word) for row in rows for word in row[0].split()), default=1)
    table.add_column(plain(header[0]), overflow="fold", min_width=min(widest_word, 16))
    for name in header[1:]:
        table.add_column(plain(name), justify="right", overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    out.print(table)


class _Log:
    """Progress where no bar can be drawn."""

    def __init__(self) -> None:
        self._logged_at = time.monotonic()
        #: The stage, and the work done and the time when it was first heard of.
        self._start = ("", 0, 0.0)
        self._done = 0

    def __call__(self, stage: str, done: int, total: int) -> None:
        now = time.monotonic()
        if stage != self._start[0] or done < self._done:
            self._start = (stage, done, now)
        self._done = done
        if now - self._logged_at >= _SECONDS_BETWEEN_LOG_LINES and done > self._start[1]:
            left = (now - self._start[2]) / (done - self._start[1]) * (total - done)
            say(f"{stage}: {done:,} of {total:,}, about {timedelta(seconds=round(left))} left")
            self._logged_at = now


@contextmanager
def progress() -> Iterator[Callable[[str, int, int], None]]:
    """Show a stage's work done of its total: a bar on a terminal, or now and then a log line."""
    if not err.is_terminal:
        yield _Log()
        return
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(
        *columns, console=err, transient=True, refresh_per_second=4, speed_estimate_period=600
    ) as bar:
        task = bar.add_task("", total=None)

        def show(stage: str, done: int, total: int) -> None:
            if stage != bar.tasks[0].description or done < bar.tasks[0].completed:
                bar.reset(task, description=stage, total=total, completed=done)
            bar.update(task, completed=done)

        yield show


@contextmanager
def until_pipe_closes() -> Iterator[None]:
    """Stop quietly when a reader such as `head` has had enough."""
    try:
        yield
    except BrokenPipeError:
        drop_stdout()
        sys.exit(EXIT_PIPE_CLOSED)


def drop_stdout() -> None:
    """Keep Python from trying a failed standard output again as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import into the command that installs what is missing."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise HerdlensError(
            f"this command needs the '{extra}' extra ({error.name} is missing). "
            f'In a clone of herdlens, run: pip install ".[{extra}]"'
        ) from error

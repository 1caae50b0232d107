"""One run from paths to outputs. Given again after a kill, the same job goes on where it was."""

import hashlib
import os
import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from herdlens._version import __version__
from herdlens.errors import InputError, OutputError
from herdlens.files.outputs import check_replaceable, check_report, write_output
from herdlens.files.parallel import map_in_order
from herdlens.files.plural import counted
from herdlens.screening.batch import result_files
from herdlens.screening.batch.heatmap_folder import HeatmapFolder
from herdlens.screening.batch.journal import Entry, Journal
from herdlens.screening.batch.summary import Summary
from herdlens.screening.discovery import Search
from herdlens.screening.findings import Finding
from herdlens.screening.result import Screening
from herdlens.screening.screener import Screener


@dataclass(frozen=True, kw_only=True)
class Job:
    """What to screen, and where the results go."""

    paths: Sequence[str]
    output: Path | None = None
    heatmaps: Path | None = None
    report: Path | None = None

    def __post_init__(self) -> None:
        if self.output is not None:
            result_files.format_of(self.output)
            check_replaceable(self.output)
        if self.report is not None:
            check_report(self.report)
        named = [os.path.realpath(p) for p in (self.output, self.report, self.heatmaps) if p]
        if len(set(named)) < len(named):
            raise OutputError("the results, the report and the heatmaps each need their own name")


class Run:
    """A job under way. Start one with `start`."""

    def __init__(self, job: Job, screener: Screener, journal: Journal) -> None:
        self._job = job
        self._screener = screener
        self._journal = journal
        self._heatmaps = HeatmapFolder(job.heatmaps, job.paths) if job.heatmaps else None
        self._search = Search(frozenset(os.path.abspath(p) for p in (job.output, job.report) if p))
        self._heatmaps_blocked = 0
        self.total = journal.enter(self._search.photos(job.paths))
        #: How many results an interrupted run had left ready.
        self.resumed = 0

    def screen(self) -> Iterator[None]:
        """Screen the photos, yielding after each."""
        if not self.total:
            where = self._job.paths[0] if len(self._job.paths) == 1 else "the paths given"
            raise InputError(" ".join([f"found no photos in {where}.", *self._search.notes()]))
        for outcome in map_in_order(self._screen_one, self._journal.entries()):
            if outcome is None:
                self.resumed += 1
            else:
                result, stamp, blocked = outcome
                self._journal.record(result, stamp)
                self._heatmaps_blocked += blocked
            yield

    def results(self) -> Iterator[Screening]:
        """Every result, in the order of the photos."""
        return self._journal.results()

    def most_urgent(self, count: int) -> list[Screening]:
        """The first results by urgency."""
        return [result for result, _ in self._journal.most_urgent(count)]

    def finish(self) -> Summary:
        """Write the result file and the gallery."""
        job, model = self._job, self._screener.model
        notes = self._search.notes()
        if self._heatmaps_blocked:
            notes.append(
                f"{counted(self._heatmaps_blocked, 'heatmap')} not written: files of the same name "
                f"in {job.heatmaps} have been changed, or are not on record as heatmaps, and "
                "were left alone."
            )
        counts = Counter(result.finding for result in self.results())
        summary = Summary(counts, model.metadata.card, notes)
        if job.output is not None:
            with write_output(job.output) as file:
                rows = (result.row() for result in self.results())
                result_files.write(rows, file, result_files.format_of(job.output))
        if job.report is not None:
            from herdlens.screening.batch import gallery  # Other runs start faster without Jinja.

            items = self._journal.most_urgent(gallery.LIMIT)
            gallery.write_gallery(job.report, items, summary, model.id)
        return summary

    def _screen_one(self, entry: Entry) -> tuple[Screening, str | None, bool] | None:
        heatmaps = self._heatmaps
        stamp = self._stamp(entry.path)
        if stamp and stamp == entry.stamp and (heatmaps is None or heatmaps.has(entry.path)):
            return None
        result = self._screener.screen(entry.path, heatmap=heatmaps is not None)
        blocked = heatmaps is not None and not heatmaps.update(entry.path, result.heatmap)
        # An error is always tried again: its cause may have been a loose cable.
        return result, None if result.finding == Finding.ERROR else stamp, blocked

    def _stamp(self, path: str) -> str | None:
        try:
            file = os.stat(path)
        except OSError:
            return None
        # The change time gives away a replacement that kept the size and the modification time.
        parts = (os.path.abspath(path), file.st_size, file.st_mtime_ns, file.st_ctime_ns)
        return ascii((*parts, self._screener.model.id, __version__, self._job.heatmaps))


@contextmanager
def start(job: Job, screener: Screener) -> Iterator[Run]:
    """Find the job's photos. Its progress is kept unless the `with` block runs to its end."""
    journal = _open_journal(job)
    discard = False
    try:
        run = Run(job, screener, journal)
        discard = not run.total
        yield run
        discard = True
    except BrokenPipeError:  # The work was done, and its reader has seen enough.
        discard = True
        raise
    except sqlite3.Error as error:
        raise OutputError(f"cannot keep the run's progress: {error}") from error
    finally:
        journal.close(discard=discard)


def _open_journal(job: Job) -> Journal:
    if beside := job.output or job.report:
        try:
            return Journal(beside.with_name(f".{beside.name}.progress"))
        except OSError as error:
            raise OutputError(f"cannot write {beside}: {error.strerror}") from error
    key = hashlib.sha256(ascii((os.getcwd(), job)).encode()).hexdigest()[:32]
    try:
        return Journal(platformdirs.user_cache_path("herdlens") / f"{key}.progress")
    except (OSError, OutputError):  # No cache folder, or a twin of this run holds the file.
        return Journal(None)

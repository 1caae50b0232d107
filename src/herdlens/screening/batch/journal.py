"""A run's photos and results, kept on disk: memory stays flat, and a killed run can go on."""

import io
import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from herdlens.errors import OutputError
from herdlens.screening.discovery import canonical_path
from herdlens.screening.result import Screening

_SCHEMA = """
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    BEGIN EXCLUSIVE;
    CREATE TABLE IF NOT EXISTS result (
        path BLOB PRIMARY KEY, stamp TEXT, row TEXT, rank INTEGER, score REAL, evidence BLOB
    );
    CREATE TEMP TABLE photo (place INTEGER PRIMARY KEY, path BLOB, absolute BLOB UNIQUE);
    COMMIT;
"""
_PAGE = 500


@dataclass(frozen=True)
class Entry:
    """A photo of this run."""

    path: str
    #: Says which file and model its stored result came from, if it has one.
    stamp: str | None


class Journal:
    """An SQLite file that one run holds at a time. With no path, it is lost when the run ends."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        if path is not None:
            path.parent.mkdir(parents=True, exist_ok=True)
            if not path.exists():
                path.touch(0o600)  # Results hold the places of farms.
        self._db = sqlite3.connect(path or "", timeout=0)
        try:
            self._db.executescript(_SCHEMA)
        except sqlite3.Error as error:
            self._db.close()
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise OutputError(f"another run with the same output is using {path}") from error
            raise OutputError(f"cannot keep progress in {path} ({error}): delete it") from error

    def enter(self, paths: Iterable[str]) -> int:
        """List this run's photos, each once however often it is named. Returns their number."""
        with self._db:
            return self._db.executemany(
                "INSERT OR IGNORE INTO photo (path, absolute) VALUES (?, ?)",
                ((os.fsencode(path), os.fsencode(canonical_path(path))) for path in paths),
            ).rowcount

    def entries(self) -> Iterator[Entry]:
        """This run's photos in order. Read by the page, so that `record` can commit meanwhile."""
        place = 0
        while page := self._db.execute(
            "SELECT place, path, stamp FROM photo LEFT JOIN result USING (path) "
            "WHERE place > ? ORDER BY place LIMIT ?",
            (place, _PAGE),
        ).fetchall():
            yield from (Entry(os.fsdecode(path), stamp) for _, path, stamp in page)
            place = page[-1][0]

    def record(self, result: Screening, stamp: str | None) -> None:
        """Store a result durably."""
        evidence = io.BytesIO()
        if result.prediction is not None:
            np.save(evidence, result.prediction.evidence)
        path = os.fsencode(result.path or "")
        row = result.row() | {"condition_advice": result.condition_advice}
        with self._db:
            self._db.execute(
                "REPLACE INTO result VALUES (?, ?, ?, ?, ?, ?)",
                (path, stamp, json.dumps(row), *result.urgency, evidence.getvalue()),
            )

    def results(self) -> Iterator[Screening]:
        """This run's results, in the order of its photos."""
        query = "SELECT row FROM photo CROSS JOIN result USING (path) ORDER BY place"
        return (Screening.from_row(json.loads(row)) for (row,) in self._db.execute(query))

    def most_urgent(self, count: int) -> list[tuple[Screening, NDArray[np.float32] | None]]:
        """The first results by urgency, each with its evidence map."""
        rows = self._db.execute(
            "SELECT row, evidence FROM photo JOIN result USING (path) "
            "ORDER BY rank, score, place LIMIT ?",
            (count,),
        )
        return [
            (Screening.from_row(json.loads(row)), np.load(io.BytesIO(grid)) if grid else None)
            for row, grid in rows
        ]

    def close(self, *, discard: bool) -> None:
        """Let go of the file, and delete it if there is nothing to go on with."""
        self._db.close()
        if discard and self._path is not None:
            with suppress(OSError):
                self._path.unlink()

"""A whole hub in one ZIP, in a form that either database can read back."""

import itertools
import json
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from django.core.management import call_command
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.loader import MigrationLoader

from herdlens.errors import HerdlensError, OutputError
from herdlens.files.atomic import durable_write
from herdlens.hub.runtime import folder
from herdlens.hub.runtime.config import Config, current, start_django
from herdlens.hub.runtime.outputs import new_file

_FORMAT = "herdlens-hub-backup"
_INDEX = "herdlens.json"
_FILES = re.compile(r"secret|models/\w+\.onnx|photos/\w\w/[\w-]+\.jpg")


def back_up(path: Path) -> None:
    """Write the records as they stood at one moment, and their files. The hub may be running."""
    config = current()
    (_, migration), *_ = MigrationLoader(None).graph.leaf_nodes("hub")
    with new_file(path) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        index = {"format": _FORMAT, "version": 1, "migration": migration}
        archive.writestr(_INDEX, json.dumps(index))
        with _snapshot():
            for table in _tables(migration):
                with archive.open(_member(table), "w", force_zip64=True) as lines:
                    for row in table._base_manager.values().iterator():
                        lines.write(json.dumps(row, default=str).encode() + b"\n")
        # A file is stored before its record, so none that the records name is missed.
        for source in _stored_files(config):
            with suppress(FileNotFoundError):  # Erased meanwhile.
                archive.write(source, source.relative_to(config.folder), zipfile.ZIP_STORED)


def restore(path: Path, config: Config) -> None:
    """Fill a new data folder and an empty database from a backup. It can be run again."""
    _check_unused(config)
    try:
        with zipfile.ZipFile(path) as archive:
            index = json.loads(archive.read(_INDEX))
            if index["format"] != _FORMAT:
                raise ValueError(f"it is a {index['format']} file")
            folder.create(config)
            with folder.serve_lock(config), folder.wrap_database_errors():
                _check_unused(config)  # Another restore may have finished meanwhile.
                folder.mark_restoring(config)
                _discard_files(config)
                start_django(config)
                try:
                    identity = _load(archive, index["migration"], config)
                except BaseException:  # The disk may be full.
                    connection.close()
                    _discard_files(config)
                    raise
                folder.pair(config, identity)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
        raise HerdlensError(f"{path} is damaged, or not a hub's backup ({error})") from error


def _check_unused(config: Config) -> None:
    signs = (
        (config.folder / folder.PAIRING).exists(),
        config.sqlite_file.exists() and config.sqlite_file.stat().st_size,
        any(path != config.secret_file for path in _stored_files(config)),
    )
    if any(signs) and not folder.is_restoring(config):
        raise OutputError(
            f"{config.folder} already holds a hub, so it was left alone: choose a new --data"
        )


def _stored_files(config: Config) -> Iterator[Path]:
    for pattern in ("secret", "models/*", "photos/*/*"):
        for path in config.folder.glob(pattern):
            if _FILES.fullmatch(path.relative_to(config.folder).as_posix()):
                yield path


def _discard_files(config: Config) -> None:
    """Delete what an unfinished restore wrote."""
    sqlite_files = (Path(f"{config.sqlite_file}{end}") for end in ("-wal", "-shm", "-journal", ""))
    for path in (*_stored_files(config), *sqlite_files):
        path.unlink(missing_ok=True)
    folder.remove_drafts(config)


def _load(archive: zipfile.ZipFile, migration: str, config: Config) -> object:
    """Returns the hub's identity."""
    if ("hub", migration) not in MigrationLoader(None).graph.nodes:
        raise HerdlensError(f"{archive.filename} is from a later release: upgrade herdlens")
    folder.create_sqlite_file(config)
    if "hub_hub" in connection.introspection.table_names():
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1 FROM hub_hub")
            if cursor.fetchone():
                raise OutputError("the database already holds a hub: restore into an empty one")
    for name in filter(_FILES.fullmatch, archive.namelist()):
        with archive.open(name) as source, durable_write(config.folder / name) as target:
            shutil.copyfileobj(source, target)
    if config.start_model_file.exists():
        config.start_model_file.replace(config.restored_model_file)
    # A failure leaves PostgreSQL empty. SQLite's file is discarded instead.
    with transaction.atomic() if config.database_url else nullcontext():
        # The tables are made as they were then. The next start brings them up to date.
        call_command("migrate", "hub", migration, verbosity=0, interactive=False)
        return _load_tables(archive, _tables(migration))


def _load_tables(archive: zipfile.ZipFile, tables: list[Any]) -> object:
    with transaction.atomic(), connection.cursor() as cursor:
        if connection.vendor == "postgresql":  # A migration may have made some immediate.
            cursor.execute("SET CONSTRAINTS ALL DEFERRED")
        for table in tables:
            for field in table._meta.fields:  # Times stay as they were stored.
                field.auto_now = field.auto_now_add = False
            with archive.open(_member(table)) as lines:
                while rows := [table(**json.loads(line)) for line in itertools.islice(lines, 1000)]:
                    table._base_manager.bulk_create(rows)
        for statement in connection.ops.sequence_reset_sql(no_style(), tables):
            cursor.execute(statement)
        connection.check_constraints()
        return next(t for t in tables if t.__name__ == "Hub")._base_manager.get().identity


def _tables(migration: str) -> list[Any]:
    state = MigrationLoader(None).project_state(("hub", migration))
    return list(state.apps.get_app_config("hub").get_models(include_auto_created=True))


def _member(table: Any) -> str:
    return f"tables/{table._meta.db_table}.jsonl"


@contextmanager
def _snapshot() -> Iterator[None]:
    """Unlike `atomic`, it holds up no writer."""
    level = "ISOLATION LEVEL REPEATABLE READ" if connection.vendor == "postgresql" else "DEFERRED"
    with connection.cursor() as cursor:
        cursor.execute(f"BEGIN {level}")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")

"""A whole hub in one ZIP, in a form that either database can read back."""

import itertools
import json
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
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

_FORMAT = "herdlens-hub-backup"
_INDEX = "herdlens.json"
_FILES = re.compile(r"secret|models/\w+\.onnx|photos/\w\w/[\w-]+\.jpg")


def back_up(path: Path) -> None:
    """Write the records as they stood at one moment, and their files. The hub may be running."""
    home = current().folder
    (_, migration), *_ = MigrationLoader(None).graph.leaf_nodes("hub")
    with durable_write(path) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        index = {"format": _FORMAT, "version": 1, "migration": migration}
        archive.writestr(_INDEX, json.dumps(index))
        with _snapshot():
            for table in _tables(migration):
                with archive.open(_member(table), "w", force_zip64=True) as lines:
                    for row in table._base_manager.values().iterator():
                        lines.write(json.dumps(row, default=str).encode() + b"\n")
        # A file is stored before its record, so none that the records name is missed.
        found = itertools.chain([home / "secret"], home.glob("models/*"), home.glob("photos/*/*"))
        for source in found:
            if _FILES.fullmatch(name := source.relative_to(home).as_posix()):
                with suppress(FileNotFoundError):  # Erased meanwhile.
                    archive.write(source, name, zipfile.ZIP_STORED)


def restore(path: Path, config: Config) -> None:
    """Fill a new data folder and an empty database from a backup."""
    if (config.folder / folder.PAIRING).exists():
        raise OutputError(
            f"{config.folder} already holds a hub, so it was left alone: choose a new --data"
        )
    try:
        with zipfile.ZipFile(path) as archive:
            index = json.loads(archive.read(_INDEX))
            if index["format"] != _FORMAT:
                raise ValueError(f"it is a {index['format']} file")
            folder.prepare(config)
            with folder.serving(config), folder.explained():
                start_django(config)
                _load(archive, index["migration"], config)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
        raise HerdlensError(f"{path} is damaged, or not a hub's backup ({error})") from error


def _load(archive: zipfile.ZipFile, migration: str, config: Config) -> None:
    if ("hub", migration) not in MigrationLoader(None).graph.nodes:
        raise HerdlensError(f"{archive.filename} is from a later release: upgrade herdlens")
    if "hub_hub" in connection.introspection.table_names():
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1 FROM hub_hub")
            if cursor.fetchone():
                raise OutputError("the database already holds a hub: restore into an empty one")
    # The tables are made as they were then. The next start brings them up to date.
    call_command("migrate", "hub", migration, verbosity=0, interactive=False)
    for name in filter(_FILES.fullmatch, archive.namelist()):
        with archive.open(name) as source, durable_write(config.folder / name) as target:
            shutil.copyfileobj(source, target)
    tables = _tables(migration)
    with transaction.atomic(), connection.cursor() as cursor:
        for table in tables:
            with archive.open(_member(table)) as lines:
                while rows := [table(**json.loads(line)) for line in itertools.islice(lines, 1000)]:
                    table._base_manager.bulk_create(rows)
        for statement in connection.ops.sequence_reset_sql(no_style(), tables):
            cursor.execute(statement)
        connection.check_constraints()
        hub = next(table for table in tables if table.__name__ == "Hub")
        folder.pair(config, hub._base_manager.get().identity)


def _tables(migration: str) -> list[Any]:
    state = MigrationLoader(None).project_state(("hub", migration))
    return list(state.apps.get_app_config("hub").get_models())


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

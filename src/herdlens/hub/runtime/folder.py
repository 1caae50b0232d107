"""The hub's data folder: making it private, locking it, and pairing it with its database."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from django.core.management import call_command
from django.db import Error as DatabaseError
from filelock import FileLock, Timeout

from herdlens.errors import HerdlensError
from herdlens.files.atomic import durable_write
from herdlens.files.outputs import check_folder
from herdlens.hub.runtime.config import Config, start_django
from herdlens.hub.runtime.outputs import remove_old

#: Holds the kind of the folder's database, and the id that is stored in it.
PAIRING = "database"
#: What that file holds from the start of a restore to its end.
_RESTORING = "restoring"
_SUBFOLDERS = ("photos", "models", "cache")
#: Files that are being written, or whose writer was killed.
_DRAFTS = (
    "photos/*/*.part",
    "models/*.part",
    "app/**/*.part",
    ".secret.*.part",
    ".database.*.part",
)


def prepare(config: Config) -> None:
    """Make the folder, or check that the one that is there can be opened."""
    create(config)
    if is_restoring(config):
        raise HerdlensError(
            f"the restore into {config.folder} has not finished: run herdlens hub restore again. "
            "For an empty hub, choose another --data"
        )
    if (paired := _pairing(config)) and paired[0] != _kind(config):
        raise _other_database(config, f"its records are in {paired[0]}")
    create_sqlite_file(config)


def create(config: Config) -> None:
    """What the hub keeps in its folder is for its owner's eyes only."""
    config.database()  # Refuses a wrong URL before anything is written.
    folder = config.folder
    check_folder(folder)
    folder.mkdir(parents=True, exist_ok=True)
    if {path.name for path in folder.iterdir()} <= {"app"}:  # Not one with other uses.
        with suppress(PermissionError):
            folder.chmod(0o700)
    for name in _SUBFOLDERS:
        (folder / name).mkdir(mode=0o700, exist_ok=True)


def create_sqlite_file(config: Config) -> None:
    """SQLite would make one that others can read."""
    if config.database_url is None and not config.sqlite_file.exists():
        config.sqlite_file.touch(0o600)


def mark_restoring(config: Config) -> None:
    """Keep every other command out of the folder until `pair` replaces the mark."""
    with durable_write(config.folder / PAIRING) as file:
        file.write(f"{_RESTORING}\n".encode())


def is_restoring(config: Config) -> bool:
    return _pairing(config) == [_RESTORING]


def remove_drafts(config: Config, older_than: timedelta = timedelta(0)) -> None:
    """Delete the unfinished files of killed processes."""
    for pattern in _DRAFTS:
        remove_old(config.folder.glob(pattern), older_than)


@contextmanager
def serve_lock(config: Config) -> Iterator[None]:
    """Keep other servers out of the folder. A process that is killed lets go."""
    try:
        held = FileLock(config.folder / "serve.lock").acquire(timeout=1)
    except Timeout:
        raise HerdlensError(
            f"a hub is already running on {config.folder}: stop it, or choose another --data"
        ) from None
    with held:
        yield


def open_hub(config: Config) -> None:
    """Start Django on a prepared folder, with its database up to date."""
    with FileLock(config.folder / "start.lock"), wrap_database_errors():
        if not config.secret_file.exists():
            with durable_write(config.secret_file) as file:
                file.write(secrets.token_urlsafe(48).encode())
        start_django(config)
        call_command("migrate", verbosity=0, interactive=False)
        _check_pairing(config)


def pair(config: Config, identity: object) -> None:
    """Note in the folder which database holds its photos' records."""
    with durable_write(config.folder / PAIRING) as file:
        file.write(f"{_kind(config)} {identity}\n".encode())


@contextmanager
def wrap_database_errors() -> Iterator[None]:
    """Turn a database's complaint into a message."""
    try:
        yield
    except DatabaseError as error:
        raise HerdlensError(f"cannot use the database: {str(error).strip()}") from error


def _check_pairing(config: Config) -> None:
    """A wrong option must not start an empty hub in place of the real one."""
    from herdlens.hub.models import Hub, Report, User

    paired = _pairing(config)
    if paired:
        if paired[1:] != [str(hub.identity) for hub in Hub.objects.all()]:
            raise _other_database(config, "this database is not the one with its records")
    elif User.objects.exists() or Report.objects.exists():
        raise HerdlensError(
            f"this database belongs to a hub whose photos are not in {config.folder}: "
            "give the --data that it was started with"
        )
    else:
        pair(config, Hub.objects.get_or_create()[0].identity)


def _pairing(config: Config) -> list[str]:
    path = config.folder / PAIRING
    return path.read_text().split() if path.exists() else []


def _kind(config: Config) -> str:
    return "PostgreSQL" if config.database_url else "SQLite"


def _other_database(config: Config, cause: str) -> HerdlensError:
    return HerdlensError(
        f"cannot open the hub in {config.folder}: {cause}. Give the same --database as before, or "
        "none if it had none. To change databases, back it up and restore it to a new --data"
    )

"""Publishing a model to the phones, and rolling it back."""

import filecmp
import functools
import hashlib
import shutil
from pathlib import Path
from typing import IO

from django.utils import timezone
from filelock import BaseFileLock, FileLock

from herdlens.errors import ModelError
from herdlens.files.atomic import durable_write
from herdlens.hub.errors import ConflictError, RefusedError
from herdlens.hub.models import Hub, Release, User
from herdlens.hub.phone_app import model_record
from herdlens.hub.phone_app.static_site import write_app
from herdlens.hub.reports.schema import storable
from herdlens.hub.runtime.config import current
from herdlens.screening.findings import Finding
from herdlens.screening.model import Model
from herdlens.screening.screener import Screener


def app_folder() -> Path:
    return current().folder / "app"


def app_lock() -> BaseFileLock:
    """Held by whichever worker is changing the app's files or listing them."""
    return FileLock(current().folder / "app.lock")


def published() -> Release | None:
    return Release.objects.filter(withdrawn_at=None).order_by("id").last()


def screener() -> Screener:
    """Screens with the model that the phones get."""
    release = published()
    return _loaded(_path(release.digest) if release else current().default_model)


def start() -> Model:
    """Write the app. A published model outlasts a restart, unless --model names a new one."""
    with app_lock():
        _copy_start_model(current().model, current().start_model_file)
        if current().model:
            given = storable(_loaded(current().model).model.id)
            if Hub.objects.get().start_model != given:
                Release.objects.filter(withdrawn_at=None).update(withdrawn_at=timezone.now())
                Hub.objects.update(start_model=given)
        return _write()


def publish(file: IO[bytes], name: str, by: User | None) -> Model:
    """Give the phones a model, if it leaves them no worse off."""
    digest = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
    path = _path(digest)
    file.seek(0)
    with app_lock():
        with durable_write(path) as stored:
            shutil.copyfileobj(file, stored)
        try:
            model = _checked(path, name)
        except RefusedError:
            if not Release.objects.filter(digest=digest).exists():
                path.unlink()
            raise
        write_app(app_folder(), model)
        description = storable(model.metadata.card.description)
        Release.objects.create(
            model_id=storable(model.id), digest=digest, description=description, by=by
        )
        return model


def roll_back(release_id: int) -> Model:
    """Go back to the model that the phones had before this release."""
    with app_lock():
        release = published()
        if release is None or release.id != release_id:
            raise ConflictError("that is no longer the phones' model, so nothing was rolled back")
        Release.objects.filter(id=release_id).update(withdrawn_at=timezone.now())
        return _write()


def _checked(path: Path, name: str) -> Model:
    try:
        model = Model(path)
        model_record.self_test(model)
    except ModelError as error:
        raise RefusedError(storable(str(error).replace(str(path), name))) from error
    present = screener().model
    if model.id == present.id:
        raise RefusedError(f"{name} is the model that the phones already get")
    if lost := [d.upper() for d in present.metadata.diseases if d not in model.metadata.diseases]:
        raise RefusedError(
            f"{name} was not published: it does not cover {' or '.join(lost)}, as the phones' "
            "model does. Train it with photos of each disease"
        )
    if Finding.NOT_CATTLE not in model.metadata.findings:
        raise RefusedError(
            f"{name} was not published: it has no not-cattle class, so it would take any picture "
            "for cattle. Train it with the default recipe, or with not-cattle photos"
        )
    return model


def _copy_start_model(model: Path | None, copy: Path) -> None:
    if model is None:
        copy.unlink(missing_ok=True)
    elif not (copy.exists() and filecmp.cmp(model, copy, shallow=False)):
        with model.open("rb") as source, durable_write(copy) as target:
            shutil.copyfileobj(source, target)


def _write() -> Model:
    model = screener().model
    write_app(app_folder(), model)
    return model


def _path(digest: str) -> Path:
    return current().folder / "models" / f"{digest}.onnx"


@functools.lru_cache(maxsize=1)
def _loaded(path: Path | None) -> Screener:
    return Screener(path)

"""Publishing a model to the phones, and rolling it back."""

import filecmp
import functools
import hashlib
import shutil
from contextlib import closing, suppress
from pathlib import Path
from typing import IO, Any

from django.db.models import QuerySet
from django.utils import timezone
from filelock import BaseFileLock, FileLock

from herdlens.errors import HerdlensError, ModelError
from herdlens.files.atomic import durable_write
from herdlens.hub.errors import ConflictError, RefusedError
from herdlens.hub.models import Hub, Release, Report, State, User
from herdlens.hub.phone_app import model_record
from herdlens.hub.phone_app.static_site import write_app
from herdlens.hub.releases import accuracy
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
    return _live_releases().order_by("id").last()


def candidate() -> Release | None:
    """The model that is being scored, or that was held back. There is one at most."""
    return Release.objects.filter(published_at=None).first()


def screener() -> Screener:
    """Screens with the model that the phones get."""
    release = published()
    return _load_screener(model_path(release.digest) if release else current().default_model)


def start() -> Model:
    """Write the app. A published model outlasts a restart, unless --model names a new one."""
    with app_lock():
        _copy_start_model(current().model, current().start_model_file)
        if current().model:
            given = storable(_load_screener(current().model).model.id)
            if Hub.objects.get().start_model != given:
                _live_releases().update(withdrawn_at=timezone.now())
                Hub.objects.update(start_model=given)
                _discard_candidate()
        _remove_unused_files()
        return _write_current_app()


def submit(file: IO[bytes], name: str, by: User | None) -> Release:
    """Take a model for the phones. It waits to be scored, if there are confirmed photos."""
    digest = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
    file.seek(0)
    with app_lock():
        try:
            with durable_write(model_path(digest)) as stored:
                shutil.copyfileobj(file, stored)
            model = _validated_model(model_path(digest), name)
            _discard_candidate()
            release = Release.objects.create(
                model_id=storable(model.id),
                digest=digest,
                description=storable(model.metadata.card.description),
                by=by,
            )
        finally:
            _remove_unused_files()
        reference = accuracy.reference_photos(Report.objects.exclude(state=State.REJECTED))
        with closing(reference):
            scorable = any(photo.digest and photo.truth for photo in reference)
        if not scorable:
            _publish(release)
            release.refresh_from_db()
        return release


def conclude(release_id: int, comparison: dict[str, Any]) -> None:
    """Store a candidate's scores, and publish it unless they hold it back."""
    with app_lock():
        release = candidate()
        if release is None or release.id != release_id:
            return
        if comparison["present"] != storable(screener().model.id):
            return  # After a roll-back it is scored again.
        if "error" not in comparison and comparison["new_cleared"] <= comparison["present_cleared"]:
            try:
                _publish(release)
            except HerdlensError as error:
                comparison["error"] = storable(str(error))
        Release.objects.filter(id=release_id).update(comparison=comparison)


def publish_anyway(release_id: int) -> Release:
    with app_lock():
        release = _same_candidate(release_id)
        if release.comparison is None:
            raise ConflictError("that model has not been scored yet")
        _publish(release)
        return release


def discard(release_id: int) -> None:
    with app_lock():
        _same_candidate(release_id).delete()
        _remove_unused_files()


def roll_back(release_id: int) -> Model:
    """Go back to the model that the phones had before this release."""
    with app_lock():
        release = published()
        if release is None or release.id != release_id:
            raise ConflictError("that is no longer the phones' model, so nothing was rolled back")
        Release.objects.filter(id=release_id).update(withdrawn_at=timezone.now())
        return _write_current_app()


def _validated_model(path: Path, name: str) -> Model:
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


def _live_releases() -> QuerySet[Release]:
    return Release.objects.filter(withdrawn_at=None).exclude(published_at=None)


def _publish(release: Release) -> None:
    # It is checked again, as the phones' model may have changed since the upload.
    write_app(app_folder(), _validated_model(model_path(release.digest), release.model_id))
    Release.objects.filter(id=release.id).update(published_at=timezone.now())


def _same_candidate(release_id: int) -> Release:
    release = candidate()
    if release is None or release.id != release_id:
        raise ConflictError("that model has already been published, discarded or replaced")
    return release


def _discard_candidate() -> None:
    Release.objects.filter(published_at=None).delete()


def _remove_unused_files() -> None:
    """Those of models that were refused or discarded, or whose upload was killed."""
    used = set(Release.objects.values_list("digest", flat=True))
    for path in (current().folder / "models").glob(f"{'[0-9a-f]' * 64}.onnx"):
        if path.stem not in used:
            with suppress(PermissionError):  # On Windows, while it is being loaded.
                path.unlink()


def _write_current_app() -> Model:
    model = screener().model
    write_app(app_folder(), model)
    return model


def model_path(digest: str) -> Path:
    return current().folder / "models" / f"{digest}.onnx"


@functools.lru_cache(maxsize=1)
def _load_screener(path: Path | None) -> Screener:
    return Screener(path)

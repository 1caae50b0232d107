"""`GET /healthz`: whether the hub could store a report now."""

import os
import tempfile

from django.db import Error as DatabaseError
from django.http import HttpRequest, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe

from herdlens._version import __version__
from herdlens.hub.models import Hub
from herdlens.hub.runtime.config import current

#: About a report with three photos. It is random, as some file systems store no zeros.
_PROBE = os.urandom(1_000_000)


@csrf_exempt
@require_safe
def healthz(request: HttpRequest) -> JsonResponse:
    if cause := _failure():
        return JsonResponse(
            {"status": "error", "version": __version__, "detail": cause}, status=503
        )
    return JsonResponse({"status": "ok", "version": __version__})


def _failure() -> str | None:
    """A real write, since free space does not show a quota or a disk that has gone read-only."""
    data = current().folder
    # Uploads wait in the system's temporary folder.
    for name, folder in (("data", data), ("photos'", data / "photos"), ("temporary", None)):
        try:
            with tempfile.TemporaryFile(dir=folder) as file:
                file.write(_PROBE)
        except OSError as error:
            return f"The {name} folder cannot be written: {error.strerror}."
    try:
        Hub.objects.exists()
    except DatabaseError:
        return "The database does not answer."
    return None

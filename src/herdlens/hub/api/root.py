"""The API as a whole. Every error is `{"detail": "A reason fit to show."}`."""

import json
from typing import Any

from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, HttpError, ValidationError
from ninja.parser import Parser

from herdlens._version import __version__
from herdlens.hub.api import phones, systems
from herdlens.hub.errors import RefusedError
from herdlens.hub.middleware import problem, unauthorized
from herdlens.hub.reports.schema import explain
from herdlens.hub.view_helpers import sentence


class _ObjectParser(Parser):
    def parse_body(self, request: HttpRequest) -> dict[str, Any]:
        body = json.loads(request.body)
        if not isinstance(body, dict):
            raise ValueError("it must be a JSON object")
        return body


api = NinjaAPI(
    title="herdlens hub",
    version=__version__,
    description="Reports from phones, and screening for other systems.",
    urls_namespace="api",
    docs_url=None,
    parser=_ObjectParser(),
)
api.add_router("", phones.router)
api.add_router("", systems.router)


@api.exception_handler(RefusedError)
def _refused(request: HttpRequest, error: RefusedError) -> HttpResponse:
    return problem(request, error.status, sentence(error))


@api.exception_handler(ValidationError)
def _invalid(request: HttpRequest, error: ValidationError) -> HttpResponse:
    return problem(request, 422, explain(error.errors))


@api.exception_handler(AuthenticationError)
def _unknown(request: HttpRequest, error: AuthenticationError) -> HttpResponse:
    return unauthorized(request)


@api.exception_handler(HttpError)
def _other(request: HttpRequest, error: HttpError) -> HttpResponse:
    cause = f": {error.__cause__}" if error.__cause__ else ""  # Such as where the JSON breaks.
    return problem(request, error.status_code, f"{error}{cause}")

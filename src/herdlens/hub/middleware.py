"""What every request passes before its view, and the pages for errors."""

import socket
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from ipaddress import ip_address
from urllib.parse import urlsplit

from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.http.request import split_domain_port
from django.shortcuts import render

from herdlens.hub import limits
from herdlens.hub.accounts import tokens
from herdlens.hub.models import ApiToken, Phone, User
from herdlens.hub.runtime.asgi import HEADERS_ONLY
from herdlens.hub.runtime.config import current

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'; img-src 'self' data:"
)


GetResponse = Callable[[HttpRequest], HttpResponse]


def security_middleware(get_response: GetResponse) -> GetResponse:
    """Refuses what no view should see, and keeps responses out of caches."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = _check_request(request) or get_response(request)
        response.setdefault("Content-Security-Policy", POLICY)
        response.setdefault("Cache-Control", "no-store")
        return response

    return middleware


def upload_middleware(get_response: GetResponse) -> GetResponse:
    """Tells the server, from a request's headers alone, whether to take in its body."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if not request.META.get(HEADERS_ONLY):
            return get_response(request)
        return _check_sender(request) or HttpResponse(status=HTTPStatus.CONTINUE)

    return middleware


def unauthorized(request: HttpRequest) -> HttpResponse:
    response = problem(request, 401, "The token is missing, wrong or revoked.")
    response["WWW-Authenticate"] = "Bearer"
    return response


def problem(request: HttpRequest, status: int, text: str) -> HttpResponse:
    """An error, as JSON for the API and as a page for people."""
    if request.path_info.startswith("/api/"):
        return JsonResponse({"detail": text}, status=status)
    return render(request, "hub/problem.html", {"text": text}, status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    return problem(request, 400, f"The request is malformed: {exception}")


def page_not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return problem(request, 404, "There is nothing at this address.")


def server_error(request: HttpRequest) -> HttpResponse:
    vars(request).pop("user", None)  # The database may be what failed.
    return problem(request, 500, "The hub could not do that. The cause is in its log.")


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    text = (
        "The form was too old, or came from another address. Go back, reload the page and try "
        f"again. This hub's address is {current().url}hub/, and it needs cookies."
    )
    return problem(request, 403, text)


def _check_sender(request: HttpRequest) -> HttpResponse | None:
    sender, user = limits.body_limit(request.path_info).sender, request.user
    if sender in ("phone", "system"):
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        holder = (
            tokens.holder_of(token, Phone)
            if sender == "phone"
            else tokens.holder_of(token, ApiToken)
        )
        return None if holder and scheme.lower() == "bearer" else unauthorized(request)
    if sender == "anyone":
        return None
    if not isinstance(user, User):
        return redirect_to_login(request.get_full_path())
    allowed = user.reviews if sender == "vet" else user.administers
    return None if allowed else problem(request, 403, "Your role does not allow this.")


def _check_request(request: HttpRequest) -> HttpResponse | None:
    length = request.META.get("CONTENT_LENGTH") or "0"
    limit = limits.body_limit(request.path_info).max_bytes
    if int(length) > limit:
        return problem(request, 413, f"That is larger than the limit of {limits.in_words(limit)}.")
    if "%00" in request.META.get("QUERY_STRING", "") or "\0" in request.path_info:
        return problem(request, 400, "The address holds a null character.")
    # Phones have tokens, not cookies, and must not be turned away over a forgotten option.
    if request.path_info.startswith("/hub") and not _is_own_host(request):
        text = "The hub does not know this host name. Start it with --public-url and this address."
        return problem(request, 400, text)
    return None


def _is_own_host(request: HttpRequest) -> bool:
    """Any IP address will do. A strange name is another site's, pointed at this computer."""
    host, _ = split_domain_port(request.headers.get("Host", "localhost"))
    with suppress(ValueError):
        return bool(ip_address(host.strip("[]")))
    own = socket.gethostname().lower()
    return host in ("localhost", own, f"{own}.local", urlsplit(current().url).hostname)

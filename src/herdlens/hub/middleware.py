"""What every request passes before its view, and the pages for errors."""

import socket
from collections.abc import Callable
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.http.request import split_domain_port
from django.shortcuts import render

from herdlens.hub import limits
from herdlens.hub.runtime.config import current

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'; img-src 'self' data:"
)


def guard(view: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    """Middleware that refuses what no view should see, and keeps answers out of caches."""

    def guarded(request: HttpRequest) -> HttpResponse:
        response = _refusal(request) or view(request)
        response.setdefault("Content-Security-Policy", POLICY)
        response.setdefault("Cache-Control", "no-store")
        return response

    return guarded


def problem(request: HttpRequest, status: int, text: str) -> HttpResponse:
    """An error, as JSON for the API and as a page for people."""
    if request.path_info.startswith("/api/"):
        return JsonResponse({"detail": text}, status=status)
    return render(request, "hub/problem.html", {"text": text}, status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    return problem(request, 400, f"The request is malformed: {exception}")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return problem(request, 404, "There is nothing at this address.")


def failed(request: HttpRequest) -> HttpResponse:
    vars(request).pop("user", None)  # The database may be what failed.
    return problem(request, 500, "The hub could not do that. The cause is in its log.")


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    text = (
        "The form was too old, or came from another address. Go back, reload the page and try "
        f"again. This hub's address is {current().url}hub/, and it needs cookies."
    )
    return problem(request, 403, text)


def _refusal(request: HttpRequest) -> HttpResponse | None:
    length = request.META.get("CONTENT_LENGTH") or "0"
    limit = limits.body_bytes(request.path_info)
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

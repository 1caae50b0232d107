"""Carrying what a user typed across a redirect, or across signing in again."""

from typing import Any
from urllib.parse import urlsplit

from django.contrib.auth.forms import AuthenticationForm
from django.core import signing
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render

from herdlens.hub.forms import SHOWN_SUFFIX

_KEY = "draft"


def redirect_with(request: HttpRequest, address: str, *saved: Any) -> HttpResponse:
    """Go back to a page after a post, with what was typed outside the forms that were `saved`."""
    done = {form.add_prefix(name) for form in saved for name in form.fields}
    typed = {name: value for name, value in _typed(request).items() if name not in done}
    request.session[_KEY] = [urlsplit(address).path, typed]
    return HttpResponseRedirect(address)


def take(request: HttpRequest) -> dict[str, str]:
    """What was typed on this page: in this post, or else in the one that led here."""
    if request.method == "POST":
        return _typed(request)
    path, typed = request.session.get(_KEY, ("", {}))
    if path != request.path:
        return {}
    del request.session[_KEY]
    return dict(typed)


def has_edit_form(request: HttpRequest) -> bool:
    """Whether it was posted from a page that can show a draft again."""
    return any(name.endswith(SHOWN_SUFFIX) for name in request.POST)


def sign_in_again(request: HttpRequest, address: str) -> HttpResponse:
    """Answer a post whose sign-in has expired. The sign-in form itself holds the draft."""
    draft = signing.dumps([urlsplit(address).path, _typed(request)], salt=_KEY, compress=True)
    context = {"form": AuthenticationForm(), "next": address, "draft": draft}
    return render(request, "hub/accounts/sign_in.html", context, status=403)


def on_signed_in(request: HttpRequest, **kwargs: Any) -> None:
    try:
        request.session[_KEY] = signing.loads(request.POST.get(_KEY, ""), salt=_KEY)
    except signing.BadSignature:
        return


def _typed(request: HttpRequest) -> dict[str, str]:
    posted = request.POST.items()
    return {name: str(value) for name, value in posted if name != "csrfmiddlewaretoken"}

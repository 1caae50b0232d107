"""The hub's routes. WhiteNoise answers for the phone app before a request gets here."""

from django.http import HttpRequest, JsonResponse
from django.urls import path
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from django.views.generic import RedirectView

from herdlens._version import __version__


@never_cache
@require_safe
def health(request: HttpRequest) -> JsonResponse:
    """Answer a monitor."""
    return JsonResponse({"status": "ok", "version": __version__})


urlpatterns = [
    path("", RedirectView.as_view(url="app/")),  # Relative, for a proxy that adds a sub-path.
    path("healthz", health),
]

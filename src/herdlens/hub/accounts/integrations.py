"""The page for other systems: their API tokens, and the webhooks that they listen on."""

from contextlib import suppress

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core import signing
from django.core.validators import URLValidator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone

from herdlens.hub.accounts import tokens
from herdlens.hub.models import ApiToken, Delivery, Webhook
from herdlens.hub.runtime.config import current
from herdlens.hub.surveillance import webhooks
from herdlens.hub.view_helpers import Request, status_of

_SECRET_COOKIE = "herdlens_secret"
_SECRET_SECONDS = 120


class _TokenForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = ApiToken
        fields = ("name", "may_read")


class _WebhookForm(forms.Form):
    url = forms.CharField(
        label="Address",
        max_length=500,
        validators=[URLValidator(["https", "http"])],
        widget=forms.URLInput,
    )


def systems(
    request: Request, token_form: _TokenForm | None = None, hook_form: _WebhookForm | None = None
) -> HttpResponse:
    shown = token_form or _TokenForm(), hook_form or _WebhookForm()
    context = {
        "token_form": shown[0],
        "hook_form": shown[1],
        "tokens": ApiToken.objects.order_by("-id"),
        "webhooks": Webhook.objects.order_by("id"),
        "deliveries": Delivery.objects.select_related("webhook").order_by("-id")[:30],
        "now": timezone.now(),
        "api": f"{current().url}api/v1/",
        "secret": _new_secret(request),
    }
    response = render(request, "hub/accounts/systems.html", context, status=status_of(*shown))
    response.delete_cookie(_SECRET_COOKIE, reverse("systems"))
    return response


def add_token(request: Request) -> HttpResponse:
    form = _TokenForm(request.POST)
    if not form.is_valid():
        return systems(request, token_form=form)
    return _show_once(f"Token for {form.instance.name}", tokens.issue(form.instance))


def revoke_token(request: Request, token_id: int) -> HttpResponse:
    token = get_object_or_404(ApiToken, id=token_id)
    token.revoked_at = timezone.now()
    token.save(update_fields=["revoked_at"])
    messages.success(request, f"The token for {token.name} no longer works.")
    return redirect("systems")


def add_webhook(request: Request) -> HttpResponse:
    form = _WebhookForm(request.POST)
    if not form.is_valid():
        return systems(request, hook_form=form)
    webhook = Webhook.objects.create(url=form.cleaned_data["url"], secret=webhooks.new_secret())
    return _show_once("The webhook's signing secret", webhook.secret)


def ping_webhook(request: Request, webhook_id: int) -> HttpResponse:
    webhook = get_object_or_404(Webhook, id=webhook_id)
    webhooks.resume(webhook)
    webhooks.announce("ping", "", only=webhook)
    messages.success(request, "A ping is on its way, with anything that had not been delivered.")
    return redirect("systems")


def remove_webhook(request: Request, webhook_id: int) -> HttpResponse:
    get_object_or_404(Webhook, id=webhook_id).delete()
    messages.success(request, "The webhook was removed.")
    return redirect("systems")


def _show_once(title: str, secret: str) -> HttpResponse:
    """After a redirect, so that reloading makes no second one. The session would store it."""
    response = redirect("systems")
    value = signing.dumps({"title": title, "value": secret}, salt=_SECRET_COOKIE)
    response.set_cookie(
        _SECRET_COOKIE,
        value,
        max_age=_SECRET_SECONDS,
        path=reverse("systems"),
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Strict",
    )
    return response


def _new_secret(request: Request) -> object:
    with suppress(KeyError, signing.BadSignature):
        value = request.COOKIES[_SECRET_COOKIE]
        return signing.loads(value, salt=_SECRET_COOKIE, max_age=_SECRET_SECONDS)
    return None

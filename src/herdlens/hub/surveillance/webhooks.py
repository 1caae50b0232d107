"""Telling other systems of new cases and clusters, signed as Standard Webhooks are."""

import base64
import json
import secrets
import uuid
from dataclasses import dataclass
from datetime import timedelta
from http import HTTPStatus
from urllib.parse import unquote_to_bytes

import standardwebhooks
import urllib3
from django.utils import timezone
from django.utils.http import parse_http_date_safe

from herdlens.hub.models import Delivery, Webhook, write_lock
from herdlens.hub.runtime.config import current

_FIRST_RETRY = timedelta(seconds=5)
_LONGEST_WAIT = timedelta(hours=1)
#: About three days of trying.
_ATTEMPTS = 80
_LONGEST_PAUSE = timedelta(days=1)
_KEPT = timedelta(days=30)


@dataclass(frozen=True)
class _Outcome:
    #: What went wrong, or nothing.
    problem: str = ""
    status: int | None = None
    retry_after: timedelta = timedelta(0)


def new_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()


def announce(event: str, subject: object, only: Webhook | None = None) -> None:
    """Queue an event. It is kept or lost together with the transaction that caused it."""
    event_id = uuid.uuid4()
    Delivery.objects.bulk_create(
        Delivery(webhook=webhook, event_id=event_id, event=event, subject=str(subject))
        for webhook in ([only] if only else Webhook.objects.filter(disabled_at=None))
    )


def resume(webhook: Webhook) -> None:
    """Send what is undelivered at once, even if the receiver had asked for a pause or a stop."""
    with write_lock():
        Webhook.objects.filter(id=webhook.id).update(disabled_at=None, paused_until=None)
        webhook.deliveries.filter(delivered_at=None).update(due_at=timezone.now())


def deliver_due() -> None:
    """Try each delivery whose time has come. After a failure, other webhooks get their turn."""
    now = timezone.now()
    skipped = set(Webhook.objects.filter(paused_until__gt=now).values_list("id", flat=True))
    due = Delivery.objects.filter(due_at__lte=now).select_related("webhook")
    while delivery := due.exclude(webhook__in=skipped).order_by("due_at", "id").first():
        outcome = _send(delivery)
        _record(delivery, outcome)
        if outcome.problem:
            skipped.add(delivery.webhook_id)


def _record(delivery: Delivery, outcome: _Outcome) -> None:
    now, attempts = timezone.now(), delivery.attempts + 1
    backoff = min(_FIRST_RETRY * 2 ** min(delivery.attempts, 20), _LONGEST_WAIT)
    retry = outcome.problem and attempts < _ATTEMPTS
    webhook = Webhook.objects.filter(id=delivery.webhook_id)
    with write_lock():
        Delivery.objects.filter(id=delivery.id).update(
            attempts=attempts,
            problem=outcome.problem[:200],
            delivered_at=None if outcome.problem else now,
            due_at=now + max(backoff, outcome.retry_after) if retry else None,
        )
        if outcome.status == HTTPStatus.GONE:
            webhook.update(disabled_at=now)
            Delivery.objects.filter(webhook=delivery.webhook_id).update(due_at=None)
        elif outcome.retry_after:  # It is about the receiver, so other events wait too.
            webhook.update(paused_until=now + outcome.retry_after)


def forget_old() -> None:
    Delivery.objects.filter(due_at=None, created_at__lt=timezone.now() - _KEPT).delete()


def _data(delivery: Delivery) -> dict[str, object]:
    """Only an id and a link: the receiver must sign in, or have a token, to learn more."""
    pages, subject = f"{current().url}hub/", delivery.subject
    if delivery.event.startswith("case."):
        return {"report_id": subject, "url": f"{pages}reports/{subject}/"}
    if delivery.event.startswith("cluster."):
        return {"cluster_id": int(subject), "url": f"{pages}map/?cluster={subject}"}
    return {"url": pages}


def _send(delivery: Delivery) -> _Outcome:
    at, now = delivery.created_at.isoformat(), timezone.now()
    body = json.dumps({"type": delivery.event, "timestamp": at, "data": _data(delivery)})
    signer = standardwebhooks.Webhook(delivery.webhook.secret)
    headers = {
        "Content-Type": "application/json",
        "webhook-id": str(delivery.event_id),
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": signer.sign(str(delivery.event_id), now, body),
    }
    try:
        url = urllib3.util.parse_url(delivery.webhook.url)
        if url.auth:
            user, _, password = url.auth.partition(":")
            credentials = base64.b64encode(unquote_to_bytes(f"{user}:{password}"))
            headers["Authorization"] = f"Basic {credentials.decode()}"
        with urllib3.PoolManager(timeout=10, retries=False) as pool:
            response = pool.request(
                "POST", url.url, body=body, headers=headers, redirect=False, preload_content=False
            )
            response.close()
    except (urllib3.exceptions.HTTPError, ValueError) as error:
        return _Outcome(f"No answer ({type(error).__name__})")
    if 200 <= response.status < 300:
        return _Outcome()
    retry_after = _retry_after(response.headers.get("Retry-After", "").strip())
    return _Outcome(f"It answered {response.status}", response.status, retry_after)


def _retry_after(header: str) -> timedelta:
    """The header holds seconds or a date. Anything else asks for no pause."""
    if header.isdecimal():
        seconds = float(header)
    else:
        seconds = (parse_http_date_safe(header) or 0) - timezone.now().timestamp()
    return timedelta(seconds=min(max(seconds, 0), _LONGEST_PAUSE.total_seconds()))

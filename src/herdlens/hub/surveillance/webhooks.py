"""Telling other systems of new cases and clusters, signed as Standard Webhooks are."""

import base64
import json
import secrets
import uuid
from datetime import timedelta

import standardwebhooks
import urllib3
from django.utils import timezone

from herdlens.hub.models import Delivery, Webhook
from herdlens.hub.runtime.config import current

_FIRST_RETRY = timedelta(seconds=5)
_LONGEST_WAIT = timedelta(hours=1)
#: About three days of trying.
_ATTEMPTS = 80
_KEPT = timedelta(days=30)


def new_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()


def announce(event: str, subject: object, only: Webhook | None = None) -> None:
    """Queue an event. It is kept or lost together with the transaction that caused it."""
    event_id = uuid.uuid4()
    Delivery.objects.bulk_create(
        Delivery(webhook=webhook, event_id=event_id, event=event, subject=str(subject))
        for webhook in ([only] if only else Webhook.objects.all())
    )


def deliver_due() -> None:
    """Try each delivery whose time has come. After a failure, other webhooks get their turn."""
    failing: set[int] = set()
    due = Delivery.objects.filter(due_at__lte=timezone.now()).select_related("webhook")
    while delivery := due.exclude(webhook__in=failing).order_by("due_at", "id").first():
        problem = _send(delivery)
        now, attempts = timezone.now(), delivery.attempts + 1
        wait = min(_FIRST_RETRY * 2 ** min(delivery.attempts, 20), _LONGEST_WAIT)
        Delivery.objects.filter(id=delivery.id).update(
            attempts=attempts,
            problem=problem[:200],
            delivered_at=None if problem else now,
            due_at=now + wait if problem and attempts < _ATTEMPTS else None,
        )
        if problem:
            failing.add(delivery.webhook_id)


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


def _send(delivery: Delivery) -> str:
    """What went wrong, or nothing."""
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
        with urllib3.PoolManager(timeout=10, retries=False) as pool:
            url = delivery.webhook.url
            answer = pool.request(
                "POST", url, body=body, headers=headers, redirect=False, preload_content=False
            )
            answer.close()
    except (urllib3.exceptions.HTTPError, ValueError) as error:
        return f"No answer ({type(error).__name__})"
    return "" if 200 <= answer.status < 300 else f"It answered {answer.status}"

"""Telling each vet who asked for it of urgent reports and of her own tasks, once."""

from collections.abc import Iterator
from datetime import timedelta
from smtplib import SMTPException

from django.core.mail import EmailMessage, get_connection
from django.db.models import Q
from django.utils import timezone

from herdlens.hub.cases import tasks
from herdlens.hub.filters import visits_to_come
from herdlens.hub.models import Case, MailServer, Notification, Role, State, User
from herdlens.hub.reports.presenters import warning_signs
from herdlens.hub.reports.urgency import CONCERNS
from herdlens.hub.runtime.config import current

#: An older report is not news, to a vet who has just asked for e-mail or after an outage.
_RECENT = timedelta(days=3)
_MOST_LINES = 30
_TIMEOUT_SECONDS = 20


def send_due() -> None:
    """Send each vet one message with what is new. What fails is tried again the next time."""
    if (server := MailServer.objects.first()) is None:
        return
    vets = User.objects.filter(is_active=True).exclude(role=Role.REPORTER).exclude(email="")
    problems = []
    for vet in vets.filter(Q(email_urgent=True) | Q(email_tasks=True)):
        told = set(vet.notifications.values_list("key", flat=True))
        if news := _news(vet, told):
            problems.append(send(server, vet.email, *_message(news)))
            if not problems[-1]:
                Notification.objects.bulk_create(Notification(user=vet, key=key) for key in news)
    if problems:
        MailServer.objects.update(problem=max(problems))
    old = timezone.now() - 2 * _RECENT
    Notification.objects.filter(key__startswith="report ", sent_at__lt=old).delete()


def send(server: MailServer, to: str, subject: str, body: str) -> str:
    """What went wrong, or nothing."""
    connection = get_connection(
        "django.core.mail.backends.smtp.EmailBackend",
        host=server.host,
        port=server.port,
        username=server.username,
        password=server.password,
        use_tls=server.security == MailServer.Security.STARTTLS,
        use_ssl=server.security == MailServer.Security.TLS,
        timeout=_TIMEOUT_SECONDS,
    )
    try:
        EmailMessage(subject, body, server.sender, [to], connection=connection).send()
    except (SMTPException, OSError, ValueError) as error:
        return f"{type(error).__name__}: {error}"[:200]
    return ""


def _news(vet: User, told: set[str]) -> dict[str, str]:
    """A line for each thing that she has not been told of, under the key that marks it as told."""
    news: dict[str, str] = {}
    if vet.email_urgent:
        news |= dict(_urgent_reports(vet, told))
    if vet.email_tasks:
        news |= {key: line for key, line in _tasks(vet) if key not in told}
    return news


def _urgent_reports(vet: User, told: set[str]) -> Iterator[tuple[str, str]]:
    recent = tasks.urgent_reports().filter(received_at__gt=timezone.now() - _RECENT)
    recent = recent.filter(team=vet.email_team) if vet.email_team else recent
    # The key has the concern, so that a report is sent again if the hub's screening raises it.
    keys = {
        f"report {each} {concern}": each for each, concern in recent.values_list("id", "concern")
    }
    new = [key for key in keys if key not in told]
    shown = recent.in_bulk([keys[key] for key in new[:_MOST_LINES]])
    for key in new:
        if report := shown.get(keys[key]):
            facts = (CONCERNS[report.concern], report.farm_name, warning_signs(report))
            yield key, _line("Urgent", facts, f"reports/{report.id}/")
        else:
            yield key, ""


def _tasks(vet: User) -> Iterator[tuple[str, str]]:
    """A case is sent when it is assigned or its date changes, and again on the day."""
    today = timezone.localdate()
    undated = Case.objects.filter(assignee=vet, due_on=None, closed_on=None, visits=None)
    for case in (*visits_to_come().filter(assignee=vet), *undated):
        is_due = case.due_on is not None and case.due_on <= today
        when = f"visit due on {case.due_on}" if case.due_on else ""
        facts = (f"{case} ({State(case.state).label.lower()})", case.farm_name, when)
        kind = "Due" if is_due else "Assigned"
        yield f"case {case.id} {kind} {case.due_on}", _line(kind, facts, f"cases/{case.id}/")


def _line(kind: str, facts: tuple[str, ...], path: str) -> str:
    """It has no place and no phone number: the reader signs in for those."""
    text = " ".join(", ".join(filter(None, facts)).split())
    return f"{kind}: {text}\n{current().url}hub/{path}"


def _message(news: dict[str, str]) -> tuple[str, str]:
    reports = sum(key.startswith("report ") for key in news)
    counts = ((reports, "urgent report"), (len(news) - reports, "task"))
    subject = " and ".join(f"{n:,} {noun}{'s' * (n > 1)}" for n, noun in counts if n)
    lines = [line for line in news.values() if line]
    if rest := len(news) - len(lines):
        lines.append(f"And {rest:,} more urgent reports.")
    pages = f"{current().url}hub/"
    lines.append(f"Today's work: {pages}today/\nChange what you are sent: {pages}notifications/")
    return f"herdlens: {subject}", "\n\n".join(lines) + "\n"

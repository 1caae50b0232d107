"""E-mail, through a real SMTP server on this computer."""

import socket
from datetime import date
from email import message_from_bytes, policy

import pytest
from acting import ago
from aiosmtpd.controller import Controller

from herdlens.hub.models import Case, MailServer
from herdlens.hub.notifications import mail


class Mailbox:
    def __init__(self):
        self.messages, self.answer = [], "250 OK"

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        if self.answer == "250 OK":
            self.messages.append(message_from_bytes(envelope.content, policy=policy.default))
        return self.answer

    def fetch(self):
        mail.send_due()
        found, self.messages = self.messages, []
        return [(each["To"], each["Subject"], each.get_content()) for each in found]


@pytest.fixture
def mailbox(hub):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    box = Mailbox()
    server = Controller(box, hostname="127.0.0.1", port=port, ready_timeout=60)
    server.start()
    box.settings = {
        "host": "127.0.0.1",
        "port": port,
        "security": "none",
        "sender": "hub@example.org",
    }
    assert hub.administrator.post("/hub/mail/", box.settings).status_code == 302
    yield box
    server.stop()


def test_urgent_reports_are_sent_once_to_those_who_asked_and_outlast_a_failure(hub, mailbox):
    assert hub.vet.post("/hub/notifications/", {"email_urgent": "on"}).status_code == 422
    hub.vet.post("/hub/notifications/", {"email": "vet@example.org", "email_urgent": "on"})
    hub.administrator.post("/hub/notifications/", {"email": "chief@example.org"})
    urgent = hub.phone.send("fmd", farm="गौशाला\nBcc: other@example.org")
    hub.phone.send("no-signs", herd={})
    mailbox.answer = "451 Try later"
    assert mailbox.fetch() == []
    assert "Try later" in hub.administrator.get("/hub/mail/").text

    mailbox.answer = "250 OK"
    ((to, subject, body),) = mailbox.fetch()
    assert (to, subject) == ("vet@example.org", "herdlens: 1 urgent report")
    assert "Signs of FMD, गौशाला Bcc: other@example.org" in body
    assert f"{hub.config.url}hub/reports/{urgent['id']}/" in body
    assert ("2025550199" in body, "36.8" in body) == (False, False)
    assert (mailbox.fetch(), MailServer.objects.get().problem) == ([], "")


def test_a_task_is_sent_to_its_vet_when_assigned_and_when_due(hub, mailbox, monkeypatch):
    for vet in (hub.vet, hub.administrator):
        vet.post("/hub/notifications/", {"email": f"{vet.user}@example.org", "email_tasks": "on"})
    hub.decide(hub.phone.send("lsd"))
    task = {"assignee": hub.vet.user.id, "due_on": ago(-3)}
    hub.administrator.post(f"/hub/cases/{Case.objects.get().id}/assign/", task)
    ((to, _, body),) = mailbox.fetch()
    assert (to, body.startswith("Assigned: LSD case"), mailbox.fetch()) == (
        "vet@example.org",
        True,
        [],
    )
    monkeypatch.setattr("django.utils.timezone.localdate", lambda: date.fromisoformat(ago(-3)))
    assert [body[:4] for *_, body in mailbox.fetch()] == ["Due:"]


def test_the_servers_password_is_not_shown_nor_sent_elsewhere(hub, mailbox):
    hub.administrator.post("/hub/mail/test/")
    assert [subject for _, subject, _ in mailbox.fetch()] == ["herdlens: a test"]
    for changes, kept in (
        ({"password": "hay bale"}, True),
        ({}, True),
        ({"host": "localhost"}, False),
    ):
        hub.administrator.post("/hub/mail/", mailbox.settings | changes)
        assert MailServer.objects.get().password == "hay bale" * kept
        assert "hay bale" not in hub.administrator.get("/hub/mail/").text

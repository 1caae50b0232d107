"""Invitations, and the tokens of phones and other systems."""

import hashlib
import secrets
import unicodedata
from datetime import timedelta
from typing import TypeVar

from django.utils import timezone

from herdlens.hub.errors import GoneError
from herdlens.hub.models import ApiToken, Hub, Invitation, Phone, Role, Team, User, write_lock

Holder = TypeVar("Holder", Phone, ApiToken)

_CODE_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"  # None that is mistaken for another.
_CONTACT_PRECISION = timedelta(minutes=1)


def digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def issue(holder: Phone | ApiToken) -> str:
    """Save a holder with a new token, which cannot be shown again."""
    token = secrets.token_urlsafe(32)
    holder.token_digest, holder.revoked_at = digest(token), None
    holder.save()
    return token


def holder_of(token: str, kind: type[Holder]) -> Holder | None:
    """Whose token this is, unless it has been revoked. The contact is noted."""
    matching = kind.objects.filter(token_digest=digest(token), revoked_at=None)
    holder, now = matching.first(), timezone.now()
    if holder and (holder.last_contact is None or now - holder.last_contact > _CONTACT_PRECISION):
        matching.update(last_contact=now)
    return holder


def invite(team: Team, days: int, reporter: User | None = None) -> Invitation:
    code = _format_code("".join(secrets.choice(_CODE_LETTERS) for _ in range(12)))
    expiry = timezone.now() + timedelta(days)
    return team.invitations.create(code=code, reporter=reporter, expires_at=expiry)


def join(code: str, old_token: str, model: str) -> tuple[Phone, str]:
    """Let a phone into the invitation's team. With its old token, it stays the same phone."""
    now = timezone.now()
    with write_lock():
        open_now = Invitation.objects.filter(expires_at__gt=now)
        invitation = open_now.filter(code=_format_code(code)).first()
        phone = Phone.objects.filter(token_digest=digest(old_token)).first() or Phone()
        if invitation is None or (phone.revoked_at and invitation.created_at < phone.revoked_at):
            raise GoneError("the invitation is wrong or has expired")
        if invitation.reporter and phone.reporter not in (None, invitation.reporter):
            phone = Phone()  # It has changed hands, and the earlier reports are not its new user's.
        phone.team, phone.reporter = invitation.team, invitation.reporter or phone.reporter
        phone.model, phone.last_contact = model, now
        return phone, issue(phone)


def setup_token() -> str | None:
    """A new token for the link that makes the first administrator, unless there is one."""
    if User.objects.filter(role=Role.ADMINISTRATOR).exists():
        return None
    token = secrets.token_urlsafe(24)
    Hub.objects.update(setup_digest=digest(token))
    return token


def _format_code(typed: str) -> str:
    """An invitation's code in groups of four, whatever its case, spaces and dashes."""
    letters = "".join(filter(str.isalnum, unicodedata.normalize("NFKC", typed))).lower()
    return "-".join(letters[start : start + 4] for start in range(0, len(letters), 4))

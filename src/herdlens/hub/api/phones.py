"""The hub's side of docs/hub/protocol.md."""

from typing import Any
from urllib.parse import unquote
from uuid import UUID

from django.http import HttpRequest
from ninja import Router, Status
from ninja.security import HttpBearer
from pydantic import BaseModel

from herdlens.hub import limits
from herdlens.hub.accounts import tokens
from herdlens.hub.accounts.login import AddressThrottle
from herdlens.hub.api.openapi import answers, binary_body
from herdlens.hub.errors import RefusedError
from herdlens.hub.models import Phone
from herdlens.hub.reports import intake
from herdlens.hub.reports.schema import Phrase, Receipt, SentReport, storable


class PhoneToken(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Phone | None:
        phone, model = tokens.holder_of(token, Phone), _model(request)
        if phone and model and model != phone.model:
            Phone.objects.filter(id=phone.id).update(model=model)
        return phone


class _PhoneRequest(HttpRequest):
    auth: Phone


class Joining(BaseModel):
    invitation: Phrase


class Welcome(BaseModel):
    token: str
    team: str


class Receipts(BaseModel):
    receipts: list[Receipt]


router = Router(auth=PhoneToken(), tags=["phones"])


@router.post(
    "phones",
    auth=None,
    response=answers(Welcome, 201),
    throttle=AddressThrottle("joining", limits.JOINING_RATE),
)
def join(request: HttpRequest, sent: Joining) -> Status[dict[str, str]]:
    """Exchange a team's invitation for a token."""
    old_token = request.headers.get("Authorization", "").removeprefix("Bearer ")
    phone, token = tokens.join(sent.invitation, old_token, _model(request))
    return Status(201, {"token": token, "team": phone.team.name})


@router.put("reports/{report_id}", response=answers(Receipt), exclude_unset=True)
def send_report(request: _PhoneRequest, report_id: UUID, sent: SentReport) -> dict[str, Any]:
    """Store a report's text. A repeat gets the same receipt; other content gets 409."""
    if sent.id != report_id:
        raise RefusedError("the id in the address is not the report's")
    intake.receive(sent, request.auth)
    return _receipt(request.auth, report_id)


@router.put(
    "reports/{report_id}/photos/{photo_id}",
    response=answers(Receipt),
    exclude_unset=True,
    openapi_extra=binary_body("image/jpeg"),
)
def send_photo(request: _PhoneRequest, report_id: UUID, photo_id: UUID) -> dict[str, Any]:
    """Store one of the photos that a report lists."""
    intake.receive_photo(request.auth.reports.all(), report_id, photo_id, request.body)
    return _receipt(request.auth, report_id)


@router.get("receipts", response=answers(Receipts), exclude_unset=True)
def receipts(request: _PhoneRequest) -> dict[str, Any]:
    """The receipts, with any verdicts, of all this phone's reports."""
    return {"receipts": intake.receipts(request.auth.reports.all())}


def _receipt(phone: Phone, report_id: UUID) -> dict[str, Any]:
    for receipt in intake.receipts(phone.reports.filter(id=report_id)):
        return receipt
    raise RefusedError("the report was deleted as it arrived")


def _model(request: HttpRequest) -> str:
    return str(storable(unquote(request.headers.get("Herdlens-Model", ""))[:200]))

"""Screening photos for other systems, and the details behind a webhook's ids."""

from datetime import date
from typing import Any
from uuid import UUID

from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Router, Schema
from ninja.errors import HttpError
from ninja.security import HttpBearer
from ninja.throttling import AuthRateThrottle
from pydantic import BaseModel

from herdlens.hub import limits
from herdlens.hub.accounts import tokens
from herdlens.hub.api.openapi import BINARY, answers, binary_body
from herdlens.hub.errors import RefusedError
from herdlens.hub.exchange.exporters import Row, rows
from herdlens.hub.models import ApiToken, Cluster, Report
from herdlens.hub.releases.publishing import screener
from herdlens.screening.findings import Finding


class SystemToken(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> ApiToken | None:
        return tokens.holder_of(token, ApiToken)


class ReadingToken(SystemToken):
    def authenticate(self, request: HttpRequest, token: str) -> ApiToken | None:
        holder = super().authenticate(request, token)
        if holder and not holder.may_read:
            raise HttpError(403, "This token may only screen photos.")
        return holder


class Screened(BaseModel):
    """A row of `herdlens screen`, with its advice."""

    finding: Finding
    confidence: float
    body_part: str | None
    p_lsd: float | None
    p_fmd: float | None
    p_other_condition: float | None
    p_no_signs: float | None
    p_not_cattle: float | None
    reason: str | None
    taken_at: str | None
    latitude: float | None
    longitude: float | None
    model: str
    advice: str


class ClusterFacts(Schema):
    id: int
    disease: str
    farms: int
    confirmed_farms: int
    first_on: date
    last_on: date
    latitude: float
    longitude: float
    radius_km: float


router = Router(tags=["other systems"])
_FORM = {"type": "object", "properties": {"photo": BINARY}, "required": ["photo"]}


@router.post(
    "screen",
    auth=SystemToken(),
    response=answers(Screened),
    throttle=AuthRateThrottle(limits.SCREENING_RATE),
    openapi_extra=binary_body("application/octet-stream", **{"multipart/form-data": _FORM}),
)
def screen(request: HttpRequest) -> dict[str, Any]:
    """Screen one photo, given as the body or as the form field `photo`. Nothing is stored."""
    if request.content_type == "multipart/form-data":
        upload = request.FILES.get("photo")
        if not isinstance(upload, UploadedFile) or len(request.FILES.getlist("photo")) > 1:
            raise RefusedError("the form must have one file, in the field 'photo'")
        photo = upload.read()
    else:
        photo = request.body
    result = screener().screen(photo)
    if result.finding == Finding.ERROR:
        raise RefusedError(f"the photo cannot be read: {result.reason}")
    return result.row() | {"advice": result.advice}


@router.get("cases/{report_id}", auth=ReadingToken(), response=answers(Row))
def case(request: HttpRequest, report_id: UUID) -> Row:
    """The report that a webhook's `report_id` names, in the columns of an export."""
    for row in rows(Report.objects.filter(id=report_id)):
        return row
    raise HttpError(404, "There is no such report.")


@router.get("clusters/{cluster_id}", auth=ReadingToken(), response=answers(ClusterFacts))
def cluster(request: HttpRequest, cluster_id: int) -> Cluster:
    """The cluster that a webhook's `cluster_id` names."""
    return get_object_or_404(Cluster, id=cluster_id)

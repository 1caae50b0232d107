"""The hub's tables. The migrations are a stored format: add to them, and never edit one."""

from herdlens.hub.models.cases import (
    Case,
    CaseEntry,
    Cluster,
    LabResult,
    Notification,
    Sample,
    Visit,
)
from herdlens.hub.models.people import ApiToken, Invitation, Phone, Role, Team, User
from herdlens.hub.models.reports import (
    CONFIRMED,
    INCUBATION,
    Batch,
    Condition,
    Disease,
    Entry,
    Erased,
    Farm,
    Origin,
    Photo,
    Place,
    Report,
    State,
)
from herdlens.hub.models.site import Delivery, Hub, MailServer, Release, Webhook
from herdlens.hub.models.tracking import write_lock

__all__ = [
    "CONFIRMED",
    "INCUBATION",
    "ApiToken",
    "Batch",
    "Case",
    "CaseEntry",
    "Cluster",
    "Condition",
    "Delivery",
    "Disease",
    "Entry",
    "Erased",
    "Farm",
    "Hub",
    "Invitation",
    "LabResult",
    "MailServer",
    "Notification",
    "Origin",
    "Phone",
    "Photo",
    "Place",
    "Release",
    "Report",
    "Role",
    "Sample",
    "State",
    "Team",
    "User",
    "Visit",
    "Webhook",
    "write_lock",
]

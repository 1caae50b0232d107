"""The hub's tables. The migrations are a stored format: add to them, and never edit one."""

from herdlens.hub.models.people import ApiToken, Invitation, Phone, Role, Team, User
from herdlens.hub.models.reports import (
    CONFIRMED,
    Batch,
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
from herdlens.hub.models.site import Delivery, Hub, Release, Webhook, write_lock
from herdlens.hub.models.surveillance import Case, Cluster

__all__ = [
    "CONFIRMED",
    "ApiToken",
    "Batch",
    "Case",
    "Cluster",
    "Delivery",
    "Disease",
    "Entry",
    "Erased",
    "Farm",
    "Hub",
    "Invitation",
    "Origin",
    "Phone",
    "Photo",
    "Place",
    "Release",
    "Report",
    "Role",
    "State",
    "Team",
    "User",
    "Webhook",
    "write_lock",
]

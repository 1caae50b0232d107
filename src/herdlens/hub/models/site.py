"""The hub's own settings, its published models and its webhooks."""

import re
import uuid

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone

from herdlens.hub.models.people import User

_KM = (MinValueValidator(0.1), MaxValueValidator(200))


class Hub(models.Model):
    """The one row of settings."""

    identity = models.UUIDField(default=uuid.uuid4)
    #: Of the token in the link that makes the first administrator.
    setup_digest = models.CharField(max_length=64, blank=True)
    #: The id of the last model that was given with --model.
    start_model = models.TextField(blank=True)
    #: A migration sets this to have every case derived afresh.
    cases_outdated = models.BooleanField(default=False)
    #: Clusters are out of date while these two differ.
    cases_revision = models.BigIntegerField(default=0)
    clusters_revision = models.BigIntegerField(default=0)

    lsd_protection_km = models.FloatField("LSD protection zone, km", default=20, validators=_KM)
    lsd_surveillance_km = models.FloatField("LSD surveillance zone, km", default=50, validators=_KM)
    lsd_cluster_km = models.FloatField("LSD cluster radius, km", default=20, validators=_KM)
    fmd_protection_km = models.FloatField("FMD protection zone, km", default=3, validators=_KM)
    fmd_surveillance_km = models.FloatField("FMD surveillance zone, km", default=10, validators=_KM)
    fmd_cluster_km = models.FloatField("FMD cluster radius, km", default=10, validators=_KM)
    tile_url = models.CharField("address of map tiles", max_length=500, blank=True)
    tile_credit = models.CharField("credit for the tiles", max_length=200, blank=True)

    def radius_km(self, disease: str, kind: str) -> float:
        """`kind` is protection, surveillance or cluster."""
        return float(getattr(self, f"{disease}_{kind}_km"))


class MailServer(models.Model):
    """The SMTP server through which vets are e-mailed. There is one row at most."""

    class Security(models.TextChoices):
        STARTTLS = "starttls", "STARTTLS, usually on port 587"
        TLS = "tls", "TLS, usually on port 465"
        NONE = "none", "None, for a server on this computer"

    host = models.CharField("server", max_length=253)
    port = models.PositiveIntegerField(
        default=587, validators=(MinValueValidator(1), MaxValueValidator(65535))
    )
    security = models.CharField(
        "encryption", max_length=10, choices=Security, default=Security.STARTTLS
    )
    username = models.CharField("user name", max_length=200, blank=True)
    password = models.CharField(max_length=200, blank=True)
    sender = models.EmailField("sender's address")
    #: Why the last attempt to send failed, if it did.
    problem = models.CharField(max_length=200, blank=True)


class Release(models.Model):
    """An uploaded model. The phones get the latest that is published and not rolled back."""

    model_id = models.TextField()
    #: The SHA-256 of its file, and so the file's name.
    digest = models.CharField(max_length=64)
    description = models.TextField()
    #: `None` while it is being scored, or is held back.
    published_at = models.DateTimeField(null=True)
    #: Its scores beside those of the model before it, as `releases.scoring` gives them.
    comparison = models.JSONField(null=True)
    #: How far the scoring has got.
    scored_animals = models.IntegerField(default=0)
    by = models.ForeignKey(User, models.SET_NULL, null=True)
    withdrawn_at = models.DateTimeField(null=True)


class Webhook(models.Model):
    url = models.CharField("address", max_length=500)
    secret = models.CharField(max_length=100)
    #: When it answered 410 Gone.
    disabled_at = models.DateTimeField(null=True)
    #: The time that its last Retry-After named.
    paused_until = models.DateTimeField(null=True)

    def __str__(self) -> str:
        """Its address, without any user name and password."""
        return re.sub(r"(?<=://)[^/?#]*@", "…@", self.url, count=1)


class Delivery(models.Model):
    """One event for one webhook, stored in the same transaction as its cause."""

    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="deliveries")
    event_id = models.UUIDField()
    event = models.CharField(max_length=30)
    #: The id of the report or the cluster.
    subject = models.CharField(max_length=36)
    created_at = models.DateTimeField(default=timezone.now)
    attempts = models.IntegerField(default=0)
    #: `None` once it has been delivered or given up.
    due_at = models.DateTimeField(null=True, default=timezone.now, db_index=True)
    delivered_at = models.DateTimeField(null=True)
    problem = models.CharField(max_length=200, blank=True)

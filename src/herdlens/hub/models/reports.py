"""Reports, their photos and their history."""

import uuid
from datetime import timedelta
from typing import Any, ClassVar, NoReturn

from django.db import models
from django.db.models import Q
from django.utils import timezone

from herdlens.hub.models.people import Phone, Team, User
from herdlens.hub.models.tracking import Tracked, TrackedQuerySet
from herdlens.screening.findings import DISEASE_INFO

#: A latitude and a longitude.
Place = tuple[float, float]

_APPEND_ONLY = "a history is only ever added to, or erased with its report"


class Disease(models.TextChoices):
    """The diseases of the shared table."""

    locals().update({code.name: (code.value, info.name) for code, info in DISEASE_INFO.items()})
    LSD: ClassVar["Disease"]
    FMD: ClassVar["Disease"]


class State(models.TextChoices):
    """From the weakest evidence of disease to the strongest."""

    REJECTED = "rejected", "Rejected"
    UNREVIEWED = "unreviewed", "Unreviewed"
    SUSPECTED = "suspected", "Suspected"
    VET_CONFIRMED = "vet-confirmed", "Vet-confirmed"
    LAB_CONFIRMED = "lab-confirmed", "Laboratory-confirmed"


#: The incubation periods of WOAH's Terrestrial Code.
INCUBATION: dict[str, timedelta] = {
    code: timedelta(info.incubation_days) for code, info in DISEASE_INFO.items()
}
CONFIRMED = (State.VET_CONFIRMED, State.LAB_CONFIRMED)


class Origin(models.TextChoices):
    PHONE = "phone", "Phone report"
    RECORD = "record", "Imported record"
    SCREENING = "screening", "Imported screening result"


class Batch(models.Model):
    """One import of one file."""

    file_name = models.CharField(max_length=255)
    at = models.DateTimeField(default=timezone.now)
    added = models.IntegerField(default=0)


class Placed(models.Model):
    latitude = models.FloatField(null=True)
    longitude = models.FloatField(null=True)

    class Meta:
        abstract = True

    @property
    def place(self) -> Place | None:
        if self.latitude is None or self.longitude is None:
            return None
        return self.latitude, self.longitude


class InArea(models.Model):
    country = models.CharField(max_length=200, blank=True)
    #: The first-level area: a province, region or district.
    admin1 = models.CharField(max_length=200, blank=True)

    class Meta:
        abstract = True

    @property
    def area_name(self) -> str:
        return ", ".join(filter(None, (self.admin1, self.country)))


class Farm(Placed, InArea):
    """What reports are counted by. `reports.farms` decides which belong to one."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    #: In the form that is compared.
    name = models.CharField(max_length=200, db_index=True)
    team = models.ForeignKey(Team, models.PROTECT, null=True, db_index=False)
    #: A small square of the map, for finding its neighbours.
    cell = models.IntegerField(null=True, db_index=True)
    #: A larger square with its name, for finding its namesakes nearby.
    namesakes = models.CharField(max_length=220, db_index=True)
    #: As it is written.
    display_name = models.CharField(max_length=200, blank=True)
    #: A vet entered it, so it keeps its name and place whatever becomes of its reports.
    registered = models.BooleanField(default=False)
    #: Set while all its reports are merged into another farm's, so that lists show it once.
    merged_into = models.ForeignKey("self", models.SET_NULL, null=True, related_name="merged")

    class Meta:
        indexes = (
            models.Index(fields=("latitude", "longitude"), name="farm_places"),
            models.Index(
                fields=("display_name", "id", "merged_into", "team", "country", "admin1"),
                name="farm_list",
            ),
        )

    def __str__(self) -> str:
        return self.display_name or "No name"


class Report(Placed, Tracked):
    """Evidence. Nothing that is done to another report changes its findings or its verdict."""

    id = models.UUIDField(primary_key=True)
    origin = models.CharField(max_length=10, choices=Origin)
    phone = models.ForeignKey(Phone, models.PROTECT, null=True, related_name="reports")
    team = models.ForeignKey(Team, models.PROTECT, null=True)
    batch = models.ForeignKey(Batch, models.SET_NULL, null=True, related_name="reports")
    received_at = models.DateTimeField(default=timezone.now)

    # A vet may correct these and the place. `details` keeps them as they came.
    observed_on = models.DateField(null=True)
    farm_name = models.CharField(max_length=200, blank=True)
    #: Where these are blank, its team's apply.
    country = models.CharField(max_length=200, blank=True)
    admin1 = models.CharField(max_length=200, blank=True)

    farm = models.ForeignKey(Farm, models.PROTECT, related_name="reports")
    #: The case that it tells of. `cases.derivation` sets it.
    case = models.ForeignKey("Case", models.SET_NULL, null=True, related_name="reports")
    ear_tag = models.CharField(max_length=200, blank=True)
    #: The digits of the call-back number, for searching.
    callback_digits = models.CharField(max_length=30, blank=True)

    #: The most serious thing that the phone, the symptoms or the hub's screening point to.
    concern = models.CharField(max_length=20)
    urgency = models.SmallIntegerField()
    #: Whether it is in the queue.
    waiting = models.BooleanField(default=True)
    state = models.CharField(max_length=20, choices=State, default=State.UNREVIEWED)
    #: The vet's, or until there is a verdict the concern's.
    disease = models.CharField(max_length=10, choices=Disease, blank=True)
    #: With a rejection, the vet's name for what it is instead, such as ringworm.
    condition = models.CharField(max_length=60, blank=True)
    #: Who gave the verdict. An imported one has nobody.
    reviewed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="verdicts")
    #: Only a link: it counts on that report's farm, and with its case if the disease is the same.
    merged_into = models.ForeignKey("self", models.SET_NULL, null=True, related_name="merged")
    #: Goes up with each change that a vet must have seen before making another.
    version = models.IntegerField(default=0)
    #: For the reporter.
    message = models.TextField(blank=True)

    #: Of the content, to tell a repeat from a conflict.
    digest = models.CharField(max_length=64)
    #: In the keys of docs/hub/protocol.md. An import has only some, and adds `source`.
    details = models.JSONField()

    objects = TrackedQuerySet.as_manager()
    farm_lookups = ("farm", "merged_into__farm", "merged__farm")
    untracked_fields = frozenset({"waiting", "version", "message", "urgency"})

    class Meta:
        # Each holds the columns that lists filter on, so that counting reads no report.
        indexes = (
            models.Index(
                fields=(
                    *("-urgency", "received_at", "id", "disease", "team", "observed_on"),
                    *("country", "admin1", "origin"),
                ),
                condition=Q(waiting=True),
                name="queue",
            ),
            models.Index(
                fields=(
                    *("-received_at", "id", "state", "disease", "team", "observed_on"),
                    *("farm_name", "ear_tag", "waiting", "country", "admin1", "callback_digits"),
                    "case",
                ),
                name="latest",
            ),
        )

    @property
    def code(self) -> str:
        """The start of the id, as pages show it."""
        return self.id.hex[:8]

    @property
    def area(self) -> tuple[str, str]:
        """Its country and its first-level area."""
        team = self.team
        if team is None:
            return self.country, self.admin1
        return self.country or team.country, self.admin1 or team.admin1


class Condition(models.Model):
    """Something other than the diseases that vets have named, such as ringworm."""

    name = models.CharField(max_length=60)
    #: Its class in training collections, which is the name in one spelling.
    label = models.CharField(max_length=60, unique=True)
    advice = models.TextField(blank=True, max_length=2000)

    class Meta:
        ordering = ("label",)

    def __str__(self) -> str:
        return self.name


class Photo(models.Model):
    """A photo that a report lists, whether or not it has arrived."""

    report = models.ForeignKey(Report, models.CASCADE, related_name="photos", db_index=False)
    photo_id = models.UUIDField()
    #: The phone's record of it.
    sent = models.JSONField()
    #: Of the bytes that arrived. Empty until they have.
    digest = models.CharField(max_length=64, blank=True)
    to_screen = models.BooleanField(default=False)
    #: The hub's own result, with its evidence grid.
    screening = models.JSONField(null=True)
    #: The class that a vet chose, if any, and the one that it is exported under.
    choice = models.CharField(max_length=60, blank=True)
    label = models.CharField(max_length=60, blank=True)
    morphology = models.CharField(max_length=200, blank=True)

    class Meta:
        ordering = ("id",)
        constraints = (models.UniqueConstraint(fields=("report", "photo_id"), name="photo_once"),)
        indexes = (
            models.Index(fields=("id",), condition=Q(to_screen=True), name="to_screen"),
            models.Index(fields=("report", "label", "digest"), name="classes"),
        )


class _AppendOnly(models.QuerySet["Entry"]):
    def update(self, **values: Any) -> NoReturn:
        raise TypeError(_APPEND_ONLY)

    def delete(self) -> NoReturn:
        raise TypeError(_APPEND_ONLY)


class Entry(models.Model):
    """A line of a report's history."""

    report = models.ForeignKey(Report, models.CASCADE, related_name="history")
    at = models.DateTimeField(default=timezone.now)
    #: `None` for the hub itself.
    by = models.ForeignKey(User, models.PROTECT, null=True, related_name="entries")
    summary = models.TextField()
    #: Set if this is a verdict.
    state = models.CharField(max_length=20, choices=State, blank=True)
    message = models.TextField(blank=True)
    #: For vets only.
    note = models.TextField(blank=True)

    objects = _AppendOnly.as_manager()

    class Meta:
        ordering = ("id",)

    def save(self, **options: Any) -> None:
        """Only ever insert, so that the database refuses a changed line."""
        options["force_insert"] = True
        super().save(**options)

    def delete(self, *arguments: Any, **options: Any) -> NoReturn:
        raise TypeError(_APPEND_ONLY)


class Erased(models.Model):
    """The id of a deleted report, so that a phone or a file cannot bring it back."""

    id = models.UUIDField(primary_key=True)
    #: Its photos' files may still be there.
    to_sweep = models.BooleanField(default=True, db_index=True)

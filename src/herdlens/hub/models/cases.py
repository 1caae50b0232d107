"""Cases, what vets record as they follow one, and the clusters that cases form."""

from datetime import date
from typing import ClassVar

from django.db import models
from django.db.models import Q
from django.utils import timezone

from herdlens.hub.models.people import Team, User
from herdlens.hub.models.reports import Disease, Farm, InArea, Placed, Report, State
from herdlens.hub.models.tracking import Tracked, TrackedQuerySet


class Cluster(models.Model):
    """Farms whose cases are linked in space and time. Its id lasts as it grows."""

    disease = models.CharField(max_length=10, choices=Disease)
    farms = models.IntegerField()
    confirmed_farms = models.IntegerField()
    first_on = models.DateField()
    last_on = models.DateField()
    #: The centre of its farms, and the distance from there to the farthest.
    latitude = models.FloatField()
    longitude = models.FloatField()
    radius_km = models.FloatField()
    #: The report of its first case.
    first_report = models.ForeignKey(Report, models.SET_NULL, null=True, related_name="+")


class LabResult(models.TextChoices):
    AWAITED = "awaited", "Awaited"
    POSITIVE = "positive", "Positive"
    NEGATIVE = "negative", "Negative"
    INCONCLUSIVE = "inconclusive", "Inconclusive"
    #: WOAH's Code counts neither as a case.
    VACCINE = "vaccine", "Vaccine strain or vaccine antibodies"


class _CountedCases(models.Manager["Case"]):
    def get_queryset(self) -> TrackedQuerySet["Case"]:
        return TrackedQuerySet[Case](self.model, using=self._db).filter(counted=True)


class Case(Placed, InArea, Tracked):
    """One episode of one disease on one farm, however many reports tell of it.

    A row outlasts changes to its reports. One that is ruled out, or has become part of another,
    is kept with its follow-up but not counted, and `objects` leaves it out.
    """

    # Vets set these.
    assignee = models.ForeignKey(User, models.SET_NULL, null=True, related_name="cases")
    due_on = models.DateField(null=True)
    closed_on = models.DateField(null=True)

    # `cases.derivation` sets the rest.
    #: The report that opened it. Wherever that report counts, this row goes with it.
    index_report = models.ForeignKey(Report, models.SET_NULL, null=True, related_name="opened")
    #: The earliest of the reports in its strongest state.
    report = models.ForeignKey(Report, models.SET_NULL, null=True, related_name="+")
    farm = models.ForeignKey(Farm, models.CASCADE, related_name="cases")
    merged_into = models.ForeignKey("self", models.SET_NULL, null=True, related_name="merged")
    counted = models.BooleanField(default=True)
    disease = models.CharField(max_length=10, choices=Disease)
    #: Rejected if it was ruled out.
    state = models.CharField(max_length=20, choices=State)
    #: Positive if any of its samples is, else negative if any is, else blank.
    lab_result = models.CharField(max_length=20, choices=LabResult, blank=True)
    serotype = models.CharField(max_length=200, blank=True)
    team = models.ForeignKey(Team, models.SET_NULL, null=True, db_index=False)
    farm_name = models.CharField(max_length=200, blank=True)
    first_on = models.DateField(null=True)
    last_on = models.DateField(null=True)
    #: The Monday of `first_on`.
    week = models.DateField(null=True)
    #: `closed_on`, or the day on which an imported record that nobody follows lapses.
    ended_on = models.DateField(null=True)
    #: For each day on which they changed, the totals so far: `[{"on": "2027-01-04", "sick": 2}]`.
    counts = models.JSONField(default=list)
    #: The last of those.
    counted_on = models.DateField(null=True)
    at_risk = models.IntegerField(null=True)
    sick = models.IntegerField(null=True)
    dead = models.IntegerField(null=True)
    cluster = models.ForeignKey(Cluster, models.SET_NULL, null=True, related_name="cases")

    objects: ClassVar[_CountedCases] = _CountedCases()
    all_objects = TrackedQuerySet.as_manager()
    farm_lookups = ("farm",)
    untracked_fields = frozenset({"cluster"})

    class Meta:
        # The first three hold the columns that pages filter on, so that counting reads no case.
        indexes = (
            models.Index(
                fields=(
                    *("counted", "disease", "state", "week", "first_on", "team", "latitude"),
                    *("longitude", "country", "admin1", "ended_on", "closed_on"),
                ),
                name="counting",
            ),
            models.Index(
                fields=(
                    *("counted", "first_on", "id", "disease", "state", "team", "country"),
                    *("admin1", "ended_on", "closed_on", "assignee", "farm_name", "merged_into"),
                ),
                name="case_list",
            ),
            models.Index(
                fields=(
                    *("country", "admin1", "disease", "counted", "state", "first_on", "ended_on"),
                    *("team", "counted_on", "at_risk", "sick", "dead"),
                ),
                name="case_areas",
            ),
            models.Index(fields=("due_on",), condition=Q(due_on__isnull=False), name="visits_due"),
        )

    def __str__(self) -> str:
        return f"{self.disease.upper()} case {self.pk}"

    @property
    def status(self) -> str:
        return self.status_on(None)

    def status_on(self, day: date | None) -> str:
        """Ruled out, closed, lapsed or active: at the end of a day, or with `None` now."""
        if self.state == State.REJECTED:
            return "ruled out"
        if self.closed_on and self.closed_on <= (day or date.max):
            return "closed"
        lapsed = self.ended_on and self.ended_on <= (day or timezone.localdate())
        return "lapsed" if lapsed else "active"

    def with_merged(self) -> "models.QuerySet[Case]":
        """This row and those that are part of it, all of whose follow-up its page shows."""
        return Case.all_objects.filter(Q(id=self.id) | Q(merged_into=self.id))


class Visit(Tracked):
    """A vet's examination of a herd: for a case, or else of a farm that has none."""

    case = models.ForeignKey(Case, models.CASCADE, null=True, related_name="visits")
    farm = models.ForeignKey(Farm, models.CASCADE, null=True, related_name="visits")
    visited_on = models.DateField()
    by = models.ForeignKey(User, models.PROTECT, null=True, related_name="visits")
    examined = models.IntegerField(null=True)
    # These are totals for the episode so far.
    at_risk = models.IntegerField(null=True)
    sick = models.IntegerField(null=True)
    dead = models.IntegerField(null=True)
    destroyed = models.IntegerField(null=True)
    slaughtered = models.IntegerField(null=True)
    vaccinated = models.IntegerField(null=True)
    notes = models.TextField(blank=True)

    objects = TrackedQuerySet.as_manager()
    farm_lookups = ("farm", "case__farm")

    class Meta:
        ordering = ("visited_on", "id")
        constraints = (
            models.CheckConstraint(
                condition=Q(case=None, farm__isnull=False) | Q(case__isnull=False, farm=None),
                name="visit_of_case_or_farm",
            ),
        )

    @property
    def found_well(self) -> bool:
        return self.sick == 0 and not self.dead


class Sample(Tracked):
    """A specimen and one test of it. A positive result makes its case laboratory-confirmed."""

    class Kind(models.TextChoices):
        SKIN = "skin", "Skin lump or scab"
        EPITHELIUM = "epithelium", "Epithelium or blister fluid"
        SWAB = "swab", "Swab"
        BLOOD = "blood", "Whole blood"
        SERUM = "serum", "Serum"
        OTHER = "other", "Other"

    class Test(models.TextChoices):
        PCR = "pcr", "PCR"
        ANTIGEN = "antigen", "Antigen"
        ISOLATION = "isolation", "Virus isolation"
        ANTIBODY = "antibody", "Antibodies"
        OTHER = "other", "Other"

    case = models.ForeignKey(Case, models.CASCADE, related_name="samples")
    #: The id on its tube.
    code = models.CharField(max_length=60)
    kind = models.CharField(max_length=20, choices=Kind)
    test = models.CharField(max_length=20, choices=Test)
    #: What it is tested for.
    disease = models.CharField(max_length=10, choices=Disease)
    taken_on = models.DateField()
    by = models.ForeignKey(User, models.PROTECT, null=True, related_name="samples")
    result = models.CharField(
        max_length=20, choices=LabResult, default=LabResult.AWAITED, db_index=True
    )
    result_on = models.DateField(null=True)
    serotype = models.CharField(max_length=60, blank=True)

    objects = TrackedQuerySet.as_manager()
    farm_lookups = ("case__farm",)

    class Meta:
        ordering = ("taken_on", "id")


class CaseEntry(models.Model):
    """A line of a case's history."""

    case = models.ForeignKey(Case, models.CASCADE, related_name="history")
    at = models.DateTimeField(default=timezone.now)
    by = models.ForeignKey(User, models.PROTECT, related_name="case_entries")
    summary = models.TextField()
    note = models.TextField(blank=True)

    class Meta:
        ordering = ("id",)


class Notification(models.Model):
    """Something of which a vet has been told by e-mail, so that she is told once."""

    user = models.ForeignKey(User, models.CASCADE, related_name="notifications", db_index=False)
    key = models.CharField(max_length=80)
    sent_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = (models.UniqueConstraint(fields=("user", "key"), name="notified_once"),)

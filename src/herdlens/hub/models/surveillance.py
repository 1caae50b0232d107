"""What is worked out from the reports, so that the map and the curves need not read them."""

from django.db import models

from herdlens.hub.models.people import Team
from herdlens.hub.models.reports import Disease, Farm, Report, State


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


class Case(models.Model):
    """One bout of one disease on one farm, however many reports tell of it."""

    farm = models.ForeignKey(Farm, models.CASCADE, related_name="cases")
    #: The earliest of the reports in its strongest state.
    report = models.ForeignKey(Report, models.CASCADE, related_name="+")
    team = models.ForeignKey(Team, models.PROTECT, null=True, db_index=False)
    disease = models.CharField(max_length=10, choices=Disease)
    state = models.CharField(max_length=20, choices=State)
    first_on = models.DateField(null=True, db_index=True)
    last_on = models.DateField(null=True)
    #: The Monday of `first_on`.
    week = models.DateField(null=True)
    latitude = models.FloatField(null=True)
    longitude = models.FloatField(null=True)
    cluster = models.ForeignKey(Cluster, models.SET_NULL, null=True, related_name="cases")

    class Meta:
        indexes = (
            models.Index(
                fields=("disease", "state", "week", "first_on", "team", "latitude", "longitude"),
                name="counting",
            ),
        )

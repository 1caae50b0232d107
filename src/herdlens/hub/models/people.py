"""People, teams, phones and other systems."""

from typing import Any, ClassVar, Self

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.db import models
from django.utils import timezone

from herdlens.hub.models.tracking import Tracked, TrackedQuerySet


class Role(models.TextChoices):
    REPORTER = "reporter"
    VET = "vet"
    ADMINISTRATOR = "administrator"


class User(AbstractBaseUser):
    username = models.CharField(
        "user name", max_length=60, unique=True, validators=(UnicodeUsernameValidator(),)
    )
    name = models.CharField("full name", max_length=100, blank=True)
    role = models.CharField(max_length=20, choices=Role, default=Role.REPORTER)
    is_active = models.BooleanField("may sign in", default=True)
    #: How many links to choose a password have been made. Only the latest works.
    links = models.PositiveIntegerField(default=0)
    email = models.EmailField("e-mail address", blank=True)
    email_urgent = models.BooleanField("send me urgent reports", default=False)
    #: Only this team's urgent reports, or with none every team's.
    email_team = models.ForeignKey("Team", models.SET_NULL, null=True, blank=True, related_name="+")
    email_tasks = models.BooleanField("send me the cases that are assigned to me", default=False)

    objects: ClassVar[BaseUserManager[Self]] = BaseUserManager()
    USERNAME_FIELD = "username"

    def __str__(self) -> str:
        return self.name or self.username

    @classmethod
    def normalize_username(cls, username: Any) -> Any:
        """Phones' keyboards capitalise a first letter unasked, so case does not count."""
        return str(super().normalize_username(username)).lower()

    @property
    def reviews(self) -> bool:
        return self.role != Role.REPORTER

    @property
    def administers(self) -> bool:
        return self.role == Role.ADMINISTRATOR


class Team(Tracked):
    name = models.CharField(max_length=100, unique=True)
    country = models.CharField(max_length=200, blank=True)
    admin1 = models.CharField(
        "area",
        max_length=200,
        blank=True,
        help_text="The province, region or district under which its cases are counted.",
    )

    objects = TrackedQuerySet.as_manager()
    farm_lookups = ("report__farm",)
    untracked_fields = frozenset({"name"})

    class Meta:
        ordering = ("name",)

    def __str__(self) -> str:
        return self.name


class Invitation(models.Model):
    """Lets any number of phones join a team until it expires."""

    team = models.ForeignKey(Team, models.CASCADE, related_name="invitations")
    code = models.CharField(max_length=40, unique=True)
    #: The account that gets to see the reports of the phones that join.
    reporter = models.ForeignKey(User, models.CASCADE, null=True, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()


class TokenHolder(models.Model):
    """Something that calls the API. Only its token's hash is kept."""

    token_digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(default=timezone.now)
    last_contact = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)

    class Meta:
        abstract = True


class Phone(TokenHolder):
    team = models.ForeignKey(Team, models.PROTECT, related_name="phones")
    name = models.CharField(max_length=100, blank=True)
    reporter = models.ForeignKey(
        User, models.SET_NULL, null=True, blank=True, related_name="phones"
    )
    #: The id of the model that it last said it was running.
    model = models.CharField(max_length=200, blank=True)

    def __str__(self) -> str:
        return self.name or f"Phone {self.pk}"


class ApiToken(TokenHolder):
    name = models.CharField("name of the system", max_length=100)
    may_read = models.BooleanField("may also read reports and clusters", default=False)

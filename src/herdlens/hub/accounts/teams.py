"""The pages for teams, their invitations and their phones."""

import unicodedata
from collections.abc import Iterator
from typing import Any

import segno
from django import forms
from django.contrib import messages
from django.db.models import Count, F, Max, Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone

from herdlens.hub.accounts import tokens
from herdlens.hub.models import Invitation, Phone, Team, User, write_lock
from herdlens.hub.releases import publishing
from herdlens.hub.reports import erasure
from herdlens.hub.runtime.config import current
from herdlens.hub.view_helpers import Request, paged, posted, status_of, valid


def _reporter_field(help_text: str) -> "forms.ModelChoiceField[User]":
    people = User.objects.order_by("username")
    return forms.ModelChoiceField(
        people, required=False, empty_label="No account", help_text=help_text
    )


class _TeamForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Team
        fields = ("name", "country", "admin1")

    def clean_name(self) -> str:
        """Compared here, because SQLite knows the letter case of ASCII only."""
        name: str = self.cleaned_data["name"]
        for other in Team.objects.exclude(id=self.instance.pk):
            if _fold(other.name) == _fold(name):
                raise forms.ValidationError(f"There is already a team called {other.name}.")
        return name


class _RemovalForm(forms.Form):
    successor = forms.ModelChoiceField(
        Team.objects.none(), label="Move them to", empty_label="Choose a team"
    )

    def __init__(self, data: Any, team: Team) -> None:
        super().__init__(data)
        if any(rows.exists() for rows, _ in _references(team)):
            self.fields["successor"].queryset = Team.objects.exclude(id=team.id)  # type: ignore[attr-defined]
        else:
            del self.fields["successor"]


class _InvitationForm(forms.Form):
    days = forms.IntegerField(label="Days until it expires", min_value=1, max_value=90, initial=7)
    reporter = _reporter_field("Only for an invitation that one person will use.")


class _PhoneForm(forms.ModelForm):  # type: ignore[type-arg]
    reporter = _reporter_field("This account can see the phone's reports on the hub.")

    class Meta:
        model = Phone
        fields = ("name", "team", "reporter")


def teams(request: Request) -> HttpResponse:
    form = _TeamForm(posted(request))
    if form.is_bound:
        with write_lock():
            if form.is_valid():
                return redirect("team", form.save().id)
    rows = Team.objects.annotate(
        count=Count("phones", filter=Q(phones__revoked_at=None)), last=Max("phones__last_contact")
    )
    context = {"form": form, "rows": paged(request, rows.order_by("name"))}
    return render(request, "hub/accounts/teams.html", context, status=status_of(form))


def team(request: Request, team_id: int) -> HttpResponse:
    shown = get_object_or_404(Team, id=team_id)
    form = _InvitationForm(posted(request))
    if form.is_valid():
        return redirect("invitation", tokens.invite(shown, **form.cleaned_data).id)
    phones = shown.phones.select_related("reporter")
    context = {
        "team": shown,
        "form": form,
        "renaming": _TeamForm(instance=shown),
        "invitations": shown.invitations.filter(expires_at__gt=timezone.now()).order_by("-id"),
        "rows": paged(request, phones.order_by(F("last_contact").desc(nulls_last=True), "id")),
        "model": publishing.screener().model.id,
    }
    return render(request, "hub/accounts/team.html", context, status=status_of(form))


def rename(request: Request, team_id: int) -> HttpResponse:
    form = _TeamForm(request.POST, instance=get_object_or_404(Team, id=team_id))
    with write_lock():
        valid(form)
        return redirect("team", form.save().id)


def remove(request: Request, team_id: int) -> HttpResponse:
    """Another team takes over its phones and reports, so nothing that it sent is lost."""
    with write_lock():
        shown = get_object_or_404(Team, id=team_id)
        form = _RemovalForm(posted(request), shown)
        if form.is_valid():
            for rows, field in _references(shown):
                rows.update(**{field: form.cleaned_data.get("successor")})
            shown.delete()
            messages.success(request, f"The team {shown} was removed.")
            return redirect("teams")
    context = {"team": shown, "form": form, "only_team": Team.objects.count() == 1}
    return render(request, "hub/accounts/team_confirm_delete.html", context, status=status_of(form))


def invitation(request: Request, invitation_id: int) -> HttpResponse:
    shown = get_object_or_404(Invitation, id=invitation_id, expires_at__gt=timezone.now())
    if request.method == "POST":
        shown.delete()
        messages.success(request, "The invitation was withdrawn. Phones that have joined stay.")
        return redirect("team", shown.team_id)
    link = f"{current().url}app/#/join/{shown.code}"
    code = segno.make_qr(link, error="m").svg_data_uri(scale=8, light="#fff")
    context = {"invitation": shown, "link": link, "qr": code, "secure": link.startswith("https:")}
    return render(request, "hub/accounts/invitation.html", context)


def phone(request: Request, phone_id: int) -> HttpResponse:
    shown = get_object_or_404(Phone, id=phone_id)
    form = _PhoneForm(posted(request), instance=shown)
    if form.is_valid():
        shown.save(update_fields=list(form.fields))
        messages.success(request, f"Saved {shown}.")
        return redirect("team", shown.team_id)
    return render(
        request, "hub/accounts/phone.html", {"phone": shown, "form": form}, status=status_of(form)
    )


def revoke(request: Request, phone_id: int) -> HttpResponse:
    shown = get_object_or_404(Phone, id=phone_id)
    Phone.objects.filter(id=phone_id).update(revoked_at=timezone.now())
    text = f"{shown} can send no more. Withdraw any open invitation that its user has seen."
    messages.success(request, text)
    return redirect("team", shown.team_id)


def erase(request: Request, phone_id: int) -> HttpResponse:
    shown = get_object_or_404(Phone, id=phone_id)
    if request.method == "POST":
        messages.success(request, f"Deleted. Reports removed: {erasure.erase_phone(shown)}.")
        return redirect("team", shown.team_id)
    return render(
        request, "hub/confirm_delete.html", {"what": shown, "reports": shown.reports.count()}
    )


def _references(team: Team) -> Iterator[tuple[QuerySet[Any], str]]:
    """The rows of each table that name a team, and their field. Invitations end with the team."""
    for relation in Team._meta.related_objects:
        model: Any = relation.related_model
        if model is not Invitation:
            yield model.objects.filter(**{relation.field.name: team}), relation.field.name


def _fold(name: str) -> list[str]:
    return unicodedata.normalize("NFKC", name).casefold().split()

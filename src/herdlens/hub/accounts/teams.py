"""The pages for teams, their invitations and their phones."""

import segno
from django import forms
from django.contrib import messages
from django.db.models import Count, F, Max, Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone

from herdlens.hub.accounts import tokens
from herdlens.hub.models import Invitation, Phone, Team, User
from herdlens.hub.pages import Request, paged, posted, status_of, valid
from herdlens.hub.releases import publishing
from herdlens.hub.reports import erasure
from herdlens.hub.runtime.config import current


def _reporter_field(help_text: str) -> "forms.ModelChoiceField[User]":
    people = User.objects.order_by("username")
    return forms.ModelChoiceField(
        people, required=False, empty_label="No account", help_text=help_text
    )


class _TeamForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Team
        fields = ("name",)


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
    valid(form)
    return redirect("team", form.save().id)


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

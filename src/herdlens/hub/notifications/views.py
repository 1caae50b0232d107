"""A vet's choice of e-mails, and the administrator's page for the mail server."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from herdlens.hub.models import MailServer, User, write_lock
from herdlens.hub.notifications import mail
from herdlens.hub.view_helpers import Request, posted, status_of


class _PreferencesForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = User
        fields = ("email", "email_urgent", "email_team", "email_tasks")
        labels = {"email_team": "Urgent reports from"}  # noqa: RUF012

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["email_team"].empty_label = "Every team"  # type: ignore[attr-defined]

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        if given.get("email") == "" and (given["email_urgent"] or given["email_tasks"]):
            self.add_error("email", "Give the address to send them to.")
        return given


class _ServerForm(forms.ModelForm):  # type: ignore[type-arg]
    password = forms.CharField(
        max_length=200,
        required=False,
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="Leave it blank to keep the present one. Backups hold it.",
    )

    class Meta:
        model = MailServer
        fields = ("host", "port", "security", "username", "password", "sender")

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        # A stored password is never sent to another server, or in another way.
        same = not {"host", "port", "security", "username"} & set(self.changed_data)
        if same and not given.get("password"):
            given["password"] = self.instance.password
        return given


def preferences(request: Request) -> HttpResponse:
    form = _PreferencesForm(posted(request), instance=User.objects.get(id=request.user.id))
    if form.is_valid():
        form.instance.save(update_fields=list(form.fields))
        messages.success(request, "Your choices were saved.")
        return redirect("notifications")
    context = {"form": form, "server": MailServer.objects.first()}
    return render(request, "hub/notifications/preferences.html", context, status=status_of(form))


def server(request: Request) -> HttpResponse:
    stored = MailServer.objects.first()
    form = _ServerForm(posted(request), instance=stored)
    if form.is_valid():
        with write_lock():
            MailServer.objects.exclude(id=form.save().id).delete()
            MailServer.objects.update(problem="")
        messages.success(request, "The mail server was saved.")
        return redirect("mail")
    context = {"form": form, "server": stored}
    return render(request, "hub/notifications/server.html", context, status=status_of(form))


def send_test(request: Request) -> HttpResponse:
    stored = get_object_or_404(MailServer)
    to = request.user.email or stored.sender
    problem = mail.send(stored, to, "herdlens: a test", "The hub can send e-mail.\n")
    MailServer.objects.update(problem=problem)
    if not problem:
        messages.success(request, f"The server took a test message for {to}.")
    return redirect("mail")


def remove_server(request: Request) -> HttpResponse:
    MailServer.objects.all().delete()
    messages.success(request, "The hub sends no more e-mail.")
    return redirect("mail")

"""The pages on which an administrator manages accounts."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from herdlens.hub.accounts.login import password_link
from herdlens.hub.errors import RefusedError
from herdlens.hub.models import Report, Role, User, write_lock
from herdlens.hub.reports import erasure
from herdlens.hub.view_helpers import Request, paged, posted, status_of


class UserCreateForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = User
        fields = ("username", "name", "role")


class UserUpdateForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = User
        fields = ("name", "role", "is_active")


def people(request: Request) -> HttpResponse:
    form = UserCreateForm(posted(request))
    if form.is_valid():
        form.instance.set_unusable_password()
        return new_link(request, form.save().id)
    context = {"form": form, "rows": paged(request, User.objects.order_by("username"))}
    return render(request, "hub/accounts/people.html", context, status=status_of(form))


def person(request: Request, user_id: int) -> HttpResponse:
    user = get_object_or_404(User, id=user_id)
    form = UserUpdateForm(posted(request), instance=user)
    if form.is_valid():
        with write_lock():
            form.save()
            if not User.objects.filter(role=Role.ADMINISTRATOR, is_active=True).exists():
                raise RefusedError("the hub needs one administrator who may sign in")
        messages.success(request, f"Saved {user}.")
        return redirect("queue" if user == request.user else "people")
    context = {"person": user, "form": form, "link": request.session.pop(f"link-{user_id}", None)}
    return render(request, "hub/accounts/person.html", context, status=status_of(form))


def new_link(request: Request, user_id: int) -> HttpResponse:
    request.session[f"link-{user_id}"] = password_link(get_object_or_404(User, id=user_id))
    return redirect("person", user_id)


def erase(request: Request, user_id: int) -> HttpResponse:
    reporter = get_object_or_404(User, id=user_id, role=Role.REPORTER)
    if request.method == "POST":
        messages.success(request, f"Deleted. Reports removed: {erasure.erase_reporter(reporter)}.")
        return redirect("people")
    count = Report.objects.filter(phone__reporter=reporter).count()
    context = {"what": f"{reporter}'s account and phones", "reports": count}
    return render(request, "hub/confirm_delete.html", context)

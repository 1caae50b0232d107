"""The first administrator, signing in, and passwords."""

from typing import Any

from axes.utils import reset as reset_login_attempts
from django.contrib import auth, messages
from django.contrib.auth import password_validation, views
from django.contrib.auth.forms import AuthenticationForm, BaseUserCreationForm
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse, reverse_lazy
from django.utils.http import urlsafe_base64_encode
from ninja.throttling import SimpleRateThrottle

from herdlens.errors import HerdlensError
from herdlens.hub import limits
from herdlens.hub.accounts.tokens import digest
from herdlens.hub.errors import GoneError
from herdlens.hub.middleware import problem
from herdlens.hub.models import Hub, Role, User, write_lock
from herdlens.hub.runtime.config import current
from herdlens.hub.view_helpers import posted, status_of

_BACKEND = "django.contrib.auth.backends.ModelBackend"


class AddressThrottle(SimpleRateThrottle):
    """Counts one kind of request by the address that it comes from."""

    def __init__(self, scope: str, rate: str) -> None:
        super().__init__(rate)
        self.scope = scope

    def get_cache_key(self, request: HttpRequest) -> str:
        return f"{self.scope}-{digest(str(self.get_ident(request)))}"


class SetupForm(BaseUserCreationForm):  # type: ignore[type-arg]
    class Meta:
        model = User
        fields = ("username", "name")


class LoginForm(AuthenticationForm):
    def clean_username(self) -> str:
        return str(User.normalize_username(self.cleaned_data["username"]))

    def get_invalid_login_error(self) -> ValidationError:
        return ValidationError("The user name or the password is wrong.")


class SignIn(views.LoginView):
    form_class = LoginForm
    template_name = "hub/accounts/sign_in.html"

    def post(self, request: HttpRequest, *arguments: Any, **options: Any) -> HttpResponse:
        # Axes limits guesses at one name. This limits one guess at each of many.
        if not AddressThrottle("signing-in", limits.SIGNING_IN_RATE).allow_request(request):
            return locked_out(request)
        return super().post(request, *arguments, **options)

    def get_context_data(self, **values: Any) -> dict[str, Any]:
        values |= {"unclaimed": not User.objects.exists(), "draft": self.request.POST.get("draft")}
        return super().get_context_data(**values)


class ChangePassword(views.PasswordChangeView):
    template_name = "hub/accounts/password.html"
    success_url = reverse_lazy("queue")

    def form_valid(self, form: Any) -> HttpResponse:
        messages.success(self.request, "Your password has been changed.")
        return super().form_valid(form)


class LatestOnlyTokenGenerator(PasswordResetTokenGenerator):
    def _make_hash_value(self, user: Any, timestamp: int) -> str:
        return f"{super()._make_hash_value(user, timestamp)} {user.links}"


class ChoosePassword(views.PasswordResetConfirmView):
    token_generator = LatestOnlyTokenGenerator()
    template_name = "hub/accounts/password.html"
    success_url = reverse_lazy("queue")
    post_reset_login = True
    post_reset_login_backend = _BACKEND

    def get_user(self, uidb64: str) -> Any:
        user = super().get_user(uidb64)
        return user if user and user.is_active else None

    def form_valid(self, form: Any) -> HttpResponse:
        reset_login_attempts(username=form.user.username)
        return super().form_valid(form)

    def render_to_response(self, context: dict[str, Any], **options: Any) -> HttpResponse:
        if not context["validlink"]:
            raise GoneError("this link has been used, replaced or has expired. Ask for another")
        return super().render_to_response(context, **options)


def set_up(request: HttpRequest, token: str) -> HttpResponse:
    form = SetupForm(posted(request), instance=User(role=Role.ADMINISTRATOR))
    unused = Hub.objects.filter(setup_digest=digest(token))
    if not unused.exists():
        raise GoneError("this link has been used, or the hub has since printed a newer one")
    if form.is_valid():
        with write_lock():
            if not unused.update(setup_digest=""):
                raise GoneError("this link has just been used")
            auth.login(request, form.save(), _BACKEND)
        messages.success(request, "The hub is ready. Add a team, and invite its phones.")
        return redirect("teams")
    return render(request, "hub/accounts/set_up.html", {"form": form}, status=status_of(form))


def locked_out(request: HttpRequest, *details: Any) -> HttpResponse:
    return problem(request, 429, "Too many attempts to sign in. Try again in 15 minutes.")


def password_link(user: User) -> str:
    """A link with which to choose a password. It works once, within three days."""
    user.links += 1
    user.save(update_fields=["links"])
    parts = (
        urlsafe_base64_encode(str(user.pk).encode()),
        LatestOnlyTokenGenerator().make_token(user),
    )
    return current().origin + reverse("choose-password", args=parts)


def get_user_by_name(username: str) -> User:
    """For the command line, whose user may have forgotten the name too."""
    if user := User.objects.filter(username=User.normalize_username(username)).first():
        return user
    known = User.objects.filter(role=Role.ADMINISTRATOR).values_list("username", flat=True)
    hint = f"The administrators are: {', '.join(known)}"
    if not known:
        hint = "There is no administrator yet: herdlens serve prints the link that makes one"
    raise HerdlensError(f"nobody has the user name {username}. {hint}")


def replace_password(user: User, password: str) -> None:
    """Set a password, end the user's sessions, and lift any lock-out."""
    try:
        password_validation.validate_password(password, user)
    except ValidationError as error:
        raise HerdlensError(" ".join(error.messages)) from error
    user.set_password(password)
    user.save()
    reset_login_attempts(username=user.username)

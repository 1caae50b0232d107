"""What the hub's pages share: who may open one, forms, and lists in pages."""

from collections.abc import Callable, Collection
from pathlib import PurePosixPath
from typing import Any

from django import forms
from django.contrib.auth.views import redirect_to_login
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase
from django.urls import URLPattern, is_valid_path, path, reverse

from herdlens.hub import form_drafts
from herdlens.hub.errors import RefusedError
from herdlens.hub.middleware import problem
from herdlens.hub.models import Role, User

PUBLIC = None
SIGNED_IN = tuple(Role)
VETS = (Role.VET, Role.ADMINISTRATOR)
ADMINISTRATORS = (Role.ADMINISTRATOR,)
ROWS_A_PAGE = 50
#: The names of the routes that answer GET.
_OPENABLE: set[str] = set()


class Request(HttpRequest):
    """A request from someone who has signed in."""

    user: User


def page(
    route: str,
    view: Callable[..., HttpResponseBase],
    name: str,
    roles: Collection[Role] | None,
    methods: str = "GET",
) -> URLPattern:
    """A route under /hub/. It has to say who may use it, and how."""
    allowed = methods.replace("GET", "GET HEAD").split()
    if "GET" in allowed:
        _OPENABLE.add(name)

    def checked(request: HttpRequest, **parts: Any) -> HttpResponseBase:
        if roles is not None:
            if not isinstance(request.user, User):
                if "GET" in allowed:
                    return redirect_to_login(request.get_full_path())
                if form_drafts.has_edit_form(request):
                    return form_drafts.sign_in_again(request, _page_above(request))
                return redirect_to_login(_page_above(request))
            if request.user.role not in roles:
                return problem(request, 403, "Your role does not allow this.")
        if request.method not in allowed:
            response = problem(request, 405, "This address cannot be opened in that way.")
            response["Allow"] = ", ".join(allowed)
            return response
        try:
            return view(request, **parts)
        except RefusedError as error:
            return problem(request, error.status, sentence(error))

    return path(f"hub/{route}", checked, name=name)


def with_query(request: HttpRequest, address: str) -> str:
    """An address with this request's query, which holds the filters that led here."""
    return f"{address}?{request.GET.urlencode()}" if request.GET else address


def _page_above(request: HttpRequest) -> str:
    """The page that posts to this address, which is the nearest above it that can be opened."""
    root = request.path.removesuffix(request.path_info)
    above = (f"{parent}/" for parent in PurePosixPath(request.path_info).parents)
    for address in above:
        if (match := is_valid_path(address)) and match.url_name in _OPENABLE:
            return with_query(request, root + address)
    return reverse("queue")


def posted(request: HttpRequest) -> Any:
    """A form's data, or `None` if the form is only being shown."""
    return request.POST if request.method == "POST" else None


def status_of(*shown: forms.BaseForm) -> int:
    """The status of a page that shows these forms."""
    return 422 if any(form.errors for form in shown) else 200


def valid(form: forms.BaseForm) -> dict[str, Any]:
    """The values of a form that has no page on which to show its errors."""
    if not form.is_valid():
        causes = (
            " ".join([f"{form[name].label}:"] * (name in form.fields) + list(map(str, errors)))
            for name, errors in form.errors.items()
        )
        raise RefusedError(" ".join(causes))
    return form.cleaned_data


def paged(request: HttpRequest, rows: QuerySet[Any, Any] | list[Any]) -> Page[Any]:
    """The page of a list that the address asks for."""
    return Paginator(rows, ROWS_A_PAGE).get_page(request.GET.get("page"))


def paged_by_id(
    request: HttpRequest, rows: QuerySet[Any, Any], details: QuerySet[Any, Any]
) -> Page[Any]:
    """As `paged`, for long lists. It finds the ids, which an index holds, and then `details`."""
    page = paged(request, rows.values_list("id", flat=True))
    ids = list(page)
    found = details.in_bulk(ids)
    page.object_list = [found[each] for each in ids if each in found]
    return page


def sentence(error: Exception) -> str:
    """An error's message as a page or a phone shows it."""
    text = str(error)
    first = text.split(" ")[0]  # A file's name keeps its case.
    return (text[0].upper() + text[1:] if first.isalpha() else text).removesuffix(".") + "."

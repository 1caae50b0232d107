"""Forms that save only what their user changed, and never lose what she typed."""

import json
from collections.abc import Mapping
from datetime import date, timedelta
from typing import Any, ClassVar

from django import forms
from django.forms.renderers import TemplatesSetting
from django.utils import timezone

MOST_ANIMALS = 10**9
#: Ends the name of the hidden field of an `EditForm`.
SHOWN_SUFFIX = "_shown"


class FormRenderer(TemplatesSetting):
    """Lays every form out with the hub's own templates."""

    form_template_name = "hub/includes/form.html"
    field_template_name = "hub/includes/field.html"


class DayField(forms.DateField):
    """A date that the browser asks for in the user's own way."""

    widget = forms.DateInput(format="%Y-%m-%d", attrs={"type": "date"})
    input_formats = ["%Y-%m-%d"]  # noqa: RUF012


class PastDayField(DayField):
    def validate(self, value: date | None) -> None:
        super().validate(value)
        # The hub's day is UTC's, and the user's may be a day ahead.
        if value and not date(1900, 1, 1) <= value <= timezone.localdate() + timedelta(1):
            raise forms.ValidationError("Give a date between 1900 and today.")


def text_area(label: str, help_text: str = "") -> forms.CharField:
    widget = forms.Textarea(attrs={"rows": 2, "dir": "auto"})
    return forms.CharField(
        label=label, help_text=help_text, max_length=2000, required=False, widget=widget
    )


class EditForm(forms.Form):
    """One section of a page. It lays the user's edits over what is stored now.

    A hidden field carries the values that the page was drawn with. A posted value that differs
    from those is an edit. Every other field takes its stored value, so that a colleague's change
    to it stays. A page is one `<form>`, so each post carries every section's edits, and those of
    the sections that were not saved are shown again.
    """

    #: Names the section on its page.
    section: ClassVar[str]
    use_required_attribute = False

    def __init__(
        self,
        stored: Mapping[str, Any],
        typed: Mapping[str, Any] | None = None,
        *,
        bound: bool = False,
        extra_fields: Mapping[str, forms.Field] | None = None,
    ) -> None:
        """`typed` is a post's data. It is validated only if the form is `bound`."""
        super().__init__()
        self.fields.update(extra_fields or {})
        typed, hidden = typed or {}, self.section + SHOWN_SUFFIX
        now = {self.add_prefix(name): _text(stored.get(name)) for name in self.fields}
        shown = _decoded(typed.get(hidden)) or now
        self.edits = {
            key: typed[key]
            for key in now
            if key in typed and _text(typed[key]) != shown.get(key, "")
        }
        self.shown_field = forms.HiddenInput().render(hidden, json.dumps(now, ensure_ascii=False))
        values = now | self.edits
        self.initial = {name: values[self.add_prefix(name)] for name in self.fields}
        self.is_bound, self.data = bound, values


def _text(value: Any) -> str:
    return "" if value is None else str(value).replace("\r\n", "\n").strip()


def _decoded(text: str | None) -> dict[str, Any]:
    try:
        shown = json.loads(text or "{}")
    except (ValueError, RecursionError):
        return {}
    return shown if isinstance(shown, dict) else {}


def check_place(form: forms.Form) -> None:
    """For the `clean` of a form with a latitude and a longitude."""
    place = form.cleaned_data.get("latitude"), form.cleaned_data.get("longitude")
    if not form.errors and (place.count(None) == 1 or place == (0, 0)):
        form.add_error("longitude", "Give both coordinates of a real place, or neither.")

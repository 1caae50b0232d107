"""What people and phones do to a hub that runs in the test's process."""

import io
import re
from datetime import date, timedelta
from functools import cached_property
from html.parser import HTMLParser

from django.test import Client
from pictures import encoded, picture
from running import PASSWORD, sent_report

from herdlens.hub.accounts import tokens
from herdlens.hub.exchange.importers import import_file
from herdlens.hub.models import Case, Phone, Photo, Report, Team, User


def jpeg(kind="lsd-skin", seed=0):
    return encoded(picture(seed, kind))


def ago(days):
    return str(date.today() - timedelta(days))


def near(north_km=0.0, east_km=0.0):
    """A place, by its distance from a spot on the equator."""
    return {"latitude": north_km / 111.195, "longitude": 30 + east_km / 111.195}


def client(**headers):
    return Client(headers={"Host": "localhost"} | headers)


def imported(content, name="file.csv", **options):
    data = content if isinstance(content, bytes) else content.encode()
    return import_file(io.BytesIO(data), name, **options)


def cases():
    return sorted(Case.objects.values_list("disease", "state"))


def listed(caller, query=""):
    return re.findall(r"data-row[^>]+/reports/([\w-]+)/", caller.get(f"/hub/?{query}").text)


class OpenPage(HTMLParser):
    """A page in a browser with no scripts, with the values that its fields were drawn with."""

    def __init__(self, caller, address):
        super().__init__()
        self.caller = caller
        self._show(caller.get(address))

    def press(self, text, **typed):
        assert typed.keys() <= self._names, typed.keys() - self._names
        action, own = self._buttons[text]
        return self._show(self.caller.post(action, self.fields | typed | own, follow=True))

    def _show(self, answer):
        self.text, self.fields, self._names, self._buttons = answer.text, {}, set(), {}
        self._open, self._select = (None, {}), None
        self.feed(answer.text)
        return answer

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        name, self._open = given.get("name"), (tag, given)
        self._names.add(name)
        if tag == "form":
            self._action = given.get("action")
        elif tag == "select":
            self._select = name
        elif tag == "option" and ("selected" in given or self._select not in self.fields):
            self.fields[self._select] = given["value"]
        elif tag == "input" and (
            given.get("type") not in ("radio", "checkbox") or "checked" in given
        ):
            self.fields[name] = given.get("value", "on" * ("checked" in given))

    def handle_data(self, text):
        (tag, given), self._open = self._open, (None, {})
        if tag == "textarea":
            self.fields[given["name"]] = text.removeprefix("\n")
        elif tag == "button":
            own = {given["name"]: given.get("value", "")} if "name" in given else {}
            self._buttons[text] = given.get("formaction", self._action), own


class TestPhone:
    __test__ = False

    def __init__(self, team, reporter=None):
        self.record = Phone(team=team, reporter=reporter)
        self.token = tokens.issue(self.record)
        self.client = client(Authorization=f"Bearer {self.token}")

    def put(self, report):
        return self.client.put(f"/api/v1/reports/{report['id']}", report, "application/json")

    def put_photo(self, report, data, position=0):
        address = f"/api/v1/reports/{report['id']}/photos/{report['photos'][position]['id']}"
        return self.client.put(address, data, "image/jpeg")

    def send(self, *findings, photos=(), **changes):
        report = sent_report(*findings, **changes)
        answer = self.put(report)
        assert answer.status_code == 200, answer.content
        for position, data in enumerate(photos):
            assert self.put_photo(report, data, position).status_code == 200
        return report

    def verdict(self, report):
        receipts = self.client.get("/api/v1/receipts").json()["receipts"]
        return next(receipt["verdict"] for receipt in receipts if receipt["id"] == report["id"])


class TestHub:
    __test__ = False

    def __init__(self, config):
        self.config = config
        self.team = Team.objects.create(name="North district")
        self.options = ["--data", config.folder]
        self.options += ["--database", config.database_url] if config.database_url else []

    def person(self, role, name=None):
        user = User(username=name or role, role=role)
        user.set_password(PASSWORD)
        user.save()
        signed_in = client()
        signed_in.force_login(user, "django.contrib.auth.backends.ModelBackend")
        signed_in.user = user
        return signed_in

    def new_phone(self, reporter=None):
        return TestPhone(self.team, reporter)

    @cached_property
    def phone(self):
        return self.new_phone()

    @cached_property
    def vet(self):
        return self.person("vet")

    @cached_property
    def administrator(self):
        return self.person("administrator")

    def act(self, report, action, by=None, **fields):
        """Send one of the forms on a report's page, as it stands now."""
        fields.setdefault("version", Report.objects.get(id=report["id"]).version)
        return (by or self.vet).post(f"/hub/reports/{report['id']}/{action}/", fields)

    def decide(self, report, state="vet-confirmed", disease="lsd", choices=(), **fields):
        photos = Photo.objects.filter(report=report["id"]).exclude(digest="")
        fields |= {f"choice_{p.id}": (*choices, "", "", "")[at] for at, p in enumerate(photos)}
        answer = self.act(report, "verdict", state=state, disease=disease, **fields)
        assert answer.status_code == 302, answer.text
        return report

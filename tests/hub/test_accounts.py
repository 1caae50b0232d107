"""The first administrator, signing in, teams and tokens."""

import re
from functools import partial

import pytest
from acting import client
from running import PASSWORD

from herdlens.hub.accounts import tokens
from herdlens.hub.models import ApiToken, Case, Report, Team, User, Webhook


def sign_in(name, password=PASSWORD, address="127.0.0.1"):
    fields = {"username": name, "password": password}
    return client().post("/hub/sign-in/", fields, REMOTE_ADDR=address).status_code


def test_the_first_administrators_link_works_once(hub):
    stale, link = (f"/hub/set-up/{tokens.setup_token()}/" for _ in range(2))
    fields = {"username": "Chief", "password1": PASSWORD, "password2": PASSWORD}
    assert client().post(stale, fields).status_code == 410
    weak = fields | {"password1": "password12", "password2": "password12"}
    assert "too common" in client().post(link, weak).text
    assert client().post(link, fields).status_code == 302
    assert client().post(link, fields | {"username": "second"}).status_code == 410
    assert (User.objects.get().role, tokens.setup_token()) == ("administrator", None)
    assert sign_in("CHIEF") == 302


def test_a_new_person_chooses_a_password_by_a_link(hub):
    page = hub.administrator.post("/hub/people/", {"username": "vet", "role": "vet"}, follow=True)
    again = hub.administrator.post(f"{page.request['PATH_INFO']}link/", follow=True)
    replaced, link = (re.search(r"/hub/password/\w+/[\w-]+/", p.text)[0] for p in (page, again))
    assert client().get(replaced).status_code == 410
    assert sign_in("vet", "") == 200
    newcomer = client()
    fields = {"new_password1": PASSWORD, "new_password2": PASSWORD}
    newcomer.post(newcomer.get(link)["Location"], fields)
    assert newcomer.get("/hub/map/").status_code == 200
    assert client().get(link).status_code == 410


def test_the_last_administrator_stays_one(hub):
    own = f"/hub/people/{hub.administrator.user.id}/"
    assert hub.administrator.post(own, {"role": "vet", "is_active": "on"}).status_code == 422
    assert User.objects.get().role == "administrator"


def test_a_team_can_be_renamed(hub):
    address = f"/hub/teams/{hub.team.id}/rename/"
    assert hub.administrator.post(address, {"name": ""}).status_code == 422
    assert "<bdi>Hills" in hub.administrator.post(address, {"name": "Hills"}, follow=True).text


def test_teams_cannot_differ_only_by_case(hub):
    add = partial(hub.administrator.post, "/hub/teams/")
    assert add({"name": "Équipe Sud"}).status_code == 302
    for name in ("north  DISTRICT", "équipe sud", "E\u0301quipe Sud"):
        assert "already a team called" in add({"name": name}).text
    rename = partial(hub.administrator.post, f"/hub/teams/{hub.team.id}/rename/")
    assert rename({"name": "ÉQUIPE SUD"}).status_code == 422
    assert rename({"name": "North District"}).status_code == 302


def test_a_removed_team_hands_over_its_phones_and_reports(hub):
    def remove(team, **fields):
        return hub.administrator.post(f"/hub/teams/{team.id}/delete/", fields).status_code

    report, code = hub.decide(hub.phone.send("lsd")), tokens.invite(hub.team, 1).code
    assert "no other team" in hub.administrator.get(f"/hub/teams/{hub.team.id}/delete/").text
    south, empty = Team.objects.create(name="South"), Team.objects.create(name="Empty")
    assert (remove(empty), remove(empty)) == (302, 404)
    assert remove(hub.team) == remove(hub.team, successor=hub.team.id) == 422
    assert remove(hub.team, successor=south.id) == 302
    assert Team.objects.get() == Report.objects.get().team == Case.objects.get().team == south
    assert hub.phone.verdict(report)["status"] == "vet-confirmed"
    assert join(code) == 410


def join(code):
    return client().post("/api/v1/phones", {"invitation": code}, "application/json").status_code


def test_an_invitation_may_be_typed_without_its_dashes(hub):
    code = tokens.invite(hub.team, 1).code
    for dash in ("", " ", "\N{EN DASH}", " - "):
        assert join(code.upper().replace("-", dash)) == 201
    assert join(code[:-1]) == join("---") == 410


@pytest.mark.parametrize(
    ("kind", "fields"), [("tokens", {"name": "Lab"}), ("webhooks", {"url": "http://127.0.0.1/"})]
)
def test_reloading_the_page_with_a_new_secret_makes_no_other(hub, kind, fields):
    made = hub.administrator.post(f"/hub/{kind}/", fields)
    assert made.status_code == 302
    first, reloaded = (hub.administrator.get(made["Location"]).text for _ in range(2))
    assert re.search('class="whole">(.{40,})</code>', first)[1] not in reloaded
    assert ApiToken.objects.count() + Webhook.objects.count() == 1


def test_guessing_is_limited_by_name_and_by_address(hub):
    hub.person("vet")
    assert [sign_in(name, "guess") for name in ("vet", "Vet", "VET", "vEt", "vet")][-2:] == [
        200,
        429,
    ]
    assert (sign_in("vet"), sign_in("vet", address="127.0.0.2")) == (429, 302)
    assert [sign_in(f"name{number}", "guess") for number in range(60)][-1] == 429

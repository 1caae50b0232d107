"""Every route, for every kind of caller."""

import copy
import re

from acting import client, imported, jpeg
from django.core.management import call_command
from django.db import transaction
from django.test import Client
from django.urls import get_resolver

from herdlens.hub.accounts import login, tokens
from herdlens.hub.models import (
    ApiToken,
    Batch,
    Case,
    Cluster,
    Condition,
    MailServer,
    Release,
    Sample,
    Visit,
    Webhook,
)
from herdlens.hub.reports import rescreening

ADMINISTRATORS = {"administrator"}
VETS = {"vet", *ADMINISTRATORS}
OWNERS = {"owner", *VETS}
PEOPLE = {"reporter", *OWNERS}
PHONES = {"own phone", "other phone"}
SYSTEMS = {"screening token", "reading token"}
ANYONE = {"anonymous", "revoked phone", "revoked token", "disabled vet", *PEOPLE, *PHONES, *SYSTEMS}

#: Each route's methods, and who gets past its door.
ROUTES = {
    "": ("GET POST PUT", ANYONE),
    "hub": ("GET POST PUT", ANYONE),
    "healthz": ("GET", ANYONE),
    "api/v1/": ("GET", set()),
    "api/v1/openapi.json": ("GET POST PUT", ANYONE),
    "api/v1/phones": ("POST", ANYONE),
    "api/v1/reports/<report_id>": ("PUT", PHONES),
    "api/v1/reports/<report_id>/photos/<photo_id>": ("PUT", {"own phone"}),
    "api/v1/receipts": ("GET", PHONES),
    "api/v1/screen": ("POST", SYSTEMS),
    "api/v1/cases/<report_id>": ("GET", {"reading token"}),
    "api/v1/clusters/<cluster_id>": ("GET", {"reading token"}),
    "hub/set-up/<token>/": ("GET POST", ANYONE),
    "hub/sign-in/": ("GET POST", ANYONE),
    "hub/password/<uidb64>/<token>/": ("GET POST", ANYONE),
    "hub/password/": ("GET POST", PEOPLE),
    "hub/sign-out/": ("POST", PEOPLE),
    "hub/": ("GET", PEOPLE),
    "hub/reports/<report_id>/": ("GET", OWNERS),
    "hub/reports/<report_id>/photos/<photo_id>/": ("GET", OWNERS),
    "hub/reports/<report_id>/photos/<photo_id>/heatmap/": ("GET", OWNERS),
    "hub/reports/<report_id>/verdict/": ("POST", VETS),
    "hub/reports/<report_id>/correct/": ("POST", VETS),
    "hub/reports/<report_id>/merge/": ("POST", VETS),
    "hub/reports/<report_id>/separate/": ("POST", VETS),
    "hub/today/": ("GET", VETS),
    "hub/cases/": ("GET", VETS),
    "hub/cases/<case_id>/": ("GET", VETS),
    "hub/cases/<case_id>/zones/": ("GET", VETS),
    "hub/cases/<case_id>/zones/download/": ("GET", VETS),
    "hub/visits/<record_id>/": ("GET", VETS),
    "hub/samples/<record_id>/": ("GET", VETS),
    "hub/farms/": ("GET", VETS),
    "hub/farms/new/": ("GET", VETS),
    "hub/farms/<farm_id>/": ("GET", VETS),
    "hub/sitrep/": ("GET", VETS),
    "hub/sitrep/download/": ("GET", VETS),
    "hub/export/cases/": ("GET", VETS),
    "hub/export/zones/": ("GET", VETS),
    "hub/cases/<case_id>/assign/": ("POST", VETS),
    "hub/cases/<case_id>/visits/": ("POST", VETS),
    "hub/cases/<case_id>/samples/": ("POST", VETS),
    "hub/cases/<case_id>/close/": ("POST", VETS),
    "hub/cases/<case_id>/reopen/": ("POST", VETS),
    "hub/visits/<record_id>/save/": ("POST", VETS),
    "hub/visits/<record_id>/remove/": ("POST", VETS),
    "hub/samples/<record_id>/save/": ("POST", VETS),
    "hub/samples/<record_id>/remove/": ("POST", VETS),
    "hub/farms/new/save/": ("POST", VETS),
    "hub/farms/<farm_id>/visits/": ("POST", VETS),
    "hub/notifications/": ("GET POST", VETS),
    "hub/mail/": ("GET POST", ADMINISTRATORS),
    "hub/mail/test/": ("POST", ADMINISTRATORS),
    "hub/mail/remove/": ("POST", ADMINISTRATORS),
    "hub/map/": ("GET", VETS),
    "hub/map/data/": ("GET", VETS),
    "hub/map/square/": ("GET", VETS),
    "hub/trends/": ("GET", VETS),
    "hub/clusters/": ("GET", VETS),
    "hub/import/": ("GET POST", VETS),
    "hub/import/<batch_id>/undo/": ("GET POST", VETS),
    "hub/export/": ("GET", VETS),
    "hub/export/download/": ("GET", VETS),
    "hub/people/": ("GET POST", ADMINISTRATORS),
    "hub/people/<user_id>/": ("GET POST", ADMINISTRATORS),
    "hub/people/<user_id>/link/": ("POST", ADMINISTRATORS),
    "hub/people/<user_id>/delete/": ("GET POST", ADMINISTRATORS),
    "hub/teams/": ("GET POST", ADMINISTRATORS),
    "hub/teams/<team_id>/": ("GET POST", ADMINISTRATORS),
    "hub/teams/<team_id>/rename/": ("POST", ADMINISTRATORS),
    "hub/teams/<team_id>/delete/": ("GET POST", ADMINISTRATORS),
    "hub/invitations/<invitation_id>/": ("GET POST", ADMINISTRATORS),
    "hub/phones/<phone_id>/": ("GET POST", ADMINISTRATORS),
    "hub/phones/<phone_id>/revoke/": ("POST", ADMINISTRATORS),
    "hub/phones/<phone_id>/delete/": ("GET POST", ADMINISTRATORS),
    "hub/models/": ("GET POST", ADMINISTRATORS),
    "hub/models/<release_id>/undo/": ("POST", ADMINISTRATORS),
    "hub/models/<release_id>/publish/": ("POST", ADMINISTRATORS),
    "hub/models/<release_id>/discard/": ("POST", ADMINISTRATORS),
    "hub/accuracy/": ("GET", VETS),
    "hub/conditions/": ("GET POST", VETS),
    "hub/conditions/<condition_id>/": ("GET POST", VETS),
    "hub/conditions/<condition_id>/delete/": ("POST", VETS),
    "hub/systems/": ("GET", ADMINISTRATORS),
    "hub/tokens/": ("POST", ADMINISTRATORS),
    "hub/tokens/<token_id>/": ("POST", ADMINISTRATORS),
    "hub/webhooks/": ("POST", ADMINISTRATORS),
    "hub/webhooks/<webhook_id>/ping/": ("POST", ADMINISTRATORS),
    "hub/webhooks/<webhook_id>/delete/": ("POST", ADMINISTRATORS),
    "hub/settings/": ("GET POST", ADMINISTRATORS),
    "hub/reports/<report_id>/delete/": ("GET POST", ADMINISTRATORS),
}


def routes(patterns, prefix=""):
    for pattern in patterns:
        route = prefix + re.sub(r"<\w+:", "<", str(pattern.pattern))
        yield from routes(pattern.url_patterns, route) if hasattr(pattern, "app_name") else [route]


def test_the_table_lists_every_route():
    assert sorted(routes(get_resolver().url_patterns)) == sorted(ROUTES)


def test_each_route_lets_in_only_those_listed(hub, monkeypatch):
    monkeypatch.setattr("herdlens.hub.reports.erasure.sweep", lambda: None)  # All is rolled back.
    setup = tokens.setup_token()
    callers = {"anonymous": client(), "vet": hub.vet, "administrator": hub.administrator}
    callers |= {name: hub.person("reporter", name) for name in ("owner", "reporter")}
    callers["disabled vet"] = hub.person("vet", "disabled")
    callers["disabled vet"].user.is_active = False
    callers["disabled vet"].user.save()
    phone, revoked = hub.new_phone(callers["owner"].user), hub.new_phone()
    callers |= {"own phone": phone.client, "other phone": hub.phone.client}
    hub.administrator.post(f"/hub/phones/{revoked.record.id}/revoke/")
    callers["revoked phone"] = revoked.client
    for name in (*SYSTEMS, "revoked token"):
        token = ApiToken(name=name, may_read=name != "screening token")
        callers[name] = client(Authorization=f"Bearer {tokens.issue(token)}")
    hub.administrator.post(f"/hub/tokens/{token.id}/")
    report = phone.send("lsd", photos=[jpeg()])
    rescreening.screen_waiting()
    imported("lat,lon\n1,2", disease="lsd", state="suspected")
    sizes = dict.fromkeys(("farms", "confirmed_farms", "latitude", "longitude", "radius_km"), 3)
    cluster = Cluster.objects.create(
        disease="lsd", first_on="2024-01-01", last_on="2024-01-01", **sizes
    )
    case = Case.objects.get(report=report["id"])
    Visit.objects.create(id=1, case=case, visited_on="2024-01-01")
    Sample.objects.create(id=1, case=case, taken_on="2024-01-01")
    MailServer.objects.create(host="127.0.0.1", sender="hub@example.org")
    monkeypatch.setattr("herdlens.hub.notifications.mail.send", lambda *message: "")
    ids = {
        "case_id": case.id,
        "farm_id": case.farm_id,
        "record_id": 1,
        "report_id": report["id"],
        "photo_id": report["photos"][0]["id"],
        "cluster_id": cluster.id,
        "token": setup,
        "uidb64": login.password_link(hub.vet.user).split("/")[-3],
        "batch_id": Batch.objects.get().id,
        "user_id": callers["reporter"].user.id,
        "team_id": hub.team.id,
        "invitation_id": tokens.invite(hub.team, 1).id,
        "phone_id": hub.phone.record.id,
        "release_id": Release.objects.create().id,
        "condition_id": Condition.objects.create(name="Warts", label="warts").id,
        "token_id": token.id,
        "webhook_id": Webhook.objects.create(url="http://127.0.0.1/").id,
    }
    assert callers.keys() == ANYONE
    sessions = {name: copy.deepcopy(caller.cookies) for name, caller in callers.items()}
    for route, (methods, allowed) in ROUTES.items():
        address = "/" + re.sub(r"<(\w+)>", lambda match: str(ids[match[1]]), route)
        for method in ("GET", "POST", "PUT", "DELETE")[: 4 if route.startswith("hub/") else 3]:
            let_in = set()
            for name, caller in callers.items():
                with transaction.atomic():
                    answer = caller.generic(method, address)
                    transaction.set_rollback(True)
                caller.cookies = copy.deepcopy(sessions[name])  # It may have signed out.
                assert answer.status_code < 500
                sent_to_sign_in = "sign-in/?next=" in answer.get("Location", "")
                if answer.status_code not in (401, 403, 404, 405) and not sent_to_sign_in:
                    let_in.add(name)
                else:
                    assert b"River farm" not in answer.content
            assert let_in == (allowed if method in methods else set()), (method, route)


def test_a_form_from_another_site_is_refused(hub):
    strict = Client(enforce_csrf_checks=True, headers={"Host": "localhost"})
    strict.cookies = hub.administrator.cookies
    answer = strict.post("/hub/teams/", {"name": "South"})
    assert answer.status_code == 403
    assert "reload the page" in answer.text


def test_the_migrations_match_the_models(hub, capsys):
    call_command("makemigrations", "hub", check=True, dry_run=True)
    assert "No changes detected" in capsys.readouterr().out

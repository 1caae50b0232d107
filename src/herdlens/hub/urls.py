"""The hub's routes, and who may use each. WhiteNoise answers for /app/ and /assets/."""

from django.contrib.auth.views import LogoutView
from django.urls import path
from django.views.generic import RedirectView

from herdlens.hub import middleware
from herdlens.hub.accounts import integrations, login, people, teams
from herdlens.hub.api.root import api
from herdlens.hub.cases import farm_views as farms
from herdlens.hub.cases import views as cases
from herdlens.hub.exchange import views as exchange
from herdlens.hub.notifications import views as notifications
from herdlens.hub.releases import views as releases
from herdlens.hub.review import condition_views as conditions
from herdlens.hub.review import views as review
from herdlens.hub.runtime.health import healthz
from herdlens.hub.sitrep import views as sitrep
from herdlens.hub.surveillance import views as surveillance
from herdlens.hub.view_helpers import ADMINISTRATORS, PUBLIC, SIGNED_IN, VETS, page

handler400 = middleware.bad_request
handler404 = middleware.page_not_found
handler500 = middleware.server_error


_BOTH = "GET POST"
_REPORT = "reports/<uuid:report_id>/"
_PHOTO = f"{_REPORT}photos/<uuid:photo_id>/"
_CASE, _FARM = "cases/<int:case_id>/", "farms/<uuid:farm_id>/"
_VISIT, _SAMPLE = "visits/<int:record_id>/", "samples/<int:record_id>/"
_PERSON, _PHONE = "people/<int:user_id>/", "phones/<int:phone_id>/"
_RELEASE, _CONDITION = "models/<int:release_id>/", "conditions/<int:condition_id>/"
_WEBHOOK = "webhooks/<int:webhook_id>/"
_choose_password = login.ChoosePassword.as_view()

urlpatterns = [
    path("", RedirectView.as_view(url="app/")),  # Relative, for a proxy that adds a sub-path.
    path("hub", RedirectView.as_view(url="hub/")),
    path("healthz", healthz),
    path("api/v1/", api.urls),
    page("set-up/<slug:token>/", login.set_up, "set-up", PUBLIC, _BOTH),
    page("sign-in/", login.SignIn.as_view(), "login", PUBLIC, _BOTH),
    page("password/<uidb64>/<token>/", _choose_password, "choose-password", PUBLIC, _BOTH),
    page("password/", login.ChangePassword.as_view(), "password", SIGNED_IN, _BOTH),
    page("sign-out/", LogoutView.as_view(), "logout", SIGNED_IN, "POST"),
    # These four show a reporter only their own reports.
    page("", review.queue, "queue", SIGNED_IN),
    page(_REPORT, review.report, "report", SIGNED_IN),
    page(_PHOTO, review.photo, "photo", SIGNED_IN),
    page(f"{_PHOTO}heatmap/", review.heatmap, "heatmap", SIGNED_IN),
    page(f"{_REPORT}verdict/", review.decide, "decide", VETS, "POST"),
    page(f"{_REPORT}correct/", review.correct, "correct", VETS, "POST"),
    page(f"{_REPORT}merge/", review.merge, "merge", VETS, "POST"),
    page(f"{_REPORT}separate/", review.separate, "separate", VETS, "POST"),
    page("today/", cases.today, "today", VETS),
    page("cases/", cases.case_list, "cases", VETS),
    page(_CASE, cases.case_detail, "case", VETS),
    page(f"{_CASE}assign/", cases.assign, "assign", VETS, "POST"),
    page(f"{_CASE}visits/", cases.add_visit, "add-visit", VETS, "POST"),
    page(f"{_CASE}samples/", cases.add_sample, "add-sample", VETS, "POST"),
    page(f"{_CASE}close/", cases.close, "close-case", VETS, "POST"),
    page(f"{_CASE}reopen/", cases.reopen, "reopen-case", VETS, "POST"),
    page(f"{_CASE}zones/", farms.zone_farms, "zone", VETS),
    page(f"{_CASE}zones/download/", farms.zone_download, "zone-download", VETS),
    page(_VISIT, cases.visits.show, "visit", VETS),
    page(f"{_VISIT}save/", cases.visits.save, "save-visit", VETS, "POST"),
    page(f"{_VISIT}remove/", cases.visits.remove, "remove-visit", VETS, "POST"),
    page(_SAMPLE, cases.samples.show, "sample", VETS),
    page(f"{_SAMPLE}save/", cases.samples.save, "save-sample", VETS, "POST"),
    page(f"{_SAMPLE}remove/", cases.samples.remove, "remove-sample", VETS, "POST"),
    page("farms/", farms.farm_list, "farms", VETS),
    page("farms/new/", farms.new_herd, "new-herd", VETS),
    page("farms/new/save/", farms.add_herd, "add-herd", VETS, "POST"),
    page(_FARM, farms.farm_detail, "farm", VETS),
    page(f"{_FARM}visits/", farms.add_visit, "add-farm-visit", VETS, "POST"),
    page("sitrep/", sitrep.sitrep, "sitrep", VETS),
    page("sitrep/download/", sitrep.download, "download-sitrep", VETS),
    page("notifications/", notifications.preferences, "notifications", VETS, _BOTH),
    page("map/", surveillance.case_map, "map", VETS),
    page("map/data/", surveillance.map_data, "map-data", VETS),
    page("map/square/", surveillance.map_square, "map-square", VETS),
    page("trends/", surveillance.trends, "trends", VETS),
    page("clusters/", surveillance.clusters, "clusters", VETS),
    page("import/", exchange.import_page, "import", VETS, _BOTH),
    page("import/<int:batch_id>/undo/", exchange.undo, "undo-import", VETS, _BOTH),
    page("export/", exchange.export_page, "export", VETS),
    page("export/download/", exchange.download, "download", VETS),
    page("export/cases/", exchange.download_cases, "download-cases", VETS),
    page("export/zones/", exchange.download_zones, "download-zones", VETS),
    page(f"{_REPORT}delete/", review.erase, "erase-report", ADMINISTRATORS, _BOTH),
    page("people/", people.people, "people", ADMINISTRATORS, _BOTH),
    page(_PERSON, people.person, "person", ADMINISTRATORS, _BOTH),
    page(f"{_PERSON}link/", people.new_link, "password-link", ADMINISTRATORS, "POST"),
    page(f"{_PERSON}delete/", people.erase, "erase-person", ADMINISTRATORS, _BOTH),
    page("teams/", teams.teams, "teams", ADMINISTRATORS, _BOTH),
    page("teams/<int:team_id>/", teams.team, "team", ADMINISTRATORS, _BOTH),
    page("teams/<int:team_id>/rename/", teams.rename, "rename-team", ADMINISTRATORS, "POST"),
    page("teams/<int:team_id>/delete/", teams.remove, "remove-team", ADMINISTRATORS, _BOTH),
    page("invitations/<int:invitation_id>/", teams.invitation, "invitation", ADMINISTRATORS, _BOTH),
    page(_PHONE, teams.phone, "phone", ADMINISTRATORS, _BOTH),
    page(f"{_PHONE}revoke/", teams.revoke, "revoke-phone", ADMINISTRATORS, "POST"),
    page(f"{_PHONE}delete/", teams.erase, "erase-phone", ADMINISTRATORS, _BOTH),
    page("models/", releases.models, "models", ADMINISTRATORS, _BOTH),
    page(f"{_RELEASE}undo/", releases.roll_back, "roll-back", ADMINISTRATORS, "POST"),
    page(f"{_RELEASE}publish/", releases.publish_anyway, "publish-model", ADMINISTRATORS, "POST"),
    page(f"{_RELEASE}discard/", releases.discard, "discard-model", ADMINISTRATORS, "POST"),
    page("accuracy/", releases.model_accuracy, "accuracy", VETS),
    page("conditions/", conditions.condition_list, "conditions", VETS, _BOTH),
    page(_CONDITION, conditions.edit, "condition", VETS, _BOTH),
    page(f"{_CONDITION}delete/", conditions.delete, "remove-condition", VETS, "POST"),
    page("systems/", integrations.systems, "systems", ADMINISTRATORS),
    page("tokens/", integrations.add_token, "add-token", ADMINISTRATORS, "POST"),
    page(
        "tokens/<int:token_id>/", integrations.revoke_token, "revoke-token", ADMINISTRATORS, "POST"
    ),
    page("webhooks/", integrations.add_webhook, "add-webhook", ADMINISTRATORS, "POST"),
    page(f"{_WEBHOOK}ping/", integrations.ping_webhook, "ping-webhook", ADMINISTRATORS, "POST"),
    page(
        f"{_WEBHOOK}delete/", integrations.remove_webhook, "remove-webhook", ADMINISTRATORS, "POST"
    ),
    page("mail/", notifications.server, "mail", ADMINISTRATORS, _BOTH),
    page("mail/test/", notifications.send_test, "test-mail", ADMINISTRATORS, "POST"),
    page("mail/remove/", notifications.remove_server, "remove-mail", ADMINISTRATORS, "POST"),
    page("settings/", surveillance.settings, "settings", ADMINISTRATORS, _BOTH),
]

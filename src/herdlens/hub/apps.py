"""Connects the hub's layers, so that a lower one need not import a higher one."""

from django.apps import AppConfig
from django.contrib.auth.signals import user_logged_in
from django.db.models.signals import post_migrate


class HubConfig(AppConfig):
    name = "herdlens.hub"

    def ready(self) -> None:
        from herdlens.hub import form_drafts
        from herdlens.hub.cases import derivation
        from herdlens.hub.models.tracking import farms_changed
        from herdlens.hub.surveillance import events

        user_logged_in.connect(form_drafts.on_signed_in)
        farms_changed.connect(derivation.on_farms_changed)
        post_migrate.connect(derivation.on_migrated, sender=self)
        derivation.case_raised.connect(events.on_case_raised)

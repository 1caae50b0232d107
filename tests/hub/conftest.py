"""Each test that asks for `hub` runs twice: on SQLite, and on a real PostgreSQL."""

import os
import shutil
import tempfile
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest
from django.core.management import call_command
from django.db import connections, transaction
from django.test import override_settings
from running import new_database, postgres, postgres_programs

from herdlens.hub.runtime import folder
from herdlens.hub.runtime.config import Config, start_django

# Test modules import models, which need Django to be set up. No test uses this folder.
_UNUSED = tempfile.TemporaryDirectory()
start_django(Config(folder=Path(_UNUSED.name)))


@contextmanager
def switched_to(config):
    """Point this process's Django at another hub."""
    settings = config.django_settings()
    database = connections.configure_settings(settings.pop("DATABASES"))["default"]
    connections["default"].close()
    del connections["default"]
    connections.settings["default"] = database
    fast = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    with override_settings(**settings, PASSWORD_HASHERS=fast):
        yield
    connections["default"].close()


def start_afresh():
    """Empty the tables, which is much quicker than making a PostgreSQL database."""
    from herdlens.hub.models import Hub

    identity = Hub.objects.get().identity
    with transaction.atomic(), connections["default"].cursor() as cursor:
        for table in connections["default"].introspection.django_table_names():
            cursor.execute(f"DELETE FROM {table}")
        Hub.objects.create(identity=identity)


@pytest.fixture
def switch_to():
    return switched_to


@pytest.fixture(scope="session")
def postgres_server():
    programs = postgres_programs()
    if programs is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed")
    with postgres(programs) as url:
        yield url


@pytest.fixture(scope="session", params=["sqlite", "postgresql"])
def migrated(request, tmp_path_factory):
    """An empty hub, for each test to copy."""
    server = request.param == "postgresql" and request.getfixturevalue("postgres_server")
    url = new_database(server) if server else None
    config = Config(folder=tmp_path_factory.mktemp("empty"), database_url=url)
    folder.prepare(config)
    config.secret_file.write_text("Only for tests.")
    with switched_to(config):
        from herdlens.hub.models import Hub

        call_command("migrate", verbosity=0)
        folder.pair(config, Hub.objects.create().identity)
    return config


@pytest.fixture
def hub(migrated, tmp_path, toy_model):
    """A hub of the test's own, in this process."""
    from acting import TestHub

    shutil.copytree(migrated.folder, tmp_path / "hub")
    config = replace(migrated, folder=tmp_path / "hub", model=toy_model)
    with switched_to(config):
        if config.database_url:
            start_afresh()
        yield TestHub(config)

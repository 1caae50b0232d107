"""How one hub is set up, and the Django settings that follow from that."""

import secrets
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import dj_database_url
import django
from django.conf import settings

from herdlens.errors import HerdlensError
from herdlens.hub import settings as fixed_settings


@dataclass(frozen=True, kw_only=True)
class Config:
    """What the command line decides. Worker processes get a copy."""

    folder: Path
    #: A PostgreSQL URL. Without one, the database is a SQLite file in the folder.
    database_url: str | None = field(default=None, repr=False)
    #: The address in links and invitations. A request's Host header never decides it.
    url: str = "http://127.0.0.1:8000/"
    #: The one address whose X-Forwarded headers are believed.
    proxy: str | None = None
    #: The file that --model names.
    model: Path | None = None

    @property
    def prefix(self) -> str:
        """The path under which a proxy shows the hub, with no slash at its end."""
        return urlsplit(self.url).path.rstrip("/")

    @property
    def origin(self) -> str:
        return self.url.removesuffix(f"{self.prefix}/")

    @property
    def sqlite_file(self) -> Path:
        return self.folder / "hub.sqlite3"

    @property
    def secret_file(self) -> Path:
        return self.folder / "secret"

    @property
    def start_model_file(self) -> Path:
        """A copy of the model that the hub was last started with, for backups."""
        return self.folder / "models" / "start.onnx"

    @property
    def restored_model_file(self) -> Path:
        """That copy, in a restored hub. It stands in for the built-in model."""
        return self.folder / "models" / "restored.onnx"

    @property
    def default_model(self) -> Path | None:
        """The phones' model while none is published. `None` is the built-in one."""
        restored = self.restored_model_file
        return self.model or (restored if restored.exists() else None)

    def django_settings(self) -> dict[str, Any]:
        """The settings that differ from hub to hub."""
        secure = self.url.startswith("https:")
        known = self.secret_file.is_file()  # A restore brings its own.
        cache = "django.core.cache.backends.filebased.FileBasedCache"  # Workers share it.
        return {
            "HUB": self,
            "SECRET_KEY": self.secret_file.read_text() if known else secrets.token_urlsafe(),
            "DATABASES": {"default": self.database() | {"CONN_MAX_AGE": 600}},
            "CACHES": {"default": {"BACKEND": cache, "LOCATION": self.folder / "cache"}},
            "CSRF_TRUSTED_ORIGINS": [self.origin],
            "CSRF_COOKIE_PATH": f"{self.prefix}/hub/",
            "CSRF_COOKIE_SECURE": secure,
            "SESSION_COOKIE_PATH": f"{self.prefix}/hub/",
            "SESSION_COOKIE_SECURE": secure,
        }

    def database(self) -> dict[str, Any]:
        """Django's description of the database."""
        if self.database_url is None:
            pragmas = ("journal_mode=WAL", "synchronous=FULL", "fullfsync=ON", "secure_delete=ON")
            options = {
                "init_command": ";".join(f"PRAGMA {pragma}" for pragma in pragmas),
                "transaction_mode": "IMMEDIATE",
                "timeout": 40,
            }
            engine = "django.db.backends.sqlite3"
            return {"ENGINE": engine, "NAME": self.sqlite_file, "OPTIONS": options}
        try:
            parsed = dict(dj_database_url.parse(self.database_url, conn_health_checks=True))
        except ValueError:
            parsed = {}
        if parsed.get("ENGINE") != "django.db.backends.postgresql" or not parsed["NAME"]:
            # The URL is not repeated, as it may hold a password.
            raise HerdlensError(
                "the database URL must be like postgresql://USER:PASSWORD@HOST/NAME"
            )
        return parsed


def start_django(config: Config) -> None:
    """Set Django up, once in a process. Modules that use models are imported after this."""
    fixed = {name: value for name, value in vars(fixed_settings).items() if name.isupper()}
    settings.configure(**fixed | config.django_settings())
    django.setup()


def current() -> Config:
    """The setup of the hub that this process runs."""
    config: Config = settings.HUB
    return config

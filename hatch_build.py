"""Builds the phone app and the hub's scripts into the wheel. Without Node.js, it has neither."""

import shutil
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class PhoneAppHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # A build from another day must not end up in this wheel.
        for built in ("assets", "bundle"):
            shutil.rmtree(Path(self.root, "src/herdlens/hub", built), ignore_errors=True)
        npm = shutil.which("npm")
        if npm is None:
            self.app.display_warning("npm was not found, so the phone app was not built.")
            return
        try:
            for arguments in (["ci", "--include=dev"], ["run", "build"]):
                subprocess.run([npm, *arguments], cwd=Path(self.root, "web"), check=True)
        except subprocess.CalledProcessError as error:  # Screening must install all the same.
            self.app.display_warning(f"The phone app was not built: {error}")

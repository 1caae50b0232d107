"""Schemathesis, against a running hub."""

import os
import re
import subprocess
import sys

from running import RunningHub

from herdlens.hub.accounts import tokens
from herdlens.hub.models import ApiToken, Report

HOOKS = """
import re, uuid, schemathesis

@schemathesis.hook
def before_call(context, case, kwargs):
    if isinstance(case.body, dict) and re.fullmatch("[0-9a-f-]{36}", str(case.body.get("id"))):
        case.path_parameters = {**case.path_parameters, "report_id": str(uuid.uuid4())}
        case.body = {**case.body, "id": case.path_parameters["report_id"]}
"""


def test_schemathesis_finds_no_server_error(hub, tmp_path):
    # One token for both kinds of caller, so that a single run gets into every operation.
    ApiToken.objects.create(token_digest=tokens.digest(hub.phone.token), may_read=True)
    report = hub.phone.send("lsd")
    # A report gets stored only if its id is the one in the address.
    (tmp_path / "hooks.py").write_text(HOOKS)
    checks = "not_a_server_error,response_schema_conformance,status_code_conformance"
    examples = os.environ.get("HERDLENS_API_EXAMPLES", "15")
    with RunningHub(hub.config.folder, *hub.options[2:], "--model", hub.config.model) as running:
        line = [
            sys.executable,
            "-m",
            "schemathesis.cli",
            "run",
            f"{running.url}api/v1/openapi.json",
        ]
        line += ["--checks", checks, "--phases", "coverage,fuzzing", "--max-examples", examples]
        line += ["--header", f"Authorization: Bearer {hub.phone.token}", "--seed", "0"]
        hooked = os.environ | {"SCHEMATHESIS_HOOKS": "hooks"}
        done = subprocess.run(line, cwd=tmp_path, env=hooked, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"Tested: 7\b", done.stdout), done.stdout
    assert Report.objects.exclude(id=report["id"]).exists()

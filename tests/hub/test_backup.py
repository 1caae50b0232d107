"""Backups, restores and the other outputs of `herdlens hub`, with kills and full disks."""

import json
import os
import resource
import signal
import subprocess
import sys
import zipfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from acting import client, jpeg
from running import RunningHub, Visitor, command, new_database, sent_report

from herdlens.errors import OutputError
from herdlens.hub.releases import publishing
from herdlens.hub.runtime import backup, folder
from herdlens.hub.runtime.outputs import new_file, new_folder

STORED = Path(__file__).parent / "stored" / "backup-v1.zip"
#: Runs `herdlens`, and kills it as it is about to store its first rows.
KILLED = """
import os, signal, django.db.models, herdlens.cli
django.db.models.QuerySet.bulk_create = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
herdlens.cli.main()
"""


@contextmanager
def full_disk(file_bytes):
    """No file of this process or its children can grow past this size."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (file_bytes, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_backup_restores_to_the_other_database(hub, tmp_path, postgres_server):
    report = hub.decide(hub.phone.send("lsd", photos=[jpeg()], notes="Ng'ombe ✓"), message="Wait.")
    photo = f"hub/reports/{report['id']}/photos/{report['photos'][0]['id']}/"
    file, other = tmp_path / "backup.zip", ["--data", tmp_path / "restored"]
    other += [] if hub.config.database_url else ["--database", new_database(postgres_server)]
    publishing.start()
    assert command("hub", "backup", "--output", file, *hub.options).returncode == 0
    assert file.stat().st_mode & 0o077 == 0
    assert "already holds a hub" in command("hub", "restore", file, *hub.options).stderr
    if hub.config.database_url:
        into_used = command("hub", "restore", file, *hub.options, "--data", tmp_path / "new")
        assert "database already holds a hub" in into_used.stderr
        forgotten = command("serve", "--port", 0, *hub.options[:2])
        assert "its records are in PostgreSQL" in forgotten.stderr
    assert command("hub", "restore", file, *other).returncode == 0
    assert command("hub", "password", "Vet", *other, typed="a quite new password\n").returncode == 0

    with RunningHub(*other[1:]) as restored:
        assert f"Model: {publishing.screener().model.id}" in restored.said  # It was a --model.
        vet = Visitor(restored.url)
        assert (
            vet.post("hub/sign-in/", username="vet", password="a quite new password").status == 302
        )
        export = "hub/export/download/?format=csv"
        for path in (photo, export):
            assert vet.ask(path).data == hub.vet.get(f"/{path}").getvalue()
        phone, new = (
            Visitor(restored.url, Authorization=f"Bearer {hub.phone.token}"),
            sent_report("lsd"),
        )
        for sent, verdict in ((report, hub.phone.verdict(report)), (new, None)):
            assert (
                phone.ask(f"api/v1/reports/{sent['id']}", "PUT", json=sent).json()["verdict"]
                == verdict
            )


def test_a_stored_backup_restores_and_the_commands_work_on_it(tmp_path):
    def hub(*arguments):
        return command("hub", *arguments, "--data", tmp_path / "hub")

    assert hub("restore", STORED).returncode == 0
    (tmp_path / "in.csv").write_text("lat,lon,date\n1,2,03/04/2020\n1,200,03/04/2020\n")
    options = ("--disease", "fmd", "--state", "suspected", "--dates", "month-first")
    done = hub("import", tmp_path / "in.csv", *options)
    assert (done.returncode, "Line 3: latitude 1 and longitude 200" in done.stdout) == (1, True)
    assert "left alone" in hub("export", "--output", tmp_path / "in.csv").stderr
    draft = tmp_path / ".out.geojson.0123456789ab.part"  # As a killed export leaves it.
    draft.touch()
    os.utime(draft, (0, 0))
    for _ in range(2):
        assert hub("export", "--output", tmp_path / "out.geojson").returncode == 0
    assert not draft.exists()
    rows = [f["properties"] for f in json.loads((tmp_path / "out.geojson").read_text())["features"]]
    assert {(row["state"], row["disease"], row["observed_on"]) for row in rows} == {
        ("suspected", "fmd", "2020-03-04"),
        ("vet-confirmed", "lsd", "2024-05-06"),
    }
    hub("collection", "--output", tmp_path / "photos")
    assert len(list(tmp_path.glob("photos/lsd-skin/*.jpg"))) == 1


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_an_unfinished_restore_is_not_served_and_can_be_run_again(database, tmp_path, request):
    options = ["--data", tmp_path]
    if database == "postgresql":
        options += ["--database", new_database(request.getfixturevalue("postgres_server"))]
    restore = ["hub", "restore", STORED, *options]
    if database == "sqlite":
        with full_disk(50_000):
            failed = command(*restore)
        assert (failed.returncode, "Traceback" in failed.stderr) == (2, False)
        assert not [*tmp_path.glob("photos/*/*"), *tmp_path.glob("hub.sqlite3*")]
    killed = subprocess.run([sys.executable, "-c", KILLED, *restore])
    assert killed.returncode == -signal.SIGKILL
    assert "restore again" in " ".join(command("serve", "--port", 0, *options).stderr.split())
    assert command(*restore).returncode == 0
    assert command("hub", "export", "--output", tmp_path / "all.csv", *options).returncode == 0
    assert "vet-confirmed" in (tmp_path / "all.csv").read_text()


def test_a_restore_leaves_alone_a_hub_that_has_lost_its_pairing_file(hub):
    hub.phone.send("lsd", photos=[jpeg()])
    (hub.config.folder / folder.PAIRING).unlink()
    with pytest.raises(OutputError, match="already holds a hub"):
        backup.restore(STORED, hub.config)
    assert len(list(hub.config.folder.glob("photos/*/*"))) == 1


def test_of_two_backups_to_one_name_the_later_fails(hub, tmp_path):
    path = tmp_path / "backups" / "monday.zip"
    with pytest.raises(OutputError, match="left alone"), new_file(path):
        backup.back_up(path)
    assert (list(path.parent.iterdir()), zipfile.ZipFile(path).testzip()) == ([path], None)


def test_a_full_disk_leaves_no_half_of_a_collection(tmp_path):
    with (
        pytest.raises(OutputError, match=r"cannot write .*photos: File too large"),
        new_folder(tmp_path / "photos") as draft,
        full_disk(10),
    ):
        (draft / "cow.jpg").write_bytes(jpeg())
    assert not any(tmp_path.iterdir())


def test_what_a_killed_command_left_is_removed_by_the_next(tmp_path):
    script = f"""
import os, pathlib
from herdlens.hub.runtime.outputs import new_file
with new_file(pathlib.Path({str(tmp_path)!r}, "monday.zip")): os._exit(0)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert len(list(tmp_path.iterdir())) == 1
    (tmp_path / "download.part").touch()
    with new_file(tmp_path / "tuesday.zip"):
        pass
    assert {path.name for path in tmp_path.iterdir()} == {"tuesday.zip", "download.part"}


def test_healthz_fails_on_a_full_disk(hub):
    with full_disk(100_000):
        answer = client().get("/healthz")
    assert (answer.status_code, "data folder cannot be" in answer.json()["detail"]) == (503, True)
    assert client().get("/healthz").status_code == 200

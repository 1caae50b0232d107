"""A hub of the first release, in which vets had merged reports, opens whole."""

from pathlib import Path

from acting import client
from django.core.management import call_command
from running import command, new_database

from herdlens.hub.models import Case, Cluster, Hub, Photo, Report
from herdlens.hub.runtime.config import Config
from herdlens.hub.surveillance import clusters

#: Made through the pages of commit 79c5ca7. Each "part" was merged into the "lead" before it.
BACKUP = Path(__file__).parent / "stored" / "backup-v1-merges.zip"
REPORTS = {
    # The FMD report had turned its lead into one.
    "lsd lead": ("unreviewed", "lsd", "", True),
    "fmd part": ("unreviewed", "fmd", "", True),
    # Both had verdicts, and saving the lead's again had wiped both messages.
    "proved lead": ("lab-confirmed", "lsd", "", False),
    "proved part": ("lab-confirmed", "lsd", "For the part.", False),
    # The merge had rejected a report that no vet had judged.
    "rejected lead": ("rejected", "lsd", "Bites.", True),
    "buried part": ("unreviewed", "fmd", "", True),
    # The verdict was given after the merge, with both in view.
    "placeless lead": ("vet-confirmed", "lsd", "For both.", False),
    "shared part": ("vet-confirmed", "lsd", "For both.", False),
    # The vet merged it into a case of the same disease.
    "earlier lead": ("suspected", "lsd", "", False),
    "later part": ("suspected", "lsd", "", False),
    "sick herd": ("unreviewed", "", "", True),
    "slip": ("unreviewed", "lsd", "", True),
    **{f"listed {n}": ("vet-confirmed", "lsd", "", False) for n in range(3)},
    "listed lead": ("unreviewed", "lsd", "", True),
    "listed part": ("unreviewed", "fmd", "", True),
}


def test_a_released_hub_with_merges_carries_over(migrated, request, tmp_path, switch_to):
    url = migrated.database_url and new_database(request.getfixturevalue("postgres_server"))
    database = ["--database", url] if url else []
    restored = command("hub", "restore", BACKUP, "--data", tmp_path / "hub", *database)
    assert restored.returncode == 0, restored.stderr
    with switch_to(Config(folder=tmp_path / "hub", database_url=url)):
        call_command("migrate", verbosity=0)
        found = {report.farm_name: report for report in Report.objects.all()}
        assert {n: (r.state, r.disease, r.message, r.waiting) for n, r in found.items()} == REPORTS
        assert all(bool(r.merged_into) == name.endswith("part") for name, r in found.items())
        assert sorted(Case.objects.values_list("farm_name", "disease", "state")) == [
            ("earlier lead", "lsd", "suspected"),
            *((f"listed {n}", "lsd", "vet-confirmed") for n in range(3)),
            ("listed lead", "fmd", "unreviewed"),
            ("listed lead", "lsd", "unreviewed"),
            ("lsd lead", "fmd", "unreviewed"),
            ("lsd lead", "lsd", "unreviewed"),
            ("placeless lead", "lsd", "vet-confirmed"),
            ("proved lead", "lsd", "lab-confirmed"),
            ("rejected lead", "fmd", "unreviewed"),
            ("slip", "lsd", "unreviewed"),
        ]
        placeless, listed = found["placeless lead"], found["listed 0"].case
        assert (placeless.place, placeless.case.place) == (None, (7.5, 31))
        assert (listed.country, listed.admin1, listed.sick) == ("Albania", "Diber", 3)
        assert (found["sick herd"].concern, found["slip"].case.dead) == ("call-vet", None)
        assert found["shared part"].reviewed_by.username == "vet"
        assert Photo.objects.exclude(label="").get().report == found["proved part"]
        assert not Hub.objects.get().cases_outdated
        clusters.refresh()
        assert list(Cluster.objects.values_list("id", "farms")) == [(1, 3)]

        receipts = client(Authorization="Bearer stored-phone").get("/api/v1/receipts").json()
        verdicts = {receipt["id"]: receipt["verdict"] for receipt in receipts["receipts"]}
        assert len(verdicts) == 12
        assert verdicts[str(found["buried part"].id)] is None
        assert verdicts[str(found["shared part"].id)]["message"] == "For both."

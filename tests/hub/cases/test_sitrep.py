"""The situation report, against totals that were worked out by hand."""

import io
import re
from datetime import date

import pytest
from acting import imported
from python_calamine import CalamineWorkbook
from running import command

from herdlens.hub.models import Case

#: 6 to 12 May 2024 is a week from Monday to Sunday.
ROWS = """\
farm,lat,lon,date,disease,state,country,admin1,at_risk,cases,deaths
Old,0.1,35.1,2024-04-20,LSD,confirmed,Kenya,Nandi,40,4,0
Ended,0.2,35.2,2024-04-25,LSD,confirmed,Kenya,Nandi,10,3,1
=New,0.3,35.3,2024-05-06,LSD,suspected,Kenya,Nandi,25,2,
Bare,,,2024-05-12,FMD,confirmed,Kenya,Kisumu,,,
Lapsed,0.5,35.5,2024-01-01,FMD,confirmed,Kenya,Kisumu,99,9,9
Later,0.6,35.6,2024-05-13,FMD,confirmed,Kenya,Kisumu,99,9,9
Unseen,0.7,35.7,2024-05-08,FMD,unreviewed,Kenya,Kisumu,99,9,9
Denied,0.8,35.8,2024-05-08,FMD,rejected,Kenya,Kisumu,99,9,9
Abroad,0.9,33.9,2024-05-08,FMD,confirmed,Uganda,Tororo,7,7,0
"""


@pytest.fixture
def outbreak(hub):
    imported(ROWS)
    for farm, action, fields in (
        ("Old", "visits", {"visited_on": "2024-05-10", "sick": 9, "dead": 2}),
        ("Old", "visits", {"visited_on": "2024-05-20", "sick": 20, "dead": 6}),
        ("Old", "close", {"closed_on": "2024-05-30"}),
        ("Ended", "close", {"closed_on": "2024-05-09"}),
    ):
        case = Case.objects.get(farm_name=farm)
        assert hub.vet.post(f"/hub/cases/{case.id}/{action}/", fields).status_code == 302


def sheets(content):
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    return {name: book.get_sheet_by_name(name).to_python() for name in book.sheet_names}


def test_a_past_week_has_the_figures_of_that_week(hub, outbreak):
    query = "period=week&day=2024-05-08&country=Kenya"
    book = sheets(hub.vet.get(f"/hub/sitrep/download/?{query}&format=xlsx").getvalue())
    assert book["By area"] == [
        [
            "country",
            "admin1",
            "disease",
            "new",
            "active",
            "closed",
            "confirmed",
            "at_risk",
            "sick",
            "dead",
        ],
        ["Kenya", "Kisumu", "fmd", 1, 1, 0, 1, "", "", ""],
        ["Kenya", "Nandi", "lsd", 1, 2, 1, 2, 40 + 10 + 25, 9 + 3 + 2, 2 + 1],
    ]
    assert (
        dict(book["Summary"]).items()
        >= {"To": date(2024, 5, 12), "Left out: unreviewed": 1}.items()
    )
    rows = [dict(zip(book["Outbreaks"][0], row, strict=True)) for row in book["Outbreaks"][1:]]
    assert [(r["farm"], r["new"], r["case_status"], r["herd_sick"]) for r in rows] == [
        ("Bare", True, "active", ""),
        ("=New", True, "active", 2),
        ("Ended", False, "closed", 3),
        ("Old", False, "active", 9),
    ]
    assert "callback_number" not in rows[0]
    assert sum(row[2] for row in book["Daily"][1:]) == 4

    page = hub.vet.get(f"/hub/sitrep/?{query}").text
    assert re.findall(r"<dd>(\d+)</dd>", page) == ["2", "3", "1", "75", "14", "3"]
    assert (page.count('class="marker'), page.count('class="zone ')) == (3, 2)
    assert "6 May 2024: 1 suspected" in page
    one_day = hub.vet.get("/hub/sitrep/?day=2024-05-08").text
    assert re.findall(r"<dd>(\d+)</dd>", one_day) == ["1", "4", "0", "82", "16", "1"]


def test_the_commands_write_the_report_and_the_cases(hub, outbreak, tmp_path):
    if hub.config.database_url:
        pytest.skip("The commands are the same on either database.")
    page, cases = tmp_path / "week.html", tmp_path / "cases.xlsx"
    done = command("hub", "sitrep", "--week", "--day", "2024-05-08", "-o", page, *hub.options)
    assert done.returncode == 0, done.stderr
    text = page.read_text(encoding="utf-8")
    assert re.findall(r"<dd>(\d+)</dd>", text) == ["3", "4", "1", "82", "21", "3"]
    assert not re.search(r"<script|(src|href)=", text)
    export = ("hub", "export", "--cases", "-o", cases, *hub.options, "--country")
    assert "Kenya, Uganda" in command(*export, "Kenia").stderr
    assert command(*export, "Kenya").returncode == 0
    assert len(sheets(cases.read_bytes())["Cases"]) == 1 + 7

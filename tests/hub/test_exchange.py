"""Files in and out."""

import csv
import io
import json
import zipfile
from datetime import date

import pytest
from acting import cases, imported, jpeg, near
from django.core.files.uploadedfile import SimpleUploadedFile
from hypothesis import given
from hypothesis import strategies as st
from running import sent_report

from herdlens.dataset.collection import read_collection
from herdlens.dataset.duplicates.groups import related
from herdlens.hub.errors import RefusedError
from herdlens.hub.exchange import dates, records, tables
from herdlens.hub.models import Batch, Case, Report
from herdlens.hub.surveillance import clusters
from herdlens.screening.batch import result_files
from herdlens.screening.batch.result_files import Format

EMPRES = """\
Id,latitude,longitude,localityName,observationDate,reportingDate,status,disease,sumAtRisk
1,41.5,20.25,Upper village,03/08/2016,16/08/2016,Confirmed,Lumpy skin disease,1283
2,0,0,"Ford, east",,09/08/2016,Denied,Foot and mouth disease,
"""
POINT = {"type": "Feature", "geometry": {"type": "Point", "coordinates": [20.25, 41.5]}}
GEOJSON = json.dumps({"features": [POINT | {"properties": {"date": "2016-08-03"}}] * 2}, indent=1)


def read(content, order=None):
    rows = list(tables.read_rows(content if isinstance(content, bytes) else content.encode()))
    reader = records.Reader(order or dates.order_of(rows), "lsd", "suspected")
    reports = [reader.report(row.cells) for row in rows if not row.problem]
    return [(r.id, r.state, r.disease, r.observed_on, r.place, r.details["herd"]) for r in reports]


def download(hub, query):
    return hub.vet.get(f"/hub/export/download/?{query}").getvalue()


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + EMPRES.replace("\n", "\r\n"),
        "sep=;\nOutbreaks\n\n" + EMPRES.replace(",", ";").replace(".", ",") + ";;;;;;;;\n",
        EMPRES.replace("1283", '"1,283"').replace("03/08/2016", "3/8/16 0:00"),
        EMPRES.replace("03/08", "8/3").replace("16/08", "8/16").replace("09/08", "8/9"),
        EMPRES.replace("03/08/2016", "03-Aug-16").replace("observationDate", "Observation Date"),
        EMPRES.replace("16/08", "11/08"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(saved):
    assert read(saved) == read(EMPRES)
    assert read(saved)[0][3:] == (date(2016, 8, 3), (41.5, 20.25), {"total": 1283})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("lat,lon,date\n1,2,03/04/2020", "03/04/2020 on line 2 has the day or the month first"),
        ("lat,lon,date\n1,2,13/04/2020\n1,2,04/13/2020", "dates are mixed"),
        ("lat,lon,date\n1,2,42598", "plain number"),
        ("lat,lon,date\n1,2,May 2020", "not a whole date"),
        ('lat,lon,farm\n1,2,"Open\n3,4,Next', "line 2 is not valid CSV"),
        ("lat,lon,cases\ndeg,deg,head", "not a count"),
        ("lat,lon,note\n,,In total", "no place, date or name"),
        ("path,finding,latitude,longitude\nTotal,,1,2", "one of the findings"),
        ("a,b\n1,2", "no header"),
        ("lat,lon,disease\n1,2,Pseudo-lumpy skin disease", "another disease"),
        ('lat,lon,disease\n1,2,"Hand, foot and mouth disease"', "another disease"),
        (EMPRES.encode("utf-16"), "not UTF-8"),
        (GEOJSON[:-40], "not valid JSON"),
        ('{"crs": "EPSG:3857", "features": []}', "EPSG:4326"),
    ],
)
def test_a_file_that_could_be_misread_is_explained(content, cause):
    with pytest.raises(RefusedError, match=cause):
        read(content)


@given(
    st.sampled_from(
        [EMPRES, GEOJSON, "path,finding,confidence,taken_at\na,lsd,0.9,2020-01-01T10:00"]
    ),
    st.lists(
        st.tuples(
            st.floats(0, 1), st.integers(0, 6), st.text(max_size=4) | st.text('",;\n\r[]{}09/-e')
        )
    ),
)
def test_damage_to_a_file_gives_rows_or_a_message(text, edits):
    for where, length, new in edits:
        at = int(where * len(text))
        text = text[:at] + new + text[at + length :]
    try:
        found = read(text)
    except RefusedError as error:
        found = str(error)
        assert found
    else:
        assert all(place is None or abs(place[0]) <= 90 for *_, place, _ in found)


def test_every_row_is_accounted_for_and_none_is_added_twice(hub):
    tail = ",01/01/2016,,Confirmed,"
    table = f"{EMPRES}3,95,0,X{tail}LSD,\n4,1,1,Y{tail}Rabies,\n5,1,1\n6,1,1,Z{tail}LSD,many\n"
    page = hub.vet.post("/hub/import/", {"file": SimpleUploadedFile("e.csv", table.encode())}).text
    for line in ("Added: 2", "no date, so kept out of curves and clusters: 1", "(Rabies): 1"):
        assert line in page
    again = imported(table.replace("Denied", "Confirmed"))
    assert (again.added, again.known, cases()) == (0, 1, [("lsd", "vet-confirmed")])
    assert [line for line, _ in sorted(again.bad)] == [3, 4, 6, 7]

    with pytest.raises(
        RefusedError, match=r"cannot import w\.geojson: its rows give no disease or"
    ):
        imported(GEOJSON, "w.geojson")
    lined = GEOJSON.replace("[", '[\n{"geometry": {"type": "Polygon"}},', 1)
    outcomes = [imported(text, disease="fmd", state="suspected") for text in (lined, GEOJSON)]
    assert [(o.added, o.known) for o in outcomes] == [(2, 0), (0, 2)]
    assert outcomes[0].problems() == ["Line 3: its geometry is not a point"]
    hub.vet.post(f"/hub/import/{Batch.objects.last().id}/undo/")
    assert cases() == [("lsd", "vet-confirmed")]
    assert imported(GEOJSON, disease="fmd", state="suspected").added == 2


def test_screening_results_import_once_in_any_text_format(hub, toy):
    kinds = ("lsd-skin", "fmd-mouth", "healthy-skin")
    rows = [toy.screen(jpeg(kind)).row() | {"path": f"={kind}.jpg"} for kind in kinds]
    rows[0] |= {"taken_at": "2024-05-01T23:30:00-05:00", "latitude": 1.5, "longitude": 2.5}
    for form in (Format.CSV, Format.JSON, Format.JSONL):
        file = io.BytesIO()
        result_files.write(rows, file, form)
        outcome = imported(file.getvalue())
        assert (outcome.added, outcome.known) == ((2, 0) if form == Format.CSV else (0, 2))
        assert outcome.left_out == {"no-signs, with nothing to review": 1}
    assert cases() == [("fmd", "unreviewed"), ("lsd", "unreviewed")]
    assert Report.objects.get(disease="lsd").observed_on == date(2024, 5, 1)


def test_a_phones_outbox_may_come_both_ways(hub):
    report, file = sent_report("lsd", "lsd"), io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        index = {"format": "herdlens-outbox", "version": 1, "reports": [report, {"id": 1}]}
        archive.writestr("herdlens.json", json.dumps(index))
        archive.writestr(f"photos/{report['photos'][0]['id']}.jpg", jpeg())
    outcome = imported(file.getvalue())
    assert (outcome.added, [number for number, _ in outcome.bad]) == (1, [1, 2])
    hub.decide(report)
    receipt = hub.phone.put(report).json()
    assert receipt["missing_photos"] == [report["photos"][1]["id"]]
    assert (receipt["verdict"]["status"], imported(file.getvalue()).known) == ("vet-confirmed", 1)
    with pytest.raises(RefusedError, match="damaged"):
        imported(file.getvalue()[:500])


def test_exports_are_safe_in_spreadsheets_and_import_again(hub):
    report = hub.decide(hub.phone.send("lsd", farm="=1+1", notes="@SUM(A1)\nline two"))
    hub.phone.send("no-signs", place=None)
    table, features = download(hub, "format=csv"), download(hub, "format=geojson")
    row = list(csv.DictReader(io.StringIO(table.decode())))[1]
    assert (row["farm"], row["callback_number"]) == ("'=1+1", "'+12025550199")
    assert (row["report_id"], row["herd_sick"], row["latitude"]) == (report["id"], "2", "-1.28333")
    geometries = [feature["geometry"] for feature in json.loads(features)["features"]]
    assert geometries == [None, {"type": "Point", "coordinates": [36.81667, -1.28333]}]
    assert len(json.loads(download(hub, "format=geojson&state=confirmed"))["features"]) == 1
    assert [(o.known, o.bad) for o in map(imported, (table, features))] == [(2, [])] * 2

    Report.objects.all().delete()  # As another hub would be.
    assert imported(table).added == 2
    assert Report.objects.get(state="vet-confirmed").farm_name == "=1+1"


def test_the_collection_has_only_what_vets_stand_behind(hub, tmp_path):
    def send(seed, *findings, **changes):
        photos = [jpeg(seed=seed + at) for at in range(len(findings))]
        return hub.phone.send(*findings, photos=photos, **{"ear_tag": None} | changes)

    check = sent_report("lsd", "no-signs", "no-signs", ear_tag="KE 0123")
    for photo, step in zip(check["photos"], ("skin", "mouth", "foot"), strict=True):
        photo["step"] = step
    hub.phone.put(check)
    for at in range(3):
        hub.phone.put_photo(check, jpeg(seed=at), at)
    hub.decide(check, choices=["", "", "healthy-foot"])
    hub.decide(send(10, "no-signs", farm="Market", ear_tag="ke-0123"))  # The model missed it.
    hub.decide(send(20, "lsd", farm="Far", place=near(70)), "rejected", choices=["other-condition"])
    hub.decide(send(30, "lsd"), "rejected")
    hub.decide(send(40, "lsd"), "suspected", choices=["lsd-skin"])
    send(50, "lsd")

    def collection(query):
        zipfile.ZipFile(io.BytesIO(download(hub, query))).extractall(tmp_path / query)
        return read_collection(tmp_path / query).photos, (
            tmp_path / query / "manifest.csv"
        ).read_text()

    photos, manifest = collection("format=zip")
    labels = sorted(photo.path.parent.name for photo in photos)
    assert labels == ["healthy-foot", "lsd-skin", "lsd-skin", "other-condition"]
    assert len(set(related(photos, []))) == 2
    facts = next(photo.metadata for photo in photos if photo.path.parent.name == "healthy-foot")
    expected = {"latitude": "-1.3", "breed": "Boran", "age": "2.5", "vet_confirmed": "true"}
    assert facts.items() >= expected.items()
    assert facts["vet_id"].startswith("vet-")
    exact = collection("format=zip&exact=on")[1]
    for private in ("-1.28333", "ke0123", check["id"], ",vet,"):
        assert (private in manifest, private in exact) == (False, True)


def test_real_outbreak_files_import_whole(hub, shared):
    table = (shared / "outbreaks" / "empres-i.csv").read_bytes()
    outcome = imported(table)
    assert (outcome.added, outcome.undated, outcome.bad) == (2415, 4, [])
    days = [row["observationDate"] for row in csv.DictReader(io.StringIO(table.decode()))]
    stored = Report.objects.exclude(observed_on=None).values_list("observed_on", flat=True)
    assert sorted(f"{day:%d/%m/%Y}" for day in stored) == sorted(filter(None, days))
    assert (Case.objects.count(), Case.objects.filter(week=None).count()) == (2414, 3)
    assert Report.objects.get(state="rejected").observed_on is None
    clusters.refresh()
    balkans = Case.objects.filter(
        disease="lsd", first_on__year=2016, latitude__range=(39, 45), longitude__range=(18, 29)
    )
    assert balkans.exclude(cluster=None).count() > 0.9 * balkans.count() > 500

    features = (shared / "outbreaks" / "wahis-lsd.geojson").read_bytes()
    outcome = imported(features, disease="lsd", state="vet-confirmed")
    assert (outcome.added, outcome.bad) == (4976, [])
    assert imported(features, disease="lsd", state="vet-confirmed").known == 4976
    assert imported(table).known == 2415

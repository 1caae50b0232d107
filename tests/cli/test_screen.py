import csv
import io
import json
import os
import re
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from pictures import encoded, picture, save
from PIL import ExifTags, Image
from python_calamine import CalamineWorkbook

from herdlens.files.outputs import CHECKSUMS
from herdlens.screening.batch.run import Job, start
from herdlens.screening.result import COLUMNS


@pytest.fixture
def screen(run, toy_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "herd" / "a.JPG", picture(1, "lsd-skin"))
    save(tmp_path / "herd" / "pen" / "b.png", picture(2))
    return lambda *arguments: run("screen", "--model", toy_model, *arguments)


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def test_a_few_photos_get_a_table_and_advice(screen):
    outcome = screen("herd")
    assert outcome.code == 0
    assert re.search(r"herd/a\.JPG +lsd +>99% +<1% +skin", outcome.out)
    for words in ("Tell a vet", "not of animals or confirmed cases", "Expect false alarms"):
        assert words in outcome.words


def test_formats_agree_in_files_and_on_standard_output(screen, tmp_path):
    texts = {}
    for form in ("csv", "json", "jsonl"):
        screen("herd", "--output", f"out/r.{form}")
        texts[form] = (tmp_path / "out" / f"r.{form}").read_bytes().decode()
        assert screen("herd", "--format", form).out == texts[form]
    rows = json.loads(texts["json"])
    assert [tuple(row) for row in rows] == [COLUMNS] * 2
    assert rows == [json.loads(line) for line in texts["jsonl"].splitlines()]
    as_text = [{c: "" if v is None else str(v) for c, v in row.items()} for row in rows]
    assert rows_of(texts["csv"]) == as_text
    assert sorted(os.listdir(tmp_path / "out")) == [CHECKSUMS, "r.csv", "r.json", "r.jsonl"]


def test_a_workbook_has_the_same_rows_with_names_in_any_script(screen, tmp_path):
    for name in ("=1+1.jpg", "गाय.jpg", "گائے.jpg"):
        save(tmp_path / name, picture())
    rows = json.loads(screen(".", "--format", "json").out)
    assert screen(".", "--output", "r.xlsx").code == 0
    book = CalamineWorkbook.from_path("r.xlsx")
    header, *cells = book.get_sheet_by_name("Results", load_merged_cells=False).to_python()
    assert tuple(header) == COLUMNS
    assert cells == [["" if value is None else value for value in row.values()] for row in rows]


def test_every_photo_gives_one_row_and_other_files_are_counted(screen, tmp_path):
    herd = tmp_path / "herd"
    for name in ("empty.jpg", ".hidden.jpg", "._a.JPG", "clip.MP4", "more.zip"):
        (herd / name).touch()
    (herd / "odd.jpg_large").write_bytes(encoded(picture()))
    (herd / "dangling.jpg").symlink_to("nowhere")
    (herd / "pen" / "loop").symlink_to(herd)
    (herd / "pen-again").symlink_to(herd / "pen")
    save(herd / ".thumbnails" / "c.jpg", picture())
    outcome = screen("herd", "herd/a.JPG", "./herd/pen", "--format", "csv")
    assert outcome.code == 1
    assert [(row["path"], row["finding"]) for row in rows_of(outcome.out)] == [
        ("herd/a.JPG", "lsd"),
        ("herd/dangling.jpg", "error"),
        ("herd/empty.jpg", "error"),
        ("herd/odd.jpg_large", "no-signs"),
        ("herd/pen/b.png", "no-signs"),
    ]
    for words in ("Skipped 2 files", "1 .mp4", "unzip it first", "Not cleared: 2 photos"):
        assert words in outcome.words


def test_a_list_of_paths_as_windows_saves_it(screen, tmp_path):
    (tmp_path / "l.txt").write_bytes(b'\xef\xbb\xbf"herd/a.JPG"\r\n\r\nherd/pen \r\ngone.jpg')
    rows = rows_of(screen("--from-file", "l.txt", "--format", "csv").out)
    assert [row["finding"] for row in rows] == ["lsd", "no-signs", "error"]
    (tmp_path / "l.txt").write_text("herd", "utf-16")
    assert "l.txt is not UTF-8" in screen("--from-file", "l.txt").err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "name a photo or a folder"),
        (["hred"], "no file or folder hred"),
        (["photos.zip"], "unzip it first"),
        (["herd", "-o", "r.xls"], ".csv, .json, .jsonl or .xlsx"),
        (["herd", "--format", "xlsx"], "needs a file"),
        (["herd", "-o", "photos.zip/r.csv"], "is a file"),
        (["herd", "-o", "r.csv", "--format", "json"], "does not match"),
        (["herd", "--heatmaps", "photos.zip"], "is a file"),
        (["herd", "--model", "none.onnx"], "none.onnx"),
    ],
)
def test_a_run_that_cannot_be_done_says_why(screen, tmp_path, arguments, message):
    (tmp_path / "photos.zip").write_bytes(b"PK\x03\x04")
    outcome = screen(*arguments)
    assert outcome.code == 2
    assert message in outcome.err


@pytest.mark.parametrize(
    ("option", "name", "content"),
    [
        ("--output", "r.csv", "tag,weight\n1,400\n"),
        ("--output", "r.csv", ",".join([*COLUMNS, "my notes"])),
        ("--output", "r.json", '[{"path": "x"}]'),
        ("--report", "r.html", "<html>mine</html>"),
    ],
)
def test_someone_elses_file_is_left_alone(screen, tmp_path, option, name, content):
    (tmp_path / name).write_text(content)
    outcome = screen("herd", option, name)
    assert (outcome.code, (tmp_path / name).read_text()) == (2, content)
    assert "left alone" in outcome.err
    (tmp_path / name).unlink()
    assert screen("herd", option, name).code == screen("herd", option, name).code == 0


def test_file_names_stay_text(screen, tmp_path, monkeypatch):
    names = [
        "=1+1.jpg",
        "a;=2.jpg",
        "<img src=x>.jpg",
        "[bold]\x1b[2J.jpg",
        'गाय,"\n.jpg',
        "\udce9.jpg",
    ]
    for name in names:
        save(tmp_path / "odd" / name, picture())
    monkeypatch.chdir(tmp_path / "odd")
    outcome = screen(".", "-o", "../r.csv", "--report", "../r.html", "--heatmaps", "../maps")
    assert "[bold]\\x1b[2J" in outcome.out
    text = (tmp_path / "r.csv").read_text()
    assert "\n./=1+1.jpg," in text
    assert '\n"a;=2.jpg",' in text
    assert names[4] in [row["path"] for row in rows_of(text)]
    assert "&lt;img src=x&gt;" in (tmp_path / "r.html").read_text()
    rows = json.loads(screen(".", "--format", "json").out)
    assert sorted(row["path"] for row in rows) == sorted(names)


def test_heatmaps_mirror_the_tree_and_carry_no_metadata(screen, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.IFD.GPSInfo] = {1: "N", 2: (12, 30, 0), 3: "E", 4: (77, 15, 0)}
    save(tmp_path / "herd" / "pen" / "a.JPG", picture(), exif=exif, comment="my farm")
    save(tmp_path / "herd" / f"{'n' * 250}.jpg", picture())
    maps = tmp_path / "herd" / "maps"
    arguments = ("herd", "--heatmaps", maps, "--report", "r.html", "--format", "csv")
    first = screen(*arguments).out
    assert "12.5,77.25" in first
    assert "77.25" not in (tmp_path / "r.html").read_text()
    assert len(list(maps.rglob("*.jpg"))) == 4
    data = (maps / "pen" / "a.JPG.heatmap.jpg").read_bytes()
    assert b"Exif" not in data
    assert b"my farm" not in data
    assert screen(*arguments).out == first  # Heatmaps are not taken for photos.
    (maps / "a.JPG.heatmap.jpg").write_text("mine")
    assert "1 heatmap not written" in screen(*arguments).words
    assert (maps / "a.JPG.heatmap.jpg").read_text() == "mine"


def test_a_namesake_from_another_folder_gets_its_own_heatmap(screen, tmp_path):
    save(tmp_path / "other" / "a.JPG", picture(5))
    for folder in ("herd", "other", "herd", "other"):
        screen(folder, "--heatmaps", "maps")
    assert len(list((tmp_path / "maps").glob("a.JPG*"))) == 2


@pytest.mark.parametrize("name", ["r.csv", "r.json", "r.jsonl", "r.xlsx", "r.html"])
def test_one_changed_value_protects_an_output(screen, tmp_path, name):
    command = ("herd", "--report" if name == "r.html" else "--output", name)
    screen(*command)
    save(tmp_path / "herd" / "c.jpg", picture(3))
    assert screen(*command).code == 0
    if name == "r.xlsx":
        with zipfile.ZipFile(name, "a") as book:
            book.writestr("xl/comments1.xml", "Seen by the vet")
    else:
        Path(name).write_bytes(Path(name).read_bytes().replace(b"no-signs", b"fmd", 1))
    changed = Path(name).read_bytes()
    assert f"{name} has been changed" in screen(*command).err
    assert Path(name).read_bytes() == changed


def test_a_heatmap_that_was_drawn_on_is_kept_and_the_others_are_updated(screen, tmp_path):
    screen("herd", "--heatmaps", "maps")
    drawn, other = Path("maps/a.JPG.heatmap.jpg"), Path("maps/pen/b.png.heatmap.jpg")
    save(drawn, picture(7), comment=Image.open(drawn).info["comment"])
    before = drawn.read_bytes(), other.read_bytes()
    save(tmp_path / "herd" / "pen" / "b.png", picture(8))
    assert "1 heatmap not written" in screen("herd", "--heatmaps", "maps").words
    assert (drawn.read_bytes() == before[0], other.read_bytes() == before[1]) == (True, False)
    for photo in ("a.JPG", "pen/b.png"):  # An unreadable photo's heatmap is outdated.
        (tmp_path / "herd" / photo).write_bytes(b"")
    screen("herd", "--heatmaps", "maps")
    assert (drawn.read_bytes(), other.exists()) == (before[0], False)


@pytest.mark.parametrize("options", [[], ["--format", "csv"]])
def test_failed_standard_output_is_not_taken_for_a_finished_run(screen, toy_model, options):
    command = [sys.executable, "-m", "herdlens", "screen", "herd", "--model", toy_model, *options]
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed, open("/dev/full", "wb") as full:
        assert [subprocess.run(command, stdout=to).returncode for to in (full, closed)] == [2, 141]
    assert not list(Path(os.environ["XDG_CACHE_HOME"]).rglob("*.progress"))


def test_the_gallery_keeps_the_500_most_urgent(screen, tmp_path):
    data = encoded(picture(size=(160, 120)))
    for number in range(510):
        (tmp_path / "herd" / f"{number}.jpg").write_bytes(data)
    screen("herd", "--report", "r.html")
    page = (tmp_path / "r.html").read_text()
    assert re.findall(r'<article class="card (.*?)"', page) == ["lsd"] + ["no-signs"] * 499
    assert "12 left out" in page
    assert not re.search(r'(src|href)="(?!data:)', page)


KILLED_MIDWAY = """
import os, signal
from herdlens import cli
from herdlens.screening.batch.journal import Journal
record, calls = Journal.record, iter(range(10))
def record_then_die(*arguments):
    record(*arguments)
    if next(calls) == 9:
        os.kill(os.getpid(), signal.SIGKILL)
Journal.record = record_then_die
cli.main()
"""


@pytest.mark.parametrize("to_file", [True, False])
def test_a_killed_run_resumes_to_the_same_output(screen, toy_model, tmp_path, to_file):
    for number in range(30):
        save(tmp_path / "herd" / f"{number:02}.jpg", picture(number))
    outputs = ["-o", "r.csv", "--report", "r.html"] if to_file else ["--format", "csv"]
    arguments = ["herd", "--heatmaps", "maps", *outputs]
    command = [sys.executable, "-c", KILLED_MIDWAY, "screen", "--model", toy_model, *arguments]
    assert subprocess.run(command).returncode == -signal.SIGKILL
    assert not (tmp_path / "r.csv").exists()
    save(tmp_path / "herd" / "00.jpg", picture(0, "fmd-mouth"))
    (tmp_path / "herd" / "01.jpg").unlink()

    def everything(outcome):
        return outcome.out, {p: p.read_bytes() for p in tmp_path.rglob("*") if p.is_file()}

    resumed = screen(*arguments)
    assert "8 photos already screened" in resumed.err
    after_resuming = everything(resumed)
    unbroken = screen(*arguments)
    assert "Resumed" not in unbroken.err
    assert everything(unbroken) == after_resuming


def test_another_model_starts_afresh_and_a_twin_run_is_refused(
    screen, toy, lsd_only_model, tmp_path
):
    def interrupted():
        with start(Job(paths=["herd"], output=tmp_path / "r.csv"), toy) as run:
            list(run.screen())
            assert "another run" in screen("herd", "-o", "r.csv").err
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert "Resumed" not in screen("herd", "-o", "r.csv", "--model", lsd_only_model).err
    assert {row["p_fmd"] for row in rows_of((tmp_path / "r.csv").read_text())} == {""}


def test_a_missing_extra_gives_the_install_command(tmp_path):
    (tmp_path / "torch.py").write_text("raise ModuleNotFoundError(name='torch')")
    command = [sys.executable, "-m", "herdlens", "train", tmp_path, "-o", tmp_path / "run"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert 'pip install ".[train]"' in done.stderr
    assert "torch is missing" in done.stderr

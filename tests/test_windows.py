"""What differs on Windows, tested on any system."""

import ntpath
import posixpath
import subprocess
import sys
from pathlib import PurePosixPath, PureWindowsPath
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from herdlens.dataset import split_writer
from herdlens.dataset.collection import Photo
from herdlens.dataset.readers.manifest import read_manifest
from herdlens.files.paths import common_folders, relative_path
from herdlens.screening.batch import heatmap_folder
from herdlens.screening.findings import Finding
from herdlens.screening.metadata import Label

DRIVES = ["C:\\", "c:\\", "D:\\", "\\\\nas\\herds\\", "\\\\nas\\runs\\"]
folders = st.lists(st.sampled_from(["a", "A", "b c"]), max_size=3)
windows_paths = st.builds(lambda d, f: PureWindowsPath(d, *f), st.sampled_from(DRIVES), folders)
posix_paths = folders.map(lambda names: PurePosixPath("/", *names))


@given(windows_paths, windows_paths)
def test_a_relative_path_leads_back_from_any_drive_or_share(path, start):
    way = relative_path(path, start)
    assert PureWindowsPath(ntpath.normpath(start / way.as_posix())) == path
    assert way.is_absolute() == (path.drive.lower() != start.drive.lower())


@given(posix_paths, posix_paths)
def test_on_one_drive_both_agree_with_the_standard_library(path, start):
    assert str(relative_path(path, start)) == posixpath.relpath(path, start)
    assert common_folders([path, start]) == [PurePosixPath(posixpath.commonpath([path, start]))]


def test_each_drive_has_its_own_common_folder():
    found = common_folders(map(PureWindowsPath, [r"C:\a\lsd", r"\\nas\herds\x", r"c:\A\fmd"]))
    assert found == [PureWindowsPath(r"C:\a"), PureWindowsPath(r"\\nas\herds\x")]


def test_a_runs_manifest_lists_photos_on_other_drives(tmp_path, monkeypatch):
    class Resolved(PureWindowsPath):
        def resolve(self):
            return self

    write = split_writer.write_manifest
    monkeypatch.setattr(split_writer, "write_manifest", lambda _, rows: write(tmp_path / "m", rows))
    label = Label("lsd-skin", Finding.LSD, "skin")
    paths = [r"C:\herd\a.jpg", r"D:\herd\b.jpg", r"\\nas\herds\c.jpg"]
    photos = [Photo(Resolved(path), "", label) for path in paths]
    split_writer.write_photo_manifest(photos, Resolved(r"C:\run\split.csv"))
    listed = [row.path for row in read_manifest(tmp_path / "m")]
    assert listed == ["../herd/a.jpg", "D:/herd/b.jpg", "//nas/herds/c.jpg"]


@pytest.mark.parametrize(
    ("photo", "place"),
    [(r"D:\a.jpg", r"D\a.jpg"), (r"\\?\D:\a.jpg", r"D\a.jpg"), (r"\\nas\s\a.jpg", r"nas\s\a.jpg")],
)
def test_a_drive_or_share_becomes_a_folder_of_heatmaps(photo, place, monkeypatch):
    monkeypatch.setattr(heatmap_folder, "os", SimpleNamespace(path=ntpath))
    assert heatmap_folder._rootless(photo) == place


@pytest.mark.parametrize(("argument", "code"), [("--help", 0), ("screen .", 2)])
def test_without_the_visual_c_runtime_a_command_says_what_to_install(tmp_path, argument, code):
    # `python -m` imports from the working folder first.
    (tmp_path / "onnxruntime.py").write_text(
        "raise ImportError('DLL load failed while importing onnxruntime_pybind11_state')"
    )
    command = [sys.executable, "-m", "herdlens", *argument.split()]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == code
    assert "Visual C++ Redistributable" in done.stderr
    assert "Traceback" not in done.stderr

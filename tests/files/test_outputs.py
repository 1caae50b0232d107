import shutil
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from herdlens.errors import OutputError
from herdlens.files import atomic
from herdlens.files.outputs import CHECKSUMS, check_replaceable, is_empty, write_output


def write(path, content, kind=""):
    check_replaceable(path, kind)
    with write_output(path, kind) as file:
        file.write(content)


@given(st.lists(st.tuples(st.sampled_from(["write", "edit", "delete"]), st.sampled_from("ab"))))
def test_a_write_fails_exactly_when_it_would_lose_an_edit(tmp_path_factory, steps):
    folder, edited = tmp_path_factory.mktemp("outputs"), {}
    for number, (step, name) in enumerate(steps):
        path, content = folder / name, b"%d" % number
        if step == "edit":
            path.write_bytes(edited.setdefault(name, content))
        elif step == "delete":
            path.unlink(missing_ok=True)
            edited.pop(name, None)
        else:
            with suppress(OutputError):
                write(path, content)
            assert path.read_bytes() == edited.get(name, content)


def test_a_copied_folder_keeps_its_record_and_a_copied_file_is_the_users(tmp_path):
    write(tmp_path / "out" / "r.csv", b"one")
    shutil.copytree(tmp_path / "out", tmp_path / "copy")
    write(tmp_path / "copy" / "r.csv", b"two")
    for kept in (tmp_path / "r.csv", tmp_path / "out" / "monday.csv"):
        shutil.copy(tmp_path / "out" / "r.csv", kept)
        with pytest.raises(OutputError, match="not on record"):
            write(kept, b"two")


def test_one_kind_of_output_does_not_replace_another(tmp_path):
    write(tmp_path / "x.json", b"hours of work", "evaluation")
    with pytest.raises(OutputError, match="left alone"):
        write(tmp_path / "x.json", b"[]")


def test_an_edit_during_the_work_is_kept(tmp_path):
    path = tmp_path / "r.csv"
    write(path, b"one")
    with pytest.raises(OutputError, match="has been changed"), write_output(path):
        path.write_bytes(b"mine")
    assert path.read_bytes() == b"mine"


def test_an_unrecorded_file_that_already_holds_the_output_goes_on_record(tmp_path):
    path = tmp_path / "split.csv"
    path.write_bytes(b"same")
    with write_output(path) as file:
        file.write(b"same")
    write(path, b"other")
    assert path.read_bytes() == b"other"


def test_a_kill_before_the_rename_or_in_the_record_blocks_nothing(tmp_path, monkeypatch):
    path = tmp_path / "r.csv"
    write(path, b"one")
    with monkeypatch.context() as patch:
        patch.setattr(atomic.os, "replace", lambda *_: None)
        write(path, b"two")
    with (tmp_path / CHECKSUMS).open("ab") as checksums:
        checksums.write(b"half a li")
    for content in (b"three", b"four"):
        write(path, content)
    assert path.read_bytes() == b"four"


def test_a_link_is_written_through_and_a_cleared_folder_counts_as_empty(tmp_path):
    link, real = tmp_path / "latest.csv", tmp_path / "out" / "r.csv"
    link.symlink_to(real)
    for path, content in ((link, b"one"), (real, b"two"), (link, b"three")):
        write(path, content)
    assert (real.read_bytes(), is_empty(real.parent)) == (b"three", False)
    real.unlink()
    assert is_empty(real.parent)

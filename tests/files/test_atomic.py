import os

import pytest

from herdlens.errors import OutputError
from herdlens.files.atomic import atomic_write, durable_write, remove_drafts


@pytest.mark.parametrize("write", [atomic_write, durable_write])
@pytest.mark.parametrize("name", ["a.csv", "\U0001f404" * 63])
def test_of_two_writers_at_once_the_last_wins_whole(tmp_path, write, name):
    path = tmp_path / name
    with write(path) as slow:
        slow.write(b"slow, ")
        slow.flush()
        with write(path) as quick:
            quick.write(b"quick")
        assert path.read_bytes() == b"quick"
        slow.write(b"but whole")
    assert path.read_bytes() == b"slow, but whole"
    assert os.listdir(tmp_path) == [name]


def test_a_failed_write_leaves_the_old_file_and_names_the_cause(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("old")
    with pytest.raises(OutputError, match=r"a\.csv: No space"), atomic_write(path):
        raise OSError(28, "No space left on device")
    assert {p.name: p.read_text() for p in tmp_path.iterdir()} == {"a.csv": "old"}


def test_private_files_are_private_from_the_first_byte_and_stay_so(tmp_path):
    path = tmp_path / "new" / "secret"
    with durable_write(path) as file:
        assert os.fstat(file.fileno()).st_mode & 0o777 == 0o600
    with atomic_write(path):
        pass
    assert [p.stat().st_mode & 0o777 for p in (path, path.parent)] == [0o600, 0o700]


def test_a_killed_writers_draft_can_be_removed(tmp_path):
    (tmp_path / "kept.part").touch()
    unfinished = atomic_write(tmp_path / "weights.pt")
    with unfinished.__enter__():
        assert len(os.listdir(tmp_path)) == 2
    remove_drafts(tmp_path)
    assert os.listdir(tmp_path) == ["kept.part"]

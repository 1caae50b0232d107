import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from herdlens.files.tables import find_header, read_csv, spreadsheet_cell, unguarded

# The phone's tests read the same cases.
CASES = json.loads(
    (Path(__file__).parents[2] / "web/app/src/checks/formula-cases.json").read_bytes()
)


@pytest.mark.parametrize(("kind", "guard"), [("guarded", "'"), ("plain", "")])
def test_the_formula_guard_agrees_with_the_phones(kind, guard):
    assert [spreadsheet_cell(text) for text in CASES[kind]] == [guard + t for t in CASES[kind]]


def test_the_guard_is_taken_off_again():
    assert [unguarded(spreadsheet_cell(text)) for text in CASES["guarded"]] == CASES["guarded"]


@given(
    st.lists(st.sampled_from(["", "Herds; 2026, March", '"Open quote', "path"]), max_size=29),
    st.sampled_from([",", ";", "\t", "|", ", "]),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_the_header_is_found_below_any_title_and_gives_the_delimiter(titles, delimiter, end):
    table = [("path", '"a,b;c"', "label"), ("cow.jpg", '"1|2"', "lsd")]
    text = end.join([*titles, *map(delimiter.join, table)])
    header = find_header(text, lambda names: {"path", "label"} <= set(names))
    assert (header.line, header.names) == (len(titles) + 1, ("path", "a,b;c", "label"))
    assert list(read_csv(text, header)) == [(len(titles) + 2, ["cow.jpg", "1|2", "lsd"])]

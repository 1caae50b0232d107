import gc
import io
import zipfile
from datetime import UTC, date, datetime

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from herdlens.errors import OutputError
from herdlens.files import workbooks
from herdlens.files.workbooks import Sheet, write_workbook


def written(*sheets):
    file = io.BytesIO()
    write_workbook(sheets, file)
    return file.getvalue()


def read(data):
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names)
    return {sheet.name: sheet.to_python() for sheet in sheets}


@given(st.text(st.characters(codec="utf-8", exclude_characters="\ufffe\uffff"), min_size=1))
@example("=1+1")
@example("{=1+1}")
@example("007")
@example(" गाय گائے ")
@example("https://example.org")
@example("<r><t>markup</t></r>")
@example("_x0041_")
def test_text_stays_text(text):
    data = written(Sheet(text, [text], [{text: text}]))
    assert list(read(data).values()) == [[[text], [text]]]
    sheet = zipfile.ZipFile(io.BytesIO(data)).read("xl/worksheets/sheet1.xml")
    assert b"<f" not in sheet
    assert b"<hyperlink" not in sheet


def test_values_keep_their_types():
    same = [1.5, -2, True, date(2026, 3, 1), datetime(2026, 3, 1, 12, 30)]
    as_text = {
        datetime(2026, 3, 1, tzinfo=UTC): "2026-03-01T00:00:00+00:00",
        date(1800, 1, 1): "1800-01-01",
        float("inf"): "inf",
        "\udce9.jpg": r"\udce9.jpg",
    }
    rows = ({"value": value, "unlisted": 1} for value in [*same, None, *as_text])
    cells = read(written(Sheet("Values", ["value"], rows)))["Values"]
    assert cells == [[value] for value in ["value", *same, "", *as_text.values()]]


def test_rows_past_a_sheets_end_go_on_in_another(monkeypatch):
    monkeypatch.setattr(workbooks, "MAX_ROWS", 2)
    data = written(Sheet("A/B", ["n"], ({"n": n} for n in range(3))), Sheet("a b", ["m"], []))
    assert read(data) == {"A B": [["n"], [0], [1]], "A B (2)": [["n"], [2]], "a b (3)": [["m"]]}


def test_text_too_long_for_a_cell_is_refused_not_cut(recwarn):
    with pytest.raises(OutputError, match="notes in row 2 of Reports"):
        written(Sheet("Reports", ["notes"], [{"notes": "x" * 32_768}]))
    gc.collect()
    assert not recwarn  # No temporary file was left open.

"""Excel workbooks, in and out."""

import io
import zipfile
from datetime import date, datetime, time

import numpy as np
import pytest
import xlsxwriter

from manylayer import InputError
from manylayer.tables.table import read_table

TABLE = [["a", "b"], [1, "x"], [2, "y"]]
FORMS = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm", time: "hh:mm"}


def book(hidden=(), **sheets):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as workbook:
        forms = {kind: workbook.add_format({"num_format": form}) for kind, form in FORMS.items()}
        for name, rows in sheets.items():
            sheet = workbook.add_worksheet(name)
            if name in hidden:
                sheet.hide()
            for (row, place), cell in np.ndenumerate(np.array(rows, dtype=object)):
                if cell == "#DIV/0!":
                    sheet.write_formula(row, place, "=1/0", None, cell)
                else:
                    sheet.write(row, place, cell, forms.get(type(cell)))
    return content.getvalue()


def test_cells_keep_their_values(saved, heard):
    columns = {
        "small": [1e-12, 0.123456789012345],
        "code": ["007", "010"],
        "ok": [True, False],
        "day": [date(2024, 2, 29), date(1999, 1, 2)],
        "at": [datetime(2024, 1, 2), datetime(2024, 1, 2, 3, 4)],
        "mixed": ["2", "more"],
    }
    rows = [[*columns, "clock"], *zip(*columns.values(), [time(9, 30)] * 2, strict=True)]
    assert heard(saved(book(S=rows))) == (columns | {"clock": [time(9, 30)] * 2}, "")


def test_a_sheet_laid_out_for_people(saved, heard):
    rows = [["Sales", None, None], [None] * 3, ["a", None, "b"], [1, None, "#DIV/0!"]]
    rows += [[None] * 3, [2, None, 4], [3, None, 5], ["Total", None, 9]]
    table, doubts = heard(saved(book(S=[[None, *row] for row in rows])))
    assert table == {"a": [1, 2, 3], "b": ["#DIV/0!", "4", "5"]}
    for words in ("taken from line 3", "Line 8 of"):
        assert words in doubts


def test_true_numbers_stay_true_beside_decimal_commas(saved, heard):
    rows = [["a", "b", "c"], [1.234, "1,5", "1.234"], [2, 0.25, "7"]]
    assert heard(saved(book(S=rows))) == ({"a": [1.234, 2], "b": [1.5, 0.25], "c": [1234, 7]}, "")


def test_notes_and_hidden_sheets_are_passed_over(saved):
    content = book(["Old"], Notes=[["Read me"], ["twice"]], Old=TABLE, New=[["c", "d"], [1, 2]])
    assert read_table(saved(content)).names == ("c", "d")


def test_two_tables_need_a_choice(saved):
    content = book(First=TABLE, Second=[["c", "d"], [1, 2]])
    with pytest.raises(InputError, match="tables on the sheets 'First', 'Second'. Choose one with"):
        read_table(saved(content))
    for sheet in ("second", 2, "2"):
        assert read_table(saved(content, sheet=sheet)).names == ("c", "d")
    with pytest.raises(InputError, match="has no sheet 'Third'. Its sheets are 'First', 'Second'"):
        read_table(saved(content, sheet="Third"))


def test_what_is_no_workbook_is_refused(saved):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        zipped.writestr("t.csv", "a\n1\n")
    for content, words in [
        (archive.getvalue(), "is a zip archive but no Excel workbook"),
        (book(S=TABLE)[:-100], "is a damaged workbook"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "is a damaged workbook, or has a password"),
        (book(S=[]), "is empty"),
        (book(S=TABLE[:1]), "has a header but no rows"),
    ]:
        with pytest.raises(InputError, match=words):
            read_table(saved(content))


def test_text_is_written_as_text(tmp_path, heard):
    columns = {"=a": ["=1+1", "{=A1}", "http://x.y"], "id": [2**60, 1, 2], "n": [0.1, None, 3.0]}
    read_table(columns).write(tmp_path / "t.xlsx")
    with zipfile.ZipFile(tmp_path / "t.xlsx") as archive:
        sheet = archive.read("xl/worksheets/sheet1.xml")
    assert b"<f" not in sheet
    assert b"hyperlink" not in sheet
    assert heard(tmp_path / "t.xlsx") == (columns | {"id": [str(2**60), "1", "2"]}, "")


def test_what_a_sheet_would_cut_is_refused(tmp_path):
    with pytest.raises(InputError, match="32,767 characters in a cell. Write .csv or .parquet"):
        read_table({"a": ["x" * 40_000]}).write(tmp_path / "t.xlsx")
    assert not list(tmp_path.iterdir())

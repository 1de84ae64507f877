"""Several tables on one sheet, named tables, and ranges."""

import io

import pytest
import xlsxwriter

from manylayer import InputError
from manylayer.tables.table import read_table
from manylayer.tables.table_file import Layout, remembering

PAY = [["dept", "pay"], *(["AB"[k % 2], 100 + 7 * k] for k in range(12))]
WHOLE = {"dept": [row[0] for row in PAY[1:]], "pay": [row[1] for row in PAY[1:]]}
SUMMARY = [["dept", "heads"], ["A", 6], ["B", 7]]
STOCK = [["item", "count"], *([f"i{k}", k * k] for k in range(12))]


def sheet(tables=(), **blocks):
    """Blocks of rows by their first cell, and named tables as (name, range)."""
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        page = book.add_worksheet()
        for name, cells in tables:
            headers = [{"header": text} for text in blocks[cells.split(":")[0]][0]]
            page.add_table(cells, {"name": name, "columns": headers})
        for cell, rows in blocks.items():
            top, left = xlsxwriter.utility.xl_cell_to_rowcol(cell)
            for row, cells in enumerate(rows, top):
                page.write_row(row, left, cells)
    return content.getvalue()


@pytest.mark.parametrize(
    ("blocks", "read", "other"),
    [
        ({"A1": PAY, "D1": SUMMARY}, "A1:B13", "D1:E3"),
        ({"D2": PAY, "A4": SUMMARY}, "D2:E14", "A4:B6"),
        ({"A1": PAY, "A16": SUMMARY}, "A1:B13", "A16:B18"),
        ({"A1": PAY, "D2": [["VAT", 0.2]]}, "A1:B13", "D2:E2"),
    ],
)
def test_a_summary_beside_the_table_is_named_and_passed_over(saved, heard, blocks, read, other):
    table, said = heard(saved(sheet(**blocks)))
    assert table == WHOLE
    assert f"table in {read} " in said
    assert f"{other} is passed over" in said


def test_an_empty_column_or_a_repeated_header_does_not_cut_a_table(saved, heard):
    assert list(heard(saved(sheet(A1=PAY, D1=STOCK)))[0]) == ["dept", "pay", "item", "count"]
    assert heard(saved(sheet(A1=PAY, A15=PAY)))[0] == {k: 2 * v for k, v in WHOLE.items()}


def test_tables_of_like_size_need_a_range(saved, heard):
    content = sheet(A1=PAY, A16=STOCK)
    with pytest.raises(InputError, match=r"tables in A1:B13 and A16:B28. Choose one with .*range"):
        read_table(saved(content))
    assert heard(saved(content, range="a1:$B$14")) == (WHOLE, "")
    assert read_table(saved(content, range="A16:B")).stored("count").site.address(0) == "B17"
    for wanted, cause in (("H1:K9", "is empty"), ("1A", "no range '1A'")):
        with pytest.raises(InputError, match=cause):
            read_table(saved(content, range=wanted))
    with pytest.raises(InputError, match="takes no range"):
        read_table(saved("a,b\n1,2\n", range="A:B"))


def test_named_tables_are_told_apart_and_take_in_rows_typed_under_them(saved, heard):
    content = sheet([("Pay", "A1:B9"), ("Stock", "C1:D13")], A1=PAY, C1=STOCK)
    with pytest.raises(InputError, match=r"A1:B13 \('Pay'\) and C1:D13 \('Stock'\)"):
        read_table(saved(content))
    assert heard(saved(content, range="pay")) == (WHOLE, "")
    assert heard(remembering(saved(content), Layout(range="Pay"))) == (WHOLE, "")


def test_a_remembered_range_leaves_out_no_new_row(saved, heard):
    file = remembering(saved(sheet(A1=PAY, A16=STOCK)), Layout(range="A1:B6"))
    assert heard(file) == (WHOLE, "")

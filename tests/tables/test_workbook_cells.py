"""Workbooks as programs write them: uncalculated formulas, errors, and unusual but valid XML."""

import io
import re
import zipfile
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
import xlsxwriter
import xlwt

import manylayer
from manylayer import InputError
from manylayer.tables import limits
from manylayer.tables.formats import workbook_xml
from manylayer.tables.table import read_table
from manylayer.tables.table_file import Layout, remembering

RESPELLINGS = {
    "as it is": lambda xml: xml,
    "r last": lambda xml: re.sub(r'<c (r="\w+")([^>/]*)', r"<c\2 \1", xml),
    "no r": lambda xml: re.sub(r' r="\w+"', "", xml),
    "single quotes": lambda xml: xml.replace('"', "'"),
    "indented": lambda xml: re.sub(r"><(?!/v)", ">\n  <", xml),
    "prefixed": lambda xml: re.sub(r"<(/?)(\w)", r"<\1x:\2", xml).replace("xmlns=", "xmlns:x="),
}


def written(fill, **options):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True, **options}) as book:
        fill(book, book.add_worksheet("S"))
    return content.getvalue()


def edited(content, edit, only="", rename=lambda name: name):
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(result, "w") as target:
        for name in source.namelist():
            xml = source.read(name).decode()
            target.writestr(rename(name), edit(xml) if only in name else xml)
    return result.getvalue()


def with_formulas(values, old="", new="", also=lambda sheet: None):
    """A workbook whose formulas have these saved values, with some of its XML replaced."""

    def fill(_, sheet):
        sheet.write_row(0, 0, ["a", "b"])
        for row, value in enumerate(values, 1):
            sheet.write(row, 0, row)
            sheet.write_formula(row, 1, f"=A{row + 1}*2", None, value)
        also(sheet)

    return edited(written(fill), lambda xml: xml.replace(old, new))


def old_book(rows, **styles):
    book, content = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("S")
    for row, cells in enumerate(rows):
        for place, cell in enumerate(cells):
            style = xlwt.easyxf(num_format_str=styles.get(rows[0][place], "general"))
            sheet.write(row, place, cell, style)
    book.save(content)
    return content.getvalue()


@pytest.mark.parametrize("respell", RESPELLINGS.values(), ids=RESPELLINGS)
@pytest.mark.parametrize("value", ["<v>0</v>", "<v></v>", "<v />", ""])
def test_a_column_of_uncalculated_formulas_is_refused(saved, value, respell):
    content = with_formulas([0] * 3, "</f><v>0</v>", f"</f>{value}")
    table = read_table(saved(edited(content, respell, "sheet1")))
    assert list(table.infer("a").values) == [1, 2, 3]
    with pytest.raises(InputError, match=r"formula in cell B2 \(column 'b'\). Open it in a spread"):
        table.infer("b")


def test_uncalculated_formulas_stop_only_the_work_that_needs_them(saved):
    a = np.random.default_rng(0).integers(1, 99, 40)
    file = saved(with_formulas([0, 0]))
    with pytest.raises(InputError, match="no saved value"):
        manylayer.learn({"b": a, "c": 3 * a}, targets="c").predict(file)
    doubling = manylayer.learn({"a": a, "b": 2 * a}, targets="b")
    assert doubling.predict(file)["b"].to_list() == [2, 4]
    for work in (doubling.check, manylayer.learn):
        with pytest.raises(InputError, match="no saved value"):
            work(file)
    tripled = manylayer.learn({"a": a, "c": 3 * a}, targets="c").predict(file)
    assert tripled.rows() == [(1, "#UNCALCULATED!", 3), (2, "#UNCALCULATED!", 6)]


def test_formulas_may_come_to_zero_or_to_an_empty_text(saved):
    for content in (
        with_formulas([0, 4, 0]),
        with_formulas([0, 0, 0], ' fullCalcOnLoad="1"'),
        with_formulas(["x", "y", "y"], "<v>x</v>", "<v></v>"),
    ):
        assert not read_table(saved(content)).stored("b").refusal


def test_each_column_of_formulas_is_judged_alone(saved):
    def also(sheet):
        sheet.write_row(0, 2, ["c", "d", "e"])
        sheet.write_formula("C3", "=A3")
        sheet.write_array_formula("D2:E3", "{=A2:B3}")

    table = read_table(saved(with_formulas([2, 4], also=also)))
    assert [name for name in table.names if table.stored(name).refusal] == ["c", "d", "e"]
    assert table.stored("e").cells.to_list() == ["#UNCALCULATED!"] * 2


def test_uncalculated_totals_are_no_data_and_an_uncalculated_name_is_refused(saved, heard):
    def fill(_, sheet):
        for row, cells in enumerate([["a", "b", "c"], *[["x", "y", n] for n in (1, 2, 3)]]):
            sheet.write_row(row, 0, cells)
        sheet.write_row(4, 0, ["Total", None, "=SUM(C2:C4)"])

    assert heard(saved(written(fill)))[0]["c"] == [1, 2, 3]
    with pytest.raises(InputError, match=r"cell B1 \(header\)"):
        read_table(saved(with_formulas([0, 0], also=lambda s: s.write("B1", "=A1")), header_row=1))


def test_uncalculated_formulas_in_an_old_workbook(saved):
    content = old_book([["a", "b"], [1, xlwt.Formula("A2*2")], [2, xlwt.Formula("A3*2")]])
    empty = b"\x03\0\0\0\0\0\xff\xff"
    for stand_in in (empty, bytes(8)):
        with pytest.raises(InputError, match="no saved value for the formula in cell B2"):
            read_table(saved(content.replace(empty, stand_in))).infer("b")
    calculated = content.replace(empty, np.float64(2).tobytes(), 1)
    assert read_table(saved(calculated)).to_native()["b"].to_list() == [2, None]


def test_the_cells_of_an_old_workbook(saved, heard):
    rows = [["é", "day", "clock", "span", "ok"], [0.1, date(2024, 2, 29), time(9, 30), 1.5, True]]
    content = old_book(rows, day="yyyy-mm-dd", clock="hh:mm", span="[h]:mm")
    western = content.replace(b"\x42\0\x02\0\xb0\x04", b"\x42\0\x02\0\xe4\x04")  # its code page
    assert western != content
    expected = {name: [cell] for name, cell in zip(*rows, strict=True)} | {"span": [timedelta(1.5)]}
    assert heard(saved(content))[0] == heard(saved(western))[0] == expected


@pytest.mark.parametrize("respell", RESPELLINGS.values(), ids=RESPELLINGS)
@pytest.mark.parametrize("error", ["#REF!", "#SPILL!", "#CALC!", "#GETTING_DATA"])
def test_an_error_keeps_its_text(saved, monkeypatch, error, respell):
    monkeypatch.setattr(workbook_xml, "_CHUNK_BYTES", 200)
    content = edited(with_formulas([2, "#REF!", 6], "#REF!", error), respell, "sheet1")
    assert read_table(saved(content)).stored("b").cells.to_list() == ["2", error, "6"]


@pytest.mark.parametrize("respell", RESPELLINGS.values(), ids=RESPELLINGS)
def test_a_span_is_measured_however_it_is_written(saved, monkeypatch, respell):
    file = saved(edited(with_formulas([2] * 11), respell, "sheet1"))
    monkeypatch.setattr(limits, "MOST_SHEET_CELLS", 24)
    assert read_table(file).rows == 11
    monkeypatch.setattr(limits, "MOST_SHEET_CELLS", 23)
    with pytest.raises(InputError, match="spans over 23 cells"):
        read_table(file)


def test_a_cell_past_the_last_column_is_refused(saved):
    with pytest.raises(InputError, match="has over 50,000 columns"):
        read_table(saved(with_formulas([2], '"B2"', '"CAAA2"')))


def test_the_index_may_lie_at_the_root(saved):
    content = edited(
        with_formulas([2, "#REF!"]),
        lambda xml: xml.replace("xl/", ""),
        rename=lambda name: name.removeprefix("xl/"),
    )
    assert read_table(saved(content)).stored("b").cells.to_list() == ["2", "#REF!"]


def test_times_are_times_in_the_calendar_of_1904(saved, heard):
    def fill(book, sheet):
        sheet.write_row(0, 0, ["day", "clock"])
        sheet.write(1, 0, date(2024, 1, 2), book.add_format({"num_format": "yyyy-mm-dd"}))
        sheet.write(1, 1, 0.125, book.add_format({"num_format": "hh:mm"}))

    table, _ = heard(saved(written(fill, date_1904=True)))
    assert table == {"day": [date(2024, 1, 2)], "clock": [time(3)]}


def test_a_name_given_twice_is_refused(saved):
    twice = with_formulas([2, 4], also=lambda sheet: sheet.write("B1", "a"))
    for content in (twice, old_book([["a", "a"], [1, 2]])):
        with pytest.raises(InputError, match="2 columns named 'a'"):
            read_table(saved(content))


def test_a_remembered_sheet_settles_only_what_the_workbook_does_not(saved):
    def two(book, first):
        for sheet, name in ((first, "s"), (book.add_worksheet("T"), "t")):
            sheet.write_row(0, 0, [name, "n"])
            sheet.write_row(1, 0, [1, 2])

    def first_name(content, earlier, **options):
        return read_table(remembering(saved(content, **options), Layout(sheet=earlier))).names[0]

    assert first_name(written(two), "t") == first_name(written(two), 2) == "t"
    assert first_name(written(two), "T", sheet="S") == "s"
    assert first_name(with_formulas([2]), "T") == "a"
    with pytest.raises(InputError, match="has tables on the sheets 'S', 'T'"):
        first_name(written(two), "gone")


@pytest.mark.parametrize(
    ("cells", "text"),
    [
        (pl.Series([3_000_000]).cast(pl.Date), "+10183-09-21"),
        (pl.Series([datetime(2024, 1, 1, 9, tzinfo=UTC)]), "2024-01-01 09:00:00+00:00"),
        (pl.Series([datetime(2024, 1, 1, 0, 0, 0, 1)]), "2024-01-01 00:00:00.000001"),
        (pl.Series([0.1], dtype=pl.Float32), "0.1"),
        (pl.Series([Decimal("1.50")]), "1.5"),
        (pl.Series([Decimal("0.12345678901234567891")]), "0.12345678901234567891"),
        (pl.Series(["<r><t>a</t></r>"]), "<r><t>a</t></r>"),
        (pl.Series(["<r>a & b</r>"]), "<r>a & b</r>"),
    ],
)
def test_a_written_cell_reads_back_whole(tmp_path, cells, text):
    read_table({"c": cells}).write(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx").stored("c").cells.to_list() == [text]

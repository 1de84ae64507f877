"""Files that are easy to misread give the clean table, or say what is in doubt."""

import io
from datetime import date, datetime, time, timedelta

import numpy as np
import pytest
import xlsxwriter
import xlwt
from numpy.testing import assert_array_equal

from manylayer import InputError, InputWarning
from manylayer.export import runtime
from manylayer.tables.column import Field, Kind
from manylayer.tables.table import read_table
from manylayer.tables.typed.spelling import spell

QUANTITIES = [str(i % 5 + 1) for i in range(117)]
VERSIONS = ["3.11.10", "3.10.12", "3.9.18"] * 10


def infer(cells):
    return read_table({"c": cells}).infer("c")


@pytest.mark.parametrize(
    ("cells", "kind", "words"),
    [
        (["19%", "7%", "5%", "25"], Kind.NUMBER, "row 4: '25' is not a number in %"),
        (["see note"] * 3 + QUANTITIES, Kind.NUMBER, "row 1: 'see note' is not a number"),
        (["see note"] + ["yes", "no"] * 20, Kind.FLAG, "row 1: 'see note' is not yes or no"),
        (["-", "1", "2", "3"] * 30, Kind.NUMBER, "row 1: '-' is not a number, so it is read as bl"),
        (["?"] * 500 + QUANTITIES, Kind.NUMBER, "In all, 500 such cells are read as blank"),
        (["never"] * 99 + [*map(str, range(20))], Kind.NUMBER, "'never' is not a number"),
        (["07", *QUANTITIES], Kind.NUMBER, "'07' is read as a number. If these are codes"),
        (["07", *map(str, range(18, 60))], Kind.NUMBER, "'07' is read as a number"),
    ],
)
def test_a_doubt_is_raised_both_in_learning_and_by_a_model(saved, cells, kind, words):
    file = saved("c\td\n" + "".join(f"{cell}\tx\n" for cell in cells))
    with pytest.warns(InputWarning, match=words):
        field = read_table(file).infer("c").field
    assert field.kind is kind
    if cells[0] != "07":  # a model knows that these are no codes
        with pytest.warns(InputWarning, match=words):
            read_table(file).read_as(field)


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (["13/01/2024", "01/14/2024"] * 5, "mixes dates with the day and the month first"),
        (["29. Okt 2024", "3. Jan 2024"] * 5, "since '29. Okt 2024' .* write them as 2024-12-31"),
        (["see note"] * 9 + QUANTITIES, "since 'see note' .* If they are numbers, blank"),
        (["unknown", "1", "2", "3"] * 30, "since 'unknown' .* give the column kind = .number."),
        (["-", "0", "1"] * 30, "since '-' .* If they are numbers"),
        (["24-01-30", "24-03-01"] * 5, "'24-01-30' may be 2030-01-24 or 2024-01-30. If its year"),
        (["24/01/30", "24/03/01"] * 5, "If its year comes first"),
        (VERSIONS, "dates or version numbers, such as '3.10.12'. They are read as labels. If"),
    ],
)
def test_labels_that_look_like_something_else_are_pointed_out(cells, words):
    with pytest.warns(InputWarning, match=words):
        assert infer(cells).field.kind is Kind.CATEGORY


def test_an_option_or_a_model_makes_dates_of_what_may_be_versions(saved):
    content = "c\n" + "\n".join(VERSIONS)
    with pytest.warns(InputWarning, match="They are read as dates. If they are not, give"):
        told = read_table(saved(content, day_first=True)).infer("c")
    known = read_table(saved(content)).read_as(Field("c", Kind.DATE))
    assert spell(told)[0] == spell(known)[0] == date(2010, 11, 3)


def test_versions_do_not_settle_the_order_of_other_dates():
    with pytest.warns(InputWarning, match="may have the day or the month first"):
        read_table({"c": ["01/02/2024"], "release": ["3.14.10"]}).infer("c")


@pytest.mark.parametrize(
    "cells", [[45322, 45323.5], ["45322", "2024-02-01 12:00"], ["45322", "45323,5"]]
)
def test_a_model_reads_day_counts_as_dates_and_says_so(cells):
    with pytest.warns(InputWarning, match="where dates belong: 45322 is read as 2024-01-31. If"):
        column = read_table({"c": cells}).read_as(Field("c", Kind.DATE))
    assert spell(column).to_list() == [datetime(2024, 1, 31), datetime(2024, 2, 1, 12)]


@pytest.mark.parametrize("name", ["date", "Order Date", "shipDate", "paid_on"])
def test_day_counts_under_a_name_for_dates_are_pointed_out(saved, name):
    table = read_table(saved(f"{name},salary,days,day\n45322,45322,45322,7\n"))
    with pytest.warns(InputWarning, match='such as 45322. If .* give the column kind = "date"'):
        assert table.infer(name).field.kind is Kind.NUMBER
    assert [table.infer(other).values[0] for other in table.names[1:]] == [45322, 45322, 7]
    assert table.to_native().row(0) == (45322, 45322, 45322, 7)


@pytest.mark.filterwarnings("ignore::manylayer.InputWarning")
@pytest.mark.parametrize(
    ("kind", "cells"),
    [
        (Kind.NUMBER, ["-", "1", "?", "2.5", "unknown"]),
        (Kind.DATE, ["45322", "45323.5", "2024-02-01", "20240202", "7", "-"]),
    ],
)
def test_exported_python_reads_strays_and_day_counts_alike(kind, cells):
    exported = np.array(list(map(getattr(runtime, f"read_{kind}"), cells)), dtype=float)
    assert_array_equal(exported, read_table({"c": cells}).read_as(Field("c", kind)).values)


def test_a_model_is_told_of_mixed_orders():
    table = read_table({"c": ["13/01/2024", "14/01/2024", "01/15/2024"]})
    with pytest.warns(InputWarning) as caught:
        table.read_as(Field("c", Kind.DATE))
    assert "mixes dates" in str(caught[0].message)


@pytest.mark.parametrize(
    "cells",
    [
        ["2", "4", "more"] * 40,
        ["1", "2", "3", "4+"] * 40,
        ["2", "3", "4", "5more", "-"] * 40,
        [*"23456789JQKA"] * 40,
        ["+", "-", "0"] * 40,
        ["y", "n", "?"] * 40,
        ["3.11.9", "3.9.18", "3.12.1", "2.7.18"] * 40,
        ["yes", "no", "maybe"] * 40,
        ["F"] * 99 + ["M"],
        ["02134"] + ["10001", "94110"] * 40,
        [f"{i % 12 + 1:02}" for i in range(120)],
    ],
)
def test_true_labels_stay_labels(cells):
    assert infer(cells).field.labels == tuple(sorted(set(cells)))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["Fr. 364.69", "Fr. 1'200.–", "329.–", "5.--"], [364.69, 1200, 329, 5]),
        (["329,-", "1.250,- €"], [329, 1250]),
        (["1.250 €", "2.50 €"], [1.25, 2.5]),
        (["980", "12.000", "0.125"], [980, 12, 0.125]),
        (["05.03.24", "15.11.24"], [date(2024, 3, 5), date(2024, 11, 15)]),
        ([f"{day}.3.24" for day in range(5, 15)], [date(2024, 3, day) for day in range(5, 15)]),
        (["30/01/24", "02/03/24"], [date(2024, 1, 30), date(2024, 3, 2)]),
    ],
)
def test_what_leaves_no_doubt(saved, heard, cells, values):
    table, doubts = heard(saved("c\td\n" + "".join(f"{cell}\tx\n" for cell in cells)))
    assert (table["c"], doubts) == (values, "")


@pytest.mark.parametrize("label", ["Total 2024", "Total (EUR)", "Total for March"])
def test_a_qualified_total_ends_the_table(saved, heard, label):
    table, doubts = heard(saved("a,b,c\n" + "x,1,2\ny,3,4\n" * 3 + f"{label},,18\n"))
    assert table["c"] == [2, 4] * 3
    assert "holds totals" in doubts


@pytest.mark.parametrize(
    ("form", "cell"), [('"dd/MM/yyyy"', "01/02/2024"), ("yy-MM-dd", "24-02-01")]
)
def test_a_declared_date_format_is_followed(saved, heard, form, cell):
    file = saved(f"@relation r\n@attribute d date {form}\n@data\n{cell}\n?\n")
    assert heard(file) == ({"d": [date(2024, 2, 1), None]}, "")


@pytest.mark.parametrize(("top", "left"), [(0, 0), (2, 3)])
def test_merged_cells_and_durations(saved, heard, top, left):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        span, clock = (book.add_format({"num_format": form}) for form in ("[h]:mm", "hh:mm"))
        sheet.merge_range(top, left, top + 1, left, "region")
        sheet.merge_range(top, left + 1, top, left + 2, "Inputs")
        sheet.merge_range(top, left + 3, top + 1, left + 3, "total")
        sheet.write_row(top + 1, left + 1, ["hours", "start"])
        sheet.merge_range(top + 2, left, top + 4, left, "north")
        for row, days in enumerate([1.5, 0.25, 70, 1], top + 2):
            sheet.write(row, left + 1, days, span)
            sheet.write(row, left + 2, time(9, 30), clock)
            sheet.write(row, left + 3, 7)
        sheet.write_formula(top + 2, left + 3, "=1/0", None, "#DIV/0!")
    table, doubts = heard(saved(content.getvalue()))
    assert table == {
        "region": ["north"] * 3 + [None],
        "hours": [timedelta(days) for days in (1.5, 0.25, 70, 1)],
        "start": [time(9, 30)] * 4,
        "total": ["#DIV/0!", "7", "7", "7"],
    }
    assert "hours" not in doubts


@pytest.mark.parametrize(("top", "left"), [(0, 0), (2, 3)])
def test_merged_cells_and_errors_in_an_old_workbook(saved, heard, top, left):
    book, content = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("S")
    sheet.write_merge(top, top + 1, left, left, "region")
    sheet.write_merge(top, top, left + 1, left + 2, "Inputs")
    sheet.write_merge(top + 2, top + 4, left, left, "north")
    for row, cells in enumerate([("qty", "price"), (1, 5), (2, 6), (3, 7), (4,)], top + 1):
        for place, cell in enumerate(cells, left + 1):
            sheet.write(row, place, cell)
    sheet.row(top + 5).set_cell_error(left + 2, "#DIV/0!")
    book.save(content)
    table, _ = heard(saved(content.getvalue()))
    assert table == {
        "region": ["north"] * 3 + [None],
        "qty": [1, 2, 3, 4],
        "price": ["5", "6", "7", "#DIV/0!"],
    }
    for size in range(100, content.tell() - 200, 500):
        with pytest.raises(InputError, match="is a damaged workbook"):
            read_table(saved(content.getvalue()[:size]))

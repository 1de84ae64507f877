"""Which lines are rows: the first, totals, headers again, quoted lines and a last one cut short."""

import io

import numpy as np
import pytest
import xlsxwriter

from manylayer import InputError, TableFile
from manylayer.tables.table import read_table

HEADER = "id,region,qty,price,total\n"
RANDOM = np.random.default_rng(0)
QTY, PRICE = RANDOM.integers(1, 20, 120), RANDOM.uniform(1, 99, 120).round(2)
ROWS = [
    f"A{i},r{i // 30},{qty},{price},{qty * price:.2f}\n"
    for i, (qty, price) in enumerate(zip(QTY, PRICE, strict=True))
]
IDS = [f"A{i}" for i in range(120)]


def total(label, start, end):
    qty, price = QTY[start:end], PRICE[start:end]
    return f"{label},{qty.sum()},{price.mean():.2f},{qty @ price:.2f}\n"


def grouped(label, size=10):
    return "".join(
        "".join(ROWS[at : at + size]) + total(label, at, at + size) for at in range(0, 120, size)
    )


def nested():
    lines = []
    for end in range(10, 121, 10):
        lines += [*ROWS[end - 10 : end], total("Subtotal,", end - 10, end)]
        if end % 30 == 0:
            lines.append(total(f",r{end // 30 - 1} Total", end - 30, end))
    return "".join(lines) + total("Grand Total,", 0, 120) + "Confidential\n"


@pytest.mark.parametrize("cells", [10**6, 100])
@pytest.mark.parametrize(
    "body",
    [
        grouped("Subtotal,"),
        grouped("Total for the week,r0"),
        grouped(",Zwischensumme", 60),
        grouped("Sub-total:,", 1),
        nested(),
    ],
    ids=["plain", "qualified", "long", "single", "nested"],
)
def test_totals_are_skipped_anywhere(saved, heard, body, cells):
    table, doubts = heard(saved(HEADER + body), cells)
    assert table["id"] == IDS
    assert "holds totals, so it is no row: it is not checked, numbered or written out" in doubts


def test_a_total_may_stand_above_its_rows(saved, heard):
    assert heard(saved(HEADER + total("Total,", 0, 120) + "".join(ROWS)))[0]["id"] == IDS


def test_a_labelled_row_that_adds_up_to_nothing_stays(saved, heard):
    body = grouped("Subtotal,").replace(total("Subtotal,", 10, 20), "Subtotal,,1,2,3\n")
    ids = heard(saved(HEADER + body.replace("A55,", "Total Recall,")))[0]["id"]
    assert (len(ids), ids[20], ids[56]) == (121, "Subtotal", "Total Recall")


def test_a_label_among_others_stays_though_it_adds_up_by_chance(saved, heard):
    rows = zip(RANDOM.choice(["Total", "Partial"], 300), RANDOM.integers(1, 4, 300), strict=True)
    body = "Partial,1\nTotal,3\n" * 4 + "".join(f"{loss},{cars}\n" for loss, cars in rows)
    assert len(heard(saved(f"loss,cars\n{body}Partial,1\n"))[0]["loss"]) == 309


@pytest.mark.parametrize("again", [HEADER, "\n" + HEADER, "\ufeff" + HEADER])
def test_a_repeated_header_is_skipped(saved, heard, again):
    table, doubts = heard(saved(HEADER + "".join(ROWS[:60]) + again + "".join(ROWS[60:])))
    assert (table["id"], "repeats the header" in doubts) == (IDS, True)


@pytest.mark.parametrize(
    "other",
    [
        "\nRates\nzone,kind,rate\nn,a,1\ns,b,2\n",
        ",,,,\nzone,kind,rate,,\nn,a,1,,\n",
        "id,region,price,qty,total\nB1,r0,2.5,2,5\n",
    ],
)
def test_a_second_table_is_refused(saved, other):
    with pytest.raises(InputError, match=r"Line 12\d of .* is the header of a second table"):
        read_table(saved(HEADER + "".join(ROWS) + other))


@pytest.mark.parametrize("body", ["".join(ROWS), grouped("Subtotal,")], ids=["plain", "subtotals"])
@pytest.mark.parametrize("cut", ["A120,r3,9", "A12", "Acme Tool and Die", "Printed mug\n", "# 4"])
def test_a_last_row_cut_short_stays(saved, heard, body, cut):
    assert heard(saved(HEADER + body + cut))[0]["total"][120:] == [None]


@pytest.mark.parametrize("cells", ["#REF!,#REF!", "1O,", "#REF!,"])
def test_a_garbled_first_row_is_not_taken_for_units(saved, cells):
    assert read_table(saved(f"a,b\n{cells}\n" + "1,2\n" * 5)).rows == 6


@pytest.mark.parametrize(
    "content",
    [
        "".join(ROWS),
        "".join(row.split(",", 2)[2] for row in ROWS),
        "1,2,3\n4,1,5\n2,2,4\n7,1,8\n",
        "2024-01-31;1,5\n2024-02-01;2,25\n2024-02-02;1\n",
        "low,red,yes\nhigh,red,no\nlow,blue,yes\n",
        "Ann,1990,2020\nBo,1985,2019\nCy,2001,2024\n",
    ],
    ids=["mixed", "numbers", "small", "dates", "labels", "years"],
)
def test_a_missing_header_is_refused_until_it_is_declared(saved, content):
    with pytest.raises(InputError, match=r"no header: line 1 .* TableFile\(path, header_row=0\)"):
        read_table(saved(content))
    table = read_table(saved(content, header_row=0))
    assert (table.names[:2], table.rows) == (("column_1", "column_2"), content.count("\n"))


def test_a_sheet_may_lack_a_header_too(saved):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, QTY.tolist())
        sheet.write_column(0, 1, PRICE.tolist())
    with pytest.raises(InputError, match="no header"):
        read_table(file := saved(content.getvalue()))
    assert read_table(TableFile(file.path, header_row=0)).rows == 120


@pytest.mark.parametrize(
    "header",
    [
        "2021,2022,2023,2024",
        ",2024,2023,2022",
        "0,1,2,3",
        "id,1,2,3",
        "2024-01-31,2024-02-29,2024-03-31,2024-04-30",
    ],
)
@pytest.mark.parametrize("least", [0, 2000])
def test_figures_may_be_names(saved, header, least):
    rows = np.random.default_rng(1).integers(least, least + 400, (30, 4))
    body = "".join(",".join(map(str, row)) + "\n" for row in rows)
    assert read_table(saved(f"{header}\n{body}")).rows == 30


@pytest.mark.parametrize(("first", "last"), [(5, 15), (0, 1), (70, 72)])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_rows_that_stray_quotes_join_are_refused(saved, first, last, end):
    rows = ROWS.copy()
    rows[first], rows[last] = f'"{rows[first]}', rows[last].replace(",", '",', 1)
    with pytest.raises(InputError, match=f"Stray quotes join lines {first + 2} to {last + 2} of"):
        read_table(saved((HEADER + "".join(rows)).replace("\n", end)))


@pytest.mark.parametrize(
    "cell", ["12 Main St, Apt 4\nSpringfield, IL", "a,b\nc,d", "x\ny\n\nz", "1,2,3\n4,5,6\n7,8,9"]
)
def test_a_real_cell_of_several_lines_is_read(saved, heard, cell):
    table, _ = heard(saved("id,note,n\n" + f'1,"{cell}",5\n' * 3))
    assert table["note"] == [cell] * 3

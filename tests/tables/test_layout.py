"""Delimited text as people save it gives the clean file's table, and says what it passed over."""

import re

import pytest

from manylayer import InputError
from manylayer.tables.table import read_table

HEADER = "item,qty,price\n"
BODY = "tea,1,2.5\ncafé,4,3\ntea,2,2.5\njam,3,4\nbun,5,1.5\n"
CLEAN = HEADER + BODY
TABLE = {
    "item": ["tea", "café", "tea", "jam", "bun"],
    "qty": [1, 4, 2, 3, 5],
    "price": [2.5, 3, 2.5, 4, 1.5],
}
SKIPPED = "The header of .* is taken from line {}, and what stands above it is skipped"
JOINED = "Lines {} and {} of .* as one header: 'item', 'qty', 'price'.* wrong, give .*header_row"


@pytest.mark.parametrize(
    ("content", "said"),
    [
        *((CLEAN.encode(name), "") for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-32")),
        (("\ufeff" + CLEAN).encode("utf-16-be"), ""),
        (CLEAN.encode("cp1252"), "read as cp1252. If .*café.* looks wrong, give .*encoding"),
        ("sep=:\r\n" + CLEAN.replace(",", ":"), ""),
        (CLEAN.replace(",", ";").replace(".", ","), ""),
        (re.sub(r",([\w.]+)", r', "\1"', CLEAN), ""),
        (HEADER + ",,\n" + BODY.replace("\njam", "\n , ,\njam") + ",,\n" * 99, ""),
        ("Sales\n" + CLEAN, SKIPPED.format(2)),
        ("Sales,,\n,,\n" + CLEAN, SKIPPED.format(3)),
        ("Saved,2024-01-31\nBy,Ann\n\n" + CLEAN, SKIPPED.format(4)),
        ("What,How much,\n" + CLEAN, SKIPPED.format(2)),
        ("item,How much,\n,qty,price\n" + BODY, JOINED.format(1, 2)),
        ("What,Sale,Sale\n" + CLEAN, JOINED.format(1, 2)),
        (",Sale,Sale\n" + CLEAN, JOINED.format(1, 2)),
        ("Sales\n\nitem,How much,\n,qty,price\n" + BODY, JOINED.format(3, 4)),
        (HEADER + ",pieces,€\n" + BODY, "Line 2 of .* only units: 'pieces', '€'"),
        (CLEAN + "Total,15,13.5\n", "Line 7 of .* holds totals"),
        (CLEAN + "\nGrand total:,15,\nchecked by Ann\n", "Line 8 of .* holds totals"),
        (CLEAN + "Total,15,13.5\nAverage,3,2.7\n", "Line 7 of .* holds totals"),
        (CLEAN + "Shop average,3,2.7\n", "Line 7 of .* holds totals"),
        (CLEAN + "Shop total,15,\nShop mean (EUR),3,2.7\n", "Line 7 of .* holds totals"),
        (CLEAN + "Yhteensä,15,13.5\n", "Line 7 of .* holds totals"),
        (CLEAN + ",15,13.5\n", "Line 7 of .* holds totals"),
        (CLEAN + "\nSource: the till,,\n2024\n", "Line 8 of .* is a note, 'Source: the till'"),
        (CLEAN + "All prices include tax\n", "Line 7 of .* is a note"),
    ],
)
def test_every_layout_gives_the_clean_table(saved, heard, content, said):
    table, doubts = heard(saved(content))
    assert table == TABLE
    assert re.search(said, doubts) if said else not doubts
    assert "\n" not in doubts


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (CLEAN.encode("mac-roman"), {"encoding": "mac-roman"}),
        (CLEAN.encode("utf-16-le"), {"encoding": "utf-16-le"}),
        (CLEAN.replace(",", " " * 3), {"separator": "space"}),
        ("a,b,c\n\n1,2,3\n" + CLEAN, {"header_row": 4}),
    ],
)
def test_an_option_settles_what_the_file_does_not(saved, heard, content, options):
    assert heard(saved(content, **options)) == (TABLE, "")


@pytest.mark.parametrize(
    "last",
    [
        "Total Recall,15,2",
        "Golden Mean,3,2.5",
        "cake,15,9",
        "scone,,",
        ",2,",
    ],
)
def test_a_last_row_that_is_data_stays(saved, heard, last):
    table, doubts = heard(saved(f"{CLEAN}{last}\n"))
    assert (len(table["item"]), doubts) == (6, "")


def test_a_row_called_total_that_sums_nothing_stays_and_is_pointed_out(saved, heard):
    table, doubts = heard(saved(CLEAN + "Total,2,9\n"))
    assert table["item"][-1] == "Total"
    assert "is called 'Total' but is no sum of the rows above" in doubts


@pytest.mark.parametrize(
    ("content", "names"),
    [
        (",a\n0,x\n1,y\n2,z\n", ("unnamed", "a")),
        ("a,\nx,y\nz,w\nu,v\n", ("a", "unnamed")),
        (",a,b\nr,x,y\ns,1,2\nt,3,4\n", ("unnamed", "a", "b")),
        ("a,b\n1,2,\n3,4,\n", ("a", "b", "unnamed")),
        ("name,2023,2024\nx,1,2\n", ("name", "2023", "2024")),
        ("400.5,401.5,402.5\n1,2,3\n", ("400.5", "401.5", "402.5")),
    ],
)
def test_a_first_line_that_can_be_the_header_is(saved, heard, content, names):
    table, doubts = heard(saved(content))
    assert (tuple(table), doubts) == (names, "")


@pytest.mark.parametrize("groups", ["Q1,,Q2,", "Q1,Q1,Q2,Q2"])
def test_names_that_recur_take_their_group(saved, heard, groups):
    table, _ = heard(saved(f"{groups}\nqty,price,qty,cost\n" + "1,2,3,4\n" * 3))
    assert list(table) == ["Q1 qty", "price", "Q2 qty", "cost"]


@pytest.mark.parametrize("rows", ["x,y,z\n" + CLEAN, "x,y\nqty,price\n" + "1,2\n" * 3])
def test_a_second_row_that_may_hold_the_names_is_pointed_out(saved, heard, rows):
    said = "Line 2 of .* If those are the columns' names, give .*header_row"
    assert re.search(said, heard(saved(rows))[1])
    table, doubts = heard(saved(rows, header_row=2))
    assert ("price" in table, doubts) == (True, "")


def test_totals_are_found_under_a_file_in_parts(saved, heard):
    table, doubts = heard(saved(HEADER + BODY * 100 + "Total,1500,1350\n" + ",,\n" * 500), 300)
    assert table == {name: cells * 100 for name, cells in TABLE.items()}
    assert "Line 502 of" in doubts


@pytest.mark.parametrize(
    ("content", "options", "words"),
    [
        ("a,b\nx,y\np,q,r,s,t\nu,v\n", {}, "Line 3 of .* has 5 fields but the header has 2"),
        (CLEAN, {"header_row": 9}, "Line 9 of .* holds no header"),
        (CLEAN, {"sheet": "A"}, "is delimited text, and takes no sheet. Drop"),
        (CLEAN, {"encoding": "ascii"}, "Line 3 of .* is not ascii text"),
        (CLEAN + "\0\n", {}, "line 7 holds a zero byte"),
        (CLEAN, {"encoding": "rot13"}, "The encoding cannot be 'rot13'"),
        (CLEAN, {"separator": "::"}, "The separator cannot be '::'"),
        (CLEAN, {"decimal": "comma"}, "The decimal cannot be 'comma'. Give '.' or ','"),
        (CLEAN, {"header_row": -1}, "The header row cannot be -1"),
    ],
)
def test_an_option_that_does_not_fit_is_refused(saved, content, options, words):
    with pytest.raises(InputError, match=words):
        read_table(saved(content, **options))


def test_averages_are_found_under_a_file_in_parts(saved, heard):
    table, doubts = heard(saved(HEADER + BODY * 100 + "Shop average,3,2.7\n"), 300)
    assert len(table["item"]) == 500
    assert "holds totals" in doubts

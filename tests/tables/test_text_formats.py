"""What a text file is, what its bytes say, and what a remembered layout settles."""

import pandas as pd
import pytest

from manylayer import InputError
from manylayer.tables.table import read_table
from manylayer.tables.table_file import Layout, layout_of, remembering

CLEAN = "item,qty\ntea,1\njam,2\nbun,3\n"
TABLE = {"item": ["tea", "jam", "bun"], "qty": [1, 2, 3]}
ORDERS = pd.DataFrame({"qty": [1, 2, 3], "price": [2.5, 4.0, 1.5]}, index=["x", "y", "z"])
ARFF = "@relation r\n@attribute\ta\treal%c\n@attribute b {x y} % c\n@data%c\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("word", ["€5", "ÅÄÖ", "±½", "café"])
@pytest.mark.parametrize("rows", [0, 70_000])
def test_a_word_is_read_in_any_usual_encoding(saved, encoding, word, rows, recwarn):
    table = read_table(saved(("a,b\n" + "x,1\n" * rows + f"{word},2").encode(encoding)))
    assert table.stored("a").cells[-1] == word
    assert len(recwarn) == (encoding == "cp1252")


def test_a_mix_of_encodings_is_refused(saved):
    with pytest.raises(InputError, match="Line 3 of .* is not utf-8 text"):
        read_table(saved("a,b\né,1\n".encode() + "é,2\n".encode("cp1252")))


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (ORDERS.to_html(), "a web page"),
        ("\n<!DOCTYPE html>\n<title>404</title>".encode("utf-16"), "a web page"),
        ('<?xml version="1.0"?>\n<Workbook xmlns="urn:x">', "an Excel 2003 XML workbook"),
        ("<rows>\n <row><a>1</a></row>\n</rows>", "XML"),
        ('<rows><row a="1"/></rows>', "XML"),
        ("MIME-Version: 1.0\nContent-Type: multipart/related", "a web page saved as one file"),
        ("\\begin{tabular}{lr}\na & b \\\\\n", "a LaTeX document"),
        ("{\\rtf1\\ansi a,b}", "a Rich Text document"),
    ],
)
def test_markup_is_refused_as_what_it_is(saved, content, kind):
    with pytest.raises(InputError, match=f"is {kind}.* save it as CSV"):
        read_table(saved(content))


@pytest.mark.parametrize("header", ["<DATE>,<OPEN>", "<b>a</b>,<b>b</b>", "<5,>5", "<table>,b"])
def test_a_header_in_angle_brackets_is_no_markup(saved, header):
    assert read_table(saved(f"{header}\n<i>x</i>,2\n")).names == tuple(header.split(","))


@pytest.mark.parametrize("shape", ["columns", "index", "split"])
def test_json_with_labelled_rows_is_not_transposed(saved, heard, shape):
    table, _ = heard(saved(ORDERS.to_json(orient=shape)))
    assert table == {"unnamed": ["x", "y", "z"], **ORDERS.to_dict("list")}


@pytest.mark.parametrize("index", [["x", "y", "z"], [2022, 2023, 2024]])
def test_json_that_fits_both_ways_is_refused(saved, index):
    with pytest.raises(InputError, match='fits both of pandas\'s shapes "columns" and "index"'):
        read_table(saved(ORDERS.astype(float).set_axis(index).to_json()))


@pytest.mark.parametrize("rows", ["1\tx\n2 y%c\n", "1 ,x\n2,\ty\n", "{0\t1}\n{0 2 1 y}\n"])
def test_arff_splits_on_white_space(saved, heard, rows):
    assert heard(saved(ARFF + rows)) == ({"a": [1, 2], "b": ["x", "y"]}, "")


@pytest.mark.parametrize(
    "content",
    [
        "a,a\n1,2\n",
        '[{"a": 1, "a": 2}]',
        '{"a": 1}\n{"a": 1, "a": 2}\n',
        '{"a": [1], "a": [2]}',
        '{"a": {"0": 1}, "a": {"0": 2}}',
        '[["a", "a"], [1, 2]]',
        "@relation r\n@attribute a real\n@attribute a real\n@data\n1,2\n",
    ],
)
def test_a_name_given_twice_is_refused(saved, content):
    with pytest.raises(InputError, match="(2 columns|two keys) named 'a'"):
        read_table(saved(content))


@pytest.mark.parametrize(
    ("content", "layout"),
    [
        (CLEAN.replace(",", ":"), Layout(separator=":")),
        (CLEAN.replace(",", "  "), Layout(separator=" ")),
        ("x,y\n1,2\n" + CLEAN, Layout(header_row=3)),
        (CLEAN, Layout("2024", 3, ":", "utf-16")),
        (CLEAN, Layout(header_row=0)),
        (CLEAN, Layout(header_row=99, encoding="no such codec")),
        ('{"item": ["tea", "jam", "bun"], "qty": [1, 2, 3]}', Layout(2, 3, ";", "cp1251")),
    ],
)
def test_a_remembered_layout_counts_only_where_the_file_is_silent(saved, heard, content, layout):
    assert heard(remembering(saved(content).path, layout)) == (TABLE, "")


@pytest.mark.parametrize("encoding", ["cp1251", "utf-8", "utf-16"])
def test_a_remembered_encoding_yields_to_unicode(saved, heard, encoding):
    file = remembering(saved("a,b\nчай,1\n".encode(encoding)), Layout(encoding="cp1251"))
    assert heard(file) == ({"a": ["чай"], "b": [1]}, "")
    assert layout_of(file) == Layout()


def test_a_missing_header_is_remembered(saved):
    assert read_table(remembering(saved("1,2.5\n2,3.5\n"), Layout(header_row=0))).rows == 2

"""Table files, in and out."""

import contextlib
import csv
import gzip
import io
import json
import os
import warnings
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from manylayer.errors import InputError, InputWarning
from manylayer.tables.column import Column, Field, Kind, Skipped
from manylayer.tables.formats.splitting import split_quickly, split_slowly
from manylayer.tables.table import Table, check_writable, read_table

CLEAN = b'item,qty\n"a, b",1\nc,2\n'


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "in.csv").write_bytes(content)
        return read_table(tmp_path / "in.csv")

    return read


def text_of(table):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        table.write(None)
    return out.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + CLEAN,
        gzip.compress(CLEAN, mtime=0),
        gzip.compress(CLEAN[:9], mtime=0) + gzip.compress(CLEAN[9:], mtime=0) + bytes(9),
        CLEAN.rstrip(),
        CLEAN.replace(b"\n", b"\r\n"),
        CLEAN.replace(b"\n", b"\r"),
        CLEAN.replace(b"\n", b"\n\n \n"),
        b"\n\n" + CLEAN,
        b"item;qty\na, b;1\nc;2\n",
        b"item\tqty\na, b\t1\nc\t2\n",
        b'"item"|"qty"\n"a, b"|"1"\n"c"|"2"\n',
    ],
)
def test_every_dress_of_a_file_gives_the_same_table(read, content):
    assert text_of(read(content)) == CLEAN.decode()


@pytest.mark.skipif(not Path("/dev/fd").is_dir(), reason="A pipe has no path here.")
def test_a_pipe_may_be_gzipped():
    reader, writer = os.pipe()
    with os.fdopen(reader):
        with os.fdopen(writer, "wb") as pipe:
            pipe.write(gzip.compress(CLEAN + b"c,2\n" * 200_000))
        assert read_table(f"/dev/fd/{reader}").rows == 200_002


def test_a_separator_in_a_name_does_not_mislead(read):
    assert read(b"a;b;c,d\n1,2\n").names == ("a;b;c", "d")


def test_a_bare_quote_is_text(read):
    assert read(b'size,n\n5" disk,1\n3" disk,2\n').infer("size").field.labels == (
        '3" disk',
        '5" disk',
    )


def test_a_short_row_is_padded_and_its_line_given(read):
    with pytest.warns(InputWarning, match="Line 5 of .* has 1 of 2 fields; the rest are read as"):
        table = read(b'a,b\n"two\nlines",1\n\nlast')
    np.testing.assert_array_equal(table.infer("b").values, [1, np.nan])


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "is empty"),
        (b"\n \n", "is empty"),
        (b"a,b\n", "has a header but no rows"),
        (b"a,b\n1,2\n\n1,2,3\n1\n", "Line 4 of .* has 3 fields but the header has 2"),
        (b"a,b\n1,2,\n", "Line 2 of .* has 3 fields"),
        (b'a,b\n1,2\n3,"open\n4,5\n', "Cannot read line 3 of .* Check its quotes"),
        (bytes(range(256)), "is not text: line 1 holds a zero byte"),
        (b"\xef\xbb\xbfa,b\n1,caf\xe9\n", "Line 2 of .* is not utf-8 text"),
        (gzip.compress(CLEAN, mtime=0)[:-9], "is a damaged gzip file"),
        (b"PAR1\0\0\0", "is a damaged Parquet file"),
    ],
)
def test_an_unusable_file_gives_one_line(read, content, words):
    with pytest.raises(InputError, match=words) as caught:
        read(content)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(("name", "words"), [("", "is a folder"), ("absent", "There is no file")])
def test_a_path_without_a_file_is_refused(tmp_path, name, words):
    with pytest.raises(InputError, match=words):
        read_table(tmp_path / name)


@settings(max_examples=500, derandomize=True, deadline=None, database=None)
@given(
    st.lists(
        st.sampled_from([*'a,,\n\n" é', "\r\n", '"x,\ny"', '""', '" "', '"p""q"']), max_size=16
    )
)
def test_the_quick_split_agrees_with_the_csv_module(pieces):
    content = ("a,b,c\n" + "".join(pieces)).encode()
    if quick := split_quickly(content, ",", 3):
        slow = split_slowly(content, ",", 3)
        assert quick.frame.fill_null("").rows() == slow.frame.rows()
        assert quick.lines.tolist() == slow.lines.tolist()
        assert quick.widths.tolist() == slow.widths.tolist()
        assert quick.size == slow.size


def test_untouched_and_kept_cells_are_written_as_they_came(read):
    table = read(b', Sales ,, net \n007," $1,200.00 ",1.50, $3.00 \n008, $-   ,,\n')
    net = Column(Field("net", Kind.NUMBER), np.array([9.0, 4.0]))
    new = Column(Field("größe", Kind.FLAG, spelling=("N", "Y")), np.array([1.0, np.nan]))
    assert text_of(table.with_columns([new, net], keep={"net": np.array([True, False])})) == (
        ', Sales ,, net ,größe\n007," $1,200.00 ",1.50, $3.00 ,Y\n008, $-   ,,4,\n'
    )


def test_a_lone_column_keeps_its_blank_rows(read):
    text = text_of(Table.of([Column(Field("x", Kind.NUMBER), np.array([2, np.nan, 3]))]))
    np.testing.assert_array_equal(read(text.encode()).infer("x").values, [2, np.nan, 3])


@pytest.mark.parametrize("name", ["t.csv", "t.TSV", "t.csv.gz", "t.tsv.gz", "t.parquet"])
def test_every_format_round_trips(read, tmp_path, name):
    table = read('価格;n;ok;day\n"a\tb\n""c""";1.5;Yes;2024-02-29\n;;;\n'.encode())
    table.write(tmp_path / name)
    assert text_of(read_table(tmp_path / name)) == text_of(table)
    start = {
        "gz": b"\x1f\x8b",
        "parquet": b"PAR1",
        "csv": "価格,".encode(),
        "TSV": "価格\t".encode(),
    }
    assert (tmp_path / name).read_bytes().startswith(start[name.rpartition(".")[2]])


def test_an_unknown_extension_is_refused_before_any_work(tmp_path):
    for attempt in (check_writable, read_table({"a": [1]}).write):
        with pytest.raises(InputError, match="end its name in one of .csv, .tsv"):
            attempt(tmp_path / "out.txt")
    assert not list(tmp_path.iterdir())


def test_standard_output_is_utf8_in_any_locale():
    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO(), "ascii")) as out:
        read_table({"Δt": [1]}).write(None)
    assert out.buffer.getvalue() == "Δt\n1\n".encode()


def test_a_file_gives_a_typed_frame_and_loses_nothing(read):
    table = read(b"n, x ,ok,word,zip,odd,big\n1,$2.50,true,Yes,007,1,inf\n,3,false,No,010,2x,1\n")
    assert table.to_native().to_dict(as_series=False) == {
        "n": [1, None],
        "x": [2.5, 3.0],
        "ok": [True, False],
        "word": ["Yes", "No"],
        "zip": ["007", "010"],
        "odd": ["1", "2x"],
        "big": [np.inf, 1.0],
    }


def test_public_tables_read_as_published(shared_data):
    for case in sorted(shared_data.glob("*/*/case.json")):
        spec = json.loads(case.read_text("utf-8"))
        if "targets" not in spec:
            continue
        path = case.with_name(spec["file"])
        with (gzip.open if path.suffix == ".gz" else open)(
            path, "rt", encoding="utf-8-sig"
        ) as text:
            rows = [row for row in csv.reader(text, delimiter=spec.get("separator", ",")) if row]
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Line .* fields", InputWarning)
            table = read_table(path)
        padded = [row + [""] * (len(rows[0]) - len(row)) for row in rows]
        assert list(csv.reader(io.StringIO(text_of(table)))) == padded, path
        assert not any(isinstance(table.infer(name), Skipped) for name in spec["targets"]), path

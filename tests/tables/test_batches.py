import polars as pl
import pytest

from manylayer import InputError, TableFile
from manylayer.tables.streamed.batches import Position, read_batches

START, FILE = Position(), TableFile("f")

CSV = (
    b'\xef\xbb\xbf\na,"b\nc"\r\n1,x\r\n\n2,"two\nlines"\n3,y,z\n4,"open\n5,5" nail\n'
    b"6\n7,\xff\n8,gr\xc3\xb6\xc3\x9fe\n9,last"
)
JSONL = (
    b'\xef\xbb\xbf{"a": 1.50, "b": true}\n\n{"a": \n[1]\n{" c ": "x", "a": null}\n'
    b'{"a": "\\ud800"}\n{"a": 1, "a ": 2}\n{}\n{"a": NaN}'
)


def read(content, size=1 << 20, start=START):
    """The rows without their blanks, and the faults, in order."""
    chunks = (content[i : i + size] for i in range(0, len(content), size))
    found = []
    for batch in read_batches(chunks, FILE, start):
        rows = pl.DataFrame(batch.cells).to_dicts() or [{}] * batch.rows
        found += [{name: cell for name, cell in row.items() if cell} for row in rows]
        found += [batch.problem] * bool(batch.problem)
    return found


@pytest.mark.parametrize("size", [1, 2, 7, 20, 1000])
def test_csv_reads_the_same_however_its_bytes_are_cut(size):
    assert read(CSV, size) == [
        {"a": "1", "b\nc": "x"},
        {"a": "2", "b\nc": "two\nlines"},
        "Line 8 of f has 3 fields but the header has 2.",
        "Line 9 of f has a stray quote.",
        {"a": "5", "b\nc": '5" nail'},
        "Line 11 of f has 1 field but the header has 2.",
        "Line 12 of f is not UTF-8 text.",
        {"a": "8", "b\nc": "größe"},
        {"a": "9", "b\nc": "last"},
    ]


@pytest.mark.parametrize("size", [1, 9, 1000])
def test_json_lines_read_the_same_however_their_bytes_are_cut(size):
    assert read(JSONL, size) == [
        {"a": "1.50", "b": "True"},
        "Line 3 of f is not valid JSON.",
        "Line 4 of f is not a JSON object.",
        {"c": "x"},
        "Line 6 of f is not UTF-8 text.",
        "Line 7 of f has two keys named 'a'.",
        {},
        {"a": "NaN"},
    ]


@pytest.mark.parametrize("content", [CSV, JSONL], ids=["csv", "jsonl"])
def test_reading_goes_on_from_the_end_of_any_batch(content):
    whole, taken = read(content), 0
    for batch in read_batches((bytes([byte]) for byte in content), FILE, START):
        taken += batch.rows + bool(batch.problem)
        assert read(content, 11, batch.end) == whole[taken:]


@pytest.mark.parametrize(
    "other", [b"a;b\n1;3\n4;5\n", b"a;b\n", b"a;c\n1;2\n", b"long;header\n", b""]
)
def test_other_bytes_are_refused(other):
    with pytest.raises(InputError, match="f does not begin with the 2 lines that the checkpoint"):
        read(other, start=START.after(b"a;b\n1;2\n"))


def test_a_last_line_that_was_cut_off_is_read_once_it_is_whole():
    *_, last = read_batches([b"a\tb\n1\t2\n3"], FILE, START)
    assert last.problem == "Line 3 of f is cut short, at 1 of 2 fields."
    assert read(b"a\tb\n1\t2\n3\t4\n", start=last.end) == [{"a": "3", "b": "4"}]


@pytest.mark.parametrize("size", [1, 1000])
@pytest.mark.parametrize(
    "content", [b"sep=:\r\na:b\r\n1:x, y\r\n", b"a;b\r1;x, y\r", b'a, "b"\n1, "x, y"\n']
)
def test_a_stream_is_split_as_a_file_is(content, size):
    assert read(content, size) == [{"a": "1", "b": "x, y"}]


def test_only_the_line_that_opens_a_stray_quote_is_lost():
    assert read(b'a,b\n"x,1\ny,2\nz",3\n') == [
        "Line 2 of f opens a quote that takes in the rows below it.",
        {"a": "y", "b": "2"},
        {"a": 'z"', "b": "3"},
    ]


def test_a_bad_header_is_refused():
    with pytest.raises(InputError, match="2 columns named 'qty'"):
        read(b"qty,qty,total\n1,2,3\n")
    with pytest.raises(InputError, match="is a web page"):
        read(b"<html>\n<body>\n")

"""Past a limit comes a refusal, within a cap on memory and on processor time."""

import gzip
import io
import subprocess
import sys
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from manylayer import InputError
from manylayer.tables import limits
from manylayer.tables.column import Field, Kind, Skipped
from manylayer.tables.table import read_parts, read_table

only_linux = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux caps memory so.")

CAPPED = """
import resource, sys, warnings
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
from manylayer import InputError
from manylayer.tables.table import read_table
for path in sys.argv[1:]:
    try:
        print(read_table(path).rows)
    except InputError as error:
        print(error)
"""


def workbook(*cells, padding=0):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for cell in cells:
            sheet.write(cell, 1)
    with zipfile.ZipFile(content, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", bytes(padding))
    return content.getvalue()


def parquet(cell, rows):
    """One cell over and over, which takes next to no room."""
    content, piece = io.BytesIO(), min(rows, 1_000_000)
    cells = pa.DictionaryArray.from_arrays(np.zeros(piece, np.int8), [cell])
    with pq.ParquetWriter(content, pa.schema({"c": cells.type}), store_schema=False) as writer:
        for _ in range(rows // piece):
            writer.write_table(pa.table({"c": cells}))
    return content.getvalue()


def names(form, count):
    return b"".join(form % number for number in range(count))


def quick_cases():
    wide = limits.MOST_COLUMNS + 1
    yield names(b"c%d,", wide) + b"\n1\n", "has over 50,000 columns"
    yield names(b'{"c%d": 1}\n', wide), "has over 50,000 columns"
    yield b"@relation r\n" + names(b"@attribute c%d real\n", wide), "has over 50,000 columns"
    yield b"1," * 7_000_000, "has over 50,000 columns"
    yield b"1," * 10_000_000, "has a row of over 16 MB"
    yield b"a,b\n1," + b"x" * 1_000_001, "is over 1,000,000 bytes long"
    yield b"a,b\n" + b"1,2\n" * 99 + b"1," + b"x" * 1_000_001, "row 100 of"
    yield b'a,b\n1,"open\n' + b"2,3\n" * 300_000, "or close its quotes"
    yield b"[" * 100_000, "is nested over 20 deep"
    yield b'{"a":' * 21 + b"1" + b"}" * 21 + b"\n{}\n", "is nested over 20 deep"
    yield workbook("A1", "XFD1048576"), "spans over 30,000,000 cells"
    yield workbook("A1", padding=50_000_000), "unpacks to 50 MB"


def slow_cases():
    yield parquet(0, rows=70_000_000), "unpacks to over 500 MB, the limit for Parquet that is read"
    yield parquet("x" * 900_000, rows=600), "unpacks to over 500 MB"
    yield b"x" * 100_000_000, "has a row of over 16 MB"
    yield b'{"a": 1}\n{"a": "' + b"x" * 100_000_000, "has a row of over 16 MB"
    yield b"a,b\n" + b"1,2\n" * 99 + b"x" * 100_000_000, "has a row of over 16 MB"
    lines = gzip.compress(b"1,1\n" * 2_500_000, mtime=0) * 1000
    yield gzip.compress(b"a,b\n", mtime=0) + lines, "unpacks to over 500 times its size"
    attributes = b"@relation r\n" + names(b"@attribute c%d real\n", 2000)
    yield attributes + b"@data\n" + b"{}\n" * 10**6, "has over 100 for each byte"
    yield names(b"c%d,", 2000) + b"\n" + b"1\n" * 10**6, "has over 100 for each byte"


def check_refused(folder, cases):
    expected = {}
    for number, (content, words) in enumerate(cases):
        (path := folder / str(number)).write_bytes(content)
        expected[path] = words
    printed = subprocess.check_output([sys.executable, "-c", CAPPED, *expected], text=True)
    for line, words in zip(printed.splitlines(), expected.values(), strict=True):
        assert words in line


@only_linux
def test_a_file_past_a_limit_is_refused(tmp_path):
    check_refused(tmp_path, quick_cases())


@only_linux
@pytest.mark.slow
def test_a_file_that_grows_past_a_limit_is_refused(tmp_path):
    """Each has a process of its own, since the room that Polars once reserved stays counted."""
    for case in slow_cases():
        check_refused(tmp_path, [case])


def test_an_honest_gzipped_file_may_be_of_any_length(saved, monkeypatch):
    monkeypatch.setattr(limits, "FREE_GROWTH", 0)
    bits = np.random.default_rng(0).random((2000, 50)) < 0.01
    lines = [",".join(map(str, row)) for row in [range(50), *bits.astype(int).tolist()]]
    file = saved(gzip.compress("\n".join(lines).encode()))
    assert sum(part.rows for part in read_parts(file, 30_000)) == 2000


def test_parquet_in_parts_may_be_of_any_length_but_not_a_part(saved, monkeypatch):
    monkeypatch.setattr(limits, "MOST_WHOLE_BYTES", 10_000)
    file = saved(parquet(0, rows=5000))
    assert sum(part.rows for part in read_parts(file, 1000)) == 5000
    with pytest.raises(InputError, match="read whole, as it must be here. Give a sample"):
        read_table(file)
    with pytest.raises(InputError, match="read whole"):
        read_table(saved(parquet("x" * 1000, rows=20)))
    with pytest.raises(InputError, match="over 500 times its size, which is the limit. Drop or"):
        next(read_parts(saved(parquet("x" * 10_000, rows=10_000))))


def test_too_many_labels():
    table = read_table({"c": [f"x{i}" for i in range(limits.MOST_LABELS + 1)] * 2})
    assert table.infer("c") == Skipped("over 100,000 labels, which is the limit")
    with pytest.raises(InputError, match="Column 'c' has over 100,000 labels"):
        table.expecting([Field("c", Kind.CATEGORY)]).infer("c")

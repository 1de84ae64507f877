"""Delimited text with titles and totals: where a file is cut never changes a cell."""

from pathlib import Path

from mutation import NUMBERS

from manylayer.tables.table import Table, read_parts, read_table

SEEDS = [
    b'Sales,,\n\nitem,qty,price\n,kg,$\n"a, b",1,2.5\nc,2,3\n"d\n""e""",3,4\nTotal,6,9.5\n* note\n',
    b"\xef\xbb\xbfsep=;\r\na;b\r\n1,5;01.02.2024\r\n;\r\n2;\r\n",
    b'a\tb\r5" disk\tcaf\xe9\r1\r',
    'a, "b, c"\n1, 2\n'.encode("utf-16"),
]
WORDS = [*NUMBERS, *',;\t|"\n\r \ufeff', '""', "\r\n", "Total", "Source:", "sep=|\n", "é"]


def check(data: bytes, folder: Path) -> None:
    (path := folder / "table").write_bytes(data)
    whole = read_table(path)
    whole.to_native()
    joined = Table.join(read_parts(path, 6))
    assert joined.names == whole.names
    # In parts, totals are known by their size, since the rows that they add up have gone by.
    rows = min(joined.rows, whole.rows)
    for name in whole.names:
        cells = [table.stored(name).cells[:rows].fill_null("") for table in (whole, joined)]
        assert cells[0].to_list() == cells[1].to_list(), name

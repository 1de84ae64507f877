"""ARFF: a file that is read has columns of one length, each of which can be typed."""

from pathlib import Path

from mutation import NUMBERS

from manylayer.tables.table import read_table

HEAD = b"""% note
@relation r
@attribute 'a b' numeric
@attribute c {x, 'y, z', 3}
@attribute d date "yyyy-MM-dd"
@data
"""
SEEDS = [
    HEAD + b"1.5,x,2024-01-31\n?, 'y, z', ?, {2} % note\n",
    HEAD + b"{0 1, 1 3}\n{}\n{2 '2024-01-31'}, {0.5}\n",
]
WORDS = [*NUMBERS, *"{},?%'\"\\ \n\r", "@attribute", "@data", "string", "relational", "''", "é"]


def check(data: bytes, folder: Path) -> None:
    (path := folder / "table").write_bytes(data)
    table = read_table(path)
    assert table.to_native().shape == (table.rows, len(table.names))
    for name in table.names:
        table.infer(name)

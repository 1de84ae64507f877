"""Cells, one to a line: any are typed or read as any kind, and what is written reads back."""

from pathlib import Path

import numpy as np
from mutation import NUMBERS

from manylayer.tables.column import Field, Kind, Skipped
from manylayer.tables.table import Table, read_table

SEEDS = [
    seed.encode()
    for seed in (
        "1.234,50 €\n(7,5 €)\n12 %\n1 000-",
        " $1,200.00 \n $-   \n12,34,567\n#DIV/0!\nn/a",
        "31/01/2024 9:05 PM\n1.2.2024\nMon, Feb 1st, 2024\n2024-01-31T10:00:00.5+02:00",
        "Yes\nno\nYES.\nNA",
        "West\nwest\nCafé\n007",
    )
]
WORDS = [
    *NUMBERS,
    *",.:/-+%()$€' \n−٣５年",
    "kg",
    "sept",
    "am",
    "utc",
    "e",
    "inf",
    "0000",
    "99",
    "13",
]
FIELDS = [Field("c", kind, labels=("West",), spelling=("N", "Y")) for kind in Kind]


def check(data: bytes, folder: Path) -> None:
    table = read_table({"c": data.decode(errors="replace").split("\n")})
    if not isinstance(column := table.infer("c", keep=True), Skipped):
        again = Table.of([column]).read_as(column.field)
        assert np.allclose(again.values, column.values, rtol=1e-9, equal_nan=True), column
    for field in FIELDS:
        assert len(values := table.read_as(field).values) == table.rows
        assert not np.isinf(values).any()

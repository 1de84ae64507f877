"""A table in parts is the same table."""

import gzip
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from manylayer.errors import InputError, InputWarning
from manylayer.tables.column import Column, Field, Kind
from manylayer.tables.table import Table, read_parts, read_table, write_parts

ROWS = 300
FRAME = pl.DataFrame(
    {
        "n": range(ROWS),
        "note": [['a "b"', "two\nlines", "é, ü", None][i % 4] for i in range(ROWS)],
        "x": [i if i < 200 else i + 0.5 for i in map(float, range(ROWS))],
    }
)


def lines_of(rows):
    return "a,b\n" + "".join(f"{i},{rows.get(i, i)}\n" for i in range(1, ROWS + 1))


@pytest.mark.parametrize("name", ["t.csv", "t.tsv.gz", "t.parquet"])
def test_parts_go_out_and_come_in_as_the_whole(tmp_path, name):
    write_parts(read_parts(FRAME, 200), tmp_path / name)
    parts = list(read_parts(tmp_path / name, 40))
    assert len(parts) > 3
    assert [part.offset for part in parts] == [0, *np.cumsum([p.rows for p in parts])[:-1]]
    assert_frame_equal(Table.join(parts).to_native(), FRAME)
    assert_frame_equal(read_table(tmp_path / name).to_native(), FRAME)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_bare_quote_does_not_move_a_cut(tmp_path, end):
    text = lines_of({5: '5" disk', 90: '"x\ny"', 91: '3"'}).replace("\n", end)
    (tmp_path / "t.csv").write_bytes(text.encode())
    whole = read_table(tmp_path / "t.csv").to_native()
    assert whole.height == ROWS
    assert_frame_equal(Table.join(read_parts(tmp_path / "t.csv", 30)).to_native(), whole)


@pytest.mark.parametrize(
    ("cell", "words"), [("1,2", "Line 251 of .* 3 fields"), ('"1', "line 251")]
)
def test_errors_count_from_the_start_of_the_file(tmp_path, cell, words):
    (tmp_path / "t.csv").write_bytes(gzip.compress(lines_of({250: cell}).encode()))
    with pytest.raises(InputError, match=words):
        [part.infer("b") for part in read_parts(tmp_path / "t.csv", 50)]


def test_a_doubt_is_warned_of_once(tmp_path):
    (tmp_path / "t.csv").write_text(lines_of({150: "oops", 290: "oops"}))
    with warnings.catch_warnings(record=True, action="always") as caught:
        for part in read_parts(tmp_path / "t.csv", 50):
            part.read_as(Field("b", Kind.NUMBER))
    assert [str(doubt.message)[:28] for doubt in caught] == ["Column 'b', row 150: 'oops' "]


def test_taken_rows_keep_their_numbers(tmp_path):
    (tmp_path / "t.csv").write_text(lines_of({151: "oops"}))
    parts = read_parts(tmp_path / "t.csv", 50)
    sample = Table.join(part.take(part.places % 10 == 0) for part in parts)
    assert sample.infer("a").values.tolist() == list(range(1, ROWS, 10))
    with pytest.warns(InputWarning, match="row 151"):
        sample.infer("b")


def test_parquet_takes_a_type_that_suits_every_part(tmp_path):
    rows = [f"{i},{i:03}.0,,1.50" for i in range(ROWS)] + ["0.5,7,2024-01-02,oops"]
    (tmp_path / "t.csv").write_text("\n".join(["a,b,c,d", *rows]))
    write_parts(read_parts(tmp_path / "t.csv", 200), tmp_path / "t.parquet")
    assert_frame_equal(
        pl.read_parquet(tmp_path / "t.parquet"), read_table(tmp_path / "t.csv").to_native()
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["t.csv", "t.parquet"]


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_a_late_failure_leaves_no_file(tmp_path, name):
    def parts():
        yield from read_parts(FRAME, 300)
        raise InputError("late")

    with pytest.raises(InputError, match="late"):
        write_parts(parts(), tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_a_frame_in_parts_keeps_its_kind_and_index():
    frame = pd.DataFrame({"a": range(6)}, index=list("uvwxyz"))
    parts = [
        part.with_columns([Column(Field("b", Kind.NUMBER), part.places / (1 + (part.offset > 0)))])
        for part in read_parts(frame, 3)
    ]
    assert parts[1].to_native().index.tolist() == list("xyz")
    assert Table.join(parts).to_native().equals(frame.assign(b=[0, 1, 2, 1.5, 2, 2.5]))

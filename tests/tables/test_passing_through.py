"""Columns that no rule reads come back from `predict` as they were, whatever their type."""

import io
import json
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import manylayer
from manylayer import InputError
from manylayer.tables import limits
from manylayer.tables.column import Column, Field, Kind
from manylayer.tables.formats.parquet import read_parquet
from manylayer.tables.table import Table, read_parts, read_table, write_parts

DUCKDB = {
    "interval '1 month 3 days 4.5 seconds'": "1 month 3 days 4.5 seconds",
    "[interval 1 day]": "['1 day']",
    "'infinity'::date": "infinity",
    "'-infinity'::timestamp": "-infinity",
    "'infinity'::timestamptz": "infinity",
    "{'x': 'infinity'::date}": "{'x': 'infinity'}",
    "'12000-01-01'::date": "+12000-01-01",
    """'{"a":1}'::json""": '{"a":1}',
    "'00000000-0000-0000-0000-00000000002a'::uuid": "00000000-0000-0000-0000-00000000002a",
    "'10:00:00+00'::timetz": "10:00:00",
    "'24:00:00'::time": "24:00:00",
    "map{'a': 1}": "[{'key': 'a', 'value': 1}]",
    "1.25::decimal(4, 2)": "1.25",
}
ARROW = [
    (pa.array([Decimal(10**50)], pa.decimal256(60, 0)), "1" + "0" * 50),
    (pa.array([Decimal("1.5")], pa.decimal32(5, 1)), "1.5"),
    (pa.array([0], pa.timestamp("us", "+05:45")), "1970-01-01 05:45:00+05:45"),
    (pa.array([1], pa.timestamp("ns")), "1970-01-01 00:00:00.000000001"),
    (pa.array(["[]"], pa.json_()), "[]"),
    (pa.array(["a"]).dictionary_encode(), "a"),
    (pa.array(["a"], pa.string_view()), "a"),
    (pa.array([[1, 2]], pa.list_(pa.int8(), 2)), "[1, 2]"),
    (pa.array([2**64 - 1], pa.uint64()), str(2**64 - 1)),
]


@pytest.fixture(scope="module")
def network():
    a, b = np.random.default_rng(0).integers(1, 99, (2, 60))
    return manylayer.learn({"a": a, "b": b, "total": a + b}, targets="total")


def widened(table):
    return table.with_columns([Column(Field("new", Kind.NUMBER), np.ones(table.rows))])


def copied(path, name, cells=2):
    """Write a file again, in parts, with one more column."""
    write_parts(map(widened, read_parts(path, cells)), path.with_name(name))
    return path.with_name(name)


def texts(path):
    return pl.read_csv(copied(path, "out.csv"), infer_schema=False)["c"].to_list()


@pytest.mark.parametrize(("value", "text"), DUCKDB.items())
def test_the_types_of_duckdb(tmp_path, network, value, text):
    query = f"select 1 a, 2 b, if(i = 1, null, {value}) c from range(3) t(i)"
    duckdb.sql(query).write_parquet(str(source := tmp_path / "in.parquet"))
    shown = "select c::varchar, typeof(c) from '{}'".format
    out = copied(source, "out.parquet")
    assert duckdb.sql(shown(out)).fetchall() == duckdb.sql(shown(source)).fetchall()
    assert texts(source) == [text, None, text]
    for name in ("out.xlsx", "out.jsonl"):
        assert read_table(copied(source, name)).rows == 3
    assert network.predict(source)["total"].to_list() == [3] * 3
    assert network.predict(duckdb.sql(query))["c"] == pa.table(duckdb.sql(query))["c"]


@pytest.mark.parametrize(("array", "text"), ARROW)
def test_the_types_of_arrow(tmp_path, network, array, text):
    table = pa.concat_tables([pa.table({"a": [1], "b": [2], "c": array})] * 3)
    pq.write_table(table, source := tmp_path / "in.parquet", row_group_size=2)
    assert pq.read_table(copied(source, "out.parquet"))["c"] == pq.read_table(source)["c"]
    assert texts(source) == [text] * 3
    assert network.predict(table)["c"] == table["c"]
    frame = table.to_pandas(types_mapper=pd.ArrowDtype)
    assert network.predict(frame)["c"].dtype == frame["c"].dtype


@pytest.mark.parametrize(
    "cells", [pl.Series(["b", "a"], dtype=pl.Enum(["b", "c", "a"])), pl.Series([[date.max], None])]
)
def test_the_types_of_polars(tmp_path, cells):
    pl.DataFrame({"c": cells}).write_parquet(source := tmp_path / "in.parquet")
    for frame in (pl.read_parquet(copied(source, "o.parquet", 1)), read_table(source).to_native()):
        assert (frame["c"].dtype, frame["c"].to_list()) == (cells.dtype, cells.to_list())


def test_a_fixed_offset_is_read_as_its_instant():
    table = read_table(pa.table({"c": pa.array([0, 43_200_000], pa.timestamp("ms", "-03:30"))}))
    assert list(table.infer("c").values) == [0, 0.5]


def test_the_widest_integers_of_polars_keep_their_digits(tmp_path):
    numbers = [-(2**127), None, 5]
    pl.DataFrame({"a": 1, "c": pl.Series(numbers, dtype=pl.Int128)}).write_parquet(tmp_path / "in")
    assert texts(tmp_path / "in") == [number and str(number) for number in numbers]


def test_any_damage_to_a_footer_is_survived(saved):
    pq.write_table(pa.table({"a": ["x"], "b": [[1]]}), sink := io.BytesIO(), store_schema=False)
    content = sink.getvalue()
    for at in range(len(content) - int.from_bytes(content[-8:-4], "little") - 8, len(content)):
        with suppress(InputError):
            read_table(saved(content[:at] + bytes([content[at] ^ 2]) + content[at + 1 :]))


def test_joined_and_picked_rows_keep_their_type(tmp_path):
    pq.write_table(pa.table({"c": pa.array(["1", "2", "3"], pa.json_())}), tmp_path / "in")
    Table.join(read_parts(tmp_path / "in", 1)).take([2, 0]).write(tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet")["c"].chunk(0) == pa.array(["3", "1"], pa.json_())


@pytest.mark.parametrize(
    "cells",
    [pa.array([datetime(9999, 12, 31), datetime(1, 1, 1)]), pa.array([1, 2], pa.timestamp("ns"))],
)
def test_int96_timestamps(tmp_path, cells):
    source = tmp_path / "in.parquet"
    pq.write_table(pa.table({"c": cells}), source, use_deprecated_int96_timestamps=True)
    assert pq.read_table(copied(source, "out.parquet"))["c"].combine_chunks() == cells


@pytest.mark.parametrize("frequency", ["Y", "Q-MAR", "M", "W-TUE", "D", "min", "2s"])
def test_periods(tmp_path, network, frequency):
    periods = pd.period_range("1969-12-20", periods=3, freq=frequency)
    frame = pd.DataFrame({"a": 1, "b": 2, "c": periods})
    frame.to_parquet(source := tmp_path / "in.parquet")
    assert pd.read_parquet(copied(source, "out.parquet"))["c"].equals(frame["c"])
    assert texts(source) == list(map(str, periods))
    assert network.predict(frame)["c"].equals(frame["c"])


@pytest.mark.parametrize("index", [pd.Index([5, 1, 2], name="a"), pd.RangeIndex(1, 7, 2, name="a")])
def test_a_named_index_is_a_column(tmp_path, network, index):
    frame = pd.DataFrame({"b": [1, 1, 1]}, index=index)
    assert network.predict(frame).equals(frame.assign(total=index + 1))
    frame.to_parquet(source := tmp_path / "in.parquet")
    assert network.predict(source)["total"].to_list() == list(index + 1)
    assert pd.read_parquet(copied(source, "out.parquet")).equals(frame.assign(new=1))


def test_an_index_may_be_computed_or_repeat_a_column(network):
    frame = pd.DataFrame({"a": [1, 2], "b": [3, 4], "total": [0, 0]})
    assert list(network.predict(frame.set_index("total")).index) == [4, 6]
    assert list(network.predict(frame.set_index(["a", "total"])).index) == [(1, 4), (2, 6)]
    assert list(network.predict(frame.set_index("a", drop=False))["total"]) == [4, 6]


def test_pandas_does_not_cast_a_computed_column_to_its_old_type(tmp_path):
    pd.DataFrame({"a": 1, "c": pd.array([1], "Int64")}).to_parquet(tmp_path / "in")
    half = Column(Field("c", Kind.NUMBER), np.array([0.5]))
    read_table(tmp_path / "in").with_columns([half]).write(tmp_path / "out.parquet")
    assert pd.read_parquet(tmp_path / "out.parquet")["c"].tolist() == [0.5]


def test_masked_cells_are_blank(network):
    array = np.ma.masked_equal([[1, 2], [-999, 4]], -999)
    for source in (array, list(array), {"x0": array[:, 0]}, {"x0": list(array[:, 0])}):
        assert read_table(source).stored("x0").cells.to_list() == [1, None]
    assert widened(read_table(array)).to_native().tolist() == [[1, 2, 1], [None, 4, 1]]
    records = np.ma.array([(1, 2), (0, 4)], [("a", int), ("b", int)], mask=[(0, 0), (1, 0)])
    assert network.predict(records)["total"].to_list() == [3, None]


def test_predict_and_check_give_one_kind_of_frame(network):
    batch = pa.record_batch({"a": [1, 2], "b": [2, 2], "total": [3, 5]})
    for source, kind in [(batch, pa.RecordBatch), (duckdb.from_arrow(pa.table(batch)), pa.Table)]:
        predicted, wrong = network.predict(source), network.check(source)
        assert type(predicted) is type(wrong) is kind
        assert (predicted["total"].to_pylist(), wrong["row"].to_pylist()) == ([3, 4], [2])


def test_a_name_given_twice_is_refused(tmp_path):
    table = pa.table([[1], [2]], names=["a", "a"])
    pq.write_table(table, tmp_path / "in")
    indexed = pd.DataFrame({"a": [1]}, index=pd.Index([2], name="a"))
    relation = duckdb.sql("select 1 a, 2 a")
    for source in (tmp_path / "in", table, table.to_batches()[0], relation, indexed):
        with pytest.raises(InputError, match="2 columns named 'a'"):
            read_table(source)


@pytest.mark.parametrize("name", ["^a.*$", "*"])
@pytest.mark.parametrize("extension", ["csv", "parquet", "xlsx", "jsonl"])
def test_a_name_is_no_pattern(tmp_path, name, extension):
    frame = pl.DataFrame({name: [1.5, 2.5], "ab": ["x", "y"]})
    frame.write_parquet(tmp_path / "in")
    for source in (frame, tmp_path / "in"):
        read_table(source).write(out := tmp_path / f"out.{extension}")
        assert read_table(out).to_native().equals(frame)


@pytest.mark.parametrize("note", ["{", "[]", json.dumps({"columns": [1], "index_columns": []})])
def test_notes_that_pandas_did_not_write_are_passed_over(tmp_path, note):
    pq.write_table(pa.table({"c": [1]}, metadata={"pandas": note}), tmp_path / "in")
    assert read_table(copied(tmp_path / "in", "out.parquet")).names == ("c", "new")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"use_dictionary": False},
        {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"},
    ],
)
@pytest.mark.parametrize("cell", ["x" * 1000, ["x" * 500] * 2, {"k": "x" * 1000}, [0] * 125])
def test_texts_and_lists_are_weighed_before_a_part_is_given(tmp_path, monkeypatch, cell, options):
    options = {} if cell == [0] * 125 else options
    table = pa.table({"c": [cell] * 100})
    if "column_encoding" in options:
        pq.write_table(table, tmp_path / "in")
        leaf = pq.read_metadata(tmp_path / "in").schema.column(0).path
        options = options | {"column_encoding": {leaf: options["column_encoding"]}}
    pq.write_table(table, tmp_path / "in", **options)
    monkeypatch.setattr(limits, "MOST_WHOLE_BYTES", 50_000)
    with pytest.raises(InputError, match="unpacks to over"):
        next(read_parquet(tmp_path / "in", "in", 10, is_held=True))

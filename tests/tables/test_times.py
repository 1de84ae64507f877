"""Times of day, durations and text: how they are known, read and written."""

from datetime import date, datetime, time, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

from manylayer import InputWarning
from manylayer.tables.column import IDENTIFIER, Column, Field, Kind
from manylayer.tables.table import Table, read_table

HOUR = 3600


def infer(cells, **options):
    return read_table({"c": cells}).infer("c", **options)


@pytest.mark.parametrize(
    ("cells", "kind", "seconds"),
    [
        (["14:05", "0:00", "9:30:15"], "time", [50_700, 0, 34_215]),
        (["2:05:09 PM", "12:00 am", "12:01 p.m.", "9am"], "time", [50_709, 0, 43_260, 32_400]),
        (["23:59:59.1", "NA"], "time", [86_399.1, np.nan]),
        ([time(14, 5), None], "time", [50_700, np.nan]),
        (pl.Series([time(0, 0, 7, 100_000)]), "time", [7.1]),
        (["36:00:00", "1:00:00"], "duration", [36 * HOUR, HOUR]),
        (["-1:30", "-0:00:01"], "duration", [-5400, -1]),
        (["1 day, 2:00:00", "-1 day, 23:00:00", "0:10:00"], "duration", [26 * HOUR, -HOUR, 600]),
        (["0 days 01:15:00", "-1 days +23:00:00", "2 days"], "duration", [4500, -HOUR, 48 * HOUR]),
        (["PT1H", "P1DT0.5S", "-PT2M", "P1W"], "duration", [HOUR, 86_400.5, -120, 168 * HOUR]),
        (["3 days 4.5 seconds", "1 hour"], "duration", [72 * HOUR + 4.5, HOUR]),
        ([timedelta(minutes=7), None], "duration", [420, np.nan]),
        (pd.Series(pd.to_timedelta(["-90min"])), "duration", [-5400]),
    ],
)
def test_a_time_is_its_seconds_over_those_of_a_day(cells, kind, seconds):
    column = infer(cells)
    assert column.field.kind == kind
    np.testing.assert_array_equal(column.values, np.array(seconds) / 86_400)
    for either in (Kind.TIME, Kind.DURATION):
        for table in (read_table({"c": cells}), Table.of([column])):
            np.testing.assert_array_equal(table.read_as(Field("c", either)).values, column.values)


@pytest.mark.parametrize(
    "cells", [["30 days", "60 days"], ["4:3", "16:9", "16:10"], ["P1", "PT"], ["13 pm", "1:60"]]
)
def test_labels_that_are_no_times(cells):
    assert infer(cells).field.kind is Kind.CATEGORY


def test_a_slip_among_times_is_garbled():
    table = read_table({"c": ["9:00", "9:15", "9:30", "9:45", "9:7O"]})
    with pytest.warns(InputWarning, match="row 5: '9:7O' is not a time such as 14:05"):
        column = table.infer("c")
    assert table.garbled([column])["c"].tolist() == [False] * 4 + [True]


@pytest.mark.parametrize(
    ("cells", "resolution"),
    [
        ([date(2024, 1, 1)], "day"),
        (["2024-01-01 00:00:00", "2024-01-01 09:00:00"], "minute"),
        ([datetime(2024, 1, 1, 9, 0, 1)], "second"),
        (["00:00"], "minute"),
        (["25:00:00.25"], "millisecond"),
    ],
)
def test_a_field_knows_how_finely_its_cells_are_written(cells, resolution):
    assert infer(cells).field.resolution == resolution


@pytest.mark.parametrize("extension", ["csv", "jsonl", "parquet", "xlsx"])
def test_times_come_back_from_every_format(tmp_path, extension):
    given = {
        "clock": [time(9, 30), time(0), time(23, 59, 59, 500_000)],
        "span": [timedelta(hours=36), timedelta(days=70, seconds=1), None],
        "lag": [timedelta(minutes=-90), timedelta(0), timedelta(milliseconds=5)],
    }
    read_table(pl.DataFrame(given)).write(path := tmp_path / f"t.{extension}")
    assert read_table(path).to_native().to_dict(as_series=False) == given


def test_a_workbooks_durations_are_days_to_a_column_of_numbers(tmp_path):
    read_table({"c": [timedelta(hours=6), timedelta(hours=1)]}).write(path := tmp_path / "t.xlsx")
    assert read_table(path).infer("c").field.kind is Kind.DURATION
    days = read_table(path).read_as(Field("c", Kind.NUMBER)).values
    assert days.tolist() == [0.25, 0.0416666666666667]


def test_a_category_still_takes_times_as_labels():
    field = Field("c", Kind.CATEGORY, ("09:30:00", "14:00:00"))
    for cells in (["14:00:00"], [time(14)], pl.Series([time(14)])):
        assert read_table({"c": cells}).read_as(field).values.tolist() == [1]


def test_a_time_past_midnight_is_written_as_a_duration():
    late = Table.of([Column(Field("c", Kind.TIME), np.array([0.5, 1.25]))])
    assert late.to_native()["c"].to_list() == [timedelta(hours=12), timedelta(hours=30)]


def test_text_is_taken_as_it_was_typed():
    cells = [" West", "WEST", "west.", "NA", "007", "7", "'=A1", "'tis", "", "West "]
    assert infer(cells[:-1]) == IDENTIFIER
    assert infer(cells[:-1], text=True).field.kind is Kind.TEXT
    column = read_table({"c": cells}).read_as(Field("c", Kind.TEXT))
    texts = ["West", "WEST", "west.", "NA", "007", "7", "=A1", "'tis", None, "West"]
    assert Table.of([column]).to_native()["c"].to_list() == texts

"""What cells mean: found from the cells, told by a field, and spelled again."""

from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from manylayer.errors import InputWarning
from manylayer.tables.cells.numbers import denoised, precision
from manylayer.tables.column import Column, Field, Kind, Resolution, Skipped
from manylayer.tables.table import Table, read_table

BLANK = np.nan
NUMBER, DATE = Field("c", Kind.NUMBER), Field("c", Kind.DATE)


def infer(cells, **options):
    return read_table({"c": cells}).infer("c", **options)


def flag(*spelling):
    return Field("c", Kind.FLAG, spelling=spelling)


def category(*labels):
    return Field("c", Kind.CATEGORY, labels=labels)


@pytest.mark.parametrize(
    ("cells", "spelling", "values"),
    [
        ([True, None, False], (False, True), [1, BLANK, 0]),
        (["True", "False"], (False, True), [1, 0]),
        (["yes", " Yes", "No", "Yes ", "NA"], ("No", "Yes"), [1, 1, 0, 1, BLANK]),
        (["t", "f", " "], ("f", "t"), [1, 0, BLANK]),
        (["yes", "N", "Y", "no", "yes"], ("no", "yes"), [1, 0, 1, 0, 1]),
        (["TRUE"], ("FALSE", "TRUE"), [1]),
        (["N", "N"], ("N", "Y"), [0, 0]),
        (["0.0", "1.0", ""], (0, 1), [0, 1, BLANK]),
        ([0, 0], (0, 1), [0, 0]),
    ],
)
def test_flags(cells, spelling, values):
    column = infer(cells)
    assert repr(column.field) == repr(flag(*spelling))  # unlike ==, this tells False from 0
    assert_array_equal(column.values, values)


@pytest.mark.parametrize(
    ("cells", "values", "decimals", "digits"),
    [
        ([3, 7], [3, 7], 0, 1),
        (["53.0", "1200", "N/A", "null", "NaN"], [53, 1200, BLANK, BLANK, BLANK], 0, 4),
        ([0.1 + 0.2, -2.25], [0.1 + 0.2, -2.25], 2, 3),
        (["1e-3", " +.5 "], [0.001, 0.5], 3, 1),
        (np.array([0.1, 298.15], np.float32), [0.1, 298.15], 2, 5),
        (np.array([1 / 3], np.float32), [0.33333334], 7, 7),
        ([Decimal("1.10"), 2], [1.1, 2], 1, 2),
        ([" $32,370.00 ", " $-   ", " $(4,533.75)"], [32370, 0, -4533.75], 2, 6),
        (["-$1,200", "($3)", "4 $", "−2"], [-1200, -3, 4, -2], 0, 4),
        (["1,234", "1,234,567"], [1234, 1234567], 0, 7),
        ([1e307, 1e-307], [1e307, 1e-307], 307, 15),
    ],
)
def test_numbers(cells, values, decimals, digits):
    column = infer(cells)
    field = column.field
    assert (field.kind, field.decimals, field.digits) == (Kind.NUMBER, decimals, digits)
    assert_array_equal(column.values, values)


def test_precision_and_rounding_agree_with_decimal_text():
    rng = np.random.default_rng(0)
    for digits, exponent in zip(
        rng.integers(1, 16, 2000), rng.integers(-300, 0, 2000), strict=True
    ):
        mantissa = rng.choice([10**digits - 1, rng.integers(10 ** (digits - 1), 10**digits) | 1])
        places = -int(exponent) % rng.choice([20, 300]) + 1
        clean = np.array([float(f"{mantissa}e-{places}")])
        assert precision(clean) == (places, digits)
        assert denoised(np.nextafter(clean, 0)) == clean


@pytest.mark.parametrize(
    "labels",
    [
        ("accept", "reject"),
        ("2", "4", "more"),
        ("18-22", "23-26"),
        ("High", "Low", "None"),
        ("EU", "NA"),
        ("INF", "OUT"),
        ("n", "t"),
        ("00123", "10001"),
        ("1,2,3", "1,5"),
        ("9007199254740992", "9007199254740993"),
    ],
)
@pytest.mark.parametrize("repeats", [1, 50])
def test_categories(labels, repeats):
    column = infer([f" {label} " for label in reversed(labels)] * repeats + [""])
    assert column.field.labels == labels
    assert_array_equal(column.values, [*reversed(range(len(labels)))] * repeats + [BLANK])


@pytest.mark.parametrize("start", [2**53, 2**63, 2**80, 2**1100])
def test_integers_too_long_for_a_float_stay_distinct(start):
    assert infer([start, start + 1]).field == category(str(start), str(start + 1))


@pytest.mark.parametrize(
    "cells",
    [
        ["1970-01-02", "1970-01-03 12:00", "NA"],
        ["1970-01-02T00:00:00Z", "1970-01-03T14:00:00.000+02:00", ""],
        [date(1970, 1, 2), datetime(1970, 1, 3, 12), None],
        [datetime(1970, 1, 2, tzinfo=UTC), datetime(1970, 1, 3, 12, tzinfo=UTC), None],
        np.array(["1970-01-02", "1970-01-03T12", "NaT"], "M8[s]"),
    ],
)
def test_dates(cells):
    assert infer(cells).field == Field("c", Kind.DATE, resolution=Resolution.MINUTE)
    assert_array_equal(infer(cells).values, [1, 2.5, BLANK])


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        ([None, BLANK], "empty column"),
        (np.full(2, BLANK), "empty column"),
        (["", " ", "NA"], "empty column"),
        ([[1], [2]], "unsupported type"),
        (pl.Series([{"a": 1}]), "unsupported type"),
        (np.array([1j]), "unsupported type"),
    ],
)
def test_what_not_even_a_target_can_be(cells, reason):
    assert infer(cells) == infer(cells, keep=True) == Skipped(reason)


def test_only_text_is_an_identifier_and_only_unless_kept():
    names = [f"id{i}" for i in range(30)] + ["id0"]
    assert infer(names) == Skipped("identifier or free text")
    assert len(infer(names, keep=True).field.labels) == 30
    assert infer(range(30)).field.kind is Kind.NUMBER
    assert infer(["same"] * 30).field == category("same")


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["1.5", "oops", "2.5", "4"], Kind.NUMBER),
        (["2", "oops", "oops", *map(str, range(20))], Kind.NUMBER),
        (["0", "oops", *"01" * 20], Kind.FLAG),
        (["2024-01-01", "oops", "2024-01-02", "2024-01-03"], Kind.DATE),
    ],
)
def test_a_stray_word_is_blank_and_reported(cells, kind):
    with pytest.warns(InputWarning, match="Column 'c', row 2: 'oops' is not .* read as blank"):
        column = infer(cells)
    assert column.field.kind is kind
    assert column.known.tolist() == [cell != "oops" for cell in cells]


def test_a_comma_that_could_mark_decimals_is_reported():
    with pytest.warns(InputWarning, match="'1,250' is read as 1250. If commas mark its decimals"):
        assert_array_equal(infer(["1,250", "980"]).values, [1250, 980])


@pytest.mark.parametrize("cells", [[1, -np.inf], ["1", "1e999"], ["$1", " inf"]])
def test_infinity_is_a_garbled_cell(cells):
    table = read_table({"c": cells})
    for attempt in (lambda: table.infer("c"), lambda: table.read_as(NUMBER)):
        with pytest.warns(InputWarning, match="Column 'c', row 2: .* read as blank"):
            assert table.garbled([attempt()])["c"].tolist() == [False, True]


@pytest.mark.parametrize(
    ("field", "cells", "values"),
    [
        (category("2", "4", "more"), [4, 2], [1, 0]),
        (category("2", "4", "more"), ["4.0", "NA"], [1, BLANK]),
        (category("007", "1", "1.0"), ["7", "1.0"], [0, 2]),
        (category("FALSE", "TRUE", "maybe"), [True], [1]),
        (category("EU", "NA"), ["NA"], [1]),
        (flag("No", "Yes"), [True, False], [1, 0]),
        (flag("No", "Yes"), ["true", "0", "1.0", "n"], [1, 0, 1, 0]),
        (flag(0, 1), ["Yes", "2", "0.5"], [1, 2, 0.5]),
        (Field("c", Kind.NUMBER, unit="$"), ["007", "$2"], [7, 2]),
        (DATE, [date(1970, 1, 3)], [2]),
        *((field, [None], [BLANK]) for field in (NUMBER, DATE, flag("N", "Y"), category("a"))),
    ],
)
def test_a_field_reads_any_spelling(field, cells, values):
    column = read_table({"c": cells}).read_as(field)
    assert column.field == field
    assert_array_equal(column.values, values)


def test_a_new_label_never_passes_for_a_known_one():
    column = read_table({"c": ["south", "east"]}).read_as(category("north", "south"))
    assert column.field.labels == ("north", "south", "east")
    assert_array_equal(column.values, [1, 2])


@pytest.mark.parametrize("field", [flag("No", "Yes"), flag(False, True), DATE])
def test_a_number_is_neither_a_word_nor_a_date(field):
    with pytest.warns(
        InputWarning, match="row 2: '2' is not .* In all, 2 such cells are read as blank"
    ):
        assert not read_table({"c": [None, 2, 3]}).read_as(field).known.any()


@pytest.mark.parametrize(
    ("field", "values", "texts", "dtype"),
    [
        (NUMBER, [53.0, -0.0, 2.0**53 - 1], ["53", "0", "9007199254740991"], pl.Int64),
        (NUMBER, [1.1 + 2.6, -0.0, 1 / 3], ["3.7", "0", "0.333333333333333"], pl.Float64),
        (NUMBER, [0.1 * 3 * 10], ["3"], pl.Int64),
        (Field("c", Kind.NUMBER, decimals=2), [4.0], ["4"], pl.Float64),
        (flag(0, 1), [1, 2], ["1", "2"], pl.Int64),
        (flag(False, True), [1, 0], ["True", "False"], pl.Boolean),
        (flag("N", "Y"), [1, 0], ["Y", "N"], pl.String),
        (category("2", "more"), [1, 0], ["more", "2"], pl.String),
        (DATE, [-1], ["1969-12-31"], pl.Date),
        (DATE, [19723 + 1 / 86400], ["2024-01-01 00:00:01"], pl.Datetime),
    ],
)
def test_values_are_spelled_as_their_field_says(capsys, field, values, texts, dtype):
    table = Table.of([Column(field, np.array([*values, BLANK]))])
    table.write(None)
    assert capsys.readouterr().out.splitlines() == ["c", *texts, '""']
    assert table.to_native()["c"].dtype == dtype

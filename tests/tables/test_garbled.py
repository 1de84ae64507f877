"""A cell that holds something but cannot be read is garbled, and nothing is computed from it."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import manylayer
from manylayer.tables.column import Field, Kind, Skipped
from manylayer.tables.table import read_parts, read_table

pytestmark = pytest.mark.filterwarnings("ignore::manylayer.InputWarning")

NUMBER = Field("c", Kind.NUMBER)
LABELS = Field("c", Kind.CATEGORY, ("a", "b"))
FIELDS = [NUMBER, LABELS, Field("c", Kind.DATE), Field("c", Kind.FLAG, spelling=("N", "Y"))]
ERRORS = ["#N/A", "#REF!", "#DIV/0!", "#NAME?", "#¡VALOR!", "#NV", "#GETTING_DATA", "Err:502"]


def learned(cells):
    return read_table({"c": cells}).infer("c").field


def garbled(field, cells):
    table = read_table({"c": cells})
    mask = table.garbled([table.read_as(field)]).get("c", np.zeros(len(cells), bool))
    return [cell for cell, is_garbled in zip(cells, mask, strict=True) if is_garbled]


@pytest.mark.parametrize("field", FIELDS)
def test_an_error_is_garbled_and_a_null_is_blank_in_every_kind_of_column(field):
    assert garbled(field, [*ERRORS, r"\N", "NA", "", None]) == ERRORS
    assert not read_table({"c": [*ERRORS, r"\N"]}).read_as(field).known.any()


@pytest.mark.parametrize("field", [field for field in FIELDS if field is not LABELS])
def test_only_a_mark_for_no_value_is_excused(field):
    slips = ["1O", "ten", "yse", "ERROR", "2024-13-45", "1e999", "-inf", "9" * 400]
    marks = ["-", "?", "n.a.", "None", "pending", "Not known", "(blank)", "<5"]
    assert garbled(field, marks + slips) == slips


def test_typed_cells_are_garbled_too():
    assert garbled(NUMBER, [1.0, np.inf, np.nan, None]) == [np.inf]
    assert garbled(FIELDS[3], [1, 7, None]) == [7]
    assert garbled(NUMBER, pl.Series(["1", "1O"], dtype=pl.Categorical)) == ["1O"]


def test_an_error_is_never_a_label_but_na_may_be():
    field = learned(["EU", "NA", "None", "N/A", "#N/A", r"\N", "#1"] * 5)
    assert field.labels == ("#1", "EU", "N/A", "NA", "None")
    assert garbled(Field("c", Kind.CATEGORY, ("#N/A", "a")), ["a", "#N/A"]) == ["#N/A"]


@pytest.mark.parametrize(
    ("old", "new", "odd"),
    [
        ("${}", ["$5", "USD 6", "7", "€8", "C$ 9x", "5 kg", "5%"], ["€8", "C$ 9x", "5 kg", "5%"]),
        ("${}", ["€5", "€6"], ["€5", "€6"]),
        ("{} USD", ["$5", "CAD 6"], ["CAD 6"]),
        ("{}", ["$5", "$6", "€7"], ["€7"]),
        ("{}", ["5", "6", "7 kg"], ["7 kg"]),
        ("{} kg", ["5 kg", "6kg", "7", "5 lb"], ["5 lb"]),
        ("{} kg", ["5 lb", "6 lb"], ["5 lb", "6 lb"]),
        ("{} days", ["1 day", "2 days", "2 weeks"], ["2 weeks"]),
        ("{}%", ["19%", "7%", "0.25", "25"], ["25"]),
        ("{}%", ["19", "7"], ["19", "7"]),
        ("{}%", ["0.19", "1.2"], []),
        ("{}", ["19", "7", "25%"], ["25%"]),
        ("{}", ["19%", "7%"], ["19%", "7%"]),
        ("0.{}", ["19%", "7%"], []),
    ],
)
def test_a_column_has_one_unit(old, new, odd):
    assert garbled(learned([old.format(i) for i in range(2, 30)]), new) == odd


def test_every_part_has_the_unit_of_the_first(saved):
    file = saved("c\n" + "$5\n" * 100 + "€5\n" * 100)
    known = [part.read_as(NUMBER).known for part in read_parts(file, 20)]
    assert_array_equal(np.concatenate(known), np.arange(200) < 100)


def test_a_column_in_several_currencies_takes_no_part():
    cells = [f"{'$€'[i % 2]}{i}" for i in range(40)]
    assert read_table({"c": cells}).infer("c") == Skipped(
        "numbers in several units or currencies; write them all in one"
    )


def test_a_rule_that_answers_for_a_blank_does_not_for_a_garbled_cell():
    paid = [None if i % 3 else i for i in range(90)]
    table = {"paid": paid, "open": [cell is None for cell in paid]}
    network = manylayer.learn(table, "open")
    assert network.predict({"paid": ["5", "", "1O"]})["open"].to_list() == [False, True, None]


def test_given_slips_stay_and_failed_formulas_are_filled_in():
    network = manylayer.learn({"x": range(50), "y": range(0, 150, 3)}, "y")
    result = network.predict({"x": [1, 2, 3], "y": ["3O", "#N/A", ""]}, given=True)
    assert result["y"].to_list() == ["3O", "6", "9"]

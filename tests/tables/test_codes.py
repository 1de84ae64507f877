"""Labels that differ stay apart, though they look like one number or one word."""

from dataclasses import replace

import pytest

from manylayer.tables.column import Field, Kind
from manylayer.tables.table import read_table


def infer(cells):
    return read_table({"c": cells}).infer("c")


@pytest.mark.parametrize(
    "labels",
    [
        ["1E3", "10E2", "2E1"],
        ["12E4", "3E2", "140"],
        ["1E3", "1000E0"],
        ["5E400", "6E400"],
        [f"2.{minor}" for minor in range(1, 12)],
        ["Mbps", "MBps"],
        ["aB3x", "Ab3X"],
    ],
)
def test_codes_are_labels(labels):
    assert infer(labels * 5).field.labels == tuple(sorted(labels))


@pytest.mark.parametrize(
    "cells",
    [
        ["1e3", "1E3", "5e4", "1000"],
        ["10e3", "47e3", "100e6"],
        ["1.5E3", "12E4"],
        ["1E+3", "10E+2", "1e-3"],
        ["1.1", "1.10", "1.9", "1.90"],
        ["12E4", *map(str, range(40))],
        ["1" * 20, *map(str, range(40))],
    ],
)
def test_numbers_stay_numbers(cells):
    assert infer(cells).values.tolist() == list(map(float, cells))


def test_a_new_code_does_not_pass_for_a_known_one():
    column = read_table({"c": ["10E2", "1e3"]}).read_as(Field("c", Kind.CATEGORY, ("1E3",)))
    assert (column.field.labels, column.values.tolist()) == (("1E3", "10E2"), [1, 0])


@pytest.mark.parametrize("labels", [["AA", "Aa"], ["EU", "NA"]])
def test_a_label_that_a_model_no_longer_lists_is_still_itself(labels):
    field = replace(infer(labels * 5).field, labels=(labels[0],))
    assert read_table({"c": labels}).read_as(field).values.tolist() == [0, 1]


def test_new_labels_are_merged_as_they_are_in_learning():
    column = read_table({"c": ["WEST", "West", "West"]}).read_as(Field("c", Kind.CATEGORY))
    assert column.field.labels == ("West",)

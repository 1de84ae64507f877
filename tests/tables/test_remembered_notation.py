"""A model reads a new table as it read its own, and writes numbers as the new table does."""

from dataclasses import replace

import numpy as np
import pytest
import xlsxwriter

import manylayer
from manylayer import InputError, TableFile
from manylayer.cli import main
from manylayer.tables.column import Field, Kind
from manylayer.tables.table import read_table
from manylayer.training.marks import check_marks
from manylayer.training.refinement import sample
from manylayer.training.train import solve
from manylayer.training.training_set import prepare

STAYS = "came,left,nights\n" + "".join(
    f"{i % 20 + 1:02}/{i % 12 + 1:02}/2024,{i % 20 + 1 + i % 7:02}/{i % 12 + 1:02}/2024,{i % 7}\n"
    for i in range(300)
)
TODAY = "came,left\n04/03/2024,07/03/2024\n"
WEIGHTS = "kg;n;all\n" + "".join(
    f"{kg / 1000:.3f};{i % 7 + 2};{kg * (i % 7 + 2) / 1000:.3f}\n".replace(".", ",")
    for i, kg in enumerate(range(509, 9000, 83))
)


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        (tmp_path / name).write_text(content, "utf-8")
        return name

    return write


@pytest.mark.parametrize("rows", [sample.ROWS, 100])
@pytest.mark.parametrize("day_first", [None, True])
def test_the_order_of_dates_is_remembered(write, monkeypatch, rows, day_first):
    monkeypatch.setattr(sample, "ROWS", rows)
    stays = TableFile(write("old.csv", STAYS), day_first=day_first)
    manylayer.learn(stays, "nights").save("model.json")
    network, today = manylayer.load("model.json"), write("new.csv", TODAY)
    assert network.predict(today)["nights"].to_list() == [3]
    steps = network.explain(today, 1, changes={"left": "09/03/2024"})
    assert steps["value"][0] == "5"


def test_an_update_reads_dates_in_the_remembered_order(write):
    network = manylayer.learn(write("old.csv", STAYS), "nights")
    rows = (f"01/03/2024,{i % 9 + 2:02}/03/2024,{80 * (i % 9 + 1)}\n" for i in range(90))
    wider = network.update(write("more.csv", "came,left,fee\n" + "".join(rows)), "fee")
    assert wider.predict(write("new.csv", TODAY))["fee"].to_list() == [240]


def test_a_file_and_an_option_outrank_what_is_remembered(saved):
    field = Field("c", Kind.DATE, day_first=True)
    assert read_table(saved("c\n02/01/1970\n01/13/1970\n")).read_as(field).values[0] == 31
    assert read_table(saved("c\n02/01/1970\n", day_first=False)).read_as(field).values[0] == 31


def test_a_year_that_may_come_first_is_refused_unless_it_came_last(saved):
    table, field = read_table(saved("c\n24-01-30\n24-03-01\n")), Field("c", Kind.DATE)
    with pytest.raises(InputError, match="'24-01-30' may be 2030-01-24 or 2024-01-30"):
        table.read_as(field)
    assert table.read_as(replace(field, day_first=True)).known.all()


@pytest.mark.filterwarnings("ignore::manylayer.InputWarning")
def test_among_dates_in_both_orders_one_that_may_be_either_is_garbled():
    table = read_table({"c": ["13/01/2024", "01/14/2024", "01/02/2024"] * 3})
    assert table.garbled([table.read_as(Field("c", Kind.DATE))])["c"][2]


@pytest.mark.parametrize(
    ("old", "new", "value"),
    [
        ("0,5", "1,250", 1.25),
        ("0,5", "1.250", 1250),
        ("0.5", "1.250", 1.25),
        ("0.5", "1,250", 1250),
        ("0,125", "1,250", 1.25),
        ("0,5", "1.25", 1.25),
    ],
)
def test_the_decimal_mark_is_remembered(saved, old, new, value):
    field = read_table(saved(f"c;d\n{old};x\n")).infer("c").field
    assert read_table(saved(f"c;d\n{new};x\n")).read_as(field).values.tolist() == [value]


def test_a_remembered_comma_makes_no_thousands_of_true_decimals(saved, tmp_path):
    field = Field("c", Kind.NUMBER, decimals=2, decimal_comma=True)
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["c", 1.125])
    assert read_table(tmp_path / "t.xlsx").read_as(field).values.tolist() == [1.125]
    weights = replace(field, decimals=3)
    assert read_table(saved("c,d\n1.125,x\n")).read_as(weights).values.tolist() == [1.125]


@pytest.mark.parametrize(
    ("given", "written"),
    [
        ("kg;n\n5,509;4\n", "kg;n;all\n5,509;4;22,036\n"),
        ("kg\tn\n5,509\t4\n", "kg;n;all\n5,509;4;22,036\n"),
        ('kg,n\n"5,509",4\n', 'kg,n,all\n"5,509",4,"22,036"\n'),
        ("kg,n\n5.509,4\n", "kg,n,all\n5.509,4,22.036\n"),
        ("kg;n\n0.509;4\n", "kg,n,all\n0.509,4,2.036\n"),
    ],
)
def test_predictions_keep_the_mark_and_pass_a_check(write, tmp_path, given, written):
    manylayer.learn(write("old.csv", WEIGHTS), "all").save("model.json")
    assert not main(["predict", "model.json", write("new.csv", given), "-o", "out.csv"])
    assert (tmp_path / "out.csv").read_text() == written
    assert not main(["check", "model.json", "out.csv"])


def test_a_filled_percentage_has_its_sign():
    x = np.arange(2, 60)
    network = manylayer.learn({"x": x, "share": [f"{2 * i}%" for i in x]}, "share")
    result = network.predict({"x": [2, 45], "share": ["4%", ""]}, given=True)
    assert result["share"].to_list() == ["4%", "90%"]


def weighed(rule):
    """A file whose every comma may mark decimals or thousands."""
    rows = ((grams, i % 7 + 2) for i, grams in enumerate(range(1009, 9000, 83)))
    return "kg;n;all\n" + "".join(f"{grams:,};{n};{rule(grams, n):,}\n" for grams, n in rows)


@pytest.mark.parametrize("rows", [sample.ROWS, 50])
def test_commas_between_semicolons_are_decimals_if_no_rule_depends_on_it(write, monkeypatch, rows):
    monkeypatch.setattr(sample, "ROWS", rows)
    network = manylayer.learn(write("old.csv", weighed(lambda grams, n: grams * n)), "all")
    assert network.predict(write("new.csv", "kg;n\n5,509;4\n"))["all"].to_list() == [22.036]


def test_a_rule_that_depends_on_an_assumed_mark_is_refused(write):
    def checked(rule):
        training_set = prepare(read_table(write("old.csv", weighed(rule))), ["all"])
        check_marks(solve(training_set, 0, None, None, None), training_set.columns)

    checked(lambda grams, n: grams * n)
    with pytest.raises(InputError, match=r"The commas in 'kg', 'all' may mark .* Give --decimal"):
        checked(lambda grams, n: grams + n)

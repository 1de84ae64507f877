"""Exports read a table's cells as `predict` and `check` do, whatever their type or spelling."""

import warnings
from dataclasses import replace
from datetime import date, datetime, time, timedelta

import polars as pl
import pytest
from engines import DATABASES, SPARK, by_column, module
from graphs import concept

import manylayer
from manylayer.export.python import to_python
from manylayer.model.graph import Graph
from manylayer.model.profile import Profile
from manylayer.tables.column import Field, Kind, Resolution

pytestmark = pytest.mark.filterwarnings("ignore::manylayer.InputWarning")

NUMBER = Field("x", Kind.NUMBER)
DATE = Field("x", Kind.DATE)
ODD = [None, "", " ", "\\N", "NA", "null", "-", "?", "pending", "(none)", "not known", "<5"]
ODD += ["#REF!", "#N/A", "#DIV/0!", "#####", "Err:502", "ten"]
ZONES = ["2024-03-31 00:00:00+01:00", "2024-03-30T23:30:00Z", "2024-03-31 10:15-05:00"]


def network(inputs, *concepts, complete=()):
    return manylayer.Network(Graph(inputs, concepts, {"id": ""}, Profile(complete=tuple(complete))))


def giving(field, rule, **changes):
    field = replace(field, **changes)
    return replace(concept(field.name, rule), field=field)


def numbered(**columns):
    cells = enumerate(zip(*columns.values(), strict=True), 1)
    return [{"id": number} | dict(zip(columns, row, strict=True)) for number, row in cells]


also_in_spark = pytest.mark.parametrize("run", ["python", *DATABASES, SPARK], indirect=True)


@pytest.fixture(params=["python", *DATABASES])
def run(request, engines):
    """Runs a network's export on some rows."""
    if request.param == "spark":
        engines = {"spark": request.getfixturevalue("spark")}
    if request.param not in (*engines, "python"):
        pytest.skip("No PostgreSQL server; `.ci/with-postgres make test` starts one.")

    def run(network, rows, *, checks=False, types=None, **options):
        if engine := engines.get(request.param):
            engine.load(rows, types=types)
            return engine.query(network.to_sql(dialect=engine.dialect, checks=checks, **options))
        names = module(to_python(network._graph, checks=checks, **options))
        with warnings.catch_warnings(action="ignore"):
            if checks:
                return [row | fault for row in rows for fault in names["check"](row)]
            return list(map(names["predict"], rows))

    return run


def assert_predicts_alike(run, network, rows, **options):
    concepts = network._graph.concepts
    wanted = network.predict(pl.DataFrame(rows, infer_schema_length=None)).to_dicts()
    found = by_column(run(network, rows, **options), concepts)
    assert found == by_column(wanted, concepts)
    return found


def assert_checks_alike(run, network, rows, **options):
    wanted = network.check(pl.DataFrame(rows, infer_schema_length=None)).select("row", "column")
    found = run(network, rows, checks=True, **options)
    assert sorted((fault["id"], fault["column"]) for fault in found) == sorted(wanted.rows())
    return found


SPELLINGS = {
    "number": (NUMBER, ["1", " 2.5 ", "-.5", "+3.", "1e3", "1e-999", "1e999", "inf", "NaN", "1O5"]),
    "java": (NUMBER, ["5", "5d", "5F", "0x1p3", "Infinity"]),
    "dollars": (replace(NUMBER, unit="$"), ["$5", "-$2.50", "7", "€5"]),
    "kilos": (replace(NUMBER, unit="kg"), ["5 kg", "5kg", "7", "5 lb"]),
    "percent": (replace(NUMBER, unit="%", decimals=3), ["19%", "7.1 %", "0.25"]),
    "yes/no": (
        Field("x", Kind.FLAG, spelling=("No", "Yes")),
        ["YES", " no ", "y", "F", "true", "Yes.", "1", "0.0", "2"],
    ),
    "0/1": (Field("x", Kind.FLAG, spelling=(0, 1)), ["1", "0", "True", "no", "2"]),
    "date": (
        DATE,
        ["2024-02-29", " 1969-12-31 23:59:59.5", "2024-03-10T02:30", "2023-02-29", "2024-13-45"],
    ),
    "instant": (DATE, ZONES),
    "local": (replace(DATE, is_local=True), ZONES),
    "duration": (
        Field("x", Kind.DURATION),
        ["14:05", "9:30:05.25", "36:00:00", "-1:30", "-0:00:30", "1:75", "1:2:3", "12"],
    ),
    "text": (Field("x", Kind.TEXT), [" West\t", "WEST", "'=A1", "'tis", "#1", "#hi!", "a  b\xa0"]),
}


@pytest.mark.parametrize(("field", "spellings"), SPELLINGS.values(), ids=list(SPELLINGS))
def test_cells_held_as_text_are_read_or_listed(run, field, spellings):
    cells = [*spellings, *ODD]
    copy, blank = giving(field, "x", name="y"), concept("blank", "x is blank", (False, True))
    found = assert_predicts_alike(run, network([field], copy, blank), numbered(x=cells))
    assert set(found["blank"]) == {True, False, None}
    rows = numbered(x=cells, blank=[False] * len(cells))
    for complete in ([], ["x"]):
        assert_checks_alike(run, network([field], blank, complete=complete), rows)


@pytest.mark.parametrize("run", [SPARK], indirect=True)
def test_spark_reads_or_lists_those_cells_side_by_side(run):
    fields = [replace(field, name=name) for name, (field, _) in SPELLINGS.items()]
    cells = {name: (spellings + ODD * 2)[:30] for name, (_, spellings) in SPELLINGS.items()}
    copies = [giving(field, f"`{field.name}`", name=f"{field.name}_copy") for field in fields]
    assert_predicts_alike(run, network(fields, *copies), numbered(**cells))
    reader = concept("blanks", f"count({', '.join(f'`{name}` is blank' for name in cells)})")
    rows = numbered(**cells, blanks=[None] * 30)
    assert len(assert_checks_alike(run, network(fields, reader), rows)) > 60


LABELS = ("north", "Süd", "New York", "Straße", "Αθήνα", "서울", "etc.", "02", "1E3", "1000", "0.5")
VARIANTS = [
    *LABELS, "NORTH", " North. ", "'north", "north..", "ＮＯＲＴＨ", "north\xa0", "nort", "SÜD",
    "SU\u0308D", "Sud", "new  york", "NEW\tYORK", "new\u2003york", "newyork", "STRASSE", "ΑΘΉΝΑ",
    "\u1109\u1165\u110b\u116e\u11af", "ETC", "2", "2.0", "1e3", "10E2", "1000.0", ".50",
]  # fmt: skip


@pytest.mark.parametrize("keys", [{}, {"has_close_labels": True}, {"has_na_label": True}], ids=str)
@also_in_spark
def test_labels_match_in_every_way(run, keys):
    cases = "".join(f'"{label}" -> {k}, ' for k, label in enumerate(LABELS))
    rule = concept("y", f"lookup(x: {cases}blank -> -1, else -2)")
    model = network([Field("x", Kind.CATEGORY, tuple(sorted(LABELS)), **keys)], rule)
    found = assert_predicts_alike(run, model, numbered(x=[*VARIANTS, *ODD]))
    assert found["y"][len(LABELS)] == (-2 if "has_close_labels" in keys else 0)


def test_a_wrong_fee_is_found_under_a_label_in_capitals_and_a_new_label_is_no_fault(run):
    model = manylayer.learn({"zone": ["north", "east", "west"] * 20, "fee": [12, 7, 9] * 20}, "fee")
    rows = numbered(zone=["NORTH", "North", "south"], fee=[99, 12, 99])
    model = manylayer.Network(model._graph.changed(skipped={"id": ""}))
    [fault] = assert_checks_alike(run, model, rows)
    assert (fault["id"], float(fault["expected"])) == (1, 12)


def ledger(complete):
    inputs = [Field(name, Kind.NUMBER) for name in ("qty", "price", "ship")]
    rules = concept("net", "qty * price"), concept("total", "net + fill(ship, 0)")
    return network(inputs, *rules, concept("each", "total / qty"), complete=complete)


@pytest.mark.parametrize("complete", [[], ["qty", "price", "net", "total", "each"]], ids=len)
@also_in_spark
def test_a_lost_cell_is_listed_and_convicts_no_other(run, complete):
    right = {"qty": "2", "price": "5", "ship": "4", "net": "10", "total": "14", "each": "7"}
    changes = [{name: cell} for name in right for cell in ("#REF!", "1O5", "", "NA", "3")]
    changes = [change for change in changes if change != {"qty": "3"}]
    changes += [{"qty": "0", "net": "0", "total": "4", "each": cell} for cell in ("", "#DIV/0!")]
    changes += [{"price": "?", "net": ""}, {"net": "x", "total": "99", "each": "49.5"}]
    rows = [{"id": k} | right | change for k, change in enumerate(changes, 1)]
    faults = assert_checks_alike(run, ledger(complete), rows)
    lines = {(f["column"], f["actual"], f["expected"] and float(f["expected"])) for f in faults}
    assert {("total", "#REF!", 14), ("qty", "1O5", None)} <= lines


def test_a_number_in_a_notation_that_an_export_lacks_is_listed(run):
    row = {"id": 1, "qty": 2, "price": 5, "ship": 4, "net": 10, "total": "1,999.00", "each": 7}
    [fault] = run(ledger([]), [row], checks=True)
    assert (fault["column"], fault["actual"]) == ("total", "1,999.00")


@pytest.mark.parametrize("dialect", ["duckdb", "postgres"])
def test_float32_columns_are_read_as_they_are_written(engines, dialect):
    if dialect not in engines:
        pytest.skip("No PostgreSQL server; `.ci/with-postgres make test` starts one.")
    prices = [round(1.01 + 0.37 * k, 2) for k in range(40)]
    table = pl.DataFrame(numbered(price=prices, total=[round(3 * p, 2) for p in prices]))
    table = table.cast({"price": pl.Float32, "total": pl.Float32})
    table[7, "total"] = 1.5
    model = network([Field("price", Kind.NUMBER)], concept("total", "3*price"))
    engines[dialect].load(table.to_dicts(), types={"price": "real", "total": "real"})
    faults = engines[dialect].query(model.to_sql(dialect=dialect, checks=True))
    assert [fault["id"] for fault in faults] == model.check(table)["row"].to_list() == [8]


def test_nights_are_whole_across_a_clock_change(run):
    days = [(k, k + 1 + k % 5) for k in range(1, 40)]

    def midnight(day):
        return f"{date(2024, 3, 10) + timedelta(day)} 00:00:00+0{int(day > 21)}:00"

    arrive, leave = ([midnight(pair[k]) for pair in days] for k in (0, 1))
    rows = numbered(arrive=arrive, leave=leave, nights=[b - a + (a == 3) for a, b in days])
    settings = {"nights": {"rule": "days(arrive, leave)"}}
    model = manylayer.learn(pl.DataFrame(rows[5:15]), "nights", settings=settings)
    assert [fault["id"] for fault in assert_checks_alike(run, model, rows)] == [3]


@pytest.mark.parametrize(
    ("field", "cell", "value"),
    [
        (Field("x", Kind.FLAG, spelling=(0, 1)), True, 1),
        (Field("x", Kind.FLAG, spelling=("N", "Y")), False, 0),
        (DATE, date(1970, 1, 31), 30),
        (DATE, datetime(1969, 12, 31, 18), -0.25),
        (Field("x", Kind.TIME), time(6), 0.25),
        (Field("x", Kind.DURATION), timedelta(hours=-36), -1.5),
    ],
)
def test_cells_of_an_engines_own_types_are_read(run, field, cell, value):
    [row] = run(network([field], concept("y", "x + 1")), numbered(x=[cell]))
    assert row["y"] == value + 1


@also_in_spark
def test_wrong_dates_times_and_texts_are_listed_as_their_columns_write_them(run):
    start = Field("start", Kind.DATE, resolution=Resolution.SECOND)
    model = network(
        [start],
        giving(start, "start + 30", name="due", resolution=Resolution.DAY),
        giving(Field("at", Kind.TIME, resolution=Resolution.MINUTE), "time_of(start)"),
        giving(Field("code", Kind.TEXT), "upper(left(month_name(due), 3))"),
    )
    rows = numbered(
        start=["2024-01-30 09:05:40"] * 2,
        due=["2024-02-29", "2024-03-02"],
        at=["09:05", "09:07"],
        code=["FEB", "feb"],
    )
    faults = assert_checks_alike(run, model, rows)
    expected = {fault["column"]: str(fault["expected"]) for fault in faults}
    assert expected == {"due": "2024-02-29", "at": "09:05:00", "code": "FEB"}


def test_columns_can_be_renamed_and_even_swapped(run):
    inputs = [Field(name, Kind.NUMBER) for name in ("Units Sold", "a", "b")]
    model = network(inputs, concept("Gross", "`Units Sold` * (a - b)"), complete=["Units Sold"])
    rename = {"Units Sold": "units_sold", "a": "b", "b": "a", "gross": "sales"}
    rows = numbered(units_sold=[2, None], b=[5, 5], a=[1, 1], sales=[9, 8])
    assert [row["sales"] for row in run(model, rows, rename=rename)] == [8, None]
    faults = run(model, rows, checks=True, rename=rename)
    assert sorted((f["id"], f["column"]) for f in faults) == [(1, "sales"), (2, "units_sold")]

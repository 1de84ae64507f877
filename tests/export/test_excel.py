"""Exported workbooks, recalculated by LibreOffice, give what `predict` gives."""

import math
import os
import shutil
import subprocess
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from itertools import product
from typing import NamedTuple

import numpy as np
import openpyxl
import polars as pl
import pytest
import strategies
from graphs import concept
from strategies import Rules

import manylayer
from manylayer import InputError
from manylayer.cli import main
from manylayer.export.excel.workbook import write_excel
from manylayer.language.nodes import Clock, Const, Day, Op
from manylayer.language.operators import OPERATORS
from manylayer.language.operators.operator import ALIKE, DATE, FLAG, NUMBER, TEXT, TIME
from manylayer.language.parser import parse_rule
from manylayer.language.printing import rule_text
from manylayer.language.types import TYPES, type_of
from manylayer.model.graph import Graph
from manylayer.model.model_file import save
from manylayer.model.prediction import predict
from manylayer.tables.column import Column, Field, Kind, Resolution
from manylayer.tables.table import Table, read_table
from manylayer.tables.typed.spelling import spell

pytestmark = pytest.mark.filterwarnings("ignore::manylayer.InputWarning")

NETWORKS = int(os.environ.get("MANYLAYER_NETWORKS", "4"))
ROWS = 24
NUMBERS = (0.0, 1.0, -1.0, 2.0, 3.0, -7.0, 15.0, 0.25, -2.5, 40.0)
"""A spreadsheet compares to 15 digits, so the last bits of these must not matter."""
LABELS = ("A", "b c", "=1+1", 'it\'s "so"', "two\nlines", "東京", "2")
TEXTS = ("a", "A", "b  c-d-e", "ÉCOLE d'été", "007", "-2.50", "1.", "1e3", "2024-02-29", "a*", "x-")
DAYS = (0.0, 19_753.0, 19_782.5, 19_416.0, 19_813.0 + 28_862 / 86_400, 18_630.0, 20_087.0, -400.0)
TIMES = [seconds / 86_400 for seconds in (0, 1, 4500, 50_709, 86_399)]
VALUES = {
    NUMBER: NUMBERS,
    FLAG: (False, True),
    DATE: [Day(day) for day in DAYS if day.is_integer()],
    TIME: list(map(Clock, TIMES)),
    TEXT: (*LABELS, " a  b ", "-", "_x0041_", "a"),
}
FIELDS = [
    replace(
        field,
        labels=tuple(sorted({Kind.CATEGORY: LABELS, Kind.TEXT: TEXTS}.get(field.kind, ()))),
        resolution=Resolution.SECOND if field.is_temporal else None,
        decimals=2 * (field.kind is Kind.NUMBER),
    )
    for field in strategies.FIELDS
]
KINDS = {NUMBER: Kind.NUMBER, FLAG: Kind.FLAG, DATE: Kind.DATE, TIME: Kind.DURATION}
MANY = ", ".join(f"{k} -> {k * k}" for k in range(-3, 12))
PAIRS = ", ".join(f"({k}, true) -> {k}" for k in range(9))
STEPS = ", ".join(f"{k} {('below', 'up to')[k % 2]} {k - 4}" for k in range(12))
ORDERED = (
    "previous(x", "next(note", "running_sum(x", "running_max(start", "running_min(2 * x",
    "moving_mean(x, 2", "moving_sum(x, 3",
)  # fmt: skip
WRITTEN = [
    *(f"lookup(x: {MANY}, else {default})" for default in ("blank", "-1")),
    "lookup(shop: " + ", ".join(f'"{c}" -> "{c}!"' for c in "ABCDEFGHIJ") + ', else "none")',
    "lookup(note: " + ", ".join(f'"{c}" -> {k}' for k, c in enumerate("aABCDEFGHI")) + ", else 0)",
    f"lookup(x, p: {PAIRS}, (any, false) -> blank, else 9)",
    f"bands(x: {STEPS}, else 99)",
    *("-x ^ 2", "(-x) ^ 2", "x - (`max` - 1)", "x / (2 * `max`)", "start - `2024`", "start + 30"),
    f'concat(note, "{"long " * 80}")',
    " + ".join(f"round(x / {k}, 2)" for k in range(1, 300)),
    *("previous(x)", "next(shop, 2)", "previous(x > 0)", "fill(previous(start), start)"),
    *("row_number()", "rank(x)", "rank(x, `max`)", "rank(x, by=shop)", "group_count()"),
    *("moving_deviation(x, 3)", "running_count(note)", "group_count(by=(shop, p))"),
    *(
        f"{call}{frame})"
        for call in ORDERED
        for frame in ("", ", by=shop", ", order=start", ", by=p, order=(start, x)")
    ),
    *(
        f"group_{name}(x{frame})"
        for name in ("sum", "count", "mean", "min", "max")
        for frame in ("", ", by=shop")
    ),
]  # fmt: skip


def inputs(seed):
    rng, pools = (
        np.random.default_rng(seed),
        {NUMBER: NUMBERS, FLAG: (0, 1), DATE: DAYS, TIME: TIMES},
    )
    drawn = (rng.choice(pools.get(TYPES[f.kind], range(len(f.labels))), ROWS) for f in FIELDS)
    cells = (np.where(rng.random(ROWS) < 0.1, np.nan, values) for values in drawn)
    return {field.name: Column(field, values) for field, values in zip(FIELDS, cells, strict=True)}


def defined(name, rule, fields, spelling=("No", "Yes")):
    kind = KINDS.get(type_of(rule, {field.name: field for field in fields}), Kind.TEXT)
    field = Field(name, kind, spelling=spelling * (kind is Kind.FLAG))
    return replace(concept(name, rule), field=field)


def every_operator():
    rules, calls = Rules(0), []

    def mixed(type_):
        return rules.choice([rules.ref(type_), Const(rules.choice(VALUES[type_]))])

    for operator in OPERATORS.values():
        types = VALUES if ALIKE in operator.takes else [None]
        for alike, argument in product(types, [rules.ref, mixed]):
            call = rules.call(operator, alike, argument)
            if operator.name.startswith("round"):
                call = Op(call.operator, (call.args[0], Const(rules.choice([-1.0, 0.0, 1.0]))))
            if operator.name == "date":  # a year that the calendar has
                call = Op("date", (Const(2024.0), rules.ref(FLAG), Const(35.0)))
            calls.append(call)
    return Graph(FIELDS, (defined(f"c{k}", call, FIELDS) for k, call in enumerate(calls)))


def written():
    concepts = [defined(f"c{k}", parse_rule(rule), FIELDS) for k, rule in enumerate(WRITTEN)]
    recurrences = {"sum": "fill(previous(sum), 100) + x", "own": "fill(previous(own, by=p), 0) + x"}
    return Graph(FIELDS, [*concepts, *map(concept, recurrences, recurrences.values())])


def network(seed):
    """Concepts of every kind, each of which may read earlier ones."""
    rules, concepts = Rules(seed, OPERATORS.keys() - {"date"}), []
    for k in range(12):
        rule = rules.expression(rules.choice([NUMBER, *VALUES]), rules.choice([1, 2, 2]))
        spelling = rules.choice([(False, True), (0, 1), ("No", "Yes")])
        concepts.append(defined(f"c{k}", rule, [*FIELDS, *(c.field for c in concepts)], spelling))
        rules.fields.append(concepts[-1].field)
    return Graph(FIELDS, concepts)


class Recalculated(NamedTuple):
    graph: Graph
    inputs: dict
    sheet: dict


def sheet_of(path, **options):
    header, *rows = openpyxl.load_workbook(path, **options)["table"].values
    return dict(zip(header, zip(*rows, strict=True), strict=True))


@pytest.fixture(scope="module")
def recalculated(tmp_path_factory):
    """Each workbook after its rows of inputs were shuffled, which also drops its saved values."""
    if not shutil.which("soffice"):
        pytest.skip("LibreOffice is not installed, so no workbook is recalculated.")
    folder, cases = tmp_path_factory.mktemp("workbooks"), {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(strategies, "NUMBERS", NUMBERS)
        patch.setattr(strategies, "VALUES", VALUES)
        graphs = {"operators": every_operator(), "written": written()}
        graphs |= {f"random{seed}": network(seed) for seed in range(NETWORKS)}
    for seed, (name, graph) in enumerate(graphs.items()):
        columns, path = inputs(seed), folder / f"{name}.xlsx"
        write_excel(graph, Table.of(columns.values()), path)
        book, rng = openpyxl.load_workbook(path), np.random.default_rng(seed)
        for field, cells in zip(FIELDS, book["table"].iter_cols(min_row=2), strict=False):
            order = rng.permutation(ROWS)
            held = [(cells[k].value, cells[k].data_type) for k in order]
            for cell, (value, kind) in zip(cells, held, strict=True):
                cell.value, cell.data_type = value, kind
            columns[field.name] = columns[field.name].take(order)
        book.save(path)
        cases[name] = graph, columns
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", "done"]
    files = [f"{name}.xlsx" for name in cases]
    subprocess.run([*command, *files], cwd=folder, check=True, capture_output=True, timeout=240)
    return {
        name: Recalculated(*case, sheet_of(folder / "done" / f"{name}.xlsx", data_only=True))
        for name, case in cases.items()
    }


def plain(cell):
    match cell:
        case datetime():
            return (cell - datetime(1970, 1, 1)) / timedelta(1)
        case time():
            return (datetime.combine(date.min, cell) - datetime.min) / timedelta(1)
        case timedelta():
            return cell / timedelta(1)
    return None if cell == "" else cell


def differences(case):
    """The first row on which each rule differs."""
    graph, columns, sheet = case
    for name, column in predict(graph, ROWS, columns).columns.items():
        wanted = column.values.tolist() if column.field.is_temporal else spell(column)
        for row, (a, b) in enumerate(zip(map(plain, sheet[name]), wanted, strict=True)):
            b = None if b != b else b
            are_numbers = isinstance(a, int | float) and isinstance(b, int | float)
            if not (math.isclose(a, b, rel_tol=1e-11, abs_tol=1e-11) if are_numbers else a == b):
                read = [sheet[parent][row] for parent in graph.concepts[name].parents]
                yield f"{rule_text(graph.concepts[name].rule)} of {read}: {a!r}, not {b!r}"
                break


@pytest.mark.parametrize("kind", ["operators", "written", "random"])
def test_changed_inputs_flow_through_to_what_predict_gives(recalculated, kind):
    cases = [case for name, case in recalculated.items() if name.startswith(kind)]
    found = [line for case in cases for line in differences(case)]
    assert not found, "\n".join(found)
    answers = [case.sheet[name] for case in cases for name in case.graph.concepts]
    assert sum(len({*cells} - {None, ""}) > 1 for cells in answers) > len(answers) / 3


@pytest.fixture
def export(tmp_path, monkeypatch, capsys):
    """Run the command on a table, with a model of written rules."""
    monkeypatch.chdir(tmp_path)

    def export(table, *options, **rules):
        pl.DataFrame(table).write_csv("data.csv")
        columns = map(read_table("data.csv").glance, table.keys() - rules.keys())
        concepts = map(concept, rules, rules.values())
        save(Graph([one.field for one in columns if one], concepts), "model.json")
        status = main(["export", "model.json", "--to", "excel", *options])
        return status, "".join(capsys.readouterr())

    return export


TO_FILE = "--data", "data.csv", "-o", "out.xlsx"


def test_a_pasted_export_becomes_a_working_workbook(export):
    table = {
        "note": ["=1+1", "@x", "ok", "+cmd|x"],
        "qty": [2, 3, None, 7],
        "price": [1.5, 2, 9, 4],
    }
    status, said = export(table | {"net": [3, 60, None, 28]}, *TO_FILE, net="round(qty * price, 2)")
    assert (status, "change 1 value" in said) == (0, True)
    assert sheet_of("out.xlsx")["net"][0] == '=IF(COUNT(B2,C2)=2,ROUND(B2*C2,2),"")'
    assert {cell.data_type for cell in openpyxl.load_workbook("out.xlsx")["table"]["A"]} == {"s"}
    saved = manylayer.load("model.json").predict("out.xlsx", given=True)
    assert saved.to_dict(as_series=False) == table | {"net": [3, 6, None, 28]}


def test_a_balance_keeps_its_opening_value(tmp_path):
    graph = Graph([Field("paid", Kind.NUMBER)], [concept("left", "previous(left) - paid")])
    assert write_excel(graph, {"paid": [5, 7, 1], "left": [95, 88, 0]}, tmp_path / "t.xlsx") == 1
    first, second, _ = sheet_of(tmp_path / "t.xlsx")["left"]
    assert (first, "B2" in second and "A3" in second) == (95, True)
    assert sheet_of(tmp_path / "t.xlsx", data_only=True)["left"] == (95, 88, 87)


def test_what_excel_cannot_do_is_refused_by_name(export, tmp_path, monkeypatch):
    table = {"day": ["1850-01-01", "2024-01-02"], "a": [4, 9], "y": [2, 3]}
    assert "date before March 1900" in export(table, *TO_FILE, y="day(day)")[1]
    assert "go together" in export(table, "-o", "out.xlsx", y="sqrt(a)")[1]
    assert "-o FILE.xlsx" in export(table, "--data", "data.csv", y="sqrt(a)")[1]
    monkeypatch.setitem(OPERATORS, "sqrt", replace(OPERATORS["sqrt"], excel=None))
    assert "cannot express sqrt, which 'y' needs" in export(table, *TO_FILE, y="sqrt(a)")[1]
    for rule, cause in (
        ("usual(x, by=shop)", "usual"),
        (f"max({'x, ' * 300}1)", "so long"),
    ):
        with pytest.raises(InputError, match=cause):
            write_excel(
                Graph(FIELDS, [concept("y", rule)]), Table.of(inputs(0).values()), "out.xlsx"
            )
    assert not (tmp_path / "out.xlsx").exists()

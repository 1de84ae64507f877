from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from graphs import columns, concept, faults_in, graph_over

from manylayer.model.checking.clues import Clues
from manylayer.model.checking.faults import Fault, Suspect
from manylayer.model.checking.inspection import Inspection
from manylayer.model.checking.patterns import Pattern
from manylayer.model.concept import Status
from manylayer.tables.column import Column
from manylayer.tables.table import Table

ORDER = [
    concept("net", "price * qty"),
    concept("tax", "0.5*net"),
    concept("tier", 'bands(net: "low" below 100, else "high")', ("low", "high")),
    concept("total", "net + tax"),
]


def findings(concepts, tolerance=0.0, **cells):
    table = columns(**cells)
    rows = len(next(iter(cells.values())))
    graph = graph_over(table, *concepts)
    found, inspection = faults_in(graph, rows, table, tolerance), Inspection(graph, rows, table)
    assert tolerance or inspection.count() == len(found)
    checked = {name: account.checked for name, account in inspection.accounts.items()}
    return SimpleNamespace(faults=found, checked=checked, unchecked=inspection.skipped)


def faults(concepts, **cells):
    """The faults of a table of one row, without their row."""
    row = {name: [cell] for name, cell in cells.items()}
    return [fault[1:4] for fault in findings(concepts, **row).faults]


def guessed(name, rule, score, classes=()):
    exact = concept(name, rule, classes)
    return replace(exact, status=Status.STATISTICAL, evidence=replace(exact.evidence, score=score))


def in_cents(one):
    return replace(one, field=replace(one.field, decimals=2))


@pytest.mark.parametrize(
    ("tax", "tier", "total"),
    [(10, "low", 30), (100, "high", 300), (100, "low", 120), (10, "high", 210)],
    ids=["children right", "children follow", "only tax follows", "only total follows"],
)
def test_a_wrong_intermediate_cell_is_reported_once(tax, tier, total):
    found = faults(ORDER, price=10, qty=2, net=200, tax=tax, tier=tier, total=total)
    assert found == [("net", 200, 20)]


def test_a_second_fault_on_the_row_is_measured_from_the_mended_cell():
    found = faults(ORDER, price=10, qty=2, net=200, tax=10, tier="odd", total=7)
    assert found == [("net", 200, 20), ("tier", "odd", "low"), ("total", 7, 30)]


def test_blanks_are_no_fault():
    assert not faults(ORDER, price=None, qty=2, net=20, tax=None, tier=None, total=999)


def test_a_column_that_the_table_lacks_is_computed():
    found = findings(ORDER, price=[10, 10], qty=[2, 2], total=[30, 31])
    assert found.faults == [Fault(2, "total", 31, 30, "total")]
    assert found.checked == {"total": 2}
    assert found.unchecked == dict.fromkeys(["net", "tax", "tier"], "not in the table")


def test_a_guess_convicts_no_cell():
    found = findings([guessed("net", "9*qty", 0.99), ORDER[1]], qty=[2], tax=[10])
    assert (found.faults, found.unchecked) == ([], {"net": "no rule", "tax": "needs 'net'"})


def test_a_mended_cells_rounding_is_not_held_against_its_child():
    rules = [concept("goals", "a + b", tolerance=0.1), concept("points", "3*goals")]
    assert faults(rules, a=1, b=1, goals=9, points=6.3) == [("goals", 9, 2)]
    assert len(faults(rules, a=1, b=1, goals=9, points=6.4)) == 2


def test_the_expected_value_is_rounded_as_the_column_is():
    rules = [in_cents(concept("tax", "0.08*net", tolerance=0.005))]
    assert not faults(rules, net=411.48, tax=32.92)
    assert faults(rules, net=411.48, tax=32.93) == [("tax", 32.93, 32.92)]


def test_a_tolerance_passes_small_errors_without_blaming_their_children():
    rules = [concept("a", "x + 1"), concept("b", "100*a")]
    found = findings(rules, 0.5, x=[1, 1], a=[2.5, 2.6], b=[200, 200])
    assert [fault[:2] for fault in found.faults] == [(2, "a")]


@pytest.mark.parametrize(
    ("rule", "right"),
    [
        ("y - 2*x", -8), ("x * y", 24), ("y / x", 2 / 3), ("x / y", 1.5), ("max(x, 0)", 6),
        ("abs(y - x)", 2), ("days(y, x)", 2), ("lookup(x: 6 -> 1, 7 -> 2, else 3)", 1),
        ("x == 6", 1), ("if y > 0 then x else 0", 6), ("log(x)", np.log(6)),
    ],
)  # fmt: skip
def test_an_input_is_suspected_when_one_value_mends_several_rules(rule, right):
    rules = [concept("a", rule), concept("b", "5 < x < 7")]
    found = findings(rules, x=[60], y=[4], a=[right], b=[1]).faults
    assert [(f.column, f.suspects) for f in found] == [(n, (Suspect("x", 6),)) for n in "ab"]


def test_a_label_can_be_suspected():
    rules = [concept(n, f'lookup(zone: "near" -> {k}, else 9)') for n, k in (("a", 1), ("b", 2))]
    found = findings(rules, zone=["far", "near"], a=[1, 1], b=[2, 2]).faults
    assert {fault.suspects for fault in found} == {(Suspect("zone", "near"),)}


@pytest.mark.parametrize(
    "cells", [(7, 120, 180), (7, 13, 180), (7, 12, 180)], ids=["one", "no value", "breaks another"]
)
def test_an_input_is_not_suspected_on_less(cells):
    rules = [concept("a", "x + 1"), concept("b", "2*x"), concept("c", "3*x")]
    found = findings(rules, x=[60], **{n: [v] for n, v in zip("abc", cells, strict=True)}).faults
    assert found
    assert not any(fault.suspects for fault in found)


def test_a_concept_without_a_rule_is_blamed_by_the_rules_that_read_it():
    rules = [guessed("net", "9*qty", 0.5), *ORDER[1:]]
    found = findings(rules, qty=[2], net=[200], tax=[10], tier=["low"], total=[30]).faults
    assert found == [Fault(1, "net", 200, 20, "tax")]


def test_so_is_one_whose_rule_has_no_value_on_the_row():
    found = faults(ORDER, price=None, qty=2, net=200, tax=10, tier="low", total=30)
    assert found == [("net", 200, 20)]


@pytest.mark.parametrize(
    ("score", "net", "tax", "blamed"),
    [(0.99, 200, 10, "net"), (0.5, 200, 10, "tax"), (0.99, 20, 100, "tax")],
)
def test_a_good_estimate_is_a_second_witness(score, net, tax, blamed):
    [(column, *_)] = faults([guessed("net", "9*qty", score), ORDER[1]], qty=2, net=net, tax=tax)
    assert column == blamed


def test_planted_cells_are_found_whole_or_row_by_row():
    rng = np.random.default_rng(0)
    price, qty = rng.integers(1, 50, (2, 200)).astype(float)
    net = price * qty
    cells = {"price": price, "qty": qty, "net": net, "tax": net / 2, "total": 1.5 * net}
    planted = {(int(row), str(rng.choice(["net", "tax", "total"]))) for row in range(1, 200, 3)}
    for row, name in sorted(planted):
        cells[name][row - 1] += rng.integers(1, 99)
    table = columns(**{name: values.tolist() for name, values in cells.items()})
    graph = graph_over(table, *ORDER)
    whole = faults_in(graph, 200, table)
    assert {fault[:2] for fault in whole} == planted
    rows = ({n: Column(c.field, c.values[k : k + 1]) for n, c in table.items()} for k in range(200))
    singly = [f._replace(row=k) for k, r in enumerate(rows, 1) for f in faults_in(graph, 1, r)]
    assert singly == whole


def patterns_of(rule, classes=(), **cells):
    table = columns(**cells)
    graph = graph_over(table, concept("y", rule, classes))
    clues, part = Clues(graph), Table.of(table.values())
    clues.see(part)
    clues.add(part, faults_in(graph, part.rows, table))
    return clues.patterns()["y"]


@pytest.mark.parametrize(
    ("y", "found"),
    [
        ([4.95, 12.95, 31.95, 48.95], [Pattern("amount", 4, pytest.approx(1.95))]),
        ([300, 1100, 3000, 4700], [Pattern("factor", 4, 100)]),
        ([-3, -11, -30, 5], [Pattern("sign", 3)]),
        ([0, 0, 30, 47], [Pattern("constant", 2, 0)]),
        ([0, 0, 31, 99], []),
        ([8, 2, 77, 13], []),
    ],
)
def test_slips(y, found):
    assert patterns_of("x", x=[3, 11, 30, 47], y=y) == found


def test_one_label_for_another():
    found = patterns_of('if x > 0 then "up" else "down"', ("up", "down"), x=[1, 2], y=["down"] * 2)
    assert found == [Pattern("swap", 2, "down", "up")]


def test_a_shared_value_is_mentioned_only_if_it_is_rare():
    x = list(range(100))
    y = [v + (v + 1) ** 2 * (v < 5) for v in x]
    found = patterns_of("x", x=x, y=y, till=["b"] * 6 + ["a"] * 94, shop=["n"] * 90 + ["s"] * 10)
    assert found == [Pattern("shared", 5, "b", "till")]

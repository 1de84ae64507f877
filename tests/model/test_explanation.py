import pytest
from graphs import columns, concept, graph_over

from manylayer.model.concept import Odds
from manylayer.model.explanation import explain, final_concepts

ORDER = [
    concept("net", "price * qty"),
    concept("tax", "0.5*net"),
    concept("total", "net + tax"),
    concept("big", "qty > 5", (False, True)),
]


def steps(concepts, changes=None, **cells):
    row = columns(**{name: [cell] for name, cell in cells.items()})
    graph = graph_over(row, *concepts)
    return explain(graph, row, final_concepts(graph), columns(**changes or {}))


def test_each_rule_is_unfolded_once():
    found = steps(ORDER, price=10, qty=2)
    assert [(s.depth, s.step, s.value, s.note) for s in found] == [
        (0, "total", "30", None),
        (1, "net", "20", None),
        (2, "price", "10", None),
        (2, "qty", "2", None),
        (1, "tax", "10", None),
        (2, "net", "20", "see above"),
        (0, "big", "False", None),
        (1, "qty", "2", None),
    ]


def test_a_recorded_cell_that_differs_is_shown_with_whose_doing_it_is():
    found = steps(ORDER, price=10, qty=2, net=20, tax=0, total=20)
    assert [(s.step, s.recorded, s.note) for s in found if s.recorded] == [
        ("total", "20", "the recorded cell follows from its recorded parents"),
        ("tax", "0", None),
    ]


@pytest.mark.parametrize(
    ("rule", "x", "note"),
    [
        ("bands(x: 1 below 10, 2 up to 20, else 3)", 9, "band: below 10"),
        ("bands(x: 1 below 10, 2 up to 20, else 3)", 10, "band: from 10, up to 20"),
        ("bands(x: 1 below 10, 2 up to 20, else 3)", 21, "band: above 20"),
        ("bands(x: 1 below 10, else 3)", None, None),
        ('lookup(x: "a" | "b" -> 1, "c" -> 1, else 1)', "c", 'case: "c"'),
        ('lookup(x: "a" | "b" -> 1, else 2)', "b", 'case: "a" | "b"'),
        ('lookup(x: "a" -> 1, else 2)', "z", "case: else"),
        ("if x < 0 then 1 else if x < 5 then 2 else 3", 4, "branch: if x < 5"),
        ("if x < 0 then 1 else 3", 4, "branch: else"),
    ],
)
def test_the_branch_that_applied(rule, x, note):
    assert steps([concept("y", rule)], x=x)[0].note == note


def test_helpers_have_values_of_their_own_sort():
    rule = 'lookup(k: 1 -> "a", else "b") == "a" and x * k > 3'
    found = steps([concept("y", rule)], k=1, x=2)
    assert [s.value for s in found if s.kind == "helper"] == ["true", "a", "false", "2"]


def test_a_statistical_units_terms_come_largest_first_with_their_shares():
    unit = concept("y", "2*a - 3*b + 1", odds=Odds(1, ()), fills={"b": 2.0})
    found = steps([unit], a=1.5, b=None)
    assert [(s.step, s.value, s.share, s.note) for s in found] == [
        ("y", "-2", None, None),
        ("-3*b", "-6", 0.6, None),
        ("b", "", None, "read as 2"),
        ("2*a", "3", 0.3, None),
        ("a", "1.5", None, None),
        ("constant", "1", 0.1, None),
    ]


def test_a_choice_shows_each_score():
    found = steps([concept("y", 'highest("p": x, "q": 2*x + 1)', ("p", "q"))], x=3)
    scores = [(s.step, s.value) for s in found if s.depth < 2]
    assert scores == [("y", "q"), ('score of "p"', "3"), ('score of "q"', "7")]


@pytest.mark.parametrize(
    ("changes", "changed"),
    [
        ({"price": [20]}, {"price": "10>20", "net": "20>40", "tax": "10>20", "total": "30>60"}),
        ({"tax": [0]}, {"tax": "10>0", "total": "30>20"}),
        ({"qty": [2]}, {}),
    ],
)
def test_what_if(changes, changed):
    found = steps(ORDER, changes, price=10, qty=2, net=20, tax=10, total=30)
    assert {s.step: f"{s.before}>{s.value}" for s in found if s.before is not None} == changed
    assert not any(step.recorded for step in found)

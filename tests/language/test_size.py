import pytest
from graphs import columns, concept, graph_over

from manylayer.language.parser import parse_rule
from manylayer.language.size import size
from manylayer.model.summary import sizes


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("a", 1),
        ('"label"', 1),
        ("a + 2*b", 2),
        ("a + 2*b - 3", 3),
        ("x >= 15", 2),
        ("a >= b", 2),
        ("a - b >= 1", 3),
        ("a * b >= 1", 3),
        ("not a", 2),
        ("a and not b", 3),
        ("at least 2 of (a, b, c)", 4),
        ("exactly 2 of (a, b, c)", 4),
        ("(a and b) or x >= 1", 8),
        ('x == "a"', 1),
        ('x not in ("a", "b", "c")', 3),
        ("a * b", 1),
        ("x mod 13", 2),
        ("a / (b + c)", 3),
        ("if a then b else if c then 1 else 2", 4),
        ('bands(x: "A" below 0, "D" up to 1, else "H")', 3),
        ("bands(a - b: 5 below 0, else 7)", 5),
        ('lookup(a: "x" | "y" -> 1, "z" -> 2, else blank)', 3),
        ('highest("a": 2*x + 1, "b": y, "c": 0)', 3),
        ("max(a * b, 1 / (a * b))", 4),
    ],
)
def test_size_counts_connections(rule, expected):
    assert size(parse_rule(rule)) == expected


def test_a_shared_helper_counts_for_the_first_concept_that_uses_it():
    graph = graph_over(
        columns(a=[1], b=[1], c=[1]),
        concept("later", "first + c / (a + b + c)"),
        concept("first", "c / (a + b + c) - 1"),
        concept("cut", "a + b + c >= 2"),
        concept("whole", "a + b + c"),
    )
    assert sizes(graph) == {"first": 6, "cut": 2, "whole": 3, "later": 2}

"""The compiled trees mean what the language's operators do, and rewriting changes no value."""

import numpy as np
import pytest

from manylayer.language.evaluation import Scope
from manylayer.language.nodes import Ref
from manylayer.language.parser import parse_rule
from manylayer.language.printing import rule_text
from manylayer.learning.algebra import shortest
from manylayer.learning.layers.inversion import inversions
from manylayer.learning.solvers.trees import kernels
from manylayer.learning.solvers.trees import tree as t
from manylayer.learning.solvers.trees.edits import evaluate
from manylayer.learning.solvers.trees.writing import Writer, arrangements

X = np.random.default_rng(0).uniform(1, 3, (3, 40))
OPERATIONS = range(t.ADD, t.HOLE)


def scope(**more):
    return Scope(0).holding(X.shape[1], dict(zip("abc", X, strict=True)) | more)


def planted(operation):
    """An operation on a sum and a product, each with constants of its own."""
    left = t.affine(t.node(t.ADD, t.column(0), t.affine(t.column(1), 0.5)), 0.7, 0.25)
    right = t.affine(t.node(t.MULTIPLY, t.column(1), t.column(2)), 0.3, 0.5)
    return t.affine(t.node(operation, *[left, right][: t.arity(operation)]), -2, 3)


@pytest.mark.parametrize("operation", OPERATIONS)
def test_a_tree_has_the_values_of_its_rule_in_every_arrangement(operation):
    tree, writer = planted(operation), Writer([*map(Ref, "abc")], X)
    for arranged in arrangements(tree):
        written = scope().evaluate(writer.expression(arranged))
        np.testing.assert_allclose(written, evaluate(t.as_array(tree), X), rtol=1e-9)


@pytest.mark.parametrize("operation", sorted({*OPERATIONS} - {t.FLOOR, t.MOD}))
def test_a_pull_is_the_slope_of_the_root(operation):
    array, work = t.as_array(planted(operation)), kernels.Work.for_rows(X.shape[1])
    kernels.forward(array, X, work)
    kernels.backward(array, X.shape[1], work)
    for at in range(len(array)):
        moved = array.copy()
        moved[at, t.SHIFT] += 1e-7
        slopes = (evaluate(moved, X) - evaluate(array, X)) / 1e-7
        np.testing.assert_allclose(work.pull[at], slopes, rtol=1e-4, atol=1e-4)


def test_a_fit_finds_the_constants_in_spite_of_a_wrong_cell():
    y = 3 * np.log(X[0] + 2) - 1
    array = t.as_array(t.node(t.LOG, t.affine(t.column(0), 1, 1)))
    kernels.fit(array, X, np.append(9.0, y[1:]), 1e-9, 200, kernels.Work.for_rows(len(y)))
    np.testing.assert_allclose(evaluate(array, X), y, atol=1e-6)


@pytest.mark.parametrize(
    ("long", "short"),
    [
        ("a / c + b / c", "(a + b) / c"),
        ("a * b - a * c", "a * (b - c)"),
        ("1 - b / (a + b)", "a / (a + b)"),
        ("max(a, 2) - a", "max(2 - a, 0)"),
        ("a * b / (c * b)", "a / c"),
    ],
)
def test_arithmetic_is_shortened(long, short):
    assert rule_text(shortest(parse_rule(long))) == short
    np.testing.assert_allclose(*(scope().evaluate(parse_rule(text)) for text in (long, short)))


@pytest.mark.parametrize("text", ["a - 2*b + c / 4 + 1", "a * b / c", "exp(a) * (b - c)"])
def test_a_rule_is_solved_for_each_parent(text):
    rule = parse_rule(text)
    solved, known = dict(inversions("y", rule)), scope(y=scope().evaluate(rule))
    assert set(solved) == set("abc")
    for name, inverse in solved.items():
        np.testing.assert_allclose(known.evaluate(inverse), known.values[name])

"""Planted units, as the rules that they become."""

from itertools import product

import numpy as np
import pytest

from manylayer.language.nodes import Ref
from manylayer.language.printing import rule_text
from manylayer.model.scoring import evaluate
from manylayer.online.conversion import to_graph
from manylayer.online.estimate import _ridge
from manylayer.online.features import Feature, LinearUnit
from manylayer.tables.column import Column, Field, Kind, Part

P, Q, R, N = np.array(list(product((0, 1), (0, 1), (0, 1), range(-20, 21))), dtype=float).T
INPUTS = {"p": P, "q": Q, "r": R, "n": N}


def flag(name, values):
    return Column(Field(name, Kind.FLAG, spelling=(0, 1)), values.astype(float))


def converted(weights, bias, target):
    unit = LinearUnit(Feature("y"), {Feature(name): w for name, w in weights.items()}, bias)
    columns = [flag("p", P), flag("q", Q), flag("r", R), Column(Field("n", Kind.NUMBER), N), target]
    return to_graph([unit], columns), {column.name: column for column in columns}


@pytest.mark.parametrize(
    ("weights", "bias", "text"),
    [
        ({"p": 0.31, "q": 0.27}, -0.1, "p or q"),
        ({"q": -0.31, "p": 0.27}, -0.1, "p and not q"),
        ({"p": -0.4}, 0.1, "not p"),
        ({"p": 0.3, "q": 0.33, "r": -0.29}, -0.2, "at least 2 of (p, q, not r)"),
        ({"n": 0.013}, -0.05, "n >= 4"),
        ({"n": -0.013}, -0.05, "n <= -4"),
        ({"p": 0.61, "n": 0.2}, 0.1, "3*p + n >= 0"),
    ],
)
def test_a_threshold_is_written_plainly(weights, bias, text):
    yes = sum(weight * INPUTS[name] for name, weight in weights.items()) + bias > 0
    concept = converted(weights, bias, flag("y", yes))[0].concepts["y"]
    assert (rule_text(concept.rule), concept.status) == (text, "exact")


@pytest.mark.parametrize("seed", range(20))
def test_any_threshold_keeps_its_answers_and_its_sources(seed):
    *numbers, bias = np.random.default_rng(seed).normal(size=5) * [1, 1, 1, 0.3, 0.3]
    yes = np.array(numbers) @ np.array([P, Q, R, N]) + bias > 0
    graph, columns = converted(dict(zip(INPUTS, numbers, strict=True)), bias, flag("y", yes))
    assert evaluate(graph, lambda: [Part(len(N), columns)])[0].from_inputs == 1
    assert graph.concepts["y"].status == "exact"
    assert yes.all() or not yes.any() or set(graph.concepts["y"].parents) == set(INPUTS)


def test_a_sum_loses_the_jitter_of_training():
    target = Column(Field("y", Kind.NUMBER), N)
    assert converted({"n": 0.9996, "p": 2e-4}, -1e-3, target)[0].concepts["y"].rule == Ref("n")


def test_tiny_numbers_are_not_exact_by_being_tiny():
    target = Column(Field("y", Kind.NUMBER, decimals=16), N**2 * 1e-16)
    assert converted({"n": 1e-16}, 0.0, target)[0].concepts["y"].status == "unlearned"


def test_held_out_values_are_those_of_leaving_each_row_out():
    rng = np.random.default_rng(0)
    values, wanted = rng.normal(size=(12, 3)), rng.normal(size=(12, 1))
    design = np.column_stack([(values - values.mean(axis=0)) / values.std(axis=0), np.ones(12)])
    expected = []
    for row in range(12):
        x, y = np.delete(design, row, axis=0), np.delete(wanted, row, axis=0)
        expected.append(design[row] @ np.linalg.solve(x.T @ x + np.diag([1, 1, 1, 0]), x.T @ y))
    np.testing.assert_allclose(_ridge(values, wanted)[2], expected)

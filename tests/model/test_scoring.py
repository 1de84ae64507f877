import math

import numpy as np
import pytest
from graphs import columns, concept, graph_over
from sklearn.metrics import r2_score

from manylayer.model.scoring import Evaluation, baseline, evaluate, score
from manylayer.tables.column import Part

nan = math.nan


@pytest.mark.parametrize("scale", [1e-6, 1, 1e200])
def test_r2_matches_scikit_learn_at_any_scale(scale):
    actual, noise = np.random.default_rng(0).normal(size=(2, 50))
    found = score(scale * actual, scale * (actual + noise / 2), classed=False)
    assert found == pytest.approx(r2_score(actual, actual + noise / 2))


@pytest.mark.parametrize(
    ("actual", "expected", "classed", "result"),
    [
        ([1, 2, 3, 4, nan], [1, 2.004, 0, nan, 1], True, 0.5),
        ([1, 2, 3, nan], [nan, nan, nan, 1], False, 0),
        ([1, 2, 3], [1, 2, nan], False, 0.5),
        ([0, 0], [0, 0], False, 1),
        ([5, 5], [6, nan], False, 0),
        ([nan], [1], False, 0),
        ([], [], True, 0),
    ],
)
def test_blanks_and_constants(actual, expected, classed, result):
    actual, expected = np.array(actual, dtype=float), np.array(expected, dtype=float)
    assert score(actual, expected, classed=classed, allowance=0.005) == pytest.approx(result)


def test_a_wild_prediction_still_gets_a_finite_score():
    assert -math.inf < score(np.array([0.0, 1.0]), np.array([1e308, 0.0]), classed=False) < 0


def test_the_baseline_is_the_score_of_the_best_constant():
    actual = np.array([1, 1, 1, 5, nan])
    assert baseline(actual, classed=True) == 0.75
    assert baseline(actual, classed=False) == 0
    assert baseline(actual[:3], classed=False) == 1
    assert baseline(actual[4:], classed=True) == 0


def test_a_true_rule_on_an_unpredictable_parent_gets_both_scores():
    table = columns(
        x=[10, 20, 30, None, 50],
        delay=[20, 20, 0, 40, None],
        late=[True, True, False, True, True],
        fine=[None] * 5,
        status=["late", "late", "ok", "lost", None],
    )
    graph = graph_over(
        table,
        concept("delay", "x"),
        concept("late", "delay >= 15", (False, True)),
        concept("fine", "100*late"),
        concept("status", 'if fine > 0 then "late" else "ok"', ("late", "ok")),
    )
    delay, late, status = evaluate(graph, lambda: [Part(5, table)])
    assert (delay.metric, delay.rows, delay.blanks, delay.f1) == ("r2", 4, 1, None)
    assert delay.from_inputs == pytest.approx(r2_score([20, 20, 0, 40], [10, 20, 30, 20]))
    assert delay.given_parents == pytest.approx(r2_score([20, 20, 0], [10, 20, 30]))
    assert late == Evaluation("late", "accuracy", 5, 0, 0.4, 1.0, baseline=0.8, blanks=1, f1=4 / 7)
    assert status == Evaluation("status", "accuracy", 4, None, 0.25, 0.75, 0.5, blanks=1, f1=None)


def test_exceptions_are_counted_only_for_a_rule_whose_parents_are_stated():
    table = columns(x=[1, 2, 3, None], y=[2, 4, 7, 8], z=[3, 5, 8, 0], guess=[0, 0, 1, 1])
    rules = concept("y", "2*x"), concept("z", "y + 1"), concept("guess", "x", odds=None)
    graph = graph_over(table, *rules)

    def exceptions(*names):
        part = Part(4, {name: table[name] for name in names})
        return {one.name: one.exceptions for one in evaluate(graph, lambda: [part])}

    assert exceptions("x", "y", "z", "guess") == {"y": 1, "z": 1, "guess": None}
    assert exceptions("x", "z") == {"z": None}


def test_a_score_that_has_no_rows_is_none():
    table = columns(x=[None], y=[False])
    graph = graph_over(table, concept("y", "x > 0", (False, True)))
    (found,) = evaluate(graph, lambda: [Part(1, table)])
    assert (found.from_inputs, found.given_parents, found.f1) == (0, None, None)

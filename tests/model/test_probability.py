import numpy as np
import pytest
from graphs import columns, concept, graph_over
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax

from manylayer.model.concept import Odds
from manylayer.model.prediction import predict
from manylayer.model.probability import probabilities
from manylayer.tables.column import Column

FLAG = (False, True)
LOGISTIC = Odds(1.0, (0.0, 0.0))
X = np.array([-2.0, 0.0, 0.5, 3.0])


def chances(table, *concepts, given=False):
    graph, rows = graph_over(table, *concepts), len(next(iter(table.values())).values)
    return probabilities(graph, predict(graph, rows, table, given=given))


def held(chance):
    """The chance of yes from a rule that held on all 98 rows, and so is right 99 times in 100."""
    return 0.99 * chance + 0.01 * (1 - chance)


def test_a_comparison_with_odds_is_a_logistic_model():
    odds = Odds(2.0, (0.0, 0.3))
    found = chances(
        columns(x=X),
        concept("flag", "3*x >= 1", FLAG, odds=odds),
        concept("label", 'if 3*x >= 1 then "a" else "b"', ("b", "a"), odds=odds),
    )
    assert_allclose(found["flag"][:, 1], expit(2 * (3 * X - 1) + 0.3))
    assert_array_equal(found["label"], found["flag"])


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("p and x >= 1", [0, 0, expit(-0.5), expit(2)]),
        ("not q or 1 <= x", [1, expit(-1), 1, expit(2)]),
        ("p and (q or x >= 1)", [0, 0, expit(-0.5), 1]),
    ],
)
def test_a_row_that_a_gate_decides_is_certain(rule, expected):
    table = columns(x=X, p=[False, False, True, True], q=[False, True, False, True])
    assert_allclose(chances(table, concept("y", rule, FLAG, odds=LOGISTIC))["y"][:, 1], expected)


def test_odds_by_answer_ignore_the_distance_from_the_cut():
    found = chances(columns(x=X), concept("y", "x >= 0.5", FLAG, odds=Odds(2.0, (0, -1), True)))
    assert_allclose(found["y"][:, 1], expit([-3, -3, 1, 1]))


def test_a_blank_is_filled_except_where_the_rule_asks_about_it():
    rule = "x + 2*(x is blank) + lookup(x: blank -> 4, else 0) >= 0"
    found = chances(columns(x=[1, None]), concept("y", rule, FLAG, odds=LOGISTIC, fills={"x": -5}))
    assert_allclose(found["y"][:, 1], expit([1, -5 + 2 + 4]))


def test_a_choice_with_odds_is_a_softmax():
    odds = Odds(0.5, (0.1, 0.0, -0.2))
    choice = concept("y", 'highest("c": x, "a": 1 - x, "b": 0)', ("c", "a", "b"), odds=odds)
    scores = np.column_stack([X, 1 - X, 0 * X])
    assert_allclose(
        chances(columns(x=X), choice)["y"], softmax(0.5 * scores + odds.offsets, axis=1)
    )


def test_extreme_scores_do_not_overflow():
    steep = concept("y", "x >= -x", FLAG, odds=Odds(1e10, (0.0, 0.0)))
    assert chances(columns(x=[1e308, -1e308]), steep)["y"].tolist() == [[0, 1], [1, 0]]


def test_constants_keep_the_shape_and_quantities_have_no_probabilities():
    found = chances(
        columns(x=X),
        concept("rare", "false", FLAG, odds=Odds(1.0, tuple(np.log([0.9, 0.1])))),
        concept("same", '"a"', ("a",)),
        concept("quantity", "2*x"),
    )
    assert list(found) == ["rare", "same"]
    assert_allclose(found["rare"], [[0.9, 0.1]] * 4)
    assert found["same"].tolist() == [[1.0]] * 4


def test_a_plain_rule_is_as_sure_as_it_was_right_and_a_blank_stays_blank():
    rule = concept("y", "bands(x: 1 below 0, 2 below 1, else 3)", (1, 2, 3), exceptions=3)
    found = chances(columns(x=[-1, 5, None]), rule)["y"]
    assert_allclose(found, [[0.96, 0.02, 0.02], [0.02, 0.02, 0.96], [np.nan] * 3])


def test_doubt_is_carried_through_the_layers():
    found = chances(
        columns(x=X),
        concept("a", "x >= 0", FLAG, odds=LOGISTIC),
        concept("b", "x >= 1", FLAG, odds=LOGISTIC),
        concept("sure", "x >= -5", FLAG),
        concept("all", "a and b and sure", FLAG),
        concept("other", "not all", FLAG),
    )
    both = held(expit(X) * expit(X - 1))
    assert_allclose(found["all"][:, 1], both)
    assert_allclose(found["other"][:, 1], held(1 - both))


def test_a_given_cell_is_certain_even_if_its_label_is_new():
    found = chances(
        columns(x=[0, 0, 0], grade=["bad", "other", None]),
        concept("grade", 'if x >= 0 then "good" else "bad"', ("bad", "good"), odds=LOGISTIC),
        concept("fine", 'grade != "bad"', FLAG),
        given=True,
    )
    assert found["grade"].tolist() == [[1, 0], [0, 0], [0.5, 0.5]]
    assert_allclose(found["fine"][:, 1], [0.01, 0.99, 0.5])


def test_combinations_without_a_value_are_left_out():
    found = chances(
        columns(x=[1, -1]),
        concept("a", "x >= 0", FLAG, odds=LOGISTIC),
        concept("y", "lookup(a: true -> true, else blank)", FLAG),
    )
    assert_allclose(found["y"], [[0.01, 0.99], [np.nan, np.nan]])


@pytest.fixture
def thirty_parents():
    parents = [
        concept(f"p{i}", f"x >= {-i / 10}", FLAG, odds=LOGISTIC, from_inputs=1 - i / 100)
        for i in range(30)
    ]
    return [*parents, concept("all", " and ".join(parent.name for parent in parents), FLAG)]


def test_past_the_bound_only_the_least_sure_parents_are_summed_over(thirty_parents):
    found = chances(columns(x=[1.0, -0.05]), *thirty_parents)["all"][:, 1]
    assert_allclose(found, [held(expit(1 + np.arange(22, 30) / 10).prod()), held(0)])


def test_batching_changes_nothing(thirty_parents):
    x = columns(x=[*np.random.default_rng(0).normal(1, 2, 20), None])["x"]

    def batch(values):
        return chances({"x": Column(x.field, values)}, *thirty_parents)["all"]

    parts = [batch(part) for part in np.split(x.values, [0, 1, 8])]
    assert_array_equal(np.concatenate(parts), batch(x.values))
    assert_allclose(batch(x.values)[:-1].sum(axis=1), 1)

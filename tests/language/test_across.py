"""Functions across rows, beside their slow and obvious twins."""

import statistics
from collections import Counter

import numpy as np
import pytest

from manylayer import InputError
from manylayer.language.evaluation import Scope
from manylayer.language.nodes import needs
from manylayer.language.operators.across import ROW_FUNCTIONS
from manylayer.language.parser import parse_rule
from manylayer.language.printing import rule_text

BLANK = float("nan")


def known(values):
    return [value for value in values if value == value]


def of_known(function):
    return lambda values: function(known(values)) if known(values) else BLANK


def usual(values):
    (first, most), *rest = [*Counter(known(values)).most_common(2), (BLANK, 0)]
    return BLANK if rest and rest[0][1] == most else first


def window(function):
    return lambda x, i: (
        function(x[i - 2 : i + 1]) if len(known(x[i - 2 : i + 1])) == 3 <= i + 1 else BLANK
    )


SO_FAR = {
    "sum": of_known(sum),
    "min": of_known(min),
    "max": of_known(max),
    "count": lambda x: len(known(x)),
}
TWINS = {
    "previous(x, 2, by=k, order=t)": lambda x, i: x[i - 2] if i > 1 else BLANK,
    "next(x, by=k, order=t)": lambda x, i: [*x, BLANK][i + 1],
    "row_number(by=k, order=t)": lambda x, i: i + 1,
    **{
        f"running_{n}(x, by=k, order=t)": lambda x, i, f=f: f(x[: i + 1]) for n, f in SO_FAR.items()
    },
    **{f"group_{n}(x, by=k)": lambda x, i, f=f: f(x) for n, f in SO_FAR.items()},
    "group_mean(x, by=k)": lambda x, i: of_known(statistics.mean)(x),
    "moving_sum(x, 3, by=k, order=t)": window(sum),
    "moving_mean(x, 3, by=k, order=t)": window(statistics.mean),
    "moving_deviation(x, 3, by=k, order=t)": window(statistics.stdev),
    "rank(x, by=k)": lambda x, i: 1 + sum(v > x[i] for v in x) if x[i] == x[i] else BLANK,
    "usual(x, by=k)": lambda x, i: usual(x),
}


def test_every_function_has_a_twin():
    assert {text.partition("(")[0] for text in TWINS} | {"linked"} == set(ROW_FUNCTIONS)


@pytest.mark.parametrize("rows", [0, 1, 90])
@pytest.mark.parametrize("text", TWINS)
def test_a_function_matches_its_twin(text, rows):
    rng, scope = np.random.default_rng(0), Scope(rows)
    x, k = np.where(rng.random((2, rows)) < 0.15, BLANK, rng.integers(6, size=(2, rows)))
    scope.values = {"x": x, "k": k, "t": (t := rng.integers(30, size=rows) * 1.0)}
    expected = np.full(rows, BLANK)
    for key in set(known(k)):
        group = sorted(np.flatnonzero(k == key), key=t.__getitem__)
        expected[group] = [TWINS[text](x[group].tolist(), i) for i in range(len(group))]
    rule = parse_rule(text)
    assert rule_text(rule) == text
    np.testing.assert_allclose(scope.evaluate(rule), expected, atol=1e-12)


def test_a_link_reads_the_rows_of_another_table():
    scope = Scope(4)
    columns = {"id": [1, 2, 3, BLANK], "key": [2, 1, 2, BLANK, 7], "x": [10, 20, 30, 40, 50]}
    scope.values = {name: np.array(cells, float) for name, cells in columns.items()}
    for text, expected in {
        "linked(x, by=key, on=id)": [20, BLANK, BLANK, BLANK],
        "group_sum(2*x, by=key, on=id)": [40, 80, BLANK, BLANK],
        "group_count(by=key, on=id)": [1, 2, 0, BLANK],
    }.items():
        np.testing.assert_array_equal(scope.evaluate(parse_rule(text)), expected)


def test_a_recurrence_does_not_need_itself():
    assert needs(parse_rule("previous(y, by=(a, by), order=-t) + x")) == ("a", "by", "t", "x")


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("moving_mean(x)", "a value and a count of rows"),
        ("previous(x, 0.5)", "a value and a count of rows"),
        ("group_sum(x, order=t)", "takes no order="),
        ("linked(x, by=k)", "a key in on= for each in by="),
        ("rank(x, by=k, y)", "expected by=, order= or on="),
    ],
)
def test_a_misuse_is_named(text, problem):
    with pytest.raises(InputError, match=problem):
        parse_rule(text)

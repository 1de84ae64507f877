import pickle
from contextlib import suppress

import numpy as np
import pytest
from graphs import column
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from strategies import expressions, table, yielding

from manylayer.errors import InputError
from manylayer.language.evaluation import Scope
from manylayer.language.parser import MOST_LEVELS, parse_rule
from manylayer.language.printing import rule_lines, rule_text
from manylayer.language.size import size
from manylayer.language.tokens import tokens
from manylayer.tables.column import Kind

seeded = settings(derandomize=True, database=None, deadline=None)


@settings(seeded, max_examples=500)
@given(expressions() | yielding(Kind.NUMBER, 4))
def test_the_text_is_the_model(expr):
    text = rule_text(expr)
    parsed = parse_rule(text)
    scope = Scope(60, table(60))
    assert_array_equal(scope.evaluate(parsed), scope.evaluate(expr))
    assert rule_text(parsed) == text
    assert size(parsed) == size(expr)


@settings(seeded, max_examples=200)
@given(expressions(2), st.randoms(use_true_random=False))
def test_a_garbled_rule_is_read_or_refused_in_one_line(expr, random):
    words = [token.text for token in tokens(rule_text(expr))]
    words[random.randrange(len(words))] = random.choice(words)
    try:
        parsed = parse_rule(" ".join(words))
    except InputError as error:
        message = str(error)
    else:
        assert parse_rule(message := rule_text(parsed)) == parsed
    assert len(message.splitlines()) == 1


@pytest.mark.parametrize(
    "text",
    [
        "a - b - c",
        "0.1 + a + b",
        "a + 0.1 + b - 0.3",
        "a / b / c * a",
        "a - -b * c",
        "-a * b + c / 3 * 2",
        "0.1 * a * b - 0.3 * (a - 0.7 * b)",
        "2 * 0.1 * a + 1 / 3",
        "1 * (0.3 < a <= b) + 2 * (c > b >= 0.2)",
    ],
)
def test_arithmetic_is_read_as_python_reads_it(text):
    rows = np.random.default_rng(0).random((200, 3)).tolist()
    scope = Scope(200, map(column, "abc", *rows))
    expected = [eval(text, dict(zip("abc", row, strict=True))) for row in rows]
    assert scope.evaluate(parse_rule(text)).tolist() == expected
    assert scope.evaluate(parse_rule(rule_text(parse_rule(text)))).tolist() == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "its end: expected a column or a value."),
        ("(a + b", "its end: expected ')'."),
        ("a + * b", "character 5 ('* b'): expected a column or a value."),
        ("unit price", "character 6 ('price'): expected an operator or the end of the rule."),
        ("a = 1", "character 3 ('= 1'): equality is written ==."),
        ("vat %", "character 5 ('%'): put such a name in `backticks`"),
        ('a == "b', "character 6 ('\"b'): the closing \" is missing."),
        (r"`a\q`", r"character 3 ('\q`'): this escape is unknown"),
        ("count + 1", "character 1 ('count + 1'): expected a column or a value; a column of this"),
        ("sqr(a)", "character 1 ('sqr(a)'): there is no such function; did you mean sqrt?"),
        ("round(a)", "character 1 ('round(a)'): round takes 2 arguments."),
        ("1e999", "character 1 ('1e999'): this number is too large."),
        ("a == b == c", "character 8 ('== c'): put brackets round the condition before this."),
        ("1 + if a then 1 else 2", "character 5 ('if a then 1 else 2'): put brackets round"),
        ("if a then 1", "its end: expected 'else'."),
        ("bands(a: 1 below 5, 2 below 3, else 0)", "character 7 ('a: 1 below 5, 2 belo...'): list"),
        ("lookup(a: 1 -> 2)", "character 17 (')'): expected ',' and then more, ending in 'else'"),
        ("lookup(a, b: (1) -> 2, else 0)", "character 14 ('(1) -> 2, else 0)'): this case needs"),
    ],
)
def test_an_error_points_at_the_place(text, message):
    with pytest.raises(InputError) as caught:
        parse_rule(text)
    assert str(caught.value).startswith(f"The rule cannot be read at {message}")


NESTINGS = ["({})", "abs({})", "not {}", "-{}", "{} * x", "x + 2*({})", "highest(1: {})"]
NESTINGS += ["lookup({}: else 1)", "if {} then 1 else 2", "x in ({})", "x * x - abs({}) > 0 or x"]


@pytest.mark.parametrize("nesting", NESTINGS)
def test_deep_nesting_is_refused_and_whatever_is_accepted_can_be_used(nesting):
    before, after = nesting.split("{}")
    with pytest.raises(InputError, match=f"nests more than {MOST_LEVELS} levels deep"):
        parse_rule(before * 3000 + "x" + after * 3000)
    for depth in range(MOST_LEVELS, 0, -1):
        with suppress(InputError):
            deepest = parse_rule(before * depth + "x" + after * depth)
            break
    assert depth >= 15
    assert pickle.loads(pickle.dumps(deepest)) == deepest
    assert size(deepest) > 0
    assert rule_lines(deepest, 40)
    assert Scope(1, [column("x", 1)]).evaluate(deepest).shape == (1,)


def test_nested_ranges_cannot_blow_up():
    with pytest.raises(InputError, match="nests too many ranges"):
        parse_rule("0 <= (" * 25 + "x" + ") <= 1" * 25)


def test_long_sums_and_else_if_chains_are_not_deep():
    scope = Scope(3, [column("x", 0, 1999, 2000)])
    chain = "".join(f"if x == {i} then {2 * i} else " for i in range(2000)) + "-1"
    for text, expected in [(chain, [0, 3998, -1]), (" + ".join("x" * 2000), [0, 3998000, 4e6])]:
        expr = parse_rule(text)
        assert scope.evaluate(expr).tolist() == expected
        assert rule_text(expr) == text
        assert size(expr) >= 2000

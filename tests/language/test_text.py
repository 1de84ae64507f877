import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len
from strategies import expressions

from manylayer.language.nodes import Band, Bands, Case, Choice, Const, Lookup, Option, Ref, op
from manylayer.language.nodes import weighted as add
from manylayer.language.parser import parse_rule
from manylayer.language.printing import name_text, rule_lines, rule_text

a, b, c, x = map(Ref, "abcx")
quick = settings(derandomize=True, database=None, deadline=None, max_examples=150)

WORDINGS = {
    "a + 2*b - 3": add([(1, a), (2, b)], -3),
    "-a + b": add([(-1, a), (1, b)]),
    "1 - a": add([(-1, a)], 1),
    "-a - 1": add([(-1, a)], -1),
    "-a - b + 1": add([(-1, a), (-1, b)], 1),
    "0.05*a + 1e-09": add([(0.05, a)], 1e-9),
    "a - (b + c)": add([(1, a), (-1, add([(1, b), (1, c)]))]),
    "a / (b + c)": op("/", a, add([(1, b), (1, c)])),
    "a * b * c": op("*", op("*", a, b), c),
    "a * (b * c)": op("*", a, op("*", b, c)),
    "2*a * b": op("*", add([(2, a)]), b),
    "2*(a * b)": add([(2, op("*", a, b))]),
    "c - a * b": add([(1, c), (-1, op("*", a, b))]),
    "a / (2*b)": op("/", a, add([(2, b)])),
    "x mod 13 == 0": op("==", op("mod", x, 13), 0),
    "round(max(a, b), 2)": op("round", op("max", a, b), 2),
    "x is blank or a is not blank": op("or", op("is blank", x), op("not", op("is blank", a))),
    'x in ("a", "b")': op("in", x, "a", "b"),
    "x not in (1, -2)": op("not", op("in", x, 1, -2)),
    "1 <= x < 5": op("and", op(">=", x, 1), op("<", x, 5)),
    "x >= 1 and a < 5": op("and", op(">=", x, 1), op("<", a, 5)),
    "(a and not b) or c": op("or", op("and", a, op("not", b)), c),
    "not (a or b)": op("not", op("or", a, b)),
    "at least 2 of (a, b, c)": op(">=", op("count", a, b, c), 2),
    "at most 1 of (a, b)": op("<=", op("count", a, b), 1),
    "exactly 1 of (a, x > 0)": op("==", op("count", a, op(">", x, 0)), 1),
    "count(a, b) >= 1.5": op(">=", op("count", a, b), 1.5),
    'x - 7*(a == "B")': add([(1, x), (-7, op("==", a, "B"))]),
    "if a then true else if b then false else blank": op("if", a, True, b, False, None),
    "(if a then b else c) + 1": add([(1, op("if", a, b, c))], 1),
    'bands(x: "A" below 0, "D" up to 1, else "H")': Bands(
        x, (Band("A", 0), Band("D", 1, inclusive=True)), "H"
    ),
    'lookup(x: "A" -> 1, "B" | "C" -> -2, else blank)': Lookup(
        (x,), (Case((("A",),), 1), Case((("B", "C"),), -2)), None
    ),
    'lookup(a, b: ("x" | "y", any) -> 1, ("z", 2) -> 3, else 0)': Lookup(
        (a, b), (Case((("x", "y"), ()), 1), Case((("z",), (2,)), 3)), 0
    ),
    'highest("a": 2*x + 1, "b": b, "c": 0)': Choice(
        (Option("a", add([(2, x)], 1)), Option("b", b), Option("c", Const(0)))
    ),
}


@pytest.mark.parametrize(("text", "expr"), WORDINGS.items(), ids=list(WORDINGS))
def test_a_rule_and_its_wording_give_each_other(text, expr):
    assert rule_text(expr) == text
    assert parse_rule(text) == expr


def test_trees_that_mean_the_same_read_the_same():
    assert rule_text(op("*", 2, a)) == "2*a"
    assert rule_text(op("and", op("<=", x, 5), op(">", x, 1))) == "1 < x <= 5"
    assert rule_text(op("if", a, 1, op("if", b, 2, 3))) == "if a then 1 else if b then 2 else 3"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("größe", "größe"),
        ("vat %", "`vat %`"),
        ("max", "`max`"),
        ("and", "`and`"),
        ("2024", "`2024`"),
        ("", "``"),
        ("東京 👩\u200d🔬", "`東京 👩\u200d🔬`"),
        ("a`b\\c", r"`a\`b\\c`"),
        ("a\nb\x1b[31m\u202e", r"`a\nb\u001b[31m\u202e`"),
    ],
)
def test_names_are_quoted_only_when_they_must_be(name, text):
    assert name_text(name) == text


@quick
@given(st.text(st.characters()), st.text(st.characters()), st.integers(10, 30))
def test_any_name_and_label_survive_printing_and_wrapping(name, label, width):
    expr = op("==", Ref(name), label)
    assert len(rule_text(expr).splitlines()) == 1
    assert parse_rule(rule_text(expr)) == expr
    assert parse_rule("\n".join(rule_lines(expr, width))) == expr


@quick
@given(st.floats(allow_nan=False, allow_infinity=False))
def test_any_number_survives_printing(number):
    assert parse_rule(rule_text(Const(number))) == Const(number)


@quick
@given(expressions(), st.integers(24, 70))
def test_wrapped_rules_fit_and_still_parse(expr, width):
    lines = rule_lines(expr, width)
    assert max(map(cell_len, lines)) <= width
    assert rule_text(parse_rule("\n".join(lines))) == rule_text(expr)


@pytest.mark.parametrize(
    "lines",
    [
        ["a + b"],
        ["`fare amount` + `tip amount`", "  + 2*(tolls + extra) - 3"],
        ['lookup(Branch: "A" -> "Yangon",', '  "B" | "C" -> "Mandalay", else blank)'],
        ["if weight > 20 then 2*distance", "  else if express then 15 else 5"],
        ["(heat >= 8.6 and speed < 1380)", "  or (wear > 200 and torque > 60)"],
        [
            'highest("low": 0,',
            '  "high": 0.25*income - 1.5*debts',
            "    + 0.125*savings - 3,",
            '  "mid": income)',
        ],
    ],
)
def test_lines_break_at_the_loosest_joints(lines):
    assert rule_lines(parse_rule(" ".join(lines)), 38) == lines


def test_only_a_name_too_long_for_any_line_is_split():
    name = "Over the past month, how often  have you felt rested?"
    expr = add([(1, Ref("a short name")), (1, Ref(name))])
    lines = rule_lines(expr, 20)
    assert lines[0] == "`a short name`"
    assert max(map(len, lines)) <= 20
    assert parse_rule("\n    ".join(lines)) == expr


@pytest.mark.parametrize("width", [36, 50, 64, 66, 68])
@pytest.mark.parametrize(
    "form", ["a + {}", "a - 0.25*{}", "a + lookup({}: 1 -> 2, else 3)", "not {}", "a*({} >= 3)"]
)
def test_a_long_name_breaks_between_words_and_strands_no_sign(form, width):
    name = "Over the past month, how often have you felt rested on waking?"
    expr = parse_rule(form.format(f"`{name}`"))
    lines = rule_lines(expr, width)
    assert max(map(len, lines)) <= width
    assert parse_rule("\n".join(lines)) == expr
    assert all(any(map(str.isalnum, line)) for line in lines)
    assert all(line.endswith(" \\") for line in lines if line.endswith("\\"))

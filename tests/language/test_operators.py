"""Each operator's record is whole, and its parts agree with each other and with the manual."""

import ast
import re
import sys
from dataclasses import MISSING, fields
from datetime import date, datetime, timedelta

import numpy as np
import pytest
from graphs import columns, concept
from numpy.testing import assert_allclose
from pages import read
from strategies import FIELDS, Rules

from manylayer.errors import InputError
from manylayer.export.python import to_python
from manylayer.language.evaluation import Scope
from manylayer.language.nodes import Op
from manylayer.language.operators import FAMILIES, OPERATORS
from manylayer.language.operators.operator import ALIKE, DATE, FLAG, NUMBER, TEXT, TIME, Operator
from manylayer.language.parser import parse_rule
from manylayer.language.printing import rule_text
from manylayer.language.types import check_rule, type_of
from manylayer.model.graph import Graph
from manylayer.tables.column import Field, Kind

BY_NAME = {field.name: field for field in FIELDS}
EPOCH = date(1970, 1, 1)


def test_no_part_of_a_record_can_be_left_out():
    required = {field.name for field in fields(Operator) if field.default is MISSING}
    assert required >= {
        "takes",
        "gives",
        "meaning",
        "bits",
        "slopes",
        "inverse",
        "python",
        "sql",
        "excel",
    }
    assert sum(len(family.OPERATORS) for family in FAMILIES) == len(OPERATORS)
    for one in OPERATORS.values():
        assert (one.bits > 0, bool(one.python), *map(callable, (one.meaning, one.sql))) == (
            True,
        ) * 4


def test_the_manual_lists_every_operator_with_its_signature():
    section = read("docs/language.md").split("## Operators")[1]
    words = {"number": NUMBER, "yes/no": FLAG, "date": DATE, "time": TIME, "text": TEXT}
    listed = {}
    for written, signature in re.findall(r"(?m)^\| (`.+?`) \| (.*?→.*?) \|", section):
        takes, gives = (re.findall(r"[a-z/]+|\.\.\.", side) for side in signature.split("→"))
        for example in re.findall("`(.+?)`", written):
            types = tuple(words.get(word, ALIKE) for word in takes if word != "...")
            listed[parse_rule(example).operator] = types, words.get(*gives, ALIKE), "..." in takes
    assert listed == {name: (o.takes, o.gives, o.repeats) for name, o in OPERATORS.items()}


def test_an_export_holds_what_its_operators_need_and_no_more():
    rules = Rules(0)
    calls = [rules.call(one, NUMBER, rules.ref) for one in OPERATORS.values()]
    source = to_python(Graph(FIELDS, [concept(f"c{k}", call) for k, call in enumerate(calls)]))
    imported = set(re.findall(r"(?m)^(?:from|import) (\w+)", source))
    assert imported <= sys.stdlib_module_names
    small = ast.parse(to_python(Graph(FIELDS, [concept("y", "length(upper(note))")])))
    defined = {node.name for node in small.body if isinstance(node, ast.FunctionDef)}
    assert "upper" in defined
    assert defined.isdisjoint({"lower", "rounded", "lookup", "read_date", "calendar_day"})


def arguments(operator, rows=200):
    """Smooth values, a little way from every step and pole."""
    rng = np.random.default_rng(0)
    count = len(operator.takes) + 2 * (operator.repeats and not operator.folds) + operator.folds
    draws = {FLAG: lambda: rng.integers(0, 2, rows) * 1.0, DATE: lambda: rng.uniform(0, 27, rows)}
    args = [
        draws.get(one, lambda: rng.uniform(1.1, 3, rows))() for one in operator.signature(count)
    ]
    return [args[0], np.full(rows, 12.0)] if operator.name.startswith("round") else args


@pytest.mark.parametrize("name", [name for name, one in OPERATORS.items() if one.slopes])
def test_slopes_are_the_derivatives_of_the_meaning(name):
    operator, step = OPERATORS[name], 1e-4
    args = arguments(operator)
    slopes = operator.slopes(operator.apply(*args), *args)
    for k, (slope, type_) in enumerate(zip(slopes, operator.signature(len(args)), strict=True)):
        low, high = (operator.apply(*args[:k], args[k] + h, *args[k + 1 :]) for h in (-step, step))
        if type_ is not FLAG:
            is_close = np.isclose((high - low) / (2 * step), slope, rtol=1e-3, atol=1e-7)
            assert is_close.mean() > 0.98, k


@pytest.mark.parametrize("name", [name for name, one in OPERATORS.items() if one.inverse])
def test_an_inverse_finds_the_argument_that_gives_a_value(name):
    """Wherever changing one argument changes the value, some proposal changes it back."""
    operator = OPERATORS[name]
    right = arguments(operator)
    if operator.gives is DATE:
        right[0] = np.floor(right[0])
    elif ALIKE in operator.takes and operator.gives is FLAG:
        right[0] = right[-1]
    goal, solved = operator.apply(*right), 0
    for k in {position for position, _ in operator.inverse(goal, *right)}:
        if operator.signature(len(right))[k] is FLAG and operator.gives is not FLAG:
            continue
        wrong = [*right[:k], 1 - right[k] if FLAG in operator.takes[:1] else right[k] + 9]
        wrong += right[k + 1 :]
        is_mended = np.zeros(len(goal), bool)
        for position, value in operator.inverse(goal, *wrong):
            if position == k:
                is_mended |= np.isclose(operator.apply(*wrong[:k], value, *wrong[k + 1 :]), goal)
        is_changed = operator.apply(*wrong) != goal
        assert is_mended[is_changed].all(), k
        solved += is_changed.sum()
    assert solved


def plus_months(day, count):
    year, month = divmod(12 * day.year + day.month - 1 + count, 12)
    return next(d for n in range(day.day, 0, -1) if (d := valid(year, month + 1, n)))


def valid(*parts):
    try:
        return date(*parts)
    except ValueError:
        return None


def months_between(a, b):
    if b < a:
        return -months_between(b, a)
    shifts = range(1, 12 * (b.year - a.year + 1))
    ends = ((*divmod(12 * a.year + a.month - 1 + n, 12), a.day) for n in shifts)
    return sum(end <= (b.year, b.month - 1, b.day) for end in ends)


def weekdays_between(a, b):
    if b < a:
        return -weekdays_between(b, a)
    return sum((a + timedelta(k)).weekday() < 5 for k in range((b - a).days + 1))


CALENDAR = {
    "year(a)": lambda a, b: a.year,
    "quarter(a)": lambda a, b: (a.month - 1) // 3 + 1,
    "month(a)": lambda a, b: a.month,
    "day(a)": lambda a, b: a.day,
    "day_of_year(a)": lambda a, b: int(f"{a:%j}"),
    "weekday(a)": lambda a, b: a.isoweekday(),
    "week(a)": lambda a, b: a.isocalendar().week,
    "weeknum(a)": lambda a, b: int(f"{a:%U}") + (date(a.year, 1, 1).weekday() != 6),
    "date_of(a)": lambda a, b: a,
    "month_start(a)": lambda a, b: a.replace(day=1),
    "month_end(a)": lambda a, b: plus_months(a.replace(day=1), 1) - timedelta(1),
    "add_months(a, 13)": lambda a, b: plus_months(a, 13),
    "add_months(a, -1)": lambda a, b: plus_months(a, -1),
    "months(a, b)": months_between,
    "years(a, b)": lambda a, b: int(months_between(a, b) / 12),
    "workdays(a, b)": weekdays_between,
    "date(year(a), month(b), day(a))": lambda a, b: date(a.year, b.month, 1) + timedelta(a.day - 1),
    "to_date(date_text(a))": lambda a, b: a,
}


@pytest.mark.parametrize("rule", CALENDAR)
def test_dates_follow_the_standard_librarys_calendar(rule):
    rng = np.random.default_rng(0)
    ends = [date(year, 12, 20) for year in (1899, 1969, 1999, 2020, 2022, 2023, 2099)]
    starts = [end + timedelta(k) for end in ends for k in range(75)]
    pairs = [(a, a + timedelta(int(rng.integers(-400, 400)))) for a in starts]
    a, b = (
        [(day - EPOCH).days + rng.random() * 0.999 for day in side]
        for side in zip(*pairs, strict=True)
    )
    wanted = [CALENDAR[rule](*pair) for pair in pairs]
    wanted = [(one - EPOCH).days if isinstance(one, date) else one for one in wanted]
    assert Scope(len(a), columns(a=a, b=b).values()).evaluate(parse_rule(rule)).tolist() == wanted


def test_clocks_follow_the_standard_librarys():
    seconds = np.random.default_rng(0).integers(-(10**9), 4 * 10**9, 500)
    moments = [datetime(1970, 1, 1) + timedelta(seconds=int(one)) for one in seconds]
    scope = Scope(500, columns(a=(seconds / 86_400).tolist()).values())
    for part in ("hour", "minute", "second"):
        wanted = [getattr(moment, part) for moment in moments]
        assert scope.evaluate(parse_rule(f"{part}(a)")).tolist() == wanted
    assert scope.evaluate(parse_rule("unix_time(a)")).tolist() == seconds.tolist()
    rule = "time_of(from_unix_time(unix_time(a))) - time(hour(a), minute(a), second(a))"
    assert_allclose(scope.evaluate(parse_rule(rule)), 0, atol=1e-15)


@pytest.mark.parametrize(
    ("rule", "value"),
    [
        ("round_up(-1.001, 2) + round_down(1.999, 2)", -1.01 + 1.99),
        ("round_up(0.1 + 0.2, 1) + round_down(4.35 * 100, 0)", 435.3),
        ("-2 ^ 2 + 2 ^ 3 ^ 2", 508),
        ("(-8) ^ 0.5", None),
        ("blank ^ 0", None),
        ("mean(1, 2, 6) * sign(-3) + ceil(0.2)", -2),
        ("year(date(9999, 12, 31) + 1)", None),
        ("add_months(date(9999, 12, 1), 1)", None),
        ("day(month_end(date(9999, 12, 1)))", 31),
        ("concat(month_name(date(2024, 2, 29)), day_name(date(2024, 2, 29)))", "FebruaryThursday"),
        ('to_date("20240229")', None),
        ('upper("straße é ς")', "STRAßE É Σ"),
        ('lower("İ ΟΔΟΣ Я")', "i οδοσ я"),
        ('proper("éCOLE d\'été straße 2x")', "École D'Été Straße 2X"),
        ('trim("  a   b ")', "a b"),
        (
            'concat(left("東京都", 2.9), right("abc", 0), right("abc", 9), mid("abc", 2, 5))',
            "東京abcbc",
        ),
        ('left("abc", -1)', None),
        ('mid("abc", 0, 1)', None),
        (
            'concat(before("a--b--c", "--"), after("a--b--c", "--"), after_last("a-b-c", "-"))',
            "ab--cc",
        ),
        ('after("abc", "-")', None),
        ('find("abc", "")', None),
        ('find("añb", "b") + length("añb") + contains("a", "")', 7),
        (
            'concat(replace("aaa", "aa", "b"), replace("x", "", "y"), pad("7", 3), pad("77", 1))',
            "bax00777",
        ),
        ("concat(text(2.50), text(-1e-9), text(0.9999999), text(-3))", "2.501-3"),
        ("text(1e15)", None),
        ('number("-007.50")', -7.5),
        ('number("1e3")', None),
        ('cell("  ")', None),
    ],
)
def test_edges(rule, value):
    scope, expr = Scope(1), parse_rule(rule)
    [found] = scope.evaluate(expr)
    assert (
        None if np.isnan(found) else scope.text(found) if isinstance(value, str) else found
    ) == value


def test_no_rule_builds_text_without_end():
    rule = "x"
    for _ in range(7):
        rule = f'replace({rule}, "a", "aaaaaaaaaaa")'
    assert np.isnan(Scope(1, columns(x=["a"]).values()).evaluate(parse_rule(rule))).all()


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        ("date(2024, 14, 1)", "date(2025, 2, 1)"),
        ("x + time(2 * 1, 75, 0)", "x + time(3, 15, 0)"),
        ("x + time(0, 0, 0.5)", "x + time(0, 0, 0.5)"),
        ("x - time(-1, 0, 0)", "x - time(-1, 0, 0)"),
        ("bands(x: 1 below date(2024, 7, 1), else time(9, 0, 0))",) * 2,
        ("year(year) + left * sqrt",) * 2,
    ],
)
def test_dates_and_times_are_printed_as_they_are_read(text, printed):
    assert rule_text(parse_rule(text)) == printed
    assert parse_rule(printed) == parse_rule(text)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("1 + year(x)", "In 'year(x)', 'x' is a number where a date is needed."),
        ("upper(start + 1)", "In 'upper(start + 1)', 'start + 1' is a date where text is needed."),
        ("left(note, shop)", "In 'left(note, shop)', 'shop' is text where a number is needed."),
        ("month(start - start)", "In 'month(start - start)', 'start - start' is a number where a"),
        ("abs(x + note) * 2", "Its rule mixes labels with numbers in 'x + note'."),
        ('if p then 1 else "a"', "Its rule mixes labels with numbers in 'if p then 1 else \"a\"'."),
        ("text(x)", "It holds a number, but its rule gives text."),
    ],
)
def test_a_wrongly_typed_rule_gets_one_line_that_points_at_the_place(rule, message):
    with pytest.raises(InputError) as caught:
        check_rule(parse_rule(rule), Field("y", Kind.NUMBER), BY_NAME)
    assert str(caught.value).startswith(message)
    assert "\n" not in str(caught.value)


def test_text_is_refused_wherever_a_signature_has_none_and_the_reverse():
    rules = Rules(0)
    for operator in OPERATORS.values():
        args = rules.call(operator, NUMBER, rules.ref).args
        for k, wanted in enumerate(operator.signature(len(args))):
            if wanted is not ALIKE:
                misfit = rules.ref(NUMBER if wanted is TEXT else TEXT)
                with pytest.raises(InputError, match=f"{re.escape(rule_text(misfit))}' is "):
                    type_of(Op(operator.name, (*args[:k], misfit, *args[k + 1 :])), BY_NAME)

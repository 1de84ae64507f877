"""The bits that it takes to write a rule down.

Prices follow how rules are written in practice, so that of two rules that say the same, the
cheaper is the one a person would have chosen: a sum before a difference, no constant, few digits.
"""

import math
from collections.abc import Collection, Sequence
from itertools import pairwise

import numpy as np

from manylayer.language.functions import abstracted, calls
from manylayer.language.nodes import (
    Across,
    Bands,
    Call,
    Choice,
    Clock,
    Const,
    Day,
    Expr,
    Lookup,
    Op,
    Ref,
    Sum,
    Value,
    children,
    parents,
    walk,
)
from manylayer.language.operators import OPERATORS
from manylayer.language.operators.across import ROW_FUNCTIONS
from manylayer.learning.arrays import distinct
from manylayer.learning.features.typed import is_calendar_part
from manylayer.learning.numbers import number_bits, weight_bits
from manylayer.learning.study import Study
from manylayer.learning.terms import is_negation, is_test
from manylayer.learning.variable import LETTER_BITS, MOST_CLASSES

COMPARISON_BITS = 1.0
OTHER_OPERATOR_BITS = 4.0
LOOKUP_BITS = 5.0
KEY_BITS = 2.0
AMOUNT_BITS = 6.0
MOMENT_BITS = 10.0
CALL_BITS = 1.0
REPEAT_BITS = 1.5
FAMILY_BITS = 3.0

OPENING_BITS = 40.0
"""What a running total starts from holds for one file alone, where a recurrence holds for all."""


def rule_bits(rule: Expr, study: Study) -> float:
    """Naming the parents, giving each mention its place, and every operator and number."""
    names = parents(rule)
    mentions = sum(isinstance(node, Ref) for node in walk(rule))
    nested = any(len(parents(child)) > 1 for child in children(rule)[1:])
    nested &= not (isinstance(rule, Op) and rule.operator == "count")
    placing = (mentions - (0 if nested else len(names))) * math.log2(max(len(names), 1))
    placing += REPEAT_BITS * (mentions - len(names))
    naming = _naming_bits(sorted(study.positions[name] for name in names), len(study.positions))
    for family in study.families:
        naming = min(naming, _family_bits(names, family, study))
    called = {call.function: call for call in calls(rule)}.values()
    defining = sum(_function_bits(call, study) for call in called)
    return naming + placing + defining + _own_bits(rule, study)


def _own_bits(expr: Expr, study: Study) -> float:
    return sum(_node_bits(node, study) for node in walk(expr))


def _function_bits(call: Call, study: Study) -> float:
    """A rule pays once for each function: for its name if it is known, else for its body."""
    if not call.function.name:
        return _own_bits(call.body, study) - sum(_own_bits(arg, study) for arg in call.args)
    known = study.functions if call.function in study.functions else study.knowledge.library
    return math.log2(len(known) or 1) + CALL_BITS


def _family_bits(names: Collection[str], family: frozenset[str], study: Study) -> float:
    """Naming a family, those of its members that are left out, and any other columns."""
    others = sorted(study.positions[name] for name in names if name not in family)
    left_out = len(family) - len(names) + len(others)
    which = math.log2(len(study.families) * math.comb(len(family), left_out))
    return FAMILY_BITS + which + left_out + _naming_bits(others, len(study.positions))


def _naming_bits(positions: list[int], columns: int) -> float:
    """Any set of columns, or more cheaply a few runs of neighbours."""
    if not positions:
        return 0.0
    breaks = [i + 1 for i, (left, right) in enumerate(pairwise(positions)) if right > left + 1]
    lengths = np.diff([0, *breaks, len(positions)])
    as_runs = sum(math.log2(columns) + 2 * math.log2(length) + 1 for length in lengths)
    as_set = math.log2(math.comb(columns, len(positions))) + len(positions)
    return min(as_runs, as_set)


def _node_bits(node: Expr, study: Study) -> float:
    """One node's own price, without its children's."""
    match node:
        case Ref(name) if name in study.knowledge.hidden:
            return _across_bits(study.knowledge.hidden[name].expr)
        case Const(Day() | Clock()):
            return MOMENT_BITS
        case Const(value):
            return _values_bits([value])
        case Sum(terms, bias):
            constant = 1 + number_bits(bias) if bias else 0
            constant += OPENING_BITS * bool(bias and any(_runs(of, study) for _, of in terms))
            return constant + sum(weight_bits(weight) + _test_as_number(of) for weight, of in terms)
        case Op("==" | "!=" | "in", (Ref(name), Const(str()), *more)):
            sets = math.comb(len(study.variables[name].levels), 1 + len(more))
            return COMPARISON_BITS + math.log2(max(sets, 2)) + min(len(more), 4)
        case Op("round", (_, places)):  # which are the column's own, so nothing to pay for
            return OTHER_OPERATOR_BITS - _node_bits(places, study)
        case Op("^", (_, Const(2))):  # no dearer than the product that it stands for
            return OPERATORS["*"].bits - number_bits(2.0)
        case Op("<" | "<=" | ">" | ">=" as test, (Op(_, (date,)) as part, Const())) if (
            is_calendar_part(part)
        ):
            # Unless the rows show it come round, a change on some date is the likelier meaning.
            in_turn = study.scope.evaluate(part)[np.argsort(study.scope.evaluate(date))]
            return OPERATORS[test].bits + MOMENT_BITS * (not (np.diff(in_turn) < 0).any())
        case Op("days"):  # a difference
            return weight_bits(-1.0)
        case Op("count", (first, *rest)) if _are_one_relation(first, rest):  # written once
            repeated = sum(_own_bits(test, study) for test in rest)
            return OPERATORS["count"].bits + _test_as_number(first) - repeated
        case Op("count", args):
            return OPERATORS["count"].bits + sum(map(_test_as_number, args))
        case Op(operator, args) if OPERATORS[operator].is_textual:
            texts = (a.value for a in args if isinstance(a, Const) and isinstance(a.value, str))
            return OPERATORS[operator].bits + sum(LETTER_BITS * len(text) for text in texts)
        case Op(operator):
            return OPERATORS[operator].bits
        case Bands(_, bands, top):
            values = [*(band.value for band in bands), top]
            return (
                1 + sum(_node_bits(Const(band.cut), study) for band in bands) + _values_bits(values)
            )
        case Lookup(keys):
            amounts = sum(_amounts_bits(key, study) for key in keys)
            return LOOKUP_BITS + len(keys) + amounts + _cells_bits(node, study)
        case Choice(options):
            return OTHER_OPERATOR_BITS + _values_bits([option.value for option in options])
    return 0.0


def _across_bits(expr: Expr) -> float:
    """Its functions, their spans, and the columns that they name beside the first."""
    nodes = [node for node in walk(expr) if isinstance(node, Across)]
    own = sum(ROW_FUNCTIONS[node.function].bits + math.log2(node.span) for node in nodes)
    return own + KEY_BITS * max(len(parents(expr)) - 1, 0)


def _runs(term: Expr, study: Study) -> bool:
    """Whether a term is a running total."""
    hidden = study.knowledge.hidden.get(term.name) if isinstance(term, Ref) else None
    return bool(
        hidden and isinstance(hidden.expr, Across) and hidden.expr.function == "running_sum"
    )


def _are_one_relation(first: Expr, rest: Sequence[Expr]) -> bool:
    """Whether several tests differ only in the two or more columns that each relates."""
    if len(rest) < 2 or len(parents(first)) < 2:
        return False
    relation = abstracted(first).function
    return all(abstracted(test).function == relation for test in rest)


def _test_as_number(term: Expr) -> float:
    """Adding up comparisons is an unusual way to say what a lookup says."""
    return (
        9.0
        if is_test(term) and not (is_negation(term) and isinstance(children(term)[0], Ref))
        else 0.0
    )


def _values_bits(values: list[Value]) -> float:
    """A list of outputs. Numbers at even steps are a start and a step."""
    numbers = [value for value in values if isinstance(value, float)]
    if len(numbers) == len(values) > 2 and len(set(np.diff(numbers))) == 1:
        return number_bits(numbers[0]) + number_bits(numbers[1] - numbers[0])
    return sum(map(number_bits, set(numbers))) + len(values) * math.log2(len(set(values)))


def _amounts_bits(key: Expr, study: Study) -> float:
    """People look amounts up by labels, and seldom anything by an amount. Those must be listed."""
    if not (isinstance(key, Ref) and (variable := study.variables[key.name]).is_number):
        return 0.0
    levels = variable.levels
    if variable.field.decimals:
        return AMOUNT_BITS * len(levels)
    is_code = levels[-1] - levels[0] < 2 * len(levels) or len(levels) > MOST_CLASSES
    return 0.0 if is_code else sum(map(number_bits, levels.tolist())) + LOOKUP_BITS


def _cells_bits(lookup: Lookup, study: Study) -> float:
    """One output for every combination of keys that the table shows; the rest are guesses."""
    cells = np.zeros(study.scope.rows, dtype=np.intp)
    for key in lookup.keys:
        variable = study.variables[key.name] if isinstance(key, Ref) else study.feature(key)
        cells = cells * (len(variable.levels) + 1) + variable.codes
    shown, places = distinct(cells)
    seen = np.zeros(len(shown))
    seen[places] = study.scope.evaluate(lookup)
    counts = np.unique(seen[~np.isnan(seen)], return_counts=True)[1]
    values = {lookup.default, *(case.value for case in lookup.cases)}
    spelled = sum(number_bits(value) for value in values if isinstance(value, float))
    return spelled + float(counts @ np.log2(counts.sum() / counts)) + math.log2(1 + counts.sum())

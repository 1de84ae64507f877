"""The parts of whole numbers that like columns are compared by: a card's suit, a square's file.

A part is a function of one number: a quotient, a remainder, or a function that is known already.
By itself it may say nothing of the class, so it is judged by what its pairs tell.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, islice, permutations
from typing import TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from manylayer.language.nodes import Call, Expr, Function, Ref, op, weighted
from manylayer.language.operators.operator import NUMBER
from manylayer.learning.arrays import Floats, Ints, distinct, highest
from manylayer.learning.features.alike import is_whole, like_columns
from manylayer.learning.features.counts import counts
from manylayer.learning.features.screen import Screen
from manylayer.learning.task import Task
from manylayer.learning.variable import Variable

LEAST_LEVELS = 9
LARGEST = 10_000
"""Numbers that lie further apart are amounts, and no codes with parts."""

RADIXES = (*range(2, 33), 60, 100)
MOST_PAIRS = 10
MOST_PART = 100
"""A part's values lie no further apart than this."""

MOST_RADIXES, MOST_KNOWN, MOST_TOLD = 3, 4, 10

DIVISORS = np.arange(2.0, 1001.0)
MOST_DIVIDED = 8

T = TypeVar("T")

_LIBRARY_PARTS = WeakKeyDictionary[Variable, list[Function]]()


def digit_features(task: Task, screen: Screen) -> Iterator[list[Expr]]:
    """For each telling radix, features over the quotients and remainders of like columns."""
    for group in _groups(task):
        low, high = min(v.levels[0] for v in group), max(v.levels[-1] for v in group)
        if (
            high - low > LARGEST
            or len(group) < 2
            or max(len(v.levels) for v in group) < LEAST_LEVELS
        ):
            continue
        firsts = (0.0, 1.0) if low == 1 else (0.0,)
        digits = [_digits(k, first) for k in RADIXES if 2 * k <= high - low + 1 for first in firsts]
        x = _values(group, screen)
        told = np.array([_told([_part(f, x, task) for f in pair], screen) for pair in digits])
        apart = np.array([a - b for a, b in _pairs(x)])
        least = _saved(np.vstack([apart == 0, apart > 0]), screen).max() + screen.price
        for at in highest(np.where(told > least, told, -np.inf), MOST_RADIXES):
            yield _compared(digits[at], group, task, screen)


def known_part_features(task: Task, screen: Screen) -> Iterator[Expr]:
    """Features over the most telling of the known parts of like columns."""
    for group in _groups(task):
        functions, x = _known_parts(group, task), _values(group, screen)
        if len(functions) > MOST_TOLD:  # of which a glance at their equalities leaves a few
            levels, places = np.unique(x, return_inverse=True)
            tables = np.array([_part(function, levels, task) for function in functions])
            parts = tables[:, places.reshape(x.shape)].swapaxes(0, 1)
            equal = sum((a == b for a, b in _pairs(parts)), start=parts[0] * (len(x) == 1))
            functions = [functions[at] for at in highest(_saved(equal, screen), MOST_TOLD)]
        each = (_part(function, x, task) for function in functions)
        told = np.array([max(_saved(part, screen).sum(), _told([part], screen)) for part in each])
        best = highest(np.where(told > screen.price / 4, told, -np.inf), MOST_KNOWN)
        yield from _compared([functions[at] for at in best], group, task, screen)


def recodings(task: Task) -> Iterator[list[Expr]]:
    """Each of a few known parts, of all of some like columns.

    In a sum modulo a number no term shows by itself, so these must simply be tried.
    """
    for group in _groups(task) if task.target.is_number else ():
        for function in _known_parts(group, task)[:MOST_TOLD] if len(group) > 1 else ():
            yield [Call(function, (variable.ref,)) for variable in group]


def _known_parts(group: Sequence[Variable], task: Task) -> list[Function]:
    """The known functions that give a column a few whole values, in no straight line."""

    def parts(functions: Iterable[Function]) -> list[Function]:
        levels, kept = first.levels[:LARGEST], dict[bytes, Function]()
        for function in (one for one in functions if one.takes == (NUMBER,)):
            part = _part(function, levels, task)
            is_bent = len(np.unique(np.diff(part) / np.diff(levels))) > 1
            if is_bent and np.ptp(part) <= MOST_PART and not (part % 1).any():
                kept.setdefault(part.tobytes(), function)
        return list(kept.values())

    if (first := max(group, key=lambda variable: len(variable.levels))) not in _LIBRARY_PARTS:
        _LIBRARY_PARTS[first] = parts(task.study.knowledge.library)
    return [*parts(task.study.functions), *_LIBRARY_PARTS[first]]


def divisibility_tests(task: Task, screen: Screen) -> list[Expr]:
    """Tests that a number is a multiple of another, which together tell most of the class."""
    wholes = [v for v in task.columns if is_whole(v) and len(v.levels) >= LEAST_LEVELS]
    tests: list[Expr] = []
    for whole in wholes[:MOST_DIVIDED]:
        values = whole.values[screen.rows]
        divides = np.rint(values / DIVISORS[:, None]) * DIVISORS[:, None] == values
        common = np.flatnonzero(divides.sum(axis=1) > 2)
        for at in screen.together(divides[common].astype(np.intp)):
            tests.append(op("==", op("mod", whole.ref, float(DIVISORS[common[at]])), 0.0))
    return tests


def _digits(radix: int, first: float) -> tuple[Function, Function]:
    """The quotient and the remainder of numbers that count from `first`."""
    x = weighted([(1, Ref("x"))], -first)
    bodies = op("floor", op("/", x, float(radix))), op("mod", x, float(radix))
    quotient, remainder = (Function("", ("x",), body, (NUMBER,)) for body in bodies)
    return quotient, remainder


def _groups(task: Task) -> list[list[Variable]]:
    return like_columns(filter(is_whole, task.columns))


def _values(group: Sequence[Variable], screen: Screen) -> Floats:
    return np.array([variable.values[screen.rows] for variable in group[:MOST_PAIRS]])


def _part(function: Function, x: Floats, task: Task) -> Floats:
    scope = task.scope.holding(x.size, {function.params[0]: x.ravel()})
    return np.nan_to_num(scope.evaluate(function.body)).reshape(x.shape)


def _pairs(x: Iterable[T]) -> list[tuple[T, T]]:
    return list(islice(combinations(x, 2), MOST_PAIRS))


def _told(parts: Sequence[Floats], screen: Screen) -> float:
    """The bits that some parts of like columns tell: pair by pair, or by how many are equal."""
    if len(parts[0]) < 2:
        return 0.0
    apart = np.array([[a - b for a, b in _pairs(part)] for part in parts])
    forms = [apart == 0, apart > 0, apart, np.abs(apart)]
    each = [own for form in forms for own in form]
    each += [form[0] * (np.ptp(form[1] * 1.0) + 1) + form[1] for form in forms if len(form) > 1]
    by_pair = _saved(np.vstack(each), screen).reshape(len(each), -1).max(axis=0)
    return float(max(by_pair.sum(), _saved((apart == 0).sum(axis=1), screen).max()))


def _saved(values: Floats, screen: Screen) -> Floats:
    """The bits of the classes that each of some whole numbers saves."""
    bits = screen.by_level(_levels(np.vstack([np.zeros(len(screen.rows)), values])))
    saved: Floats = (bits[0] - bits[1:]).clip(0)
    return saved


def _levels(values: Floats) -> Ints:
    """Whole numbers as codes from 0, of which each line has no more than it has rows."""
    whole = np.nan_to_num(values).astype(np.intp)
    levels: Ints = whole - whole.min(axis=1, keepdims=True)
    for line in np.flatnonzero(levels.max(axis=1) >= levels.shape[1]):
        levels[line] = distinct(levels[line])[1]
    return levels


def _compared(
    functions: Sequence[Function], group: Sequence[Variable], task: Task, screen: Screen
) -> list[Expr]:
    """Counts over each part, and the comparisons of parts that together tell most."""
    if not functions:
        return []
    parts = [[Call(function, (variable.ref,)) for variable in group] for function in functions]
    made = (counts([*map(task.study.feature, own)], screen) for own in parts if len(own) > 2)
    scope = screen.scope(task, group)
    exprs: list[Expr] = [part for own in parts for part in own]
    for a, b in _pairs(range(len(group))):
        for own in parts:
            exprs += [op("==", own[a], own[b]), op(">", own[a], own[b]), op(">", own[b], own[a])]
            for one, other in permutations([own[a], own[b]]):
                apart = _minus(one, other)
                gaps = np.unique(scope.evaluate(apart))
                exprs += [op("==", apart, gap) for gap in gaps[gaps > 0].tolist()]
            exprs += [op("==", op("mod", apart, 2.0), 0.0), op("abs", apart), apart]
        distances = [op("abs", _minus(own[a], own[b])) for own in parts]
        exprs += [op("==", *pair) for pair in combinations(distances, 2)]
    chosen = screen.together(_levels(np.array([*map(scope.evaluate, exprs)])))
    equal = [op("==", *pair) for own in parts for pair in _pairs(own)] if chosen else []
    return [*(count for own in made for count in own), *(exprs[at] for at in chosen), *equal]


def _minus(a: Expr, b: Expr) -> Expr:
    return weighted([(1, a), (-1, b)])

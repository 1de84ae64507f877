"""Random units over three given parents: the kinds from which a planted network is drawn.

Numbers are whole or halves, and weights are whole, so float64 holds every value exactly.
"""

from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.random import Generator

from manylayer.language.evaluation import Scope
from manylayer.language.nodes import (
    Band,
    Bands,
    Case,
    Expr,
    Lookup,
    Ref,
    Value,
    op,
    weighted,
)
from manylayer.tables.column import Field, Kind

LABELS = ("blue", "green", "red", "white")
WEIGHTS = {Kind.NUMBER: (1, 1, 2, 3), Kind.FLAG: (1, 2, 3, 5, 10, 20)}

T = TypeVar("T")


class RandomUnit(NamedTuple):
    """A rule, and the values among which it chooses; none if it computes a quantity."""

    rule: Expr
    classes: tuple[Value, ...] = ()


class Recipe(NamedTuple):
    """One kind of unit."""

    draw: Callable[[Generator, Sequence[Field], Scope], RandomUnit]
    """A function that draws a unit from its parents, and sample rows to place any cut by."""
    slots: tuple[frozenset[Kind], ...]
    """What each parent may be."""
    share: float


def pick(rng: Generator, options: Sequence[T]) -> T:
    return options[int(rng.integers(len(options)))]


def _logic(rng: Generator, parents: Sequence[Field], sample: Scope) -> RandomUnit:
    a, b, c = (_condition(rng, parent) for parent in parents)
    forms = (
        op("and", a, b, c),
        op("or", a, b, c),
        op("or", op("and", a, b), c),
        op("and", op("or", a, b), c),
        op(">=", op("count", a, b, c), 2.0),
    )
    return RandomUnit(pick(rng, forms), (False, True))


def _sum(rng: Generator, parents: Sequence[Field], sample: Scope) -> RandomUnit:
    return RandomUnit(weighted(_terms(rng, parents), pick(rng, (0, int(rng.integers(-20, 21))))))


def _threshold(rng: Generator, parents: Sequence[Field], sample: Scope) -> RandomUnit:
    total = weighted(_terms(rng, parents))
    cut = np.quantile(sample.evaluate(total), rng.uniform(0.25, 0.75))
    return RandomUnit(op(">=", total, float(round(cut))), (False, True))


def _bands(rng: Generator, parents: Sequence[Field], sample: Scope) -> RandomUnit:
    total, count = weighted(_terms(rng, parents)), pick(rng, (3, 4))
    shares = (np.arange(1, count) + rng.uniform(-0.25, 0.25, count - 1)) / count
    cuts = (float(round(cut)) for cut in np.quantile(sample.evaluate(total), shares))
    *lower, top = rng.permutation(LABELS[:count]).tolist()
    return RandomUnit(Bands(total, tuple(map(Band, lower, cuts)), top), LABELS[:count])


def _lookup(rng: Generator, parents: Sequence[Field], sample: Scope) -> RandomUnit:
    """Each combination of the parents gets its own draw from a few labels, or a few numbers."""
    numbers = tuple(sorted(map(float, rng.choice(np.arange(2, 50), 4, replace=False))))
    answers: Sequence[tuple[Value, ...]] = ((False, True), LABELS[:3], numbers)
    classes = pick(rng, answers)
    axes: list[Sequence[Value]] = [parent.labels or (False, True) for parent in parents]
    keys = product(*axes)
    *cases, last = (Case(tuple((v,) for v in key), pick(rng, classes)) for key in keys)
    kept = tuple(case for case in cases if case.value != last.value)
    return RandomUnit(
        Lookup(tuple(Ref(parent.name) for parent in parents), kept, last.value), classes
    )


def _if(rng: Generator, parents: Sequence[Field], sample: Scope) -> RandomUnit:
    test, then, otherwise = parents
    return RandomUnit(op("if", _condition(rng, test), Ref(then.name), Ref(otherwise.name)))


def _extreme(rng: Generator, parents: Sequence[Field], sample: Scope) -> RandomUnit:
    operators: tuple[str, ...] = ("min", "max")
    return RandomUnit(op(pick(rng, operators), *(Ref(parent.name) for parent in parents)))


def _condition(rng: Generator, parent: Field) -> Expr:
    column = Ref(parent.name)
    if parent.labels:
        return op("==", column, pick(rng, parent.labels))
    return op("not", column) if rng.random() < 1 / 3 else column


def _terms(rng: Generator, parents: Sequence[Field]) -> list[tuple[float, Expr]]:
    signs = (1, *rng.choice((-1, 1), len(parents) - 1))
    pairs = zip(signs, parents, strict=True)
    return [(sign * pick(rng, WEIGHTS[parent.kind]), Ref(parent.name)) for sign, parent in pairs]


_FLAG, _NUMBER = frozenset({Kind.FLAG}), frozenset({Kind.NUMBER})
_DISCRETE, _SUMMAND = _FLAG | {Kind.CATEGORY}, _FLAG | _NUMBER

RECIPES = (
    Recipe(_logic, (_FLAG, _FLAG, _FLAG), 0.25),
    Recipe(_sum, (_NUMBER, _SUMMAND, _SUMMAND), 0.2),
    Recipe(_threshold, (_NUMBER, _SUMMAND, _SUMMAND), 0.15),
    Recipe(_bands, (_NUMBER, _SUMMAND, _SUMMAND), 0.1),
    Recipe(_lookup, (_DISCRETE, _DISCRETE, _FLAG), 0.15),
    Recipe(_if, (_DISCRETE, _NUMBER, _NUMBER), 0.1),
    Recipe(_extreme, (_NUMBER, _NUMBER, _NUMBER), 0.05),
)

"""The terms that columns offer to sums, and the tests that logic is written with."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from manylayer.language.nodes import OPPOSITE, Expr, Op, Sum, op
from manylayer.language.operators import OPERATORS
from manylayer.language.operators.operator import FLAG
from manylayer.learning.arrays import Floats, Ints, Mask
from manylayer.learning.numbers import Cut
from manylayer.learning.variable import Variable
from manylayer.tables.column import Kind

MOST_LABELS = 32
"""Of a category with more labels, only those that are commoner than one in so many are terms."""


class Terms(NamedTuple):
    """Numbers that a sum may weigh."""

    exprs: list[Expr]
    columns: list[Floats]
    is_number: Mask  # (terms,) false for a term that is only ever 0 or 1

    @classmethod
    def of(cls, variable: Variable) -> "Terms":
        """A number or a flag as it is, and each common label of a category as 0 or 1."""
        terms = dict(_terms(variable))
        return cls(list(terms), list(terms.values()), np.full(len(terms), variable.is_number))

    @classmethod
    def joined(cls, parts: Sequence["Terms"]) -> "Terms":
        return cls(
            [expr for part in parts for expr in part.exprs],
            [column for part in parts for column in part.columns],
            np.concatenate([np.zeros(0, bool), *(part.is_number for part in parts)]),
        )

    def pick(self, which: Sequence[int] | Ints) -> "Terms":
        exprs, columns = [self.exprs[i] for i in which], [self.columns[i] for i in which]
        return Terms(exprs, columns, self.is_number[np.array(which, np.intp)])

    def numbers(self) -> "Terms":
        return self.pick(np.flatnonzero(self.is_number))

    def on(self, rows: Ints) -> Floats:
        """Their values on some rows, shaped `(terms, rows)`."""
        values = np.empty((len(self.columns), len(rows)))
        for line, column in zip(values, self.columns, strict=True):
            column.take(rows, out=line, mode="clip")
        return values

    def complete(self) -> Mask:
        """The rows on which none is blank."""
        return np.asarray(~np.isnan(self.columns).any(axis=0))


def common_levels(variable: Variable) -> list[int]:
    is_common = variable.counts * MOST_LABELS >= variable.counts.sum()
    return list(np.flatnonzero(is_common | (len(variable.levels) <= MOST_LABELS)).tolist())


def above(of: Expr, cut: Cut) -> Expr:
    return op(">" if cut.inclusive else ">=", of, cut.at)


def negated(condition: Expr) -> Expr:
    """The opposite condition, with `not` pushed as far in as it goes."""
    match condition:
        case Op("not", (inner,)):
            return inner
        case Op("and" | "or" as joint, args):
            parts = sorted(map(negated, args), key=is_negation)
            return Op("or" if joint == "and" else "and", tuple(parts))
        case Op(operator, args) if operator in OPPOSITE:
            return Op(OPPOSITE[operator], args)
    return op("not", condition)


def is_test(expr: Expr) -> bool:
    """Whether an operation gives yes or no."""
    return isinstance(expr, Op) and OPERATORS[expr.operator].gives is FLAG


def is_negation(condition: Expr) -> bool:
    """People put these last: `a and not b`."""
    return isinstance(condition, Op) and condition.operator == "not"


def decision(condition: Expr, target: Variable, yes: int, no: int) -> Expr:
    """The rule that gives one of the target's levels where a condition holds, else another."""
    if target.is_flag:
        return condition if target.value(yes) else negated(condition)
    return op("if", condition, target.value(yes), target.value(no))


def _terms(variable: Variable) -> Iterator[tuple[Expr, Floats]]:
    # A feature that is a sum would add nothing to another sum.
    if not variable.varies or variable.field.kind is Kind.TEXT or isinstance(variable.ref, Sum):
        return
    if variable.field.kind is not Kind.CATEGORY:
        yield variable.ref, variable.values
        return
    is_pair = len(variable.levels) == 2
    for level in [int(variable.counts.argmin())] if is_pair else common_levels(variable):
        holds = np.where(variable.known, variable.codes == level, np.nan)
        yield op("==", variable.ref, variable.value(level)), holds

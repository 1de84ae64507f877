"""What a statistical unit may read: the inputs, and the predicted values of earlier concepts."""

from collections.abc import Iterable, Sequence
from copy import copy
from typing import NamedTuple

import numpy as np

from manylayer.language.nodes import Const, Expr, Value, parents
from manylayer.learning.arrays import Floats, Ints, Mask
from manylayer.learning.numbers import simplest
from manylayer.learning.solvers.linear.pursuit import standardised
from manylayer.learning.statistical.folds import Folds
from manylayer.learning.study import Study
from manylayer.learning.terms import Terms
from manylayer.learning.variable import Variable
from manylayer.model.concept import filled
from manylayer.tables.column import Field, Kind

TWINS = 0.999
"""A concept that is this correlated with an earlier term offers nothing new."""

MOST_KEY_LEVELS = 256

REQUIRED_BOOST = 10.0
"""A required parent's terms are scaled up by this, which all but lifts their penalty."""

FLAG_SPREAD = 0.5
"""A yes/no term is scaled as if it were balanced: rarity must not make its weight cheap."""


class Fitted(NamedTuple):
    """An expression for each fold, fitted without its rows, and the one for all rows."""

    by_fold: tuple[Expr, ...]
    whole: Expr

    @classmethod
    def of(cls, exprs: Iterable[Expr]) -> "Fitted":
        *by_fold, whole = exprs
        return cls(tuple(by_fold), whole)

    @property
    def exprs(self) -> tuple[Expr, ...]:
        return *self.by_fold, self.whole


class Design(NamedTuple):
    """Terms as a lasso sees them: `x = (values - means) / spreads`, shaped `(terms, rows)`."""

    exprs: list[Expr]
    x: Floats
    means: Floats
    spreads: Floats
    is_flag: Mask

    @classmethod
    def of(cls, exprs: list[Expr], values: Floats) -> "Design":
        x, spreads = standardised(values)
        is_flag = np.asarray(((values == 0) | (values == 1)).all(axis=1))
        scales = np.where(is_flag, FLAG_SPREAD, spreads)
        x = np.nan_to_num(x) * (spreads / scales)[:, None]
        return cls(exprs, x, np.nansum(values / values.shape[1], axis=1), scales, is_flag)

    @classmethod
    def constant(cls, rows: int) -> "Design":
        return cls([Const(1.0)], np.ones((1, rows)), np.zeros(1), np.ones(1), np.zeros(1, bool))

    def joined(self, *others: "Design") -> "Design":
        exprs, *arrays = zip(self, *others, strict=True)
        return Design([expr for part in exprs for expr in part], *map(np.concatenate, arrays))

    def pick(self, terms: Ints) -> "Design":
        exprs, x, means, spreads, is_flag = self
        picked = [exprs[i] for i in terms]
        return Design(picked, x[terms], means[terms], spreads[terms], is_flag[terms])

    def on(self, rows: Ints) -> "Design":
        return self._replace(x=self.x.take(rows, axis=1))


class Pool:
    """Grows as prediction would, by one concept at a time."""

    def __init__(self, study: Study, inputs: Sequence[Variable], folds: Folds) -> None:
        self.study, self.folds = study, folds
        self.scope = study.scope.holding(study.scope.rows, {v.name: v.values for v in inputs})
        self.variables: dict[str, Variable] = {}
        self.gaps: dict[str, Value] = {}
        """The fills of the columns that have blanks here."""
        self.keys: list[Variable] = []
        """The columns that a lookup may read."""
        inputs = [variable for variable in inputs if variable.field.kind is not Kind.TEXT]
        self._inputs, self._unread = inputs, list[Variable]()
        self._design: Design | None = None
        for variable in inputs:
            self._admit(variable)

    def add(self, field: Field, values: Floats) -> None:
        """Offer a concept's predicted values to those that come after it."""
        self._unread.append(self.study.variable(field, values))
        self._admit(self._unread[-1])

    def seen_by(self, target: str) -> "Pool":
        """The pool without what a target may not read, and with what it must read made cheap."""
        knowledge = self.study.knowledge
        barred, required = knowledge.barred(target), set(knowledge.required.get(target, ()))
        if not barred and not required:
            return self
        design, own = self.design(), copy(self)
        reads = [set(parents(expr)) for expr in design.exprs]
        boosts = np.array([REQUIRED_BOOST if names & required else 1.0 for names in reads])
        design = design._replace(x=design.x * boosts[:, None], spreads=design.spreads / boosts)
        own._design = design.pick(np.flatnonzero([barred.isdisjoint(names) for names in reads]))
        own._unread = []
        own.variables = {name: v for name, v in self.variables.items() if name not in barred}
        own.gaps = {name: fill for name, fill in self.gaps.items() if name not in barred}
        own.keys = [key for key in self.keys if key.name not in barred]
        return own

    def _admit(self, variable: Variable) -> None:
        self.variables[variable.name] = variable
        self.scope.values[variable.name] = variable.values
        if variable.has_blanks:
            self.gaps |= self.fills([variable.name])
        if (
            2 < len(variable.levels) <= MOST_KEY_LEVELS
            and variable.repeats
            and not variable.is_opaque
        ):
            self.keys.append(variable)

    def fills(self, names: Iterable[str]) -> dict[str, Value]:
        """What stands for a blank in each of these columns."""
        variables = (self.variables[name] for name in names)
        return {variable.name: _usual(variable) for variable in variables if len(variable.levels)}

    def evaluate(self, expr: Expr, rows: Ints | None = None) -> Floats:
        """An expression's value on all rows or on some, with its parents' blanks filled."""
        scope = self.scope
        if rows is not None:
            scope = scope.holding(len(rows), {p: scope.values[p][rows] for p in parents(expr)})
        return scope.evaluate(filled(expr, self.gaps) if self.gaps else expr)

    def held_out(self, fitted: Fitted) -> Floats:
        """The value on every row that a fold tests comes from a fit that did not see it."""
        values = self.evaluate(fitted.whole).copy()
        for expr, test in zip(fitted.by_fold, self.folds.tests, strict=False):
            values[test] = self.evaluate(expr)[test]
        return values

    def design_of(self, exprs: list[Expr], rows: Ints | None = None) -> Design:
        values = np.array([self.evaluate(expr, rows) for expr in exprs])
        return Design.of(exprs, values.reshape(-1, self.scope.rows if rows is None else len(rows)))

    def design(self) -> Design:
        """The constant, and then every column's terms. It is built only as it is asked for."""
        if self._design is None:
            self._design = Design.constant(self.scope.rows).joined(self._terms(self._inputs))
        if self._unread:
            fresh, self._unread = self._terms(self._unread), []
            self._design = self._design.joined(fresh.pick(_new(fresh.x, self._design.x)))
        return self._design

    def _terms(self, variables: Sequence[Variable]) -> Design:
        return self.design_of(
            [expr for v in variables if not v.is_opaque for expr in Terms.of(v).exprs]
        )


def _new(fresh: Floats, old: Floats) -> Ints:
    """The fresh terms that are no twin of an old one, or of an earlier fresh one."""

    def twins(of: Floats) -> Mask:
        lengths = [np.sqrt(np.einsum("ij,ij->i", x, x)) for x in (fresh, of)]
        return np.asarray(np.abs(fresh @ of.T) > TWINS * np.outer(*lengths))

    return np.flatnonzero(~twins(old).any(axis=1) & ~np.tril(twins(fresh), k=-1).any(axis=1))


def _usual(variable: Variable) -> Value:
    """The commonest class, or the mean of a number, rounded."""
    if not variable.is_number or len(variable.levels) < 3:
        return variable.value(int(variable.counts.argmax()))
    values = variable.values[variable.known]
    mean, leeway = float(np.sum(values / len(values))), float(standardised(values)[1]) / 50
    return simplest(mean - leeway, mean + leeway)

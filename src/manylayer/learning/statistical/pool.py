"""What a statistical unit may read: the inputs, and the predicted values of earlier concepts."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from functools import cached_property
from typing import NamedTuple

import numpy as np

from manylayer.language.nodes import Day, Expr, Lookup, Value, op, parents, uses, walk
from manylayer.learning.arrays import Floats, Ints
from manylayer.learning.numbers import simplest
from manylayer.learning.statistical.basis import Basis, Covariate
from manylayer.learning.statistical.folds import Folds
from manylayer.learning.statistical.links import moments
from manylayer.learning.study import Study
from manylayer.learning.terms import Terms
from manylayer.learning.variable import MOST_CLASSES, Variable
from manylayer.model.concept import filled
from manylayer.tables.column import Field, Kind

DERIVED_NATS = 0.5
"""The price of reading a concept or a computed feature, where an input might do as well."""

REQUIRED_NATS = -1e6

MOST_SHARED = 32
"""How many of the terms that earlier concepts invented are offered to the next."""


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


class Design:
    """The features that one target may read, and the keys that it may look up."""

    def __init__(
        self,
        features: Sequence[Covariate],
        keys: Sequence[Variable],
        rows: int,
        required: Iterable[str],
    ) -> None:
        self.features, self.keys = features, keys
        self.x = np.array([feature.line.x for feature in features]).reshape(-1, rows)
        self.numbers: Ints = np.flatnonzero([not feature.is_flag for feature in features])
        lines = (next((f.line for f in features if f.reads == {n}), None) for n in required)
        self.required = [line._replace(price=REQUIRED_NATS) for line in lines if line]

    @cached_property
    def folded(self) -> Floats:
        """Each number's distance from its mean, which shows a curve that has no slope."""
        distances: Floats = np.abs(self.x[self.numbers])
        distances -= distances.mean(axis=1, keepdims=True)
        return distances

    def readable(self, terms: Iterable[Basis]) -> list[Basis]:
        """The latest of another concept's terms that this one may read, at a feature's price."""
        own = set(self.features)
        usable = [term for term in terms if all(f.feature in own for f in term.factors)]
        return [term._replace(price=DERIVED_NATS) for term in usable[-MOST_SHARED:]]


class Pool:
    """Grows as prediction would, by one concept at a time."""

    def __init__(
        self, study: Study, inputs: Sequence[Variable], folds: Folds, weights: Floats
    ) -> None:
        self.study, self.folds, self.weights = study, folds, weights
        self.scope = study.scope.holding(study.scope.rows, {v.name: v.values for v in inputs})
        self.variables: dict[str, Variable] = {}
        self.gaps: dict[str, Value] = {}
        """The fills of the columns that have blanks here."""
        self.shared: list[dict[object, Basis]] = [{} for _ in range(len(folds.tests) + 1)]
        """For each fold and for all rows, the terms that earlier concepts invented there."""
        self._inputs = {variable.name for variable in inputs}
        self._required: Iterable[str] = ()
        self._design: Design | None = None
        self._offers: dict[Expr, tuple[list[Covariate], list[Variable]]] = {}
        for variable in inputs:
            self._admit(variable)

    def add(self, field: Field, values: Floats) -> None:
        """Offer a concept's predicted values to those that come after it."""
        self._admit(self.study.variable(field, values))

    def seen_by(self, target: str) -> "Pool":
        """The pool without what a target may not read, and knowing what it must."""
        knowledge, own = self.study.knowledge, copy(self)
        barred, own._required = knowledge.barred(target), knowledge.required.get(target, ())
        own.variables = {name: v for name, v in self.variables.items() if name not in barred}
        own._design = None
        return own

    def _admit(self, variable: Variable) -> None:
        self.scope.values[variable.name], self._design = variable.values, None
        if variable.field.kind is not Kind.TEXT:
            self.variables[variable.name] = variable
            if variable.has_blanks:
                self.gaps |= self.fills([variable.name])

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

    def design(self) -> Design:
        """What the columns and their typed features offer. Each is worked out once, when asked."""
        if self._design is None:
            study, names = self.study, self.variables.keys()
            typed = [v for v in study.features if not v.is_opaque and _is_usable(v.ref, names)]
            invented = [study.feature(e) for e in study.invented if _is_usable(e, names)]
            sources = {v.ref: v for v in (*self.variables.values(), *typed, *invented)}
            for ref in sources.keys() - self._offers.keys():
                self._offers[ref] = [*self._features(sources[ref])], [*self._keys(sources[ref])]
            features = [feature for ref in sources for feature in self._offers[ref][0]]
            keys = [key for ref in sources for key in self._offers[ref][1]]
            self._design = Design(features, keys, self.scope.rows, self._required)
        return self._design

    def _features(self, variable: Variable) -> Iterator[Covariate]:
        """A number or a flag, a date's trend or a category's common labels, and if it is blank."""
        exprs = Terms.of(variable).exprs
        if exprs and variable.field.kind is Kind.DATE:
            exprs = [op("days", Day(np.floor(variable.levels[0])), variable.ref)]
        if variable.name and variable.has_blanks:
            exprs.append(op("is blank", variable.ref))
        for expr in exprs:
            values = self.evaluate(expr)
            if values.min() < values.max():  # which is false if any is blank
                yield Covariate(expr, values, DERIVED_NATS * (variable.name not in self._inputs))

    def _keys(self, variable: Variable) -> Iterator[Variable]:
        """A category of any size, or a number whose values recur and may be codes."""
        is_code = variable.is_key and (
            len(variable.levels) <= MOST_CLASSES or not (variable.levels % 1).any()
        )
        if len(variable.levels) > 2 and (is_code or variable.field.kind is Kind.CATEGORY):
            key = self.study.variable(variable.field, self.evaluate(variable.ref))
            key.ref = variable.ref
            if not key.has_blanks:
                yield key


def _is_usable(feature: Expr, names: Iterable[str]) -> bool:
    """Whether a computed feature can be read now, and has a value on any row."""
    has_table = any(isinstance(node, Lookup) for node in walk(feature))
    may_be_blank = has_table or uses(feature, "/", "mod", "log", "number")
    return set(parents(feature)).issubset(names) and not may_be_blank


def _usual(variable: Variable) -> Value:
    """The commonest class, or the mean of a number, rounded."""
    if variable.field.kind is Kind.DATE:
        return Day(np.floor(np.nanmedian(variable.values)))
    if not variable.is_number or len(variable.levels) < 3:
        return variable.value(int(variable.counts.argmax()))
    mean, spread = moments(variable.levels, variable.counts.astype(float))
    return simplest(mean - spread / 50, mean + spread / 50)

"""The table under study, with the views of it that every search shares."""

from collections.abc import Iterable, Sequence
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from manylayer.compiling import kernel
from manylayer.language.evaluation import Scope
from manylayer.language.nodes import Case, Expr, Function, Lookup, Ref
from manylayer.language.operators.operator import DATE, FLAG, TEXT, TIME
from manylayer.language.types import type_of
from manylayer.learning.arrays import Floats, Ints, Mask
from manylayer.learning.conditions import Conditions
from manylayer.learning.features.typed import typed_features
from manylayer.learning.knowledge import Knowledge
from manylayer.learning.screens.survey import Survey
from manylayer.learning.terms import Terms
from manylayer.learning.variable import Variable
from manylayer.learning.watch import Watch
from manylayer.tables.column import Column, Field, Kind

WIDE = 128
"""Of more columns than this, only a shortlist is searched."""

_KINDS = {FLAG: Kind.FLAG, DATE: Kind.DATE, TIME: Kind.DURATION, TEXT: Kind.CATEGORY}


class Study:
    """Variables in table order, over one scope.

    Attributes:
        shuffled: Every row, in the seeded order from which samples and folds are drawn.
        is_exploratory: Whether nobody has said which columns follow rules.
        suspects: For some concepts, the rows that break their own rules.
        identifiers: Numbers that a formula may read, but that say nothing about a row's class.
        invented: The features in the rules that have been found.
        functions: Those that were invented for one concept, and that any other may call.
        families: Groups of concepts whose rules are one function of different columns.
    """

    def __init__(
        self,
        scope: Scope,
        fields: Iterable[Field],
        shuffled: Ints,
        knowledge: Knowledge | None = None,
        is_exploratory: bool = False,
    ) -> None:
        self.scope, self.shuffled, self.watch = scope, shuffled, Watch()
        self.knowledge, self.is_exploratory = knowledge or Knowledge(), is_exploratory
        self.fields = {field.name: field for field in fields}
        self.variables = {n: self.variable(f, scope.values[n]) for n, f in self.fields.items()}
        self.positions = {name: position for position, name in enumerate(self.variables)}
        self.suspects: dict[str, Ints] = {}
        self.identifiers = {
            name
            for name, v in self.variables.items()
            if is_exploratory and v.is_identifier and name not in self.knowledge.hidden
        }
        self.invented: list[Expr] = []
        self.functions: list[Function] = []
        self.families: list[frozenset[str]] = []
        self._terms, self._conditions = cache(Terms.of), cache(Conditions.of)
        self.owners = cache(self._owners)

    @classmethod
    def of(
        cls, columns: Sequence[Column], seed: int, knowledge: Knowledge, is_exploratory: bool
    ) -> "Study":
        rows, fields = len(columns[0].values), (column.field for column in columns)
        shuffled = np.random.default_rng(seed).permutation(rows)
        return cls(Scope(rows, columns), fields, shuffled, knowledge, is_exploratory)

    @property
    def is_wide(self) -> bool:
        return len(self.variables) > WIDE

    def variable(self, field: Field, values: Floats) -> Variable:
        return Variable(field, values, {self.scope.code(label): label for label in field.labels})

    def feature(self, expr: Expr) -> Variable:
        """An expression as a variable that rules can be built on."""
        kind = _KINDS.get(type_of(expr, self.fields), Kind.NUMBER)  # type: ignore[arg-type]
        values = self.scope.evaluate(expr)
        labels = self.scope.labels(values) if kind is Kind.CATEGORY else ()
        texts = {self.scope.code(label): label for label in labels}
        return Variable(Field("", kind, tuple(labels)), values, texts, expr)

    @cached_property
    def features(self) -> list[Variable]:
        """Those that every concept is offered: parts of dates and text, ranks, and given ones."""
        ranks = (_ranks(name, labels) for name, labels in self.knowledge.orders.items())
        own = [v for name, v in self.variables.items() if name not in self.knowledge.hidden]
        given = map(self.feature, [*ranks, *self.knowledge.helpers])
        features = [*typed_features(own, self.feature), *given]
        self.scope.kept = {feature.ref: feature.values for feature in features}
        return features

    def unnamed(self, values: Floats, kind: Kind = Kind.CATEGORY) -> Variable:
        """Values that are no column, for a rule to be fitted to. Classes stay plain numbers."""
        return Variable(Field("", kind), values, {})

    def ranks(self, variable: Variable) -> Ints | None:
        """Each level's place in the variable's order, if it is a number's or was given."""
        if variable.is_number:
            return np.arange(len(variable.levels))
        if order := self.knowledge.orders.get(variable.name):
            places = [order.index(variable.value(level)) for level in range(len(variable.levels))]
            return np.argsort(np.argsort(places))
        return None

    def trusted(self, names: Iterable[str]) -> Mask:
        """The rows on which none of these columns is suspected of holding a wrong cell."""
        rows = np.ones(self.scope.rows, dtype=bool)
        for name in names:
            if name in self.suspects:
                rows[self.suspects[name]] = False
        return rows

    def in_order(self, names: Iterable[str]) -> list[Variable]:
        return [self.variables[name] for name in sorted(names, key=self.positions.__getitem__)]

    @cached_property
    def originals(self) -> Mask:
        """The rows that repeat no earlier one, identifiers apart."""
        variables = (
            v
            for n, v in self.variables.items()
            if not (v.is_identifier or n in self.knowledge.hidden)
        )
        return first_rows((v for v in variables if v.field.kind is not Kind.TEXT), self.scope.rows)

    @cached_property
    def survey(self) -> Survey:
        variables = list(self.variables.values())
        return Survey(variables, [self.terms(variable) for variable in variables], self.shuffled)

    def _owners(self, target: Variable) -> list[Variable]:
        """The columns of which each value goes with one value of the target."""
        keys = (v for v in self.variables.values() if v.names_things and v is not target)
        return [
            key
            for key in keys
            if len(key.levels) >= len(target.levels) - 1
            and first_rows([key, target], self.scope.rows).sum() <= 1.05 * len(key.levels) + 1
        ]

    def terms(self, variable: Variable) -> Terms:
        """A column's are kept. A feature, which has no name, may be wanted only once."""
        return self._terms(variable) if variable.name else Terms.of(variable)

    def conditions(self, variable: Variable) -> Conditions:
        return self._conditions(variable) if variable.name else Conditions.of(variable)


def first_rows(variables: Iterable[Variable], rows: int) -> Mask:
    """The first row of each combination of these variables' values."""
    hashes = np.zeros(rows, np.uint64)
    for variable in variables:
        hashes = (hashes + variable.codes.astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    return _firsts(hashes)


@kernel
def _firsts(hashes: NDArray[np.uint64]) -> Mask:
    """Whether each hash differs from all before it."""
    slots, firsts = np.zeros(2 * len(hashes) + 1, np.intp), np.zeros(len(hashes), np.bool_)
    for row in range(len(hashes)):
        at = np.intp(hashes[row] % np.uint64(len(slots)))
        while slots[at] and hashes[slots[at] - 1] != hashes[row]:
            at = (at + 1) % len(slots)
        if not slots[at]:
            slots[at], firsts[row] = row + 1, True
    return firsts


def _ranks(name: str, labels: Sequence[str]) -> Expr:
    """A category's place in its order, from 1."""
    cases = (Case(((label,),), float(rank)) for rank, label in enumerate(labels, start=1))
    return Lookup((Ref(name),), tuple(cases), None)

"""The table under study, with the views of it that every fit shares."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from itertools import combinations

import numpy as np

from manylayer.language.evaluation import Scope
from manylayer.language.nodes import Case, Expr, Lookup, Ref, op
from manylayer.learning.arrays import Floats, Ints, Mask
from manylayer.learning.blocks import Terms, is_test
from manylayer.learning.conditions import Conditions
from manylayer.learning.knowledge import Knowledge
from manylayer.learning.screens.survey import Survey
from manylayer.learning.variable import Variable
from manylayer.learning.watch import Watch
from manylayer.tables.column import Column, Field, Kind

MOST_DATES = 8


class Study:
    """Variables in table order, over one scope."""

    def __init__(
        self,
        scope: Scope,
        fields: Iterable[Field],
        shuffled: Ints,
        knowledge: Knowledge | None = None,
        is_exploratory: bool = False,
    ) -> None:
        self.scope, self.watch = scope, Watch()
        self.knowledge = knowledge or Knowledge()
        self.shuffled = shuffled
        """Every row, in the seeded order from which samples and folds are drawn."""
        self.variables = {
            field.name: self.variable(field, scope.values[field.name]) for field in fields
        }
        self.positions = {name: position for position, name in enumerate(self.variables)}
        self.suspects: dict[str, Ints] = {}
        """For some concepts, the rows that break their own rules."""
        self.is_exploratory = is_exploratory
        """Whether nobody has said which columns follow rules."""
        self.identifiers = {
            name for name, v in self.variables.items() if is_exploratory and v.is_identifier
        }
        """Columns that a formula may read, but that say nothing about a row's class."""
        dates = [v.ref for v in self.variables.values() if v.field.kind is Kind.DATE][:MOST_DATES]
        days = (op("days", *pair) for pair in combinations(dates, 2))
        ranks = (_ranks(name, labels) for name, labels in self.knowledge.orders.items())
        self.helpers = list(map(self.helper, [*days, *ranks, *self.knowledge.helpers]))
        """Offered to every concept from the start."""
        self.invented: list[Expr] = []
        """The helpers in the rules that have been found."""
        # What a column offers is kept. Helpers, which have no name, come and go.
        self._terms, self._conditions = cache(Terms.of), cache(Conditions.of)

    @classmethod
    def of(
        cls, columns: Sequence[Column], seed: int, knowledge: Knowledge, is_exploratory: bool
    ) -> "Study":
        rows, fields = len(columns[0].values), (column.field for column in columns)
        shuffled = np.random.default_rng(seed).permutation(rows)
        return cls(Scope(rows, columns), fields, shuffled, knowledge, is_exploratory)

    def variable(self, field: Field, values: Floats) -> Variable:
        return Variable(field, values, {self.scope.code(label): label for label in field.labels})

    def helper(self, expr: Expr) -> Variable:
        """An expression as a variable that other rules can be built on."""
        field = Field("", Kind.FLAG if is_test(expr) else Kind.NUMBER)
        return Variable(field, self.scope.evaluate(expr), {}, expr)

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
    def families(self) -> list[list[Variable]]:
        """The groups of flags, or of numbers, whose names differ only in their digits."""
        groups: dict[tuple[str, bool], list[Variable]] = defaultdict(list)
        for name, variable in self.variables.items():
            if variable.is_flag or variable.is_number:
                groups[re.sub(r"\d+", "0", name), variable.is_flag].append(variable)
        return [group for group in groups.values() if len(group) > 1]

    @cached_property
    def survey(self) -> Survey:
        variables = list(self.variables.values())
        return Survey(variables, [self.terms(variable) for variable in variables], self.shuffled)

    def terms(self, variable: Variable) -> Terms:
        return self._terms(variable) if variable.name else Terms.of(variable)

    def conditions(self, variable: Variable) -> Conditions:
        return self._conditions(variable) if variable.name else Conditions.of(variable)


def _ranks(name: str, labels: Sequence[str]) -> Expr:
    """A category's place in its order, from 1."""
    cases = (Case(((label,),), float(rank)) for rank, label in enumerate(labels, start=1))
    return Lookup((Ref(name),), tuple(cases), None)

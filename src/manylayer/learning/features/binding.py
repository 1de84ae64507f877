"""Variable binding: a function applied at once to every choice of arguments of the right types."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from manylayer.language.nodes import Call, Expr, Function
from manylayer.language.operators.operator import Type
from manylayer.language.types import TYPES
from manylayer.learning.arrays import Floats, Ints
from manylayer.learning.study import Study
from manylayer.learning.variable import Variable

MOST_SWEEPS, MOST_STARTS = 4, 24


class Arguments:
    """What functions may be applied to, on some rows. A binding has a place for each parameter."""

    def __init__(self, variables: Sequence[Variable], rows: Ints, study: Study) -> None:
        self.size = len(variables)
        self._variables, self._rows = variables, rows
        self._scope = study.scope.forked(0)
        self._places: dict[Type, list[int]] = defaultdict(list)
        for place, variable in enumerate(variables):
            self._places[TYPES[variable.field.kind]].append(place)
        self._bindings: dict[tuple[Type, ...], Ints] = {}

    @cached_property
    def _values(self) -> Floats:
        return np.array([variable.values[self._rows] for variable in self._variables])

    def count(self, function: Function) -> int:
        """How many bindings a function has."""
        wanted = Counter(function.takes).items()
        return math.prod(math.perm(len(self._places[one]), times) for one, times in wanted)

    def within(self, budget: int, function: Function, y: Floats) -> Ints:
        """Every binding if the budget allows, else a few whose values are like `y`."""
        if (count := self.count(function)) and count <= budget:
            return self._every(function)
        starts = min(budget // (MOST_SWEEPS * len(function.params) * self.size), MOST_STARTS)
        return self._climbed(function, y, starts) if count and starts else np.zeros((0, 0), np.intp)

    def _every(self, function: Function) -> Ints:
        """All the bindings, shaped `(bindings, parameters)`. None has an argument twice."""
        if function.takes not in self._bindings:
            bindings = np.zeros((1, 0), np.intp)
            for places in (np.array(self._places[one], np.intp) for one in function.takes):
                old, new = np.nonzero((bindings[:, :, None] != places).all(axis=1))
                bindings = np.column_stack([bindings[old], places[new]])
            self._bindings[function.takes] = bindings
        return self._bindings[function.takes]

    def _climbed(self, function: Function, y: Floats, starts: int) -> Ints:
        """Bindings whose values are most like `y`, by changing one argument at a time."""
        choices = [np.array(self._places[one], np.intp) for one in function.takes]
        rng, y = np.random.default_rng(0), y - y.mean()
        bindings = np.column_stack([rng.choice(places, starts) for places in choices])
        for _ in range(MOST_SWEEPS):
            before = bindings.copy()
            for k, places in enumerate(choices):
                tried = np.repeat(bindings, len(places), axis=0)
                tried[:, k] = np.tile(places, starts)
                values = np.nan_to_num(self.applied(function, tried))
                values -= values.mean(axis=1, keepdims=True)
                likeness = np.nan_to_num(values @ y / np.linalg.norm(values, axis=1), nan=-np.inf)
                likeness[(tried == tried[:, [k]]).sum(axis=1) > 1] = -np.inf
                bindings[:, k] = places[likeness.reshape(starts, -1).argmax(axis=1)]
            if (before == bindings).all():
                break
        return np.unique(bindings, axis=0)

    def applied(self, function: Function, bindings: Ints) -> Floats:
        """The function's values, shaped `(bindings, rows)`."""
        rows = self._values.shape[1]
        args = {p: self._values[bindings[:, k]].ravel() for k, p in enumerate(function.params)}
        scope = self._scope.holding(len(bindings) * rows, args)
        return scope.evaluate(function.body).reshape(len(bindings), rows)

    def call(self, function: Function, binding: Ints) -> Expr:
        return Call(function, tuple(self._variables[place].ref for place in binding))

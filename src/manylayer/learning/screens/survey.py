"""A coarse view of a wide table, which tells at little cost which columns are worth a search.

Three screens cover for each other. Regression on a shared matrix of correlations follows a sum
through any number of terms. Cells of binned columns see what is not linear. And a column that often
equals the target may be one of several from which it is copied.
"""

from collections.abc import Sequence, Set
from math import log2

import numpy as np

from manylayer.learning.arrays import Floats, Ints, Mask, cover, highest
from manylayer.learning.screens.keys import Candidates, KeySearch
from manylayer.learning.screens.moments import Moments
from manylayer.learning.screens.parity import parity
from manylayer.learning.solvers.linear.pursuit import standardised
from manylayer.learning.terms import Terms
from manylayer.learning.variable import MOST_CLASSES, Variable
from manylayer.tables.column import Kind

BINS = 5
"""How many a number is cut into."""

CORRELATED_ROWS, MOST_CELLS = 4096, 20_000_000

BEAM, MOST_KEYS = 2, 3
BY_CELLS, BY_ERRORS = 20, 8
"""How many columns are proposed."""

COMPARED_ROWS, BY_EQUALITY = 500, 5
LEAST_EQUAL, MOST_CROSSED = 0.1, 0.025


class Survey:
    """Within it, a column is named by its place among the `variables`."""

    def __init__(self, variables: Sequence[Variable], terms: Sequence[Terms], rows: Ints) -> None:
        """`rows` are all the table's, in a random order."""
        self._names = [variable.name for variable in variables]
        self._codes = np.column_stack([_binned(one).astype(np.uint16) for one in variables])
        self._levels = self._codes.max(axis=0).astype(np.intp) + 1
        self._is_flag = np.array([len(variable.levels) == 2 for variable in variables])
        self._compared = rows[:COMPARED_ROWS]
        self._values = np.array([variable.values[self._compared] for variable in variables])
        self._owners = np.repeat(np.arange(len(terms)), [len(own.exprs) for own in terms])
        self._correlated = rows[: min(CORRELATED_ROWS, MOST_CELLS // len(variables))]
        self._moments = Moments(np.vstack([self._standard(own) for own in terms]))

    def leads(self, target: Variable, readable: Set[str], rows: Ints) -> list[str]:
        """The readable columns that any screen proposes. Cells are counted on the given rows."""
        usable = self._usable(readable)
        search = self._cells(rows, _binned(target)[rows], usable)
        # The best set, then each step's best, then each step's second best, and so on.
        steps = [step for grown in search.grown.values() for step in enumerate(grown)]
        in_turn = [search.leader(), *(keys for _, keys in sorted(steps, key=lambda step: step[0]))]
        places = list(dict.fromkeys(key for keys in in_turn for key in keys))[:BY_CELLS]
        places += self._by_regression(target, usable)
        places += self._by_equality(target, usable) if target.is_number else []
        return [self._names[place] for place in places]

    def telling(self, errors: Variable, readable: Set[str]) -> list[str]:
        """The few readable columns that tell more than chance would about a unit's errors."""
        usable, rows = self._usable(readable), np.flatnonzero(errors.known)[:CORRELATED_ROWS]
        search = self._cells(rows, _binned(errors)[rows], usable)
        ranked = sorted(search.scores, key=search.scores.__getitem__)
        places = [key for keys in ranked[: min(ranked.index(()), BY_ERRORS)] for key in keys]
        places += self._by_regression(errors, usable)[:BY_ERRORS] if errors.is_number else []
        return [self._names[place] for place in places]

    def together(self, target: Variable, readable: Set[str]) -> list[str]:
        """The readable columns that tell much in pairs, or as the parity of three."""
        y, usable = self._standard(Terms.of(target))[:BINS], self._usable(readable)
        places = [*self._owners[self._moments.factors(y, usable[self._owners])]]
        if len(target.levels) == 2:
            flags, rows = np.flatnonzero(usable & self._is_flag), self._compared
            places += [*flags[parity(target.codes[rows] == 1, self._codes[rows].T[flags] == 1)]]
        return [self._names[place] for place in places]

    def share_told(self, some: Ints, others: Ints, readable: Set[str]) -> float:
        """What share of the bits that tell some rows from others a few readable columns save."""
        classes = np.repeat([0, 1], [len(some), len(others)])
        search = self._cells(np.append(some, others), classes, self._usable(readable))
        return 1 - search.scores[search.leader()] / search.scores[()]

    def _usable(self, readable: Set[str]) -> Mask:
        return np.fromiter(map(readable.__contains__, self._names), bool)

    def _by_equality(self, target: Variable, usable: Mask) -> list[int]:
        """The columns that equal it most often, and any that tell which of two it equals.

        Also those that bound it and are often reached.
        """
        y = target.values[self._compared]
        equal = (self._values == y) & usable[:, None]
        counts = np.count_nonzero(equal, axis=1)
        places = [*highest(np.where(counts > LEAST_EQUAL * len(y), counts, -np.inf), BY_EQUALITY)]
        if len(pair := cover(equal, 2)) == 2 and equal[pair].any(axis=0).mean() > 1 - LEAST_EQUAL:
            is_told = equal[pair[0]] != equal[pair[1]]
            which = equal[pair[0], is_told].astype(np.intp)
            places += [*pair, *self._cells(self._compared[is_told], which, usable).leader()]
        for passes in (np.less, np.greater):
            crossed = np.count_nonzero(passes(self._values, y), axis=1)
            bounds = np.flatnonzero((crossed <= MOST_CROSSED * len(y)) & (counts > 1))
            places += [*bounds[highest(counts[bounds] * 1.0, BY_EQUALITY)]]
            places += [*bounds[cover(equal[bounds], BY_EQUALITY)]]
        return places

    def _cells(self, rows: Ints, classes: Ints, usable: Mask) -> KeySearch:
        order = np.argsort(classes, kind="stable")
        rows, classes = rows[order], classes[order]
        counts = np.maximum(np.bincount(classes), 1)
        surprise = np.log2(len(rows) / counts)
        usable, loners = usable & (self._levels > 1), np.zeros(len(usable), dtype=bool)
        keys = Candidates(self._codes, self._levels, usable, loners, log2(len(usable)) + 1)
        search = KeySearch(keys, rows, classes, surprise)
        search.run(float(counts @ surprise), BEAM, MOST_KEYS)
        return search

    def _by_regression(self, target: Variable, usable: Mask) -> list[int]:
        moments = self._moments
        if target.name:
            goals = np.flatnonzero(self._owners == self._names.index(target.name))
            y, shared = moments.x[goals], moments.correlations(goals)
        else:
            y = self._standard(Terms.of(target))
            shared = y @ moments.x.T
        return list(self._owners[moments.summands(y, shared, usable[self._owners])])

    def _standard(self, terms: Terms) -> Floats:
        """Terms of length 1 but for their blanks."""
        x = np.nan_to_num(standardised(terms.on(self._correlated))[0])
        return np.asarray(x / np.sqrt(len(self._correlated)))


def _binned(variable: Variable) -> Ints:
    """A bin for each value, or for equal shares of a number, or for each common label."""
    counts = variable.counts
    bins = np.arange(len(counts))
    if variable.field.kind is Kind.TEXT:
        return (~variable.known).astype(np.intp)
    is_ordered = variable.field.kind is not Kind.CATEGORY
    if not is_ordered and len(counts) > MOST_CLASSES:
        bins = np.argsort(np.argsort(-counts, kind="stable")) % MOST_CLASSES
    elif is_ordered and len(counts) > BINS:
        middles = (np.cumsum(counts) - counts / 2) / counts.sum()
        bins = np.unique((middles * BINS).astype(np.intp), return_inverse=True)[1]
    return np.append(bins, bins.max(initial=-1) + 1)[variable.codes]

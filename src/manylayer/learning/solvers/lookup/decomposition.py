"""Break one large lookup into small ones that feed each other.

Two keys can be replaced by one helper when many of their combinations behave alike whatever the
other keys are: the helper names the groups. This is function decomposition, as in Zupan, Bohanec,
Demšar and Bratko's HINT, with groups merged by the bits that they save, which tolerates noise.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations
from math import prod
from typing import NamedTuple

import numpy as np

from manylayer.language.nodes import Expr
from manylayer.learning.arrays import Floats, Ints, distinct
from manylayer.learning.solvers.lookup.keys import best_keys
from manylayer.learning.solvers.lookup.table import tabulate
from manylayer.learning.task import Task
from manylayer.learning.variable import Variable

MOST_KEYS, MOST_READ = 8, 12
MOST_PAIR_CELLS = 48
SPARSEST = 10
"""With more cells than this for each row, too few rows share their other keys to be compared."""

CONFLICT = 6.0
"""A pair of cells that disagree weighs as much as this many that agree."""


class _Grouping(NamedTuple):
    shrinkage: float
    """The share of the table that would be left."""
    pair: tuple[Variable, Variable]
    groups: Floats  # each row's group, blank if it has none


def fit_decomposition(task: Task) -> Iterator[Expr]:
    """Replace the best pair of keys by a helper again and again, yielding each stage."""
    keys = _keys(task)
    while len(keys) > 2:
        groupings = [
            _grouping(pair, [key for key in keys if key not in pair], task.target)
            for pair in combinations(keys, 2)
            if _cells(pair) <= MOST_PAIR_CELLS
        ]
        best = min(groupings, key=lambda grouping: grouping.shrinkage, default=None)
        if best is None or best.shrinkage >= 1:
            return
        keys = [key for key in keys if key not in best.pair]
        lookup = tabulate(best.pair, task.study.unnamed(best.groups), blanks=False)
        if lookup is not None:
            keys.append(task.study.feature(lookup))
        is_small = _cells(keys) <= task.target.size
        if is_small and (rule := tabulate(keys, task.target, blanks=False)):
            yield rule


def _cells(keys: Sequence[Variable]) -> int:
    return prod(len(key.levels) for key in keys)


def _keys(task: Task) -> list[Variable]:
    """Every discrete column if their table is dense enough, else those of a good candidate."""
    keys = [variable for variable in task.columns if variable.is_key and not variable.has_blanks]
    room = SPARSEST * task.target.size
    if len(keys) <= MOST_KEYS and _cells(keys) <= room:
        return keys
    read = [key for key in keys if key.name in task.best.parents]
    if (
        not task.study.is_exploratory
        and MOST_KEYS < len(read) <= MOST_READ
        and _cells(read) <= room
    ):
        return read
    telling = [best for best in best_keys(task)[:1] if best.bits < task.target.whole_bits / 3]
    keys = [key for best in telling for key in best.keys if not key.has_blanks]
    return keys if _cells(keys) <= room else []


def _grouping(pair: tuple[Variable, Variable], rest: list[Variable], target: Variable) -> _Grouping:
    def cells(keys: Sequence[Variable]) -> Ints:
        codes = [key.codes[target.order] for key in keys]
        return np.ravel_multi_index(codes, [len(key.levels) + 1 for key in keys])

    seen, own = distinct(cells(pair))
    context = distinct(cells(rest))[1]
    # For each combination of the pair and each of the other keys, which classes were seen.
    shape = len(seen), context.max() + 1, len(target.levels)
    places = np.ravel_multi_index((own, context, target.codes[target.order]), shape)
    counts = np.bincount(places, minlength=prod(shape)).reshape(shape)
    members = _merge(counts.astype(np.float64))
    heights = [counts[group].sum(axis=(0, 1)) for group in members]
    order = np.argsort([height @ np.arange(len(height)) / height.sum() for height in heights])
    numbers = np.zeros(len(seen))
    for number, group in enumerate(order, start=1):
        numbers[members[group]] = number
    groups = np.full(len(target.values), np.nan)
    groups[target.order] = numbers[own]
    return _Grouping(len(members) / len(seen), pair, groups)


def _merge(counts: Floats) -> list[list[int]]:
    """Join the two groups with the most evidence for being alike, while any two have some."""
    members = [[cell] for cell in range(len(counts))]
    while len(members) > 1:
        totals = counts.sum(axis=2)
        shares = (counts / np.maximum(totals, 1)[..., None]).reshape(len(counts), -1)
        present = np.sign(totals)
        agree, compared = shares @ shares.T, present @ present.T
        evidence = np.triu(agree - CONFLICT * (compared - agree) * np.log2(2 + compared), k=1)
        a, b = np.unravel_index(evidence.argmax(), evidence.shape)
        if evidence[a, b] <= 0:
            break
        members[a] += members.pop(b)
        counts[a] += counts[b]
        counts = np.delete(counts, b, axis=0)
    return members

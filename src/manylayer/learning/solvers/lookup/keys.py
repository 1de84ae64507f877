"""The few discrete columns whose combinations settle a concept: the lookup unit."""

from collections.abc import Iterator
from math import log2, prod
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from manylayer.language.nodes import Expr
from manylayer.learning.screens.cells import MOST_LEVELS
from manylayer.learning.screens.keys import Candidates, KeySearch
from manylayer.learning.solvers.lookup.table import lookup_rules, majorities
from manylayer.learning.task import Task
from manylayer.learning.variable import MOST_CLASSES, Variable

MOST_KEYS = 6

BEAM_WORK = 1_000_000
"""Cells of the table that one step of the beam may visit: small tables get a wide beam."""

SHORTLIST = 3
WORTH_WRITING = 0.95
MOST_ROUGH_CELLS, MOST_ROUGH_MISSES = 256, 0.02
MOST_GUESSED = 0.2


class KeySet(NamedTuple):
    keys: list[Variable]
    bits: float


_FOUND = WeakKeyDictionary[Task, list[KeySet]]()


def fit_lookup(task: Task) -> Iterator[Expr]:
    target = task.target
    if np.count_nonzero(target.counts > 2) > task.to_beat:  # a value costs a bit to list, at least
        return
    for place, (keys, bits) in enumerate(best_keys(task)):
        is_spare = place or task.study.is_wide  # Otherwise it may be the closest try.
        if bits > 2 * task.to_beat + 20 or (is_spare and bits > target.whole_bits / 2):
            break
        if not _is_sprawling(keys, target):
            yield from lookup_rules(keys, target)


def best_keys(task: Task) -> list[KeySet]:
    """The cheapest sets of keys, if any beats having no key."""
    if task not in _FOUND:
        _FOUND[task] = _searched(task)
    return _FOUND[task]


def _searched(task: Task) -> list[KeySet]:
    target = task.target
    keys = [key for key in task.pool if key.is_key and len(key.levels) < MOST_LEVELS]
    if not keys:
        return []
    candidates = Candidates(
        codes=np.array([key.codes for key in keys], dtype=np.uint16).T.copy(),
        levels=np.array([len(key.levels) + key.has_blanks for key in keys]),
        usable=np.ones(len(keys), dtype=bool),
        loners=np.array([_is_loner(key, task) for key in keys]),
        price=log2(len(task.study.variables)) + 1,
    )
    search = KeySearch(candidates, target.order, target.codes[target.order], target.surprise)
    breadth = max(len(keys), len(task.readable) // 2)  # a shortlist has had a beam already
    width = int(np.clip(BEAM_WORK / (target.size * breadth), 3, 12))
    ranked = search.run(target.whole_bits, width, MOST_KEYS)
    found = (KeySet([keys[k] for k in at], search.scores[at]) for at in ranked[:SHORTLIST])
    return [one for one in found if one.bits < WORTH_WRITING * target.whole_bits]


def _is_loner(key: Variable, task: Task) -> bool:
    is_measured = key.field.decimals or task.study.is_exploratory
    return bool(len(key.levels) > MOST_CLASSES and is_measured)


def _is_sprawling(keys: list[Variable], target: Variable) -> bool:
    """Whether a table over several keys is too large to be of use, unless it is all but exact."""
    sizes = [len(key.levels) for key in keys]
    if len(keys) < 2 or prod(sizes) <= MOST_ROUGH_CELLS:
        return False
    grid = majorities(keys, target, blanks=True)
    given = grid[tuple(key.codes[target.order] for key in keys)]
    if np.mean(given != target.codes[target.order]) > MOST_ROUGH_MISSES:
        return True
    # The share of rows that are alone in their cells is that of new rows that would be guessed.
    cells = np.ravel_multi_index([key.codes[target.order] for key in keys], [n + 1 for n in sizes])
    alone = np.count_nonzero(np.unique(cells, return_counts=True)[1] == 1)
    return bool(sorted(sizes)[-2] > MOST_CLASSES and alone > MOST_GUESSED * len(cells))

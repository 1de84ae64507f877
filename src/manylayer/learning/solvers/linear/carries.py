"""Sums modulo a number with terms that are no columns: a table of a digit, or a carry.

Elimination takes out of the target, and out of every candidate term, whatever a plain sum could
give. The right terms are then those whose remains add up to the target's.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, permutations
from math import gcd

import numpy as np

from manylayer.language.nodes import Call, Case, Expr, Function, Lookup, Ref, op, parents, weighted
from manylayer.language.operators.operator import NUMBER
from manylayer.learning.arrays import Ints
from manylayer.learning.features.alike import is_whole, like_columns
from manylayer.learning.score import Candidate
from manylayer.learning.solvers.linear.modular import SPARE_ROWS, Congruence, eliminate
from manylayer.learning.task import Task
from manylayer.learning.variable import Variable

MOST_COLUMNS = 64
MOST_MODULUS = 100
CHECKS = 64
"""Rows beyond the number of columns. A wrong term passes each with a chance of a half at most."""

MOST_COMPARED = 20
MOST_PAIRED_PRODUCTS = 1200
MOST_LEVELS, MOST_CELLS = 16, 200
MOST_PLACES = 15


def carries(task: Task, search: Callable[[Task], Candidate]) -> Iterator[Expr]:
    """A sum of the columns and one more block: a comparison, or a few products of flags."""
    for problem, columns in _problems(task):
        rows = slice(len(columns) + CHECKS)
        x = np.array([column.values[problem.rows] for column in columns], np.intp)
        design = np.vstack([np.ones(x.shape[1], np.intp), x % problem.modulus])
        terms, write = _blocks(columns, x[:, rows], problem)
        if not len(terms):
            continue
        left = _remains(design[:, rows], np.vstack([problem.y[rows], terms]), problem.modulus)
        if not left[0].any():
            continue
        tries = list(_adding_up(left[0], left[1:], problem.modulus))
        if not tries and len(design) + len(terms) <= min(MOST_CELLS, len(problem.y) - CHECKS):
            tries = [list(range(len(terms)))] * (problem.modulus == 2)
        for chosen in tries:
            blocks = [write(at) for at in chosen]
            values = np.array([task.scope.evaluate(one)[problem.rows] for one in blocks], np.intp)
            if (weights := problem.solved(np.vstack([design, values]))) is not None:
                pairs = list(zip(weights[1:], [*(c.ref for c in columns), *blocks], strict=True))
                pairs = _gathered(pairs, blocks, task, search) if 1 < len(blocks) <= 4 else pairs
                yield problem.rule(pairs, weights[0])


def recoded_sums(task: Task) -> Iterator[Expr]:
    """A sum in which each column of few values may count for any amount, not only a multiple."""
    for problem, columns in _problems(task):
        columns = [column for column in columns if len(column.levels) <= MOST_LEVELS]
        sizes = [len(column.levels) - 1 for column in columns]
        if not len(sizes) < sum(sizes) <= min(MOST_CELLS, len(problem.y) - 2 * SPARE_ROWS):
            continue
        cells = (c.values[problem.rows] == c.levels[1:, None] for c in columns)
        weights = problem.solved(np.vstack([np.ones(len(problem.y), np.intp), *cells]))
        if weights is not None:
            tables = np.split(weights[1:], np.cumsum(sizes)[:-1])
            terms = [_recoded(*pair, problem.modulus) for pair in zip(columns, tables, strict=True)]
            bias = weights[0] + sum(shift for _, _, shift in terms)
            yield problem.rule([(weight, expr) for weight, expr, _ in terms], bias)


def decimal_digits(task: Task) -> list[Expr]:
    """The digits of the longest whole number, for a check digit to be made of."""
    wholes = [v for v in task.columns if is_whole(v) and v.varies and v.levels[0] >= 0]
    longest = max(wholes, key=lambda variable: variable.levels[-1], default=None)
    places = len(str(int(longest.levels[-1]))) if longest else 0
    if not longest or not 3 < places <= MOST_PLACES:
        return []
    shifted = (op("floor", op("/", longest.ref, 10.0**place)) for place in range(1, places))
    return [op("mod", number, 10.0) for number in (longest.ref, *shifted)]


def _problems(task: Task) -> Iterator[tuple[Congruence, list[Variable]]]:
    """Each likely modulus, with the columns that could be terms, on rows where none is blank."""
    columns = [v for v in task.pool if (v.is_flag or is_whole(v)) and v.varies]
    if 1 < len(columns) <= MOST_COLUMNS:
        complete = np.all([column.known for column in columns], axis=0)
        for problem in Congruence.likely(task, task.rows(2 * MOST_CELLS, complete)):
            if problem.modulus <= MOST_MODULUS and len(problem.y) > len(columns) + 2 * SPARE_ROWS:
                yield problem, columns


def _blocks(
    columns: Sequence[Variable], x: Ints, problem: Congruence
) -> tuple[Ints, Callable[[int], Expr]]:
    """The values of the candidate terms, and how to write the k-th."""
    refs = [column.ref for column in columns]
    if problem.modulus == 2:
        flags = [at for at, column in enumerate(columns) if column.is_flag]
        pairs = np.array(list(combinations(flags, 2)), np.intp).reshape(-1, 2)
        return x[pairs].prod(axis=1), lambda k: op("and", *(refs[at] for at in pairs[k]))
    group = max(like_columns(c for c in columns if not c.is_flag), key=len, default=[])
    places = [columns.index(column) for column in group[:MOST_COMPARED]]
    sides: list[tuple[tuple[int, ...], int]] = [((a,), b) for a, b in permutations(places, 2)]
    sides += [(pair, c) for pair in combinations(places, 2) for c in places if c not in pair]

    def write(k: int) -> Expr:
        return op(">", weighted((1, refs[at]) for at in sides[k][0]), refs[sides[k][1]])

    return np.array([sum(x[at] for at in added) > x[c] for added, c in sides], np.intp), write


def _remains(design: Ints, others: Ints, modulus: int) -> Ints:
    """Each of the `others`, less the sum of the design's terms that matches it on the pivots."""
    table = np.vstack([design, others]).astype(np.int16)
    for term in range(len(design)):
        cells = enumerate(table[term].tolist())
        if (row := next((row for row, cell in cells if gcd(cell, modulus) == 1), None)) is not None:
            pivot = table[term] * pow(int(table[term, row]), -1, modulus) % modulus
            touched = np.flatnonzero(table[:, row])
            table[touched] = (table[touched] - np.outer(table[touched, row], pivot)) % modulus
    return table[len(design) :].astype(np.intp)


def _adding_up(goal: Ints, terms: Ints, modulus: int) -> Iterator[list[int]]:
    """The fewest terms that give the goal: one, either way up; or modulo 2, up to four."""
    alone = np.flatnonzero((terms == goal).all(axis=1) | (-terms % modulus == goal).all(axis=1))
    yield from ([at] for at in alone[:3].tolist())
    if len(alone) or modulus != 2 or len(terms) > MOST_PAIRED_PRODUCTS:
        return
    # A linear hash turns each term into one word, and the search meets in the middle.
    keys = np.random.default_rng(0).integers(1, 2**62, len(goal))
    words, wanted = (np.bitwise_xor.reduce(one * keys, axis=-1) for one in (terms, goal))
    words, firsts = np.unique(np.append(0, words), return_index=True)
    left, right = np.triu_indices(len(words), 1)
    sums = words[left] ^ words[right]
    ranked = np.append(np.sort(sums), -1)
    needed = np.sort(sums ^ wanted)
    halves = needed[ranked[np.searchsorted(ranked[:-1], needed)] == needed][:CHECKS]
    found = set()
    for half in halves:
        a, b = (int((sums == one).argmax()) for one in (half, half ^ wanted))
        found.add(tuple(sorted(({left[a], right[a]} ^ {left[b], right[b]}) - {0})))
    yield from ([firsts[at] - 1 for at in one] for one in sorted(sorted(found), key=len)[:3])


def _gathered(
    pairs: list[tuple[int, Expr]],
    blocks: Sequence[Expr],
    task: Task,
    search: Callable[[Task], Candidate],
) -> list[tuple[int, Expr]]:
    """Products of flags, and those flags' own terms, as the one condition that they amount to."""
    inside = {name for block in blocks for name in parents(block)}
    own = [pair for pair in pairs if pair[0] and inside.issuperset(parents(pair[1]))]
    values = task.scope.evaluate(weighted(own)) % 2
    found = search(task.about(values, is_flag=True).within(inside))
    if not found.is_rule or found.exceptions:
        return pairs
    return [*(pair for pair in pairs if pair not in own), (1, found.rule)]


def _recoded(column: Variable, amounts: Ints, modulus: int) -> tuple[int, Expr, int]:
    """What each level but the first adds, as a weight, a term and a constant."""
    steps = (column.levels[1:] - column.levels[0]).astype(np.intp)
    [slope] = eliminate(steps[:, None] % modulus, amounts, modulus)
    if (slope * steps % modulus == amounts).all():
        return slope, column.ref, -slope * int(column.levels[0])
    pairs = zip(column.levels.tolist(), [0, *amounts.tolist()], strict=True)
    table = Lookup((Ref("x"),), tuple(Case(((x,),), float(y)) for x, y in pairs), None)
    return 1, Call(Function("", ("x",), table, (NUMBER,)), (column.ref,)), 0

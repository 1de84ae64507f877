"""The tree search as a solver: from a task's terms to formulas with tidy constants."""

from collections.abc import Iterator

import numpy as np

from manylayer.language.nodes import Expr
from manylayer.learning.arrays import Floats, Ints, highest
from manylayer.learning.features.products import monotone_pair
from manylayer.learning.features.typed import is_calendar_part
from manylayer.learning.solvers.constants import Formula, Observations, tidied
from manylayer.learning.solvers.linear.pursuit import standardised
from manylayer.learning.solvers.trees import kernels
from manylayer.learning.solvers.trees import tree as t
from manylayer.learning.solvers.trees.search import TreeSearch
from manylayer.learning.solvers.trees.writing import Writer, arrangements
from manylayer.learning.spelling import spelling_bits
from manylayer.learning.task import Task
from manylayer.learning.terms import Terms
from manylayer.learning.tolerance import Rounding, carried_error
from manylayer.tables.column import Kind

ROWS, LEAST_ROWS = 1000, 15
MOST_TERMS = 48

LARGEST = 1e15
"""A larger constant inside a tree is a switch in disguise."""

LEAST_STEPS = 5
"""Almost any curve comes within rounding of a target that spans fewer of its own steps."""

BUDGET, LIKELY_BUDGET, SMALL_BUDGET = 110, 14, 0
"""How many trees are expanded for a target that was named, that looks computed, and otherwise."""

CLOSE, ROUGH = 0.06, 0.3
COMPUTED_DIGITS = 12
"""Nobody types or measures so many."""

PATIENCE = 8
"""How many more are expanded after a rule that has exceptions or long constants."""

TIDY_BITS = 9.0
"""A formula that costs at most this for each of its nodes needs no rival."""


def formulas(task: Task) -> Iterator[Expr]:
    """Formulas of any shape, until one holds on every row and has short constants."""
    if not task.best.is_rule and (pair := monotone_pair(task)):
        rows = task.rows(ROWS, pair.complete())
        yield from (found := list(_searched(task, pair, rows, LIKELY_BUDGET)))
        if any(task.judge(rule).is_rule for rule in found):
            return
    if task.is_thrifty and task.target.field.kind is Kind.DATE:  # Any other date comes close.
        return
    if is_promising(task, ROUGH if is_likely_computed(task) else CLOSE):
        yield from _searched(task, *_material(task), _budget(task))


def _searched(task: Task, terms: Terms, rows: Ints, budget: int) -> Iterator[Expr]:
    if not terms.is_number.any() or len(rows) < LEAST_ROWS:
        return
    x, y, step = terms.on(rows), task.target.values[rows], task.target.step[rows]
    if len(np.unique(y)) < LEAST_ROWS * task.study.is_exploratory * 2:
        return
    if np.subtract(*np.quantile(y, [0.9, 0.1])) < LEAST_STEPS * np.median(step):
        return
    search, writer = TreeSearch(x, y, step, budget), Writer(terms.exprs, x[:, :200].copy())
    for array in search.trees():
        if np.abs(array[:-1]).max(initial=0) > LARGEST:
            continue
        carried = carried_error(writer.expression(tree := t.as_tree(array)), task.study)[rows]
        for arranged in dict.fromkeys(arrangements(tree)):
            formula, constants = _as_formula(arranged, x, writer)
            for rule in tidied(formula, constants, Observations(y, step, carried)):
                yield rule
                search.tidied += 1
                if (found := task.judge(rule)).is_rule:
                    is_tidy = spelling_bits(rule) <= TIDY_BITS * (t.size(array) + 1)
                    is_clean = not found.exceptions
                    search.budget = min(search.budget, -1 if is_tidy and is_clean else PATIENCE)
            if search.budget < 0:
                return


def is_promising(task: Task, spread: float) -> bool:
    """Whether the target was named, or some sum has left no more than this share of its spread."""
    return not task.is_thrifty or task.findings.spread <= spread


def is_likely_computed(task: Task) -> bool:
    """Whether the user has named the target, or it has more digits than measurements do."""
    return task.target.field.digits >= COMPUTED_DIGITS or not task.is_thrifty


def _budget(task: Task) -> int:
    best = task.best
    # A weighted sum within its parents' rounding may only approximate the formula.
    is_rough = best.rounding is Rounding.PARENTS and spelling_bits(best.rule) > TIDY_BITS
    if task.is_part or (best.is_rule and not is_rough):
        return PATIENCE if is_likely_computed(task) else SMALL_BUDGET
    if task.is_thrifty:
        return LIKELY_BUDGET if is_likely_computed(task) else SMALL_BUDGET
    return BUDGET


def _material(task: Task) -> tuple[Terms, Ints]:
    """The terms to build trees on, and some rows on which none of them is blank."""
    rows = task.rows(4 * ROWS)
    x = task.terms.on(rows)
    x[[is_calendar_part(expr) for expr in task.terms.exprs]] = np.nan
    z = np.nan_to_num(standardised(x[:, :ROWS])[0])
    likeness = np.abs(z @ standardised(task.target.values[rows[:ROWS]])[0])
    most = np.clip(task.terms.is_number.sum(), min(len(rows) // 8, MOST_TERMS), MOST_TERMS)
    kept, complete = [], np.ones(len(rows), np.bool_)
    for term in highest(likeness + len(rows) * task.terms.is_number, most).tolist():
        if (both := complete & ~np.isnan(x[term])).sum() >= len(rows) / 3:
            kept.append(term)
            complete = both
    return task.terms.pick(sorted(kept)), rows[complete][:ROWS]


def _as_formula(tree: t.Tree, x: Floats, writer: Writer) -> tuple[Formula, Floats]:
    """A tree as a function of the constants that the rows can tell apart, and their values."""
    array, work = t.as_array(tree), kernels.Work.for_rows(x.shape[1])
    cells = array.ravel()

    def slopes(places: Ints) -> Floats:
        kernels.forward(array, x, work)
        kernels.backward(array, x.shape[1], work)
        owners, is_scale = places >> 2, (places & 3) == t.SCALE
        return np.asarray(work.pull[owners] * np.where(is_scale[:, None], work.raw[owners], 1))

    # Of constants that do the same job, those that are 1 or 0 already are the ones to leave.
    every: Ints = np.add.outer(4 * np.arange(len(array))[::-1], [t.SHIFT, t.SCALE]).ravel()
    is_plain = np.where((every & 3) == t.SCALE, np.abs(cells[every]) == 1, cells[every] == 0)
    is_plain &= every != every[0]
    every = every[np.argsort(is_plain, kind="stable")]
    places = every[_independent(slopes(every))][::-1]

    def evaluate(constants: Floats) -> tuple[Floats, Floats]:
        cells[places] = constants
        derivatives = slopes(places)
        return work.values[len(array) - 1].copy(), derivatives

    def write(constants: Floats, divides: bool) -> Expr:
        cells[places] = constants
        return writer.expression(t.as_tree(array), divides)

    reads = t.columns_of(array)
    of_logs = (array[places >> 2, t.OPERATION] == t.LOG) & ((places & 3) == t.SCALE)
    return Formula(evaluate, write, True, of_logs, len(set(reads)) < len(reads)), cells[places]


def _independent(vectors: Floats) -> list[int]:
    """The vectors that are no combination of earlier ones."""
    vectors = np.nan_to_num(vectors, posinf=0, neginf=0)
    vectors = vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-300)
    kept = []
    for at, vector in enumerate(vectors):
        if (length := np.linalg.norm(vector)) > 1e-7:
            kept.append(at)
            vectors[at + 1 :] -= np.outer(vectors[at + 1 :] @ vector / length**2, vector)
    return kept

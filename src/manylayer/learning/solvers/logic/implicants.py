"""Many short clauses over flags, found by listing every one that lets in no wrong row.

A greedy search loses its way among dozens of clauses that overlap, as the lines of a board do.
This is Valiant's elimination, and then a greedy cover.
"""

from collections.abc import Iterator

import numpy as np

from manylayer.language.nodes import Expr
from manylayer.learning.conditions import Condition
from manylayer.learning.packing import Rows, pack
from manylayer.learning.phrasing import joined
from manylayer.learning.solvers.logic.clauses import Clause, all_hold, any_holds
from manylayer.learning.task import Task
from manylayer.learning.terms import decision, is_negation

MOST_CLAUSES = 120_000
"""That are listed for one length."""

MOST_CONDITIONS = 5

CLOSE_SHARE = 0.25
"""The clauses are listed only if some other candidate errs on less than this share of rows."""

LEAST_ROWS = 12
"""That a clause must hold on, lest it be pure by chance."""


def fit_implicants(task: Task) -> Iterator[Expr]:
    """An `or` of pure clauses that covers one class: of flags, or of their opposites too."""
    target = task.target
    flags = [c for v in task.columns if v.is_flag for c in task.study.conditions(v).each]
    is_close = task.best.exceptions < CLOSE_SHARE * task.best.rows and task.best.parents
    if len(target.levels) != 2 or not is_close or len(flags) < 2 * MOST_CONDITIONS:
        return
    classes = [pack(target.codes == level) for level in (0, 1)]
    plain = [condition for condition in flags if not is_negation(condition.expr)]
    for conditions, level in ((plain, 1), (plain, 0), (flags, 1), (flags, 0)):
        if clauses := _cover(conditions, classes[level], classes[1 - level]):
            each = [joined("and", [c.expr for c in clause], task.study) for clause in clauses]
            yield decision(joined("or", each, task.study), target, level, 1 - level)
            return


def _cover(conditions: list[Condition], wanted: Rows, unwanted: Rows) -> list[Clause]:
    """The fewest of the shortest pure clauses that cover the wanted rows; none if they cannot."""
    pure: list[Clause] = []
    growing: list[tuple[Clause, Rows, int]] = [((), wanted | unwanted, 0)]
    for _ in range(MOST_CONDITIONS):
        if sum(len(conditions) - start for _, _, start in growing) > MOST_CLAUSES:
            break
        left, longer = wanted & ~any_holds(pure), []
        for clause, rows, start in growing:
            for at in range(start, len(conditions)):
                if (own := rows & conditions[at].rows) & left:
                    if own & unwanted:
                        longer.append(((*clause, conditions[at]), own, at + 1))
                    elif own.bit_count() >= LEAST_ROWS:
                        pure.append((*clause, conditions[at]))
        if not wanted & ~any_holds(pure):
            return _fewest(pure, wanted)
        growing = longer
    return []


def _fewest(clauses: list[Clause], wanted: Rows) -> list[Clause]:
    covers, chosen, left = [*map(all_hold, clauses)], list[Clause](), wanted
    while left:
        best = int(np.argmax([(rows & left).bit_count() for rows in covers]))
        chosen.append(clauses[best])
        left &= ~covers[best]
    for clause in chosen[::-1]:
        if not wanted & ~any_holds(others := [one for one in chosen if one is not clause]):
            chosen = others
    return chosen

"""Try what came closest to a rule as the statistical unit itself.

Noisy logic, or a lookup with some labels flipped, is no rule, but no weighted sum says it better.
"""

import math
from collections.abc import Callable

import numpy as np

from manylayer.language.nodes import Expr
from manylayer.language.size import size
from manylayer.learning.arrays import Floats, Mask
from manylayer.learning.score import Candidate
from manylayer.learning.search import search
from manylayer.learning.statistical.pool import Fitted, Pool
from manylayer.learning.study import Study
from manylayer.learning.task import Task
from manylayer.learning.variable import Variable
from manylayer.model.concept import Status

SIZE_BITS = 0.5
"""Of two units that predict alike, the smaller is preferred by so much for each number."""


def better_closest(
    unit: Candidate, target: Variable, pool: Pool, bits: Callable[[Floats], float], rival: float
) -> Fitted | None:
    """The unit, searched for anew without each fold, if its answers cost fewer bits than `rival`.

    Its parents were picked with every row in sight, so it pays for naming them.
    """
    if unit.status is not Status.STATISTICAL or not pool.variables.keys() >= set(unit.parents):
        return None
    naming = math.log2(math.comb(len(pool.study.variables), len(unit.parents)))
    to_beat = rival - naming - SIZE_BITS * size(unit.rule)
    if bits(pool.evaluate(unit.rule)) >= to_beat:  # even on the rows that it has seen
        return None
    by_fold = (_searched(unit, target, pool, train) for train in pool.folds.trains)
    fitted = Fitted(tuple(by_fold), unit.rule)
    return fitted if bits(pool.held_out(fitted)) < to_beat else None


def _searched(unit: Candidate, target: Variable, pool: Pool, train: Mask) -> Expr:
    """A rule is learned from its parents' true values, as the unit itself was."""
    table = pool.study
    variables = [table.variables[name] for name in unit.parents]
    values = {variable.name: variable.values for variable in variables}
    values[target.name] = np.where(train, target.values, np.nan)
    fields = [variable.field for variable in (*variables, target)]
    study = Study(table.scope.holding(table.scope.rows, values), fields, table.shuffled)
    study.watch = table.watch
    return search(Task(study, study.variables[target.name], unit.parents, is_part=True)).rule

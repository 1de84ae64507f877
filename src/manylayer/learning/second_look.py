"""A second look at all the columns, when a shortlist has given no sure rule.

Some parents show only together, or once wrong cells are set aside. One of little weight, or that
has a good stand-in, shows only where a unit that comes close errs.
"""

import numpy as np

from manylayer.learning.confidence import is_close, is_sure, weighs
from manylayer.learning.search import search, search_widely
from manylayer.learning.task import Task
from manylayer.learning.unit import Unit
from manylayer.learning.variable import Variable
from manylayer.tables.column import Kind


def reconsidered(task: Task, unit: Unit) -> Unit:
    """The unit, or a better one that reads columns beyond the shortlist."""
    survey = task.study.survey
    if not is_sure(unit, task):
        unit = _with(survey.together(task.target, task.readable), task, unit)
    if not is_sure(unit, task):
        unit = search_widely(task, unit)
    # Along a cut, a missing term tells which way the errors go, but not which rows they fall on.
    is_settled = is_sure(unit, task) and not (task.target.has_classes and weighs(unit, task))
    if unit.exceptions and is_close(unit, task.target) and not is_settled:
        unit = _with(survey.telling(_errors(unit, task), task.readable), task, unit)
    return unit


def _with(leads: list[str], task: Task, unit: Unit) -> Unit:
    """Search again among the unit's parents and these columns, if any of them is new."""
    if {variable.name for variable in task.columns}.issuperset(leads):
        return unit
    other = search(task.narrowed({*unit.parents, *leads}))
    return other if other.beats(unit) else unit


def _errors(unit: Unit, task: Task) -> Variable:
    """Which class was taken for which, or by how much a number was missed."""
    target, expected = task.target, task.scope.evaluate(unit.rule)
    if target.has_classes:
        pairs = target.codes * (len(target.levels) + 1) + np.searchsorted(target.levels, expected)
        return task.study.unnamed(np.where(unit.wrong, pairs, np.nan))
    reach = np.quantile(np.abs(target.values - expected)[unit.wrong], 0.9)
    return task.study.unnamed(np.clip(target.values - expected, -reach, reach), Kind.NUMBER)

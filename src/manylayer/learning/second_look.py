"""A second look at all the columns, when a shortlist has given no sure rule.

Some parents show only together, or once wrong cells are set aside. One of little weight, or that
has a good stand-in, shows only where a candidate that comes close errs.
"""

import numpy as np

from manylayer.learning.score import Candidate
from manylayer.learning.search import offer, search, wide_search
from manylayer.learning.solvers.linear.sums import plain_sums
from manylayer.learning.standing import is_close, is_sure, weighs
from manylayer.learning.task import Task
from manylayer.learning.variable import Variable
from manylayer.tables.column import Kind

CLOSE = 0.3
"""Of a number's spread."""


def widen(task: Task) -> None:
    """Try a plain sum of all the columns, before a slow solver makes do with stand-ins."""
    if task.target.is_number and not task.best.is_rule and task.findings.spread < CLOSE:
        offer(plain_sums(task.within(task.readable)), task)


def reconsider(task: Task) -> None:
    """Try to beat the best so far with columns beyond the shortlist."""
    survey, target = task.study.survey, task.target
    if not is_sure(task):
        _follow(survey.together(target, task.readable), task)
    if not is_sure(task):
        wide_search(task)
    # Along a cut, a missing term tells which way the errors go, but not which rows they fall on.
    is_settled = is_sure(task) and not (target.has_classes and weighs(task.best, task))
    if task.best.exceptions and is_close(task.best, target) and not is_settled:
        _follow(survey.telling(_errors(task.best, task), task.readable), task)


def _follow(leads: list[str], task: Task) -> None:
    """Search again among the best candidate's parents and these columns, if any of them is new."""
    if not {variable.name for variable in task.columns}.issuperset(leads):
        search(task.within({*task.best.parents, *leads}))


def _errors(candidate: Candidate, task: Task) -> Variable:
    """Which class was taken for which, or by how much a number was missed."""
    target, expected = task.target, task.scope.evaluate(candidate.rule)
    if not target.is_number or target.has_classes:
        pairs = target.codes * (len(target.levels) + 1) + np.searchsorted(target.levels, expected)
        return task.study.unnamed(np.where(candidate.wrong, pairs, np.nan))
    reach = np.quantile(np.abs(target.values - expected)[candidate.wrong], 0.9)
    return task.study.unnamed(np.clip(target.values - expected, -reach, reach), Kind.NUMBER)

"""One search as an errand that any worker can run, and the record of what it settled."""

from collections.abc import Sequence, Set
from typing import NamedTuple

import numpy as np

from manylayer.frontier.arrays import Ints
from manylayer.frontier.confidence import is_close, is_sure
from manylayer.frontier.search import deep_search, quick_search, search, search_again, search_widely
from manylayer.frontier.study import Study
from manylayer.frontier.task import Task
from manylayer.frontier.unit import Unit
from manylayer.frontier.watch import Watch
from manylayer.graph.expression import Expr, parents
from manylayer.tables.column import Kind

CROWDED_SHARE = 0.2
"""Descendants can crowd the parents out of a shortlist. So a search that found nothing is repeated
once this share of its shortlist is out of reach, and one that came close once any of it is."""


class Search(NamedTuple):
    """A concept's best unit without some columns. Most searches bar only a few."""

    barred: frozenset[str]
    quick: bool
    found: Unit
    shortlist: frozenset[str] | None
    """All that it looked at, if that was not everything else."""
    is_sure: bool
    is_close: bool

    def saw(self, columns: Set[str]) -> bool:
        return self.shortlist is None or not self.shortlist.isdisjoint(columns)

    def answers(self, barred: frozenset[str], quick: bool) -> bool:
        """Whether this search makes another needless: it saw as much, and was not led astray."""
        if (self.quick and not quick) or not barred.isdisjoint(self.found.parents):
            return False
        seen = () if self.is_sure else self.shortlist or ()
        allowed = 0 if self.is_close else CROWDED_SHARE * len(seen)
        return self.barred <= barred and len(barred.intersection(seen)) <= allowed


class Errand(NamedTuple):
    name: str
    barred: frozenset[str]
    quick: bool
    begun: Search | None = None
    """An earlier search without the same columns, which this one carries on."""
    helpers: Sequence[Expr] = ()
    """If any, it only tries whether these improve on that search."""


class Briefing(NamedTuple):
    """What may have changed in the study since a worker was given it."""

    suspects: dict[str, Ints]
    watch: Watch

    def run(self, study: Study, errand: Errand) -> tuple[Search, bool]:
        """The search, and whether it was cut short."""
        study.suspects, study.watch = self.suspects, self.watch
        return _searched(study, errand), self.watch.cut_short


def _searched(study: Study, errand: Errand) -> Search:
    name, barred, quick, begun, helpers = errand
    task = Task(study, study.variables[name], study.variables.keys() - barred)
    shortlist = begun.shortlist if begun else task.shortlist()
    task = task.narrowed(shortlist)
    unit = begun.found if begun else quick_search(task)
    searched = {variable.name for variable in task.columns}
    readable = (helper for helper in helpers if task.readable.issuperset(parents(helper)))
    if offered := [helper for helper in readable if not searched.isdisjoint(parents(helper))]:
        unit = search_again(task.with_helpers(offered), unit)
    elif not quick and not helpers:
        unit = deep_search(task, unit)
        is_short_of_sure = is_close(unit, task.target) and not is_sure(unit, task)
        unit = _mended(task, unit) if shortlist and is_short_of_sure and unit.exceptions else unit
    return Search(barred, quick, unit, shortlist, is_sure(unit, task), is_close(unit, task.target))


def _mended(task: Task, unit: Unit) -> Unit:
    """Search again with the columns that tell where a unit errs, and which way.

    A parent of little weight shows only there.
    """
    if any(not task.study.variables[name].has_classes for name in unit.parents):
        unit = search_widely(task, unit)
        if is_sure(unit, task) or not unit.exceptions:
            return unit
    target, expected = task.target, task.scope.evaluate(unit.rule)
    if target.has_classes:
        pairs = target.codes * (len(target.levels) + 1) + np.searchsorted(target.levels, expected)
        errors = task.study.unnamed(np.where(unit.wrong, pairs, np.nan))
    else:
        reach = np.quantile(np.abs(target.values - expected)[unit.wrong], 0.9)
        errors = task.study.unnamed(np.clip(target.values - expected, -reach, reach), Kind.NUMBER)
    leads = task.study.survey.telling(errors, task.readable)
    if {variable.name for variable in task.columns}.issuperset(leads):
        return unit
    other = search(task.narrowed({*unit.parents, *leads}))
    return other if other.beats(unit) else unit

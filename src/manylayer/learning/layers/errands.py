"""One search as an errand that any worker can run, and the record of what it settled."""

from collections.abc import Sequence, Set
from typing import NamedTuple

from manylayer.language.nodes import Expr
from manylayer.learning.arrays import Ints
from manylayer.learning.confidence import is_close, is_sure
from manylayer.learning.search import deep_search, quick_search, search_again
from manylayer.learning.second_look import reconsidered
from manylayer.learning.study import Study
from manylayer.learning.task import Task
from manylayer.learning.unit import Unit
from manylayer.learning.watch import Watch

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
    if helpers:
        unit = search_again(task, helpers, unit)
    elif not quick:
        unit = deep_search(task, unit)
        unit = reconsidered(task, unit) if shortlist else unit
    return Search(barred, quick, unit, shortlist, is_sure(unit, task), is_close(unit, task.target))

"""One search as a job that any worker can run, and the record of what it settled."""

from collections.abc import Collection, Mapping, Sequence, Set
from typing import NamedTuple

from manylayer.language.nodes import Expr, Function
from manylayer.learning.arrays import Ints
from manylayer.learning.score import Candidate
from manylayer.learning.search import deep_search, quick_search, search_with
from manylayer.learning.second_look import reconsider, widen
from manylayer.learning.standing import is_sure
from manylayer.learning.study import Study
from manylayer.learning.task import Task
from manylayer.learning.watch import Watch

CROWDED_SHARE = 0.2
"""Descendants can crowd the parents out of a shortlist. So a search that found no rule is repeated
once this share of its shortlist is out of reach."""


class Search(NamedTuple):
    """What was found for a concept without some columns. Most searches bar only a few."""

    barred: frozenset[str]
    is_quick: bool
    best: Candidate
    rules: list[Candidate]
    shortlist: frozenset[str] | None
    """All that it looked at, if that was not everything else."""
    is_sure: bool

    def saw(self, columns: Set[str]) -> bool:
        return self.shortlist is None or not self.shortlist.isdisjoint(columns)

    def answers(self, barred: frozenset[str], is_quick: bool) -> bool:
        """Whether this search makes another needless: it saw as much, and was not led astray."""
        is_led = self.best.is_rule or self.best.is_approximate
        if is_led and not barred.isdisjoint(self.best.parents):
            return False
        if self.is_quick and not is_quick:
            return False
        seen = () if self.is_sure else self.shortlist or ()
        return self.barred <= barred and len(barred.intersection(seen)) <= CROWDED_SHARE * len(seen)


class Job(NamedTuple):
    name: str
    barred: frozenset[str]
    is_quick: bool
    earlier: Search | None = None
    features: Sequence[Expr] = ()
    """The job only tries whether these, or new functions, improve on the earlier search."""
    is_related: bool = False
    """Another rule shows that the concept follows from the columns that are left."""


def jobs_for(barred: Mapping[str, Collection[str]], *, quick: bool = False) -> list[Job]:
    """A search for each concept, without some columns."""
    return [Job(name, frozenset({name, *columns}), quick) for name, columns in barred.items()]


class Context(NamedTuple):
    """What may have changed in the study since a worker was given it."""

    suspects: dict[str, Ints]
    functions: list[Function]
    watch: Watch

    def run(self, study: Study, job: Job) -> tuple[Search, bool]:
        """The search, and whether it was cut short."""
        study.suspects, study.functions, study.watch = self.suspects, self.functions, self.watch
        return _searched(study, job), self.watch.cut_short


def _searched(study: Study, job: Job) -> Search:
    task = Task(study, study.variables[job.name], study.variables.keys() - job.barred)
    task.is_thrifty &= not job.is_related
    shortlist = job.earlier.shortlist if job.earlier else task.shortlist()
    task = task.within(shortlist)
    if job.earlier:
        task.findings.best = job.earlier.best
        search_with(task, job.features)
    else:
        quick_search(task)
    if not job.is_quick and not job.earlier and len(task.target.levels) > 1:
        if shortlist:
            widen(task)
        deep_search(task)
        if shortlist:
            reconsider(task)
    rules = list(task.findings.rules.values())
    return Search(job.barred, job.is_quick, task.best, rules, shortlist, is_sure(task))

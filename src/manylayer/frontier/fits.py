"""Every search made so far, so that none is repeated and no rule once found is lost."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from manylayer.frontier.cost import rule_bits
from manylayer.frontier.finishing import finished
from manylayer.frontier.search import deep_search, is_sure, quick_search, search_again
from manylayer.frontier.sharing import shared_units
from manylayer.frontier.study import Study
from manylayer.frontier.task import Task
from manylayer.frontier.unit import Unit, judge
from manylayer.graph.concept import Status
from manylayer.graph.expression import Expr, Op, Sum, children, parents, walk

MOST_HELPERS = 64
JOINING = ("*", "/", "and", "or")


class Search(NamedTuple):
    pool: frozenset[str]
    quick: bool
    found: Unit

    def answers(self, pool: frozenset[str], quick: bool) -> bool:
        """Whether this search makes another needless: it saw as much, and was not led astray."""
        return (quick or not self.quick) and self.pool >= pool >= set(self.found.parents)


class Fits:
    def __init__(self, study: Study) -> None:
        self.study = study
        self._units: dict[str, list[Unit]] = defaultdict(list)
        self._searches: dict[str, list[Search]] = defaultdict(list)
        self.given = {
            name: _given(name, rule, study) for name, rule in study.knowledge.rules.items()
        }

    def best(self, name: str, pool: Iterable[str], *, quick: bool = False) -> Unit:
        """The best unit for a concept that reads only these columns."""
        if name in self.given:
            return self.given[name]
        pool = frozenset(pool) - {name}
        if not any(earlier.answers(pool, quick) for earlier in self._searches[name]):
            task = Task(self.study, self.study.variables[name], pool)
            task = task.narrowed(task.shortlist())
            begun = (earlier.found for earlier in self._searches[name] if earlier.pool == pool)
            unit = next(begun, None) or quick_search(task)
            unit = unit if quick else deep_search(task, unit)
            self._searches[name].append(Search(pool, quick, unit))
            self._units[name].append(unit)
        fitting = (unit for unit in self._units[name] if pool.issuperset(unit.parents))
        return reduce(lambda best, unit: unit if unit.beats(best) else best, fitting)

    def judge_again(self, forget: Iterable[str]) -> None:
        """Score every unit anew, now that the study's suspects have changed."""
        for name, units in self._units.items():
            task = Task(self.study, self.study.variables[name], ())
            units[:] = [
                unit if unit.status is Status.EXACT else finished(task.judge(unit.rule), task)
                for unit in units
            ]
        for name in set(forget) - self.given.keys():
            self._searches[name].clear()

    def share_rules(self) -> None:
        """Offer each concept the rules that its siblings follow."""
        own = {name: self.best(name, self.study.variables) for name in [*self._units, *self.given]}
        for name, unit in list(shared_units(own, self.study)):
            if name not in self.given:
                self._units[name].append(unit)

    def share_helpers(self, rules: Iterable[Expr]) -> None:
        """Offer what these rules have invented to every concept whose own rule is not yet sure."""
        study = self.study
        parts = dict.fromkeys(part for rule in rules for part in _helpers(rule))
        study.invented = list(parts)[:MOST_HELPERS]
        for done, (name, searches) in enumerate(self._searches.items() if parts else ()):
            study.watch.report("Sharing helpers", done, len(self._searches))
            target = study.variables[name]
            if searches and not is_sure(searches[-1].found, target):
                task = Task(study, target, searches[-1].pool)
                if offered := [p for p in study.invented if task.readable.issuperset(parents(p))]:
                    task = task.narrowed(task.shortlist())
                    unit = search_again(task.with_helpers(offered), searches[-1].found)
                    self._units[name].append(unit)


def _given(name: str, rule: Expr, study: Study) -> Unit:
    """A given rule takes its place among the layers whether or not it holds."""
    unit = judge(rule, study.variables[name], study, price=0.0)
    if unit.is_rule or not unit.exceptions:
        return replace(
            unit,
            status=Status.NEAR if unit.exceptions else Status.EXACT,
            written=rule_bits(rule, study),
        )
    return replace(unit, status=Status.NEAR, is_approximate=True, wrong=np.zeros_like(unit.wrong))


def _helpers(rule: Expr) -> Iterable[Expr]:
    """The sums, products and compound conditions inside a rule that join two or three columns."""
    return (
        node
        for child in children(rule)
        for node in walk(child)
        if 1 < len(parents(node)) <= 3
        and (isinstance(node, Sum) or (isinstance(node, Op) and node.operator in JOINING))
    )

"""Every search made so far, so that none is repeated and no rule once found is lost."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from dataclasses import replace
from functools import reduce

import numpy as np

from manylayer.language.nodes import Expr, Op, Sum, children, parents, walk
from manylayer.learning.confidence import is_close, is_crisp, is_patchwork
from manylayer.learning.cost import rule_bits
from manylayer.learning.finishing import finished
from manylayer.learning.layers.errands import Briefing, Errand, Search
from manylayer.learning.layers.sharing import shared_units
from manylayer.learning.study import Study
from manylayer.learning.task import Task
from manylayer.learning.unit import Unit, judge
from manylayer.model.concept import Status
from manylayer.parallel import Shared, Workers

SLOW_CHANCES, FEW_COLUMNS = 2, 6
"""How often a concept that is far from a rule gets the slow search of more than a few columns."""

MOST_HELPERS = 64
JOINING = ("*", "/", "and", "or")


class Fits:
    """The searches go to the workers, and every choice among their results is made here."""

    def __init__(self, shared: Shared[Study], workers: Workers, study: Study) -> None:
        """`shared` is the part of the study that searches may read."""
        self._shared, self._workers, self.study = shared, workers, study
        self._units: dict[str, list[Unit]] = defaultdict(list)
        self._searches: dict[str, list[Search]] = defaultdict(list)
        self._slow = Counter[str]()
        self._guessed: set[str] = set()
        """Concepts that follow no rule, whatever they may read."""
        self.given = {
            name: _given(name, rule, study) for name, rule in study.knowledge.rules.items()
        }

    def wishes(self, names: Iterable[str], *, quick: bool = False) -> dict[str, Unit]:
        """Each concept's best unit given every other column."""
        unbarred = dict.fromkeys(names, ())
        self._guessed.clear()
        found = self.each_without(unbarred, "Finding rules", quick=quick)
        self._guessed.update(name for name, unit in found.items() if not unit.is_rule)
        return {name: self._believed(name, unit) for name, unit in found.items()}

    def within(self, name: str, pool: Iterable[str], *, quick: bool = False) -> Unit:
        """The best unit for a concept that reads only these columns."""
        return self.without(name, self.study.variables.keys() - set(pool), quick=quick)

    def without(self, name: str, barred: Collection[str], *, quick: bool = False) -> Unit:
        """The best unit for a concept that reads none of these columns."""
        return self.each_without({name: barred}, quick=quick)[name]

    def each_without(
        self, barred: Mapping[str, Collection[str]], stage: str = "", *, quick: bool = False
    ) -> dict[str, Unit]:
        """The same for several concepts, which the workers search for side by side."""
        asked = {name: frozenset({name, *columns}) for name, columns in barred.items()}
        errands = []
        for name, columns in asked.items():
            earlier, hasty = self._searches[name], quick or self._is_spent(name, columns)
            if name not in self.given and not any(one.answers(columns, hasty) for one in earlier):
                begun = next((one for one in earlier if one.barred == columns), None)
                errands.append(Errand(name, columns, hasty, begun))
        for errand, search in zip(errands, self._run(errands, stage), strict=True):
            self._searches[errand.name].append(search)
            self._slow[errand.name] += not errand.quick and not self._leaves_few(errand.barred)
        return {name: self.found(name, columns) for name, columns in asked.items()}

    def found(self, name: str, barred: Set[str]) -> Unit:
        """The best unit found so far that reads none of these columns. There must be one."""
        if name in self.given:
            return self.given[name]
        fitting = (unit for unit in self._units[name] if barred.isdisjoint(unit.parents))
        believed = (self._believed(name, unit) for unit in fitting)
        return reduce(lambda best, unit: unit if unit.beats(best) else best, believed)

    def crisp_rules(self, name: str) -> list[Unit]:
        """Those found so far for a concept, one for each set of parents, the cheapest first."""
        crisp = (unit for unit in self._units[name] if is_crisp(unit, self.study.variables[name]))
        cheapest: dict[frozenset[str], Unit] = {}
        for unit in sorted(crisp, key=lambda unit: unit.bits):
            cheapest.setdefault(frozenset(unit.parents), unit)
        return [] if name in self.given else list(cheapest.values())

    def judge_again(self) -> None:
        """Score every unit anew for the study's suspects, and forget where they may have misled."""
        for name, units in self._units.items():
            task = Task(self.study, self.study.variables[name], ())
            units[:] = [
                unit if unit.status is Status.EXACT else finished(task.judge(unit.rule), task)
                for unit in units
            ]
        suspects = self.study.suspects.keys()
        for name in suspects:
            others = suspects - {name}
            self._searches[name] = [one for one in self._searches[name] if not one.saw(others)]

    def share_rules(self, names: Iterable[str]) -> None:
        """Offer each concept the rules that its siblings follow."""
        own = self.wishes(names)
        for name, unit in list(shared_units(own, self.study)):
            self._units[name].append(unit)

    def share_helpers(self, rules: Iterable[Expr]) -> None:
        """Offer what these rules have invented to every concept whose own rule is not yet sure."""
        parts = dict.fromkeys(part for rule in rules for part in _helpers(rule))
        self.study.invented = list(parts)[:MOST_HELPERS]
        searched = self._shared.value.variables.keys()
        helpers = [helper for helper in self.study.invented if searched >= set(parents(helper))]
        errands = [
            Errand(name, last.barred, last.quick, last, helpers)
            for name, last in ((name, own[-1]) for name, own in self._searches.items() if own)
            if helpers and not last.is_sure
        ]
        self._run(errands, "Sharing helpers")

    def _run(self, errands: Sequence[Errand], stage: str) -> list[Search]:
        """Do the searches, and keep the units that they find."""
        watch, searches = self.study.watch, list[Search]()
        briefing = Briefing(self.study.suspects, watch)
        done = self._workers.map(briefing.run, self._shared, errands) if errands else ()
        for errand, (search, cut_short) in zip(errands, done, strict=True):
            if stage:
                watch.report(stage, len(searches), len(errands))
            watch.cut_short |= cut_short
            self._units[errand.name].append(search.found)
            searches.append(search)
        return searches

    def _believed(self, name: str, unit: Unit) -> Unit:
        """A near rule that will not be kept is no rule, so it need not be put in order."""
        if unit.status is not Status.NEAR or name in self.given:
            return unit
        target, errors = self.study.variables[name], unit.exceptions / unit.rows
        on_estimates = not self._guessed.isdisjoint(unit.parents)
        if is_patchwork(unit, target, errors, on_estimates=on_estimates) or (
            self.study.is_exploratory and self._lacks_a_term(name, unit)
        ):
            return replace(unit, status=Status.STATISTICAL)
        return unit

    def _lacks_a_term(self, name: str, unit: Unit) -> bool:
        """Whether a sum's exceptions are only the rows where one more term is not zero."""
        exact = (other.rule for other in self._units[name] if other.status is Status.EXACT)
        return isinstance(unit.rule, Sum) and any(
            isinstance(rule, Sum) and set(rule.terms) > set(unit.rule.terms) for rule in exact
        )

    def _is_spent(self, name: str, barred: frozenset[str]) -> bool:
        """Whether slow searches of many columns have had their chances to come near a rule."""
        target = self.study.variables[name]
        if self._slow[name] < SLOW_CHANCES or self._leaves_few(barred):
            return False
        return not any(is_crisp(u, target) or is_close(u, target) for u in self._units[name])

    def _leaves_few(self, barred: frozenset[str]) -> bool:
        return len(self.study.variables) - len(barred) <= FEW_COLUMNS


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

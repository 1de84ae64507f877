"""Every search made so far, so that none is repeated and no rule once found is lost."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from dataclasses import replace
from functools import reduce

import numpy as np

from manylayer.language.nodes import Expr, Op, Sum, children, parents, walk
from manylayer.learning.cost import rule_bits
from manylayer.learning.layers.families import followers, invented_functions, totals
from manylayer.learning.layers.inversion import flattenings, inversions
from manylayer.learning.layers.jobs import Context, Job, Search
from manylayer.learning.score import Candidate, judge
from manylayer.learning.search import offer
from manylayer.learning.study import Study, first_rows
from manylayer.learning.task import Task
from manylayer.learning.validation import FEW_EXCEPTIONS
from manylayer.model.concept import Status
from manylayer.parallel import Shared, Workers

MOST_FAILURES = 2
"""After so many deep searches that found no rule, a concept gets only quick ones."""

GIVEN_EXCEPTIONS = 0.1
"""A rule that the user wrote is called near if it errs on at most this share of rows."""

DETOUR_FACTOR = 1.6
"""A sum that corrects another sum, term by term, gives way to a direct one this much longer."""

MOST_TURNED = 5
"""Of the columns in a formula."""

MOST_FEATURES = 64
JOINING = ("*", "/", "and", "or")


class Searches:
    """The searches go to the workers, and every choice among their results is made here."""

    def __init__(self, shared: Shared[Study], workers: Workers, study: Study) -> None:
        """`shared` is the part of the study that searches may read."""
        self._shared, self._workers, self.study = shared, workers, study
        self._done: dict[str, list[Search]] = defaultdict(list)
        self._rules: dict[str, dict[frozenset[str], Candidate]] = defaultdict(dict)
        self._failures = Counter[str]()
        self._inverted: set[tuple[str, Expr]] = set()
        self._turned = set[frozenset[str]]()
        self.clusters = set[frozenset[str]]()
        """The sets of concepts whose rules have been found to wait on each other."""
        self.given = {n: _given(n, rule, study) for n, rule in study.knowledge.rules.items()}

    def run(self, asked: Iterable[Job], stage: str) -> bool:
        """Do those of the searches that no earlier one answers. Tells whether there were any."""
        fresh = []
        for name, barred, is_quick, *_ in asked:
            barred |= self.study.knowledge.resting_on(barred)
            is_quick |= self._failures[name] >= MOST_FAILURES
            is_known = any(one.answers(barred, is_quick) for one in self._done[name])
            if name not in self.given and not is_known:
                fresh.append(Job(name, barred, is_quick))
        jobs = list({job[:3]: job for job in fresh}.values())
        for job, search in zip(jobs, self._run(jobs, stage), strict=True):
            self._done[job.name].append(search)
            self._failures[job.name] += not (job.is_quick or search.best.is_rule)
        return bool(jobs)

    def rules(self, name: str) -> list[Candidate]:
        """A concept's valid rules, one for each set of parents, the cheapest first."""
        if name in self.given:
            return [self.given[name]]
        exact = [reads for reads, one in self._rules[name].items() if not one.exceptions]
        rough = [one.best.bits for one in self._done[name] if one.best.is_approximate]
        # No near rule is believed while an approximation does better.
        most = min(rough, default=np.inf)
        own = (
            one
            for reads, one in self._rules[name].items()
            # Nor one whose exceptions are a term that it lacks.
            if not one.exceptions or (one.bits <= most and not any(reads < more for more in exact))
        )
        return sorted(own, key=lambda one: one.bits)

    def closest(self, name: str, barred: Set[str] = frozenset()) -> Candidate:
        """The best candidate so far that reads none of these columns, be it only a constant."""
        hidden = self.study.knowledge.hidden.keys()
        found = [*self.rules(name), *(one.best for one in self._done[name] if not one.best.is_rule)]
        fitting = [
            one for one in found if barred.isdisjoint(self.study.knowledge.needs(one.parents))
        ]
        fitting = [one for one in fitting if one.is_rule or not hidden & {*one.parents}]
        constant = [] if fitting else [Task(self.study, self.study.variables[name], ()).best]
        return reduce(lambda best, one: one if one.beats(best) else best, fitting + constant)

    def judge_again(self) -> None:
        """Score every near rule anew for the study's suspects, and forget where they misled."""
        for name, rules in self._rules.items():
            for reads, old in rules.items():
                if old.exceptions or old.rounding:
                    new = judge(old.rule, self.study.variables[name], self.study, old.written)
                    rules[reads] = new if new.is_rule and new.bits < old.bits else old
        suspects = self.study.suspects.keys()
        for name, done in self._done.items():
            others = suspects - {name}
            # A candidate that errs where the suspects lie may have lost to them.
            is_many = (
                len(self.study.suspects.get(name, ())) > FEW_EXCEPTIONS * self.study.scope.rows
            )
            is_touched = is_many or any(one.best.is_approximate for one in done)
            done[:] = [one for one in done if not (is_touched and others and one.saw(others))]

    def invert(self, chosen: Mapping[str, Candidate], names: Collection[str]) -> bool:
        """Offer each concept these others' rules, solved for it. Tells whether any was new."""
        before = [*(one for rules in self._rules.values() for one in rules.values())]
        others = {name: one.rule for name, one in chosen.items()}
        for name, candidate in chosen.items():
            if name in self.given or (name, candidate.rule) in self._inverted:
                continue
            self._inverted.add((name, candidate.rule))
            for parent, rule in inversions(name, candidate.rule):
                known = self._rules[parent].get(frozenset(parents(rule)))
                is_new = not known or known.bits > candidate.bits - 1
                if is_new and parent in names and parent not in self.given:
                    self._keep(parent, self._judged(parent, rule))
            for flat in (self._judged(name, rule) for rule in flattenings(candidate.rule, others)):
                if flat.is_rule and flat.bits < DETOUR_FACTOR * candidate.bits:
                    self._keep(name, replace(flat, bits=min(flat.bits, candidate.bits - 1)))
        return before != [one for rules in self._rules.values() for one in rules.values()]

    def turn(self, chosen: Mapping[str, Candidate], names: Collection[str]) -> bool:
        """Search hard for the last column of each formula that algebra cannot solve for it.

        Tells whether there was any. Such a formula may be the inverse of the one that was written.
        """
        study, jobs = self.study, []
        for name, candidate in chosen.items():
            relation = frozenset({name, *candidate.parents})
            *_, last = columns = study.in_order(relation)
            is_formula = len(relation) <= MOST_TURNED and all(v.is_number for v in columns)
            is_open = last.name in names and last.name not in chosen and not last.has_classes
            is_new = relation - {last.name} not in self._rules[last.name]
            if is_formula and is_open and is_new and relation not in self._turned:
                self._turned.add(relation)
                barred = frozenset({last.name, *(study.variables.keys() - relation)})
                kinds, whole = (
                    first_rows(own, study.scope.rows) for own in (columns[:-1], columns)
                )
                is_function = whole.sum() <= (1 + FEW_EXCEPTIONS) * kinds.sum()
                jobs += [Job(last.name, barred, False, is_related=True)] * bool(is_function)
        return bool(self._run(jobs, "Finding layers"))

    def share_rules(self, names: Collection[str]) -> None:
        """Offer each concept the others' functions and their families, until nothing is gained."""
        before: dict[str, Candidate] = {}
        while (own := {name: self.closest(name) for name in names}) != before:
            for name, candidate in list(followers(own, self.study)):
                self._keep(name, candidate)
            before = own
        for name, candidate in list(totals(own, self.study)):
            self._keep(name, candidate)

    def share_features(self, rules: Collection[Expr]) -> None:
        """Offer what these rules have invented to every concept whose own rule is not yet sure."""
        parts = dict.fromkeys(part for rule in rules for part in _features(rule))
        self.study.invented = list(parts)[:MOST_FEATURES]
        self.study.functions = invented_functions(rules)
        searched = self._shared.value.variables.keys()
        features = [one for one in self.study.invented if searched >= set(parents(one))]
        is_new = features or self.study.functions
        latest = ((name, own[-1]) for name, own in self._done.items() if own and is_new)
        jobs = [
            Job(n, one.barred, one.is_quick, one, features) for n, one in latest if not one.is_sure
        ]
        self._run(jobs, "Finding rules")

    def _run(self, jobs: Sequence[Job], stage: str) -> list[Search]:
        """Do the searches, and keep the rules that they find."""
        watch, searches = self.study.watch, list[Search]()
        context = Context(self.study.suspects, self.study.functions, watch)
        done = self._workers.map(context.run, self._shared, jobs) if jobs else ()
        for job, (search, cut_short) in zip(jobs, done, strict=True):
            watch.report(stage, len(searches), len(jobs))
            watch.cut_short |= cut_short
            for candidate in (*search.rules, search.best):
                self._keep(job.name, candidate)
            searches.append(search)
        return searches

    def _judged(self, name: str, rule: Expr) -> Candidate:
        target = self.study.variables[name]
        task = Task(self.study, target, self.study.variables.keys() - {name})
        offer([rule] * target.is_number, task)
        return task.best

    def _keep(self, name: str, candidate: Candidate) -> None:
        rules, reads = self._rules[name], frozenset(candidate.parents)
        if candidate.is_rule and (reads not in rules or candidate.bits < rules[reads].bits):
            rules[reads] = candidate


def _given(name: str, rule: Expr, study: Study) -> Candidate:
    """A given rule takes its place among the layers whether or not it holds."""
    found = judge(rule, study.variables[name], study, price=0.0)
    if found.exceptions <= GIVEN_EXCEPTIONS * found.rows:
        status = Status.NEAR if found.exceptions else Status.EXACT
        return replace(found, status=status, written=rule_bits(rule, study))
    return replace(found, status=Status.NEAR, is_approximate=True, wrong=np.zeros_like(found.wrong))


def _features(rule: Expr) -> Iterable[Expr]:
    """The sums, products and compound conditions inside a rule that join two or three columns."""
    return (
        node
        for child in children(rule)
        for node in walk(child)
        if 1 < len(parents(node)) <= 3
        and (isinstance(node, Sum) or (isinstance(node, Op) and node.operator in JOINING))
    )

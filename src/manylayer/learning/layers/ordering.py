"""Find the layers: the arrangement of rules that describes the whole table in the fewest bits.

Each concept is first searched with every other column in reach. Those rules may wait on each other,
as `a = b + c` and `b = a - c` do. So the best arrangement of the known rules is chosen, whoever
loses by it is searched again without its descendants, and so on until nothing new turns up.
"""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from graphlib import TopologicalSorter
from itertools import starmap
from operator import itemgetter

import numpy as np

from manylayer.language.nodes import Op, Sum, parents
from manylayer.learning.algebra import Factors
from manylayer.learning.completion import PRINTING_DECIMALS
from manylayer.learning.layers.acyclic import ParentSet, best_acyclic
from manylayer.learning.layers.jobs import Job, jobs_for
from manylayer.learning.layers.searches import Searches
from manylayer.learning.numbers import number_bits
from manylayer.learning.score import PLAIN_BITS, ROW_BITS, Candidate, is_proven, unexplained_bits
from manylayer.learning.study import Study
from manylayer.learning.variable import Variable
from manylayer.model.concept import Status
from manylayer.tables.column import Kind

MOST_ROUNDS = 40

GIVEN_BITS = 1e7
"""The gain that keeps a rule which the user wrote."""

HABITS = ((0.5, 3.0), (0.12, 1.0), (0.01, 1.0))
"""How often a table's rules may read a column to their right, each with the bits that say so.
Most tables run from left to right, and the rules that can go only one way tell which this is."""

FEW_VALUES, FEW_BITS = 16, 3.6
"""Of a column that is more like an input than a result: its values, and its bits for each row."""

LEAST_GAIN, PART_BITS = 14.0, 2.5

MOST_ROWS = 0.9
"""A rule that covers less than this of what another does saves nothing on the rest."""

TIE_BITS = 2.0
"""An arrangement that costs so little more than the best is as likely."""

DERIVED_BITS = 150.0
"""What a column that was not asked for would save by a rule of its own."""

RESULT_BITS = 3.0
RESULT = re.compile(r"(?i)tot|sum|net|profit|margin|balance|diff|remain|avail|avg|average|mean|%")
"""Words in the names of computed columns. They only break near ties."""


def arrange(searches: Searches, targets: Collection[str]) -> dict[str, Candidate]:
    """The best candidate for each target. Those that are rules form no cycle."""
    study = searches.study
    names = [name for name in study.variables if name in targets]
    if study.watch.seconds < math.inf:  # so that the limit leaves no concept untried
        searches.run(jobs_for(dict.fromkeys(names, ()), quick=True), "Finding rules")
    searches.run(jobs_for(dict.fromkeys(names, ())), "Finding rules")
    best = (rules[0] for rules in map(searches.rules, names) if rules)
    searches.share_features([one.rule for one in best if not one.exceptions])
    chosen = _settled(searches, names)
    near = {n: np.flatnonzero(one.wrong) for n, one in chosen.items() if one.status is Status.NEAR}
    if near and len(names) > 1:
        # A wrong cell breaks its children's rules too, which makes flattened rules look better
        # than they are. So arrange once more, without holding those cells against anyone.
        study.suspects = near
        searches.judge_again()
        chosen = _settled(searches, names)
    below = descendants(chosen, names, searches.study)
    return {name: chosen.get(name) or searches.closest(name, below[name]) for name in names}


def descendants(
    chosen: Mapping[str, Candidate], names: Sequence[str], study: Study
) -> dict[str, set[str]]:
    """For each column, the concepts that read it, directly or not."""
    below: dict[str, set[str]] = defaultdict(set, {name: set() for name in names})
    needs = {name: study.knowledge.needs(one.parents) for name, one in chosen.items()}
    order = TopologicalSorter(needs).static_order()
    for name in reversed(list(order)):
        for parent in needs.get(name, ()):
            below[parent] |= below[name] | {name}
    return below


def input_bits(variable: Variable) -> float:
    """How unlike an input a column is. Arithmetic adds digits, so inputs have few."""
    bits = variable.whole_bits - variable.grain_bits * len(variable.levels)
    digits = max(bits, 0) / max(variable.size, 1)
    if variable.field.is_temporal:  # whose many values are those of the calendar and the clock
        return min(digits, ROW_BITS)
    return digits + min(variable.field.decimals, 6)


def _settled(searches: Searches, names: Sequence[str]) -> dict[str, Candidate]:
    if searches.study.knowledge.share:
        searches.share_rules(names)
    for _ in range(MOST_ROUNDS):
        chosen = _arranged(searches, names)
        if searches.invert(chosen, names):
            chosen = _arranged(searches, names)
        ran = (searches.run(jobs, "Finding layers") for jobs in _asked(searches, chosen, names))
        if not (any(ran) or (searches.study.is_exploratory and searches.turn(chosen, names))):
            return chosen
    return _arranged(searches, names)


def _asked(
    searches: Searches, chosen: Mapping[str, Candidate], names: Sequence[str]
) -> Iterator[list[Job]]:
    """The searches that might better an arrangement, in batches, the most promising first.

    A search that fails is dear, so both sides of a cycle get a quick one before either a deep one.
    """
    study = searches.study
    below = descendants(chosen, names, study)
    rivals = _rivals(searches, chosen, below, -TIE_BITS)
    if not study.is_exploratory:
        some = _in_the_way(searches, below, names)
        yield [*jobs_for(some, quick=True), *jobs_for(rivals, quick=True)]
        yield jobs_for({name: own for name, own in some.items() if name in chosen})
        yield jobs_for(some)
        yield jobs_for(_rivals(searches, chosen, below, PLAIN_BITS))
    yield jobs_for({name: below[name] for name in names})
    yield jobs_for(rivals, quick=True)
    yield jobs_for(rightwards := _rightwards(study, chosen, names), quick=True)
    # A long rule may be a short one, turned inside out.
    long = [name for name, one in chosen.items() if one.written > 1.5 * PLAIN_BITS]
    yield jobs_for({name: rightwards[name] for name in long if name in rightwards})


def _arranged(searches: Searches, names: Sequence[str]) -> dict[str, Candidate]:
    """The best arrangement of the known rules, whichever way the table runs."""
    study, rules = searches.study, {name: searches.rules(name) for name in names}
    gains = {name: _gains(study.variables[name], rules[name], searches, rules) for name in names}
    backward = {n: [_is_backward(n, one, study) for one in rules[n]] for n in names}

    def options(share: float) -> dict[str, list[ParentSet]]:
        def option(rule: Candidate, gain: float, is_backward: bool) -> ParentSet:
            bits = math.log2(share if is_backward else 1 - share)
            return ParentSet(study.knowledge.needs(rule.parents), gain + bits)

        return {name: [*map(option, rules[name], gains[name], backward[name])] for name in names}

    def best(share: float, habit_bits: float) -> tuple[float, dict[str, int]]:
        chosen = best_acyclic(own := options(share), searches.clusters)
        return sum(own[name][at].gain for name, at in chosen.items()) - habit_bits, chosen

    def backward_rules() -> int:
        return sum(backward[name][at] for name, at in chosen.items())

    total, chosen = best(*HABITS[0])
    if 0 < backward_rules() <= len(chosen) / 2 + 4:
        _, chosen = max((total, chosen), *starmap(best, HABITS[1:]), key=itemgetter(0))
    # The more rules run from left to right, the more a column's place can be trusted.
    own = options(min((backward_rules() + 0.5) / max(len(chosen), 1) ** 2, 0.5))
    return {
        name: replace(rules[name][chosen[name]], reversible=_reversible(name, own, chosen))
        for name in names
        if name in chosen
    }


def _reversible(
    name: str, options: Mapping[str, Sequence[ParentSet]], chosen: Mapping[str, int]
) -> tuple[str, ...]:
    """The inputs that might as well be computed from a concept as it from them."""
    reads, gain = options[name][chosen[name]]
    return tuple(
        parent
        for parent in reads
        if parent not in chosen
        for other in options.get(parent, ())
        if {parent, *other.parents} == {name, *reads} and other.gain > gain - TIE_BITS
    )


def _gains(
    target: Variable, rules: list[Candidate], searches: Searches, names: Collection[str]
) -> list[float]:
    """What each of a concept's rules saves over leaving it as an input."""
    if target.name in searches.given:
        return [GIVEN_BITS]
    most, known = max((one.rows for one in rules), default=0), max(target.size, 1)
    # Among quantities, a short table's few repeated values say nothing about direction.
    is_quantity = target.is_number and target.whole_bits > FEW_BITS * known
    is_quantity &= not (target.field.is_temporal and target.has_classes)
    whole = ROW_BITS * known if is_quantity else unexplained_bits(target)
    reach = min((most + len(searches.study.suspects.get(target.name, ()))) / known, 1)
    costs = [
        one.bits
        + _unlikely_bits(target, one, searches.study)
        + whole * (most - one.rows) / known * (one.rows < MOST_ROWS * most)
        for one in rules
    ]
    worth = whole * reach + input_bits(target) + RESULT_BITS * bool(RESULT.search(target.name))
    # A valid rule is better than none, even if the cap on a cell's bits hides its saving.
    worth = max(worth, min(costs, default=0) + LEAST_GAIN)
    worths = (max(worth, _joined_bits(target, one, searches)) for one in rules)
    gains = [own - cost for own, cost in zip(worths, costs, strict=True)]
    if not target.has_classes and any(not one.exceptions for one in rules):
        # The cap on a cell's bits hides how much it takes to give an exception's very value.
        misses = (min(ROW_BITS * one.exceptions, PLAIN_BITS / 2) for one in rules)
        gains = [gain - min(gain / 2, miss) for gain, miss in zip(gains, misses, strict=True)]
    return [
        min(gain, TIE_BITS)
        if _reads_its_total(target, one, searches) or _divides_evenly(target, one, names)
        else gain - min(gain / 2, DERIVED_BITS) * _may_read_a_result(target, one, searches, names)
        for gain, one in zip(gains, rules, strict=True)
    ]


def _joined_bits(target: Variable, rule: Candidate, searches: Searches) -> float:
    """A text that joins columns on its left saves as much as cutting them out of it again would."""
    study, is_join = searches.study, isinstance(rule.rule, Op) and rule.rule.operator == "concat"
    if not is_join or _is_backward(target.name, rule, study):
        return 0.0
    return sum(
        ROW_BITS * part.size + input_bits(part)
        for part in study.in_order(rule.parents)
        if any(one.parents == (target.name,) for one in searches.rules(part.name))
    )


def _reads_its_total(target: Variable, rule: Candidate, searches: Searches) -> bool:
    """Whether a rule guesses a part from a total that holds it, which could turn that round."""
    if not target.has_classes or not target.is_number or isinstance(rule.rule, Sum):
        return False
    totals = (one.rule for parent in rule.parents for one in searches.rules(parent))
    return any(
        (1, target.ref) in total.terms and all(term.weight > 0 for term in total.terms)
        for total in totals
        if isinstance(total, Sum)
    )


def _divides_evenly(target: Variable, rule: Candidate, names: Collection[str]) -> bool:
    """Whether a quotient always comes out short, as it does only if the dividend was a product."""
    is_short = target.field.kind is Kind.NUMBER and target.field.decimals < PRINTING_DECIMALS
    can_turn = any(name in names for name in rule.parents) and not rule.rounding
    return is_short and can_turn and any(map(parents, Factors.of(rule.rule).below))


def _unlikely_bits(target: Variable, rule: Candidate, study: Study) -> float:
    """What speaks against a rule that holds as well the other way round."""
    # A result is seldom there without what it is made from.
    blank = (~study.variables[n].known for n in rule.parents if n not in study.knowledge.hidden)
    if orphans := target.size - rule.rows:
        orphans = min(orphans, (target.known & np.any([*blank], axis=0)).sum())
    odd = _remainder_bits(target, rule, study) + _naming_bits(target, rule, study)
    return odd + min(orphans / 2, LEAST_GAIN)


def _naming_bits(target: Variable, rule: Candidate, study: Study) -> float:
    """Where each label has one amount, that is looked up by the label, unless it is a code."""
    [parent, *others] = study.in_order(rule.parents) or [target]
    if others or not target.field.is_textual or parent.field.kind is not Kind.NUMBER:
        return 0.0
    common = parent.levels[parent.counts > 1]
    is_code = not parent.field.decimals and np.ptp(parent.levels) < 2 * len(parent.levels)
    is_paired = len(common) <= len(target.levels) <= FEW_VALUES and parent.repeats
    return sum(map(number_bits, common.tolist())) + LEAST_GAIN if is_paired and not is_code else 0.0


def _remainder_bits(target: Variable, rule: Candidate, study: Study) -> float:
    """A small remainder that is never negative is more likely one of the whole's parts."""
    terms = rule.rule.terms if isinstance(rule.rule, Sum) else ()
    added = [of for weight, of in terms if weight > 0]
    if len(added) != 1 or target.levels[0] < 0 or target.field.kind is not Kind.NUMBER:
        return 0.0
    share = np.nanmedian(target.values / study.scope.evaluate(added[0]))
    is_amount = all(study.variables[name].field.kind is Kind.NUMBER for name in rule.parents)
    return PART_BITS * is_amount * (len(terms) - 1) * float(np.clip(np.nan_to_num(1 - share), 0, 1))


def _may_read_a_result(
    target: Variable, rule: Candidate, searches: Searches, names: Collection[str]
) -> bool:
    """Whether a parent that is no target looks computed, and so perhaps from this very concept."""
    study = searches.study
    place, digits = study.positions[target.name], input_bits(target) - 1
    later = (study.variables[n] for n in rule.parents if study.positions[n] > place)
    return any(one.name not in names and input_bits(one) > max(digits, 20) for one in later)


def _in_the_way(
    searches: Searches, below: Mapping[str, set[str]], names: Sequence[str]
) -> dict[str, set[str]]:
    """For each concept, the descendants that its known rules read.

    Any other may be a parent that is still the wrong way round, so it is not barred at first.
    """
    read = {name: {p for one in searches.rules(name) for p in one.parents} for name in names}
    return {name: below[name] & read[name] for name in names}


def _rivals(
    searches: Searches, chosen: Mapping[str, Candidate], below: Mapping[str, set[str]], loss: float
) -> dict[str, set[str]]:
    """The descendants that cost a concept more than `loss` bits, each with what to do without.

    A whole chain of relations may be the wrong way round, and only its end have another rule.
    In a wide table that is looked into only for a concept that is left with no proven rule.
    """
    study, asked = searches.study, defaultdict[str, set[str]](set)

    def turnable(name: str) -> Iterator[str]:
        for one in searches.rules(name):
            for child in below[name].intersection(one.parents):
                if {child, *chosen[child].parents} == {name, *one.parents}:
                    yield child

    for name in list(below):
        if study.is_wide and name in chosen and is_proven(chosen[name], study.variables[name]):
            continue
        most = chosen[name].bits - loss if name in chosen else math.inf
        better = (one for one in searches.rules(name) if one.bits < most)
        blocking = below[name].intersection(parent for one in better for parent in one.parents)
        chain = sorted(child for child in blocking if name in chosen[child].parents)
        for child in chain:
            asked[child] |= below[name]
        for child in chain:
            chain += sorted({*turnable(child)} - {*chain})
        for child in chain:
            asked[child] |= {name, *chain}
    return {name: asked[name] for name in chosen if name in asked}


def _rightwards(
    study: Study, chosen: Mapping[str, Candidate], names: Sequence[str]
) -> dict[str, list[str]]:
    """If few rules read to their right: those concepts and parents, each with all that is there."""
    backward = [name for name, one in chosen.items() if _is_backward(name, one, study)]
    if len(backward) > len(chosen) / 2 + 4:
        return {}
    order = list(study.variables)
    involved = {one for name in backward for one in (name, *chosen[name].parents)}
    return {name: order[study.positions[name] :] for name in names if name in involved}


def _is_backward(name: str, candidate: Candidate, study: Study) -> bool:
    needs, place = study.knowledge.needs(candidate.parents), study.positions[name]
    return any(study.positions.get(parent, -1) > place for parent in needs)

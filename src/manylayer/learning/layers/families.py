"""Families: concepts whose rules are one function of different columns, whatever their names.

Three true rows of one edge prove nothing. But if 24 other concepts are `x and not y`, it has only
to name its two columns. And a later rule may read the whole family for the price of one name.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

import numpy as np

from manylayer.language.functions import abstracted, calls, inlined, is_row_local
from manylayer.language.nodes import Expr, Function, Ref, op, parents, weighted
from manylayer.language.types import TYPES
from manylayer.learning.arrays import Floats, highest
from manylayer.learning.features.binding import Arguments
from manylayer.learning.features.counts import mended
from manylayer.learning.features.screen import Screen
from manylayer.learning.score import Candidate, is_proven, judge
from manylayer.learning.search import offer, search_with
from manylayer.learning.simplify import simplified
from manylayer.learning.solvers.bands.segments import MOST_BANDS
from manylayer.learning.solvers.threshold.weighted import fit_totals
from manylayer.learning.study import Study
from manylayer.learning.task import Task
from manylayer.learning.validation import validated
from manylayer.learning.variable import Variable

Families = dict[Function, dict[str, Candidate]]
"""For each function, its members and their rules."""

LEAST_TOTALLED = 3
MOST_FAMILIES = 8
MOST_PARAMETERS = 8

WORK, EXPLORED_WORK = 1_000_000, 100_000
"""The values of one function that are computed for one concept."""

ROWS, FEW_ROWS = 128, 32
LEAST_AGREEMENT = 0.9
KEPT = 3


def families(rules: Mapping[str, Candidate], study: Study) -> Families:
    """The concepts with exact rules, by function, the largest families first."""
    found: Families = defaultdict(dict)
    for name, one in rules.items():
        is_general = 0 < len(one.parents) <= MOST_PARAMETERS and not isinstance(one.rule, Ref)
        is_local = is_row_local(one.rule) and study.knowledge.hidden.keys().isdisjoint(one.parents)
        if one.is_rule and not one.exceptions and is_general and is_local:
            call = abstracted(one.rule)
            takes = tuple(TYPES[study.fields[column].kind] for column in parents(call))
            found[replace(call.function, takes=takes)][name] = one
    return dict(sorted(found.items(), key=lambda pair: -len(pair[1])))


def invented_functions(rules: Collection[Expr]) -> list[Function]:
    """The functions that were made for these rules, named so that others pay only for the name."""
    made = dict.fromkeys(c.function for rule in rules for c in calls(rule) if not c.function.name)
    return [replace(function, name=f"f{k}") for k, function in enumerate(made, start=1)]


def followers(own: Mapping[str, Candidate], study: Study) -> Iterator[tuple[str, Candidate]]:
    """Rules by which concepts may join a family, where that costs less than their own."""
    found = families(own, study)
    offered = [pair for pair in found.items() if len(pair[1]) > study.is_exploratory]
    for function, members in offered[:MOST_FAMILIES]:
        name_bits = math.log2(sum(map(len, found.values())) / len(members)) + 1
        reads = {parent for one in members.values() for parent in one.parents}
        unread = {*study.knowledge.hidden, *(members if reads.isdisjoint(members) else ())}
        taken = _taken(members)
        kind = study.fields[next(iter(members))].kind
        for name, best in own.items():
            is_exact = best.is_rule and not best.exceptions and bool(best.parents)
            is_content = (
                name in members
                or is_proven(best, study.variables[name])
                or (is_exact and len(members) < LEAST_TOTALLED)
            )
            if not is_content and study.fields[name].kind is kind:
                task = Task(study, study.variables[name], study.variables.keys() - {name, *unread})
                for one in _following(function, name_bits, taken, task):
                    is_known = is_exact and {*one.parents} == {*best.parents}
                    if one.beats(best) and not is_known:
                        yield name, one


def totals(own: Mapping[str, Candidate], study: Study) -> Iterator[tuple[str, Candidate]]:
    """Rules for other concepts that count or add up the members of a family."""
    found = [own for own in families(own, study).values() if len(own) >= LEAST_TOTALLED]
    study.families = [frozenset(members) for members in found[:MOST_FAMILIES]]
    for family in study.families:
        group = study.in_order(family)
        for name, best in own.items():
            read = len(family.intersection(best.parents))
            is_apart = is_proven(best, study.variables[name]) and 2 * read < len(family)
            is_open = not best.is_rule or best.exceptions or (read and not is_apart)
            if is_open and name not in family and (group[0].is_flag or group[0].is_number):
                task = Task(study, study.variables[name], family)
                if len(task.columns) >= LEAST_TOTALLED and task.target.varies:
                    _try_totals(task)
                    yield name, task.best


def _try_totals(task: Task) -> None:
    target, refs = task.target, [variable.ref for variable in task.columns]
    are_flags = task.columns[0].is_flag
    if target.is_number:
        offer([op("count", *refs) if are_flags else weighted((1, ref) for ref in refs)], task)
    if target.has_classes and len(target.levels) <= MOST_BANDS:
        offer(fit_totals(task, [task.columns]), task)
        if are_flags and not task.study.is_exploratory and not task.best.is_rule:
            screen = Screen(task)
            holds = np.array([v.values[screen.rows] == 1 for v in task.columns], np.intp)
            counted = np.flatnonzero(mended(np.ones(len(refs), np.bool_), holds, screen)[0])
            if len(counted) > 1:
                search_with(task, [op("count", *(refs[at] for at in counted))])


def _taken(members: Mapping[str, Candidate]) -> list[set[str]]:
    """For each parameter, the columns that it has had, if it has had none twice."""
    roles = zip(*(parents(abstracted(one.rule)) for one in members.values()), strict=True)
    return [{*role} if len({*role}) == len(role) >= LEAST_TOTALLED else set() for role in roles]


def _following(
    function: Function, name_bits: float, taken: list[set[str]], task: Task
) -> Iterator[Candidate]:
    """The valid rules that are this function of some columns, by choice of those not `taken`."""
    study, target = task.study, task.target
    work, rows = EXPLORED_WORK if study.is_exploratory else WORK, task.sample(ROWS)
    if not task.columns or not target.varies:
        return
    arguments = Arguments(task.columns, rows, study)
    count = arguments.count(function)
    if count * FEW_ROWS <= work < count * len(rows):
        arguments = Arguments(task.columns, rows := rows[: work // count], study)
    y = target.values[rows]
    if not len(bindings := arguments.within(work // len(rows), function, y)):
        return
    values = arguments.applied(function, bindings)
    agreement = (np.abs(values - y) <= target.step[rows] / 2 + 1e-9 * np.abs(y)).mean(axis=1)
    is_exhaustive = len(bindings) == count and len(rows) == target.size and target.is_flag
    names = np.array([variable.name for variable in task.columns])
    is_fresh = ~np.any([np.isin(names, [*own])[bindings[:, k]] for k, own in enumerate(taken)], 0)
    fit = np.where(agreement > LEAST_AGREEMENT, agreement + is_fresh / (2 * ROWS), -np.inf)
    for at in highest(fit, KEPT):
        rivals = count
        if is_exhaustive and agreement[at] == 1:
            rivals = _rivals(values[is_fresh] if is_fresh[at] else values, target)
        rule = simplified(inlined(arguments.call(function, bindings[at])), study)
        price = name_bits + math.log2(rivals) + (not is_fresh[at])
        candidate = validated(judge(rule, target, study, price), task)
        if candidate.is_rule:
            yield candidate


def _rivals(values: Floats, target: Variable) -> int:
    """How many different columns the bindings give that are true as often as the target.

    Only those could match it by chance, so only they need be told apart.
    """
    alike = values[(values == 1).sum(axis=1) == target.counts[-1]]
    return max(len(np.unique(alike == 1, axis=0)), 1)

"""A revised rule, with the branches of the old one that the new rows never take.

Each such branch is a condition and the rule that holds under it. It is grafted onto the new rule
as deep as the two are alike, so that what they share is written once.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from manylayer.language.canonical import canonical
from manylayer.language.evaluation import Scope
from manylayer.language.labels import tested
from manylayer.language.nodes import (
    OPPOSITE,
    Bands,
    Case,
    Const,
    Expr,
    Lookup,
    Op,
    Ref,
    Value,
    children,
    op,
    parents,
    rebuilt,
    walk,
)
from manylayer.language.operators import OPERATORS
from manylayer.model.concept import Concept
from manylayer.model.values import agree, values_of

_NEW_LABEL = ""
"""No cell holds it, so it stands for any label that no rule names."""


class OldBranch(NamedTuple):
    """Where the condition holds, the old rule comes to `rule`."""

    condition: Expr
    rule: Expr
    shared_with: Expr | None = None
    """The rows that take the same default, and so speak for it."""


class Revision:
    """An old concept and the one that was learned in its place, on the new table's rows."""

    def __init__(self, old: Concept, new: Concept) -> None:
        self._old, self._new = old, new
        self._untaken = list(dict.fromkeys(_branches(old)))
        self._labels: dict[str, set[str]] = {name: set() for name in tested(old.rule)}
        self._old_misses = self._new_misses = 0
        self._support = Counter[Expr]()
        """For each shared default, the rows on which it held less those on which it broke."""
        self._blank: set[str] = set()
        """The old rule's parents that are blank somewhere, though the new rule has a value."""

    def see(self, scope: Scope) -> None:
        """Count how both rules fare on one part of the new table."""
        old, new, actual = self._old, self._new, scope.values[self._new.name]
        stated, by_new = ~np.isnan(actual), scope.evaluate(new.formula)
        holds = agree(actual, scope.evaluate(old.rule), old.allowance)
        self._old_misses += int(np.count_nonzero(stated & ~holds))
        self._new_misses += int(np.count_nonzero(stated & ~agree(actual, by_new, new.allowance)))
        for name, labels in self._labels.items():
            labels.update(scope.labels(scope.values[name][stated]))
        for default in {branch.shared_with for branch in self._untaken if branch.shared_with}:
            takes = stated & (scope.evaluate(default) == 1)
            self._support[default] += int((takes & holds).sum() - (takes & ~holds).sum())
        answered = ~np.isnan(by_new)
        self._blank.update(n for n in old.parents if np.isnan(scope.values[n][answered]).any())
        self._untaken = [b for b in self._untaken if 1 not in scope.evaluate(b.condition)[stated]]

    def result(self) -> Concept:
        """The old rule if it does as well as the new, else the new with the untaken branches."""
        old, new = self._old, self._new
        if self._old_misses <= self._new_misses and (new.is_rule or not self._old_misses):
            return self._with_labels(old, old.rule, [*_branches(old)])
        if not new.is_rule:
            return new
        kept = [b for b in self._untaken if not b.shared_with or self._support[b.shared_with] >= 0]
        for name in tested(old.rule):
            if name in new.other_labels and name not in old.other_labels:
                # The old default served any label, and the new rule knows only those here.
                is_here = op("in", Ref(name), *sorted(self._labels[name]))
                kept.append(OldBranch(op("not", is_here), old.rule))
        rule = new.rule
        for condition, before in _joined(kept):
            is_partial = not self._blank.isdisjoint(parents(condition))
            rule = _grafted(op("fill", condition, False) if is_partial else condition, before, rule)
        if rule == new.rule:
            return self._with_labels(new, rule, kept)
        classes = dict.fromkeys(new.classes + old.classes) if new.classes and old.classes else ()
        tolerance, noise = max(old.tolerance, new.tolerance), max(old.noise, new.noise)
        both = replace(new, classes=tuple(classes), tolerance=tolerance, noise=noise)
        return self._with_labels(both, canonical(rule), kept)

    def _with_labels(self, concept: Concept, rule: Expr, kept: list[OldBranch]) -> Concept:
        """The concept with this rule, which knows the new rows' labels and the kept branches'."""
        old, new, others = self._old, self._new, {}
        for name, named in tested(rule).items():
            if name in old.other_labels:
                earlier = (tested(branch.condition).get(name, ()) for branch in kept)
                others[name] = tuple(sorted(self._labels[name].union(*earlier) - named))
            elif name in new.other_labels and name not in tested(old.rule):
                others[name] = new.other_labels[name]
        labels = tuple(sorted({*old.field.labels, *new.field.labels}))
        field = replace(concept.field, labels=labels)
        # A row is beyond what was seen only if it is so for both tables.
        unsure = old.unsure and new.unsure and op("and", old.unsure, new.unsure)
        unsure = (
            concept.unsure if rule == new.rule != old.rule or old.unsure == new.unsure else unsure
        )
        return replace(concept, field=field, other_labels=others, unsure=unsure).with_rule(rule)


def _branches(old: Concept) -> Iterator[OldBranch]:
    """Each label that a rule knows, and each of its cells, bands, limits and tests of a number."""
    for name, named in tested(old.rule).items():
        yield from (OldBranch(_is(Ref(name), label), old.rule) for label in sorted(named))
        if others := old.other_labels.get(name):
            default = op("in", Ref(name), *others)
            yield from (OldBranch(_is(Ref(name), label), old.rule, default) for label in others)
    for node in dict.fromkeys(walk(old.rule)):
        yield from (
            OldBranch(test, _replaced(old.rule, node, value)) for test, value in _arms(node)
        )


def _joined(branches: list[OldBranch]) -> Iterator[tuple[Expr, Expr]]:
    """Conditions and their rules, in which the labels that share a column and a rule are one."""
    labels = defaultdict[tuple[Expr, Expr], list[Expr]](list)
    for condition, rule, _ in branches:
        match condition:
            case Op("==", (key, Const(str()) as label)):
                labels[key, rule].append(label)
            case _:
                yield condition, rule
    for (key, rule), among in labels.items():
        yield op("in" if among[1:] else "==", key, *among), rule


def _arms(node: Expr) -> Iterator[tuple[Expr, Expr]]:
    """Conditions, each with what the node comes to under it."""
    match node:
        case Lookup(keys, cases) if len(keys) > 1 or not tested(node):
            for patterns, _ in cases:
                for cell in product(*(pattern or [...] for pattern in patterns)):
                    tests = [_is(k, v) for k, v in zip(keys, cell, strict=True) if v is not ...]
                    yield _all(tests), node
        case Bands(of, bands, top):
            below = [op("<=" if band.inclusive else "<", of, band.cut) for band in bands]
            above = [op(">" if band.inclusive else ">=", of, band.cut) for band in bands]
            for k, value in enumerate([*(band.value for band in bands), top]):
                yield _all([*above[k - 1 : k], *below[k : k + 1]]), Const(value)
        case Op("min" | "max" as extreme, args):
            for arg in args:
                rivals = (other for other in args if other != arg)
                yield _all([op("<" if extreme == "min" else ">", arg, r) for r in rivals]), arg
        case Op("if", (*arms, otherwise)) if not any(map(tested, arms[::2])):
            tests = arms[::2]
            for k, arm in enumerate([*arms[1::2], otherwise]):
                yield _all([*map(_negated, tests[:k]), *tests[k : k + 1]]), arm
        case Op("and" | "or" as joint, args):
            for arg in (arg for arg in args if not tested(arg)):
                yield (arg, Const(True)) if joint == "or" else (_negated(arg), Const(False))


def _is(key: Expr, value: Value) -> Expr:
    return op("is blank", key) if value is None else op("==", key, value)


def _all(tests: list[Expr]) -> Expr:
    return tests[0] if len(tests) == 1 else op("and", *tests) if tests else Const(True)


def _negated(test: Expr) -> Expr:
    if isinstance(test, Op) and test.operator in OPPOSITE:
        return Op(OPPOSITE[test.operator], test.args)
    return op("not", test)


def _replaced(expr: Expr, node: Expr, value: Expr) -> Expr:
    return value if expr == node else rebuilt(expr, lambda child: _replaced(child, node, value))


def _grafted(condition: Expr, old: Expr, new: Expr) -> Expr:
    """An expression that is `old` where the condition holds, and `new` elsewhere."""
    if old == new:
        return new
    either = op("if", condition, old, new)
    if (table := _tabulated(either)) is not None:
        return table
    pairs = list(zip(children(old), children(new), strict=False))
    is_alike = rebuilt(old, _nothing) == rebuilt(new, _nothing) and pairs
    if is_alike and sum(before != now for before, now in pairs) == 1:
        grafts = (_grafted(condition, *pair) for pair in pairs)
        return rebuilt(new, lambda _: next(grafts))
    return either


def _nothing(_: Expr) -> Expr:
    return Const(None)


def _tabulated(expr: Expr) -> Expr | None:
    """The expression as a lookup, if all that it does is test the labels of one column."""
    named, keys = tested(expr), parents(expr)
    operators = (OPERATORS[node.operator] for node in walk(expr) if isinstance(node, Op))
    if len(keys) != 1 or keys[0] not in named or any(one.is_textual for one in operators):
        return None
    labels: list[Value] = [*sorted(named[keys[0]]), None, _NEW_LABEL]
    scope = Scope(len(labels))
    scope.values[keys[0]] = scope.codes(labels)
    *values, default = values_of(scope, scope.evaluate(expr), labelled=_gives_labels(expr))
    if _NEW_LABEL in (*values, default):  # It copies the column.
        return None
    groups = defaultdict[Value, list[Value]](list)
    for label, value in zip(labels, values, strict=False):
        if value != (None if label is None else default):
            groups[value].append(label)
    cases = tuple(Case((tuple(among),), value) for value, among in groups.items())
    return Lookup((Ref(keys[0]),), cases, default) if cases else Const(default)


def _gives_labels(expr: Expr) -> bool:
    match expr:
        case Op("if", (*arms, otherwise)):
            return any(map(_gives_labels, [*arms[1::2], otherwise]))
        case Op("fill", args):
            return any(map(_gives_labels, args))
        case Lookup(_, cases, default):
            return any(isinstance(one, str) for one in (default, *(case.value for case in cases)))
        case Ref():
            return True
    return isinstance(expr, Const) and isinstance(expr.value, str)

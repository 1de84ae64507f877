"""The labels that a rule names, and those that it has a value for."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache

from manylayer.language.hidden import as_joined, hidden_name, links, outermost
from manylayer.language.nodes import (
    Bands,
    Choice,
    Const,
    Expr,
    Lookup,
    Op,
    Ref,
    Value,
    children,
    op,
    substituted,
    walk,
)

DEFAULT_CHANCE = 0.8
"""A rule's default serves a new label if it is this likely to, by Laplace's rule of succession."""


def texts(rule: Expr) -> set[str]:
    """Every label that is written in a rule."""
    return {value for node in walk(rule) for value in _values(node) if isinstance(value, str)}


@lru_cache(maxsize=1024)
def tested(rule: Expr) -> dict[str, frozenset[str]]:
    """For each column that a rule compares with labels on its own row, those labels."""
    named = defaultdict[str, set[Value]](set)
    rule = as_joined(rule)
    across: dict[Expr, Expr] = dict.fromkeys(outermost(rule), Const(None))
    for node in walk(substituted(rule, across) if across else rule):
        match node:
            case Op("==" | "!=" | "in", (Ref(name), *others)):
                named[name].update(one.value for one in others if isinstance(one, Const))
            case Lookup(keys, cases):
                for k, key in enumerate(keys):
                    if isinstance(key, Ref):
                        named[key.name].update(v for case in cases for v in case.patterns[k])
    labels = {n: frozenset(v for v in values if isinstance(v, str)) for n, values in named.items()}
    return {name: found for name, found in labels.items() if found}


def unnamed(rule: Expr, seen: Mapping[str, Collection[str]]) -> dict[str, tuple[str, ...]]:
    """For each column that a rule tests, the labels that were seen and left to its default.

    A column is left out if so many labels share the default that a new one will too.
    """
    found = {}
    for name, named in tested(rule).items():
        rest = sorted(set(seen[name]) - named)
        if len(rest) + 1 < DEFAULT_CHANCE * (len(rest) + len(named) + 2):
            found[name] = tuple(rest)
    return found


def restricted(rule: Expr, others: Mapping[str, Collection[str]]) -> Expr:
    """The rule, blank where a column holds a label that is neither named nor among its others."""
    joined: dict[str, Expr] = {hidden_name(link): link for link in links(rule)} if others else {}
    tests = [
        op(
            "fill",
            op("in", joined.get(name, Ref(name)), *sorted({*tested(rule).get(name, ()), *labels})),
            True,
        )
        for name, labels in others.items()
        if labels or not _needs_a_case(rule, name)
    ]
    return op("if", op("and", *tests) if tests[1:] else tests[0], rule, None) if tests else rule


def _needs_a_case(rule: Expr, name: str) -> bool:
    """Whether a rule is blank by itself where the column holds a label that it does not name."""
    match rule:
        case Lookup(keys, cases, None) if Ref(name) in keys:
            return all(case.patterns[keys.index(Ref(name))] for case in cases)
        case Lookup() | Op("if" | "fill" | "is blank"):
            return False
    return any(_needs_a_case(child, name) for child in children(rule))


def _values(node: Expr) -> Iterator[Value]:
    match node:
        case Const(value):
            yield value
        case Bands(_, bands, top):
            yield from (top, *(band.value for band in bands))
        case Choice(options):
            yield from (option.value for option in options)
        case Lookup(_, cases, default):
            yield default
            for patterns, value in cases:
                yield from (value, *(one for pattern in patterns for one in pattern))

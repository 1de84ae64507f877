"""A model's functions: those that shorten its own rules, and those that it offers as a library."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from itertools import chain, count

from manylayer.language.canonical import canonical
from manylayer.language.functions import abstracted, calls, inlined, is_row_local
from manylayer.language.nodes import (
    Call,
    Expr,
    Function,
    Op,
    Ref,
    Sum,
    children,
    parents,
    rebound,
    substituted,
    walk,
)
from manylayer.language.parser import is_free_name
from manylayer.language.printing import rule_text
from manylayer.language.tokens import tokens
from manylayer.language.types import TYPES, type_of
from manylayer.model.graph import Graph
from manylayer.tables.column import Field

MOST_PARAMETERS = 8
MOST_NODES = 300
"""Of a rule that is written out down to the inputs."""

LEAST_SAVED = 8
"""A call must be shorter by so many tokens than what it stands for, or it only hides it."""


def with_functions(graph: Graph, settled: Collection[str] = ()) -> Graph:
    """The graph with a function for each shape that its rules repeat, if that shortens them.

    The functions that rules call already are kept, and no two are left with one name. The
    `settled` concepts stay as they are.
    """
    concepts = dict(graph.concepts)
    kept = (function for name in settled for function in concepts[name].functions)
    names = {(function.params, function.body): function.name for function in kept}

    def named(function: Function) -> Function:
        if (meaning := (function.params, function.body)) not in names:
            names[meaning] = _free_name(function.name, {*names.values(), *graph.fields})
        return replace(function, name=names[meaning])

    def calling(name: str, printed: Expr) -> None:
        functions = tuple(dict.fromkeys(named(call.function) for call in calls(printed)))
        rule = canonical(inlined(printed)) if functions else concepts[name].rule
        concepts[name] = replace(concepts[name], rule=rule, functions=functions)

    fresh = [concept for name, concept in concepts.items() if name not in settled]
    for concept in (one for one in fresh if one.functions):
        calling(concept.name, concept.printed)
    own = [concept.name for concept in fresh if concept.status.is_rule and not concept.given]
    printed = {name: canonical(concepts[name].printed) for name in own}
    shapes = cache(_shapes)
    while uses := _best_shape(chain.from_iterable(map(shapes, printed.values()))):
        uses = {part: Call(named(call.function), call.args) for part, call in uses.items()}
        for name in own:
            if (shorter := substituted(printed[name], uses)) != printed[name]:
                printed[name] = shorter
                calling(name, shorter)
    return graph.changed(concepts=concepts.values())


def library_of(graphs: Iterable[Graph]) -> list[Function]:
    """What some models have learned, as functions: one for each shape, under a name of its own."""
    found: dict[object, Function] = {}
    taken: set[str] = set()
    for graph in graphs:
        for function in _offered(graph):
            meaning = abstracted(function.body).function, function.takes
            if meaning not in found and _is_worth_a_name(function):
                taken.add(name := _free_name(function.name, taken))
                found[meaning] = replace(function, name=name)
    return list(found.values())


def _best_shape(parts: Iterable[tuple[Expr, Call]]) -> dict[Expr, Call]:
    """The parts that have the shape whose function saves most, if any does, each as a call."""
    shapes: dict[Function, dict[Expr, Call]] = {}
    for part, call in parts:
        shapes.setdefault(call.function, {})[part] = call

    def saving(function: Function) -> int:
        body, call = len(tokens(rule_text(function.body))) - 1, 2 * len(function.params) + 2
        each = body - call
        return len(shapes[function]) * each - body - call if each >= LEAST_SAVED else 0

    best = max((one for one, uses in shapes.items() if len(uses) > 1), key=saving, default=None)
    return shapes[best] if best and saving(best) > 0 else {}


def _shapes(rule: Expr) -> list[tuple[Expr, Call]]:
    """Each part of a rule that could be a function's body, and the call that it would be."""
    parts = (p for p in dict.fromkeys(walk(rule)) if 0 < len(parents(p)) <= MOST_PARAMETERS)
    plain = (p for p in parts if not isinstance(p, Ref) and is_row_local(p) and not any(calls(p)))
    return [(part, abstracted(part, is_exact=True)) for part in plain]


def _offered(graph: Graph) -> Iterator[Function]:
    """What a graph offers: its functions, each rule over parents and over inputs, common parts."""
    fields, from_inputs = graph.fields, dict[str, Expr]()
    rules = {n: c for n, c in graph.concepts.items() if c.status.is_rule and is_row_local(c.rule)}
    for concept in rules.values():
        for call in calls(concept.printed):
            takes = tuple(filter(None, (type_of(arg, fields) for arg in call.args)))
            yield from [replace(call.function, takes=takes)] * (len(takes) == len(call.args))
    for name, concept in rules.items():
        whole = rebound(concept.rule, from_inputs)
        if sum(1 for _ in walk(whole)) <= MOST_NODES:
            from_inputs[name] = whole
        for rule in dict.fromkeys([concept.rule, from_inputs.get(name, concept.rule)]):
            if 0 < len(parents(rule)) <= MOST_PARAMETERS:
                yield _over_columns(_own_word(name, parents(rule)), rule, fields)
    inner = (part for one in rules.values() for part in children(one.printed))
    shapes = dict(chain.from_iterable(map(_shapes, inner)))
    uses = Counter(call.function for call in shapes.values())
    for part, call in shapes.items():
        if uses.pop(call.function, 0) > 1:
            yield _over_columns("", part, fields)


def _over_columns(name: str, rule: Expr, fields: Mapping[str, Field]) -> Function:
    columns = parents(rule)
    return Function(name, columns, canonical(rule), tuple(TYPES[fields[n].kind] for n in columns))


def _is_worth_a_name(function: Function) -> bool:
    """A lone operator over its parameters is as cheap to write as to call."""
    root, *inner = walk(function.body)
    if isinstance(root, Sum) and all(isinstance(node, Ref) for node in inner):
        return bool(root.bias) or any(abs(weight) != 1 for weight, _ in root.terms)
    return not (isinstance(root, Ref | Op) and all(isinstance(node, Ref) for node in inner))


def _own_word(name: str, columns: Iterable[str]) -> str:
    """A concept's name less those of its columns: `rank` for `rank_c1`."""
    return "_".join(word for word in name.split("_") if word not in columns) or name


def _free_name(wanted: str, taken: Collection[str]) -> str:
    stem = re.sub(r"\W+", "_", wanted).strip("_")
    stem = stem if stem.isidentifier() else ""
    first = [stem, f"{stem}_of"] if stem else []
    tries = chain(first, (f"{stem or 'f'}{k}" for k in count(1)))
    return next(name for name in tries if is_free_name(name) and name not in taken)

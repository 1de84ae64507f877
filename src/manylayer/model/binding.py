"""Variable binding: a learned concept applied to other columns, with no training.

The copy of a concept needs copies of the concepts between it and the columns that change. Each is
named by the same change of words (`rank_c1` gives `rank_c3`), or else after the columns that it now
reads (`same_suit_c1_c3`). A copy keeps the evidence of the rule that it was made from.
"""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, count, permutations

from manylayer.errors import InputError
from manylayer.language.nodes import Expr, Op, rebound, rebuilt
from manylayer.model.concept import Concept
from manylayer.model.graph import Graph
from manylayer.model.siblings import Siblings, changed_words, reworded, words_of
from manylayer.tables.column import Field, Kind
from manylayer.tables.names import find

MOST_ASSIGNMENTS = 30
"""A concept that could be moved in more ways than this is not about a few like things."""

MOST_CARRIED = 128


def bind(graph: Graph, concept: str, name: str, columns: Mapping[str, str]) -> Graph:
    """The graph with `name`, which is `concept` reading each value of `columns` for its key."""
    concept = find(concept, list(graph.concepts), owner="model", noun="concept")
    name, fields = str(name).strip(), graph.fields
    below = [one for one in graph.upstream([concept]) if one != concept]
    moves = {
        find(old, below, owner=f"rule for {concept!r}", noun="column"): str(new).strip()
        for old, new in columns.items()
    }
    if not moves or not name or not all(moves.values()):
        raise InputError("Give the copy a name, and at least one column to read for another.")
    if name in fields or name in moves.values():
        raise InputError(f"There is a column {name!r} already. Give the copy another name.")
    inputs = dict(graph.inputs)
    for old, new in moves.items():
        if new not in fields:
            fields[new] = inputs[new] = replace(fields[old], name=new)
        if (kind := fields[new].kind) is not fields[old].kind:
            raise InputError(
                f"{new!r} is a {kind} column and {old!r} a {fields[old].kind} column. "
                "Bind columns of one kind."
            )
    copier = _Copier(graph, graph.concepts, {*fields, name})
    names = copier.copy(
        below, moves, changed_words([(concept, name), *moves.items()]), {concept: name}
    )
    copy = moved(graph.concepts[concept], name, names)
    skipped = {n: why for n, why in graph.skipped.items() if n != name and n not in inputs}
    concepts = [*(graph.concepts | copier.copies).values(), copy]
    return Graph(inputs.values(), concepts, skipped, graph.profile, is_edited=True)


def carried(
    graph: Graph, concepts: Collection[str], inputs: Mapping[str, Field], taken: Collection[str]
) -> dict[str, Concept]:
    """Copies of some concepts for those of the `inputs` that are new siblings of their own."""
    new, copier = inputs.keys() - graph.inputs.keys(), _Copier(graph, concepts, taken)
    choices = Siblings([*graph.inputs, *inputs]).alternatives(new)
    for name in concepts:
        below = graph.upstream([name])
        roots = [root for root in below if root in graph.inputs]
        for words in chain.from_iterable(_assignments(roots, among) for among in choices):
            moves = {root: reworded(root, words) for root in roots if words.keys() & words_of(root)}
            fits = all(
                n in inputs and inputs[n].kind is graph.inputs[o].kind for o, n in moves.items()
            )
            is_wanted = not new.isdisjoint(moves.values()) or moves.keys() == set(moves.values())
            if fits and is_wanted and len(copier.copies) < MOST_CARRIED:
                copier.copy([*below, name], moves, words)
    return copier.copies


def _assignments(columns: list[str], words: tuple[str, ...]) -> Iterator[dict[str, str]]:
    """Each way to put different words in place of those that the columns' names hold."""
    used = [word for word in words if any(word in words_of(column) for column in columns)]
    if used and math.perm(len(words), len(used)) <= MOST_ASSIGNMENTS:
        for others in permutations(words, len(used)):
            yield dict(zip(used, others, strict=True))


class _Copier:
    """Gathers copies, but none that says the same as a `trusted` concept or an earlier copy."""

    def __init__(self, graph: Graph, trusted: Iterable[str], taken: Collection[str]) -> None:
        self.graph, self.taken = graph, {*taken, *graph.fields, *graph.skipped}
        self.copies: dict[str, Concept] = {}
        self._names = {_meaning(graph.concepts[name]): name for name in trusted}

    def copy(
        self,
        names: Iterable[str],
        moves: Mapping[str, str],
        words: Mapping[str, str],
        top: Mapping[str, str] = {},
    ) -> dict[str, str]:
        """Copy the concepts, lowest first, that the moves reach. Gives what stands for each.

        `top` names the copy of a concept above them, which a recurrence may lead back to.
        """
        stands, graph = {**moves, **top}, self.graph
        names = [name for name in names if name in graph.concepts and name not in moves]
        reached = graph.downstream(moves) if graph.recurrences else []
        for name in (n for n in names if n in reached and n in graph.recurrences):
            # They read each other, so all need their names before any is copied.
            stands[name] = self._free_name(name, moves, words)
            self.taken.add(stands[name])
        looping = [name for name in names if name in stands]
        for name in names:
            old = graph.concepts[name]
            if name not in looping and any(stands.get(p, p) != p for p in old.parents):
                meaning = _meaning(moved(old, name, stands))
                if meaning not in self._names:
                    new = self._names[meaning] = self._free_name(name, moves, words)
                    self.copies[new] = moved(old, new, stands)
                stands[name] = self._names[meaning]
        self.copies |= {stands[n]: moved(graph.concepts[n], stands[n], stands) for n in looping}
        return stands

    def _free_name(self, name: str, moves: Mapping[str, str], words: Mapping[str, str]) -> str:
        below = self.graph.upstream([name])
        long = "_".join([name, *(new for old, new in moves.items() if old in below)])
        tries = chain([reworded(name, words), long], (f"{long}_{n}" for n in count(2)))
        return next(n for n in tries if n not in self.taken and n not in self.copies)


def _meaning(concept: Concept) -> tuple[Kind, Expr]:
    """Equal for concepts that differ only in name, or in an order that cannot matter."""

    def sort(expr: Expr) -> Expr:
        match expr := rebuilt(expr, sort):
            case Op("and" | "or" | "count" | "==" | "!=" as operator, args):
                return Op(operator, tuple(sorted(args, key=repr)))
        return expr

    return concept.field.kind, sort(concept.formula)


def moved(concept: Concept, name: str, columns: Mapping[str, str]) -> Concept:
    """The concept under another name, reading other columns."""
    return replace(
        concept,
        field=replace(concept.field, name=name),
        rule=rebound(concept.rule, columns),
        fills={columns.get(parent, parent): fill for parent, fill in concept.fills.items()},
        other_labels={columns.get(n, n): labels for n, labels in concept.other_labels.items()},
        closest=None,
        rounded={{**columns, concept.name: name}.get(n, n): e for n, e in concept.rounded.items()},
        unsure=concept.unsure and rebound(concept.unsure, columns),
        reversible=tuple(columns.get(parent, parent) for parent in concept.reversible),
    )

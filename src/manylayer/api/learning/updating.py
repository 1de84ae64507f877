"""Teach an old network from a new table, without the old rows and without forgetting.

The learner sees the table, the old concepts that can be computed from it, and copies of them for
inputs that are new siblings of old ones. It is given all their rules, so it builds on them and
forms no cycle with them. Of what it gives back, only what was asked for is taken.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from manylayer.api.learning.lesson import GROUP, Lesson, Request, read_lesson
from manylayer.api.learning.old_concepts import OldConcepts
from manylayer.api.learning.options import Patterns, check_seed, listed
from manylayer.api.learning.settings import (
    Setting,
    Settings,
    check_acyclic,
    knowledge_of,
    told_fields,
    warn_unmet,
)
from manylayer.api.learning.teaching import solve
from manylayer.api.parts.passes import Parts
from manylayer.errors import InputError, warn
from manylayer.graph.binding import carried
from manylayer.graph.concept import Concept, Status
from manylayer.graph.expression import Ref
from manylayer.graph.graph import Graph
from manylayer.progress import Progress
from manylayer.tables.column import IGNORED
from manylayer.tables.names import match, quoted
from manylayer.tables.table import Table
from manylayer.workers import Workers


class Update(NamedTuple):
    """The new graph, and how it differs from the old."""

    graph: Graph
    learned: list[str]
    """The concepts that are new, or revised."""
    copies: list[str]
    """Old concepts that were carried over to new inputs, because a learned one reads them."""


def update(
    old: Graph,
    source: object,
    targets: Patterns = None,
    *,
    revise: Patterns = (),
    ignore: Patterns = (),
    settings: Settings,
    share: bool = True,
    seed: int = 0,
    progress: Progress | None = None,
    workers: Workers | None = None,
) -> Update:
    """With nothing to learn or revise named, it looks for rules among the new columns."""
    check_seed(seed)
    asked, again = ([*map(old.own_name, listed(names))] for names in (targets, revise))
    revised = match(again, list(old.concepts), owner="model", noun="concept")
    kept = {name: concept for name, concept in old.concepts.items() if name not in revised}
    settings = _still_open(settings, old, kept)
    ruled = [name for name, setting in settings.items() if setting.rule]
    named = [*asked, *revised, *ruled]
    told = [*told_fields(settings), *old.fields.values()]
    request = partial(_request, old, named, listed(ignore), settings)
    with read_lesson(Parts(source, old), request, told, seed, progress) as lesson:
        # A glob picks only new columns, since to learn an old input changes old answers.
        wanted = [
            n for n in lesson.targets if n not in kept and (n in named or n not in old.inputs)
        ]
        recalled = _recalled(old, kept, lesson, wanted, share=share)
        fields = {name: column.field for name, column in recalled.columns.items()}
        known = knowledge_of(settings, fields, {*lesson.skipped, *old.fields} - fields.keys())
        check_acyclic(known, {name: concept.parents for name, concept in recalled.rules.items()})
        doubts = _doubts(old, revised, asked, fields)
        for doubt in (*recalled.contradictions(lesson.parts()), *doubts):
            warn(doubt)
        is_open = not (asked or revised)
        if not (wanted or is_open):
            return Update(old, [], [])
        knowledge = replace(known, inputs=old.fields, share=share)
        lesson = _built_on(
            recalled, lesson._replace(knowledge=knowledge), [] if is_open else wanted
        )
        result = _merged(old, solve(lesson, seed, progress, None, workers), recalled.rules)
    warn_unmet(result.graph, known)
    return result


def _still_open(settings: Settings, old: Graph, kept: Mapping[str, Concept]) -> Settings:
    """The settings less what the model has settled, so that one file serves every round."""
    for name, setting in settings.items():
        if (field := old.fields.get(name)) and setting.kind not in (None, field.kind):
            raise InputError(
                f"Settings for {name!r}: the model knows it as a {field.kind} column. "
                "To change its kind, learn the model again."
            )
        if name in kept and setting.rule not in (None, kept[name].rule):
            raise InputError(
                f"Settings for {name!r}: the model has another rule for it. Revise it to use yours."
            )
    return {n: Setting(s.kind, s.order) if n in kept else s for n, s in settings.items()}


def _request(
    old: Graph, targets: list[str], ignore: list[str], settings: Settings, table: Table
) -> Request:
    """What was left out before still is, unless named."""
    named = {*targets, *settings}
    left_out = [
        name
        for name in table.names
        if old.skipped.get(name) in (IGNORED.reason, GROUP) and name not in named
    ]
    return Request(targets, [*ignore, *left_out])


def _built_on(recalled: OldConcepts, lesson: Lesson, wanted: list[str]) -> Lesson:
    """The lesson with the recalled concepts as columns, whose rules are given."""
    given = {name: concept.formula for name, concept in recalled.rules.items()}
    stated, long = {column.name for column in lesson.columns}, lesson.long
    return lesson._replace(
        # What was computed stands first, since a rule is expected to read leftwards.
        columns=sorted(recalled.columns.values(), key=lambda column: column.name in stated),
        targets=[*given, *wanted] if wanted else [],
        knowledge=replace(lesson.knowledge, rules={**given, **lesson.knowledge.rules}),
        long=long and long._replace(parts=lambda: map(recalled.extended, lesson.parts())),
    )


def _recalled(
    old: Graph, kept: Mapping[str, Concept], lesson: Lesson, wanted: list[str], *, share: bool
) -> OldConcepts:
    recalled, unsettled = OldConcepts(lesson.columns), old.downstream(wanted)
    recalled.compute(kept, unsettled)
    if share:
        estimates = [name for name, concept in kept.items() if not concept.status.is_rule]
        unfit = {*estimates, *old.downstream(estimates), *unsettled}
        inputs = {c.name: c.field for c in lesson.columns if c.name not in {*kept, *wanted}}
        taken = {*recalled.columns, *lesson.skipped}
        recalled.compute(carried(old, [name for name in kept if name not in unfit], inputs, taken))
    return recalled


def _doubts(
    old: Graph, revised: list[str], targets: list[str], present: Collection[str]
) -> Iterator[str]:
    if known := [name for name in targets if name in old.concepts and name not in revised]:
        yield f"The model knows {quoted(known)} already. Revise a concept to learn it again."
    for name in revised:
        if lacking := [parent for parent in old.concepts[name].parents if parent not in present]:
            yield f"{name!r} is revised without {quoted(lacking)}, which its old rule read."


def _merged(old: Graph, fresh: Graph, given: Mapping[str, Concept]) -> Update:
    """The old graph with what was learned, and with the copies that this reads."""
    copies = {name: concept for name, concept in given.items() if name not in old.concepts}
    learned = {n: _unaliased(c, copies) for n, c in fresh.concepts.items() if n not in given}
    for name in [n for n in learned if n in old.inputs and learned[n].status is Status.UNLEARNED]:
        del learned[name]
        warn(f"Nothing predicts {name!r} better than a constant, so it stays an input.")
    concepts = old.concepts | copies | learned
    inputs = [f for name, f in (old.inputs | fresh.inputs).items() if name not in concepts]
    unused = copies.keys() - Graph(inputs, concepts.values()).upstream(learned)
    skipped = {
        name: reason
        for name, reason in (fresh.skipped | old.skipped).items()
        if name not in {*concepts, *old.inputs, *fresh.inputs}
    }
    graph = Graph(inputs, (c for name, c in concepts.items() if name not in unused), skipped)
    return Update(graph, list(learned), [name for name in copies if name not in unused])


def _unaliased(concept: Concept, copies: Mapping[str, Concept]) -> Concept:
    """A concept that only repeats a copy takes its rule instead."""
    match concept.rule:
        case Ref(name) if name in copies and concept.status.is_rule:
            copy = copies[name]
            return replace(concept, rule=copy.rule, noise=max(concept.noise, copy.noise))
    return concept

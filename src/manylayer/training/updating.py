"""Extend an old network from a new table, without the old rows and without forgetting.

The learner sees the table, the old concepts that can be computed from it, and copies of them for
inputs that are new siblings of old ones. It is given all their rules, so it builds on them and
forms no cycle with them. Of what it gives back, only what was asked for is taken.
"""

from collections.abc import Container, Mapping
from dataclasses import asdict, replace
from functools import partial
from typing import NamedTuple

from manylayer.errors import InputError, warn
from manylayer.language.nodes import Ref
from manylayer.model.binding import carried
from manylayer.model.concept import Concept, Status
from manylayer.model.functions import library_of, with_functions
from manylayer.model.graph import Graph
from manylayer.model.passes import Parts
from manylayer.model.profile import Profile
from manylayer.model.text_columns import with_text_columns
from manylayer.parallel import Workers
from manylayer.progress import Progress
from manylayer.tables.column import IGNORED, Kind
from manylayer.tables.names import quoted
from manylayer.tables.table import Table
from manylayer.training.old_concepts import OldConcepts
from manylayer.training.options import Patterns, check_seed, listed
from manylayer.training.profiling import profiled
from manylayer.training.revising import still_allowed, to_revise, with_old_branches, without
from manylayer.training.settings import (
    Setting,
    Settings,
    check_acyclic,
    check_targets,
    knowledge_of,
    warn_unmet,
)
from manylayer.training.train import solve
from manylayer.training.training_set import GROUP, Request, TrainingSet, read_training_set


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
    drop: Patterns = (),
    ignore: Patterns = (),
    settings: Settings,
    share: bool = True,
    seed: int = 0,
    progress: Progress | None = None,
    workers: Workers | None = None,
) -> Update:
    """Add to a graph from a table. With no column named, look for rules among the new ones."""
    check_seed(seed)
    asked, again, gone = ([*map(old.own_name, listed(n))] for n in (targets, revise, drop))
    check_targets([*asked, *again], settings)
    old = without(old, gone)
    if source is None:
        if asked or again or settings or not gone:
            raise InputError("Give a table to learn from. Only dropping a rule needs none.")
        return Update(old, [], [])
    old.check_one_table("Learning more")
    # A dependency that is named as a target gives way to the lookup that it stood for.
    named_dependencies = (c for n, c in old.concepts.items() if n in asked and c.is_dependency)
    old = without(old, [concept.name for concept in named_dependencies if not concept.given])
    revised = to_revise(old, again, settings)
    inputs = {name for name, setting in settings.items() if setting.input}
    kept = {name: concept for name, concept in old.concepts.items() if name not in revised}
    settings = _still_open(settings, old, kept)
    ruled = [name for name, setting in settings.items() if setting.rule]
    named = [*asked, *revised, *ruled]
    request = partial(_request, old, named, listed(ignore), settings)
    parts, old_fields = Parts(source, old), old.fields.values()
    with read_training_set(parts, request, settings, seed, progress, old_fields) as training_set:
        # A glob picks only new columns, since to learn an old input changes old answers.
        wanted = [
            name
            for name in training_set.targets
            if name not in {*kept, *inputs} and (name in named or name not in old.inputs)
        ]
        recalled = _recalled(old, kept, training_set, wanted, share=share)
        fields = {name: column.field for name, column in recalled.columns.items()}
        known = knowledge_of(settings, fields, {*training_set.skipped, *old.fields} - fields.keys())
        check_acyclic(known, {name: concept.parents for name, concept in recalled.rules.items()})
        earlier = still_allowed(map(old.concepts.__getitem__, revised), known, fields)
        for warning in recalled.contradictions(training_set.parts):
            warn(warning)
        if repeated := [name for name in asked if name in kept]:
            warn(f"The model knows {quoted(repeated)} already. Revise a concept to learn it again.")
        is_open = not (asked or again or gone)
        if not (wanted or is_open):
            return Update(old, [], [])
        library = library_of([without(old, list(revised))]) if share else []
        knowledge = replace(known, inputs={*old.fields, *inputs}, share=share, library=library)
        built = _built_on(
            recalled, training_set._replace(knowledge=knowledge), [] if is_open else wanted
        )
        fresh = profiled(solve(built, seed, progress, None, workers), built)
        result = _merged(old, with_old_branches(fresh, earlier, built.parts()), recalled.rules)
    warn_unmet(result.graph, known)
    return result


def _still_open(settings: Settings, old: Graph, kept: Mapping[str, Concept]) -> Settings:
    """The settings less what the model has settled, so that one file serves every round."""
    for name, setting in settings.items():
        field = old.fields.get(name)
        has_become_text = field and (setting.kind, field.kind) == (Kind.CATEGORY, Kind.TEXT)
        if field and setting.kind not in (None, field.kind) and not has_become_text:
            raise InputError(
                f"Settings for {name!r}: the model knows it as a {field.kind} column. "
                "To change its kind, learn the model again."
            )
        if name in kept and setting.input:
            raise InputError(
                f"Settings for {name!r}: the model has a rule for it. Drop that first."
            )
        if name in kept and setting.rule not in (None, kept[name].rule):
            raise InputError(
                f"Settings for {name!r}: the model has another rule for it. Revise it to use yours."
            )
    return {n: Setting(s.kind, s.order) if n in kept else s for n, s in settings.items()}


def _request(
    old: Graph, targets: list[str], ignore: list[str], settings: Settings, table: Table
) -> Request:
    """The columns' roles. One that the old graph left out is ignored again, unless named."""
    named = {*targets, *settings}
    left_out = [
        name
        for name in table.names
        if old.skipped.get(name) in (IGNORED.reason, GROUP) and name not in named
    ]
    return Request(targets, [*ignore, *left_out])


def _built_on(recalled: OldConcepts, training_set: TrainingSet, wanted: list[str]) -> TrainingSet:
    """The training set with the recalled concepts as columns, whose rules are given."""
    given = {name: concept.formula for name, concept in recalled.rules.items()}
    stated, population = {column.name for column in training_set.columns}, training_set.population
    return training_set._replace(
        # What was computed stands first, since a rule is expected to read leftwards.
        columns=sorted(recalled.columns.values(), key=lambda column: column.name in stated),
        targets=[*given, *wanted] if wanted else [],
        knowledge=replace(training_set.knowledge, rules={**given, **training_set.knowledge.rules}),
        population=population
        and population._replace(parts=lambda: map(recalled.extended, training_set.parts())),
    )


def _recalled(
    old: Graph,
    kept: Mapping[str, Concept],
    training_set: TrainingSet,
    wanted: list[str],
    *,
    share: bool,
) -> OldConcepts:
    recalled, unsettled = OldConcepts(training_set), old.downstream(wanted)
    recalled.compute(kept, unsettled)
    if share:
        estimates = [name for name, one in kept.items() if not one.is_rule or one.hidden]
        unfit = {*estimates, *old.downstream(estimates), *unsettled}
        inputs = {c.name: c.field for c in training_set.columns if c.name not in {*kept, *wanted}}
        taken = {*recalled.columns, *training_set.skipped}
        recalled.compute(carried(old, [name for name in kept if name not in unfit], inputs, taken))
    return recalled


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
    used = {name: concept for name, concept in concepts.items() if name not in unused}
    graph = Graph(inputs, used.values(), skipped, _profile(old, fresh, given), is_edited=True)
    carried_over = [name for name in copies if name not in unused]
    return Update(
        with_functions(with_text_columns(graph), used.keys() - learned), list(learned), carried_over
    )


def _profile(old: Graph, fresh: Graph, given: Container[str]) -> Profile:
    """The old profile, extended by what the new table shows of the new columns."""
    before, now, known = old.profile, fresh.profile, {*old.fields, *old.skipped}
    new = (name for name in now.complete if name not in old.fields and name not in given)
    options = {key: value for key, value in asdict(now.layout).items() if value is not None}
    return Profile(
        complete=(*before.complete, *new),
        keys=(*before.keys, *(key for key in now.keys if known.isdisjoint(key))),
        layout=replace(before.layout, **options),
    )


def _unaliased(concept: Concept, copies: Mapping[str, Concept]) -> Concept:
    """The concept, with the copy's own rule if it only repeats a copied concept."""
    match concept.rule:
        case Ref(name) if name in copies and concept.is_rule:
            copy = copies[name]
            noise = max(concept.noise, copy.noise)
            return replace(
                concept.with_rule(copy.rule),
                noise=noise,
                other_labels=copy.other_labels,
                unsure=copy.unsure,
            )
    return concept

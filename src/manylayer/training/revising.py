"""Which of a model's rules an update may change, and what each keeps of itself."""

from collections.abc import Container, Iterable
from contextlib import suppress

from manylayer.errors import InputError
from manylayer.learning.knowledge import Knowledge
from manylayer.model.concept import Concept
from manylayer.model.graph import Graph
from manylayer.model.prediction import parts_for, scope_for
from manylayer.model.revision import Revision
from manylayer.model.text_columns import with_text_columns
from manylayer.tables.column import Part
from manylayer.tables.names import match, quoted
from manylayer.training.settings import Settings


def without(graph: Graph, patterns: list[str]) -> Graph:
    """The graph in which the concepts that these names or globs pick are inputs."""
    names = match(patterns, list(graph.concepts), owner="model", noun="concept")
    fewer = graph.changed(
        inputs=[*graph.inputs.values(), *(graph.concepts[name].field for name in names)],
        concepts=(concept for name, concept in graph.concepts.items() if name not in names),
        is_edited=graph.is_edited or bool(names),
    )
    return with_text_columns(fewer) if names else fewer


def to_revise(graph: Graph, patterns: list[str], settings: Settings) -> list[str]:
    """The concepts that the patterns pick. A glob skips a rule that the user wrote."""
    picked = match(patterns, list(graph.concepts), owner="model", noun="concept")
    meant = {*patterns, *(name for name, setting in settings.items() if setting.rule)}
    return [name for name in picked if name in meant or not graph.concepts[name].given]


def still_allowed(
    revised: Iterable[Concept], known: Knowledge, present: Container[str]
) -> list[Concept]:
    """The old rules that the settings do not overrule. The table must be able to try them."""
    rules = (one for one in revised if one.is_rule and one.name not in known.rules)
    allowed = [one for one in rules if known.allows(one.name, set(one.parents))]
    for concept in allowed:
        if lacking := [parent for parent in concept.parents if parent not in present]:
            raise InputError(
                f"{concept.name!r} cannot be revised without {quoted(lacking)}, which its rule "
                "reads. To learn it afresh, drop it and name it as a target."
            )
    return allowed


def with_old_branches(fresh: Graph, old: list[Concept], parts: Iterable[Part]) -> Graph:
    """The graph in which each revised rule keeps what the new rows do not contradict."""
    revisions = {one.name: Revision(one, fresh.concepts[one.name]) for one in old}
    both = [*old, *(fresh.concepts[name] for name in revisions)]
    for part in parts_for(both, parts) if revisions else ():
        scope = scope_for(both, part)
        for revision in revisions.values():
            revision.see(scope)
    results = {name: revision.result() for name, revision in revisions.items()}
    with suppress(InputError):
        return fresh.changed(concepts=(fresh.concepts | results).values())
    for name, concept in results.items():
        # A relation that was turned round cannot also stand as it was.
        with suppress(InputError):
            fresh = fresh.changed(concepts=(fresh.concepts | {name: concept}).values())
    return fresh

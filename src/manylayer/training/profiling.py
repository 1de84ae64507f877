"""What a learned graph keeps of its table beside the rules, and what it must not keep."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from manylayer.language.frame import Frame
from manylayer.language.labels import tested, unnamed
from manylayer.language.nodes import Across, Ref, walk
from manylayer.model.concept import Concept
from manylayer.model.graph import Graph
from manylayer.model.privacy import shown_texts
from manylayer.model.profile import Profile
from manylayer.model.text_columns import unread_text, with_text_columns
from manylayer.tables.column import Kind, joined
from manylayer.training.training_set import TrainingSet

MOST_TEXTS = 36
"""The most texts of one column that a rule may list unasked. More would copy the user's data."""


def profiled(graph: Graph, training_set: TrainingSet) -> Graph:
    """The graph after one pass over all the rows, which finds their blanks and labels."""
    given, orders = training_set.knowledge.rules, training_set.knowledge.orders
    learned = [c for name, c in graph.concepts.items() if c.is_rule and name not in given]
    blanks, seen = Counter[str](), defaultdict[tuple[str, str], set[str]](set)
    unread = unread_text(graph)
    names = [name for name in graph.fields if name not in unread]
    for columns in (part.columns for part in training_set.parts()):
        blanks.update({n: int(np.count_nonzero(~columns[n].known)) for n in names if n in columns})
        for concept in learned:
            for parent in map(columns.__getitem__, tested(concept.rule)):
                codes = np.unique(parent.values[parent.known & columns[concept.name].known])
                seen[concept.name, parent.name].update(parent.field.labels[int(k)] for k in codes)
    written = given.keys() - training_set.knowledge.from_sheet
    concepts = {name: replace(c, given=name in written) for name, c in graph.concepts.items()}
    for concept in learned:
        labels = {n: {*seen[concept.name, n], *orders.get(n, ())} for n in tested(concept.rule)}
        concepts[concept.name] = replace(concept, other_labels=unnamed(concept.rule, labels))
    complete = tuple(name for name in names if blanks[name] <= training_set.garbled.get(name, 0))
    profile = Profile(
        complete,
        (*training_set.keys, *_total_orders(graph, training_set)),
        layout=training_set.layout,
    )
    graph = graph.changed(concepts=concepts.values(), profile=profile)
    return with_text_columns(
        graph if training_set.targets else _without_long_lookups(graph, written)
    )


def _total_orders(graph: Graph, training_set: TrainingSet) -> Iterator[tuple[str, ...]]:
    """The keys by which rules order the rows, if no rows tie, so that the file's order is moot."""
    nodes = (node for name in graph.across for node in walk(graph.concepts[name].rule))
    keys = ((*node.by, *node.order) for node in nodes if isinstance(node, Across) and node.order)
    plain = (tuple(one.name for one in key if isinstance(one, Ref)) for key in keys)
    wanted = [key for key in dict.fromkeys(plain) if key and key not in training_set.keys]
    if wanted:
        rows, columns, _ = joined(training_set.parts(), {name for key in wanted for name in key})
        for key in wanted:
            if len(Frame(rows, [columns[name].values for name in key]).starts) == rows:
                yield key


def _without_long_lookups(graph: Graph, given: Collection[str]) -> Graph:
    """The graph in which a rule that lists many texts says only which columns determine it."""
    fields = graph.fields

    def is_long(concept: Concept) -> bool:
        shown = shown_texts(concept)
        columns = (fields[name] for name in (concept.name, *concept.parents))
        return any(len(shown.intersection(field.labels)) > MOST_TEXTS for field in columns)

    long = [
        concept
        for name, concept in graph.concepts.items()
        if name not in given and is_long(concept)
    ]
    # What reads other rows is not determined by its own row's cells, and so is left an input.
    across = {concept.name: concept.field for concept in long if concept.hidden}
    concepts = graph.concepts | {one.name: _dependency(one, graph) for one in long}
    return graph.changed(
        inputs=(graph.inputs | across).values(),
        concepts=(concept for name, concept in concepts.items() if name not in across),
    )


def _dependency(lookup: Concept, graph: Graph) -> Concept:
    """A lookup restated as `usual(...)`.

    Its labels count as they are spelled, so any typo shows, unless another rule reads them.
    """
    field = lookup.field
    if field.kind is Kind.CATEGORY and not graph.downstream([field.name]):
        field = replace(field, has_close_labels=True)
    rule = Across("usual", (Ref(lookup.name),), by=tuple(map(Ref, lookup.parents)))
    evidence, tolerance = lookup.evidence, 2 * lookup.tolerance  # Both cells were rounded.
    return Concept(field, rule, lookup.status, evidence, (), tolerance, noise=lookup.noise)

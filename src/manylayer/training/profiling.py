"""What a learned graph keeps of its table beside the rules, and what it must not keep."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from manylayer.language.labels import tested, unnamed
from manylayer.model.concept import Concept
from manylayer.model.graph import Graph
from manylayer.model.privacy import shown_texts
from manylayer.model.profile import Dependency, Profile
from manylayer.model.text_columns import unread_text, with_text_columns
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
    profile = Profile(complete, training_set.keys, layout=training_set.layout)
    graph = graph.changed(concepts=concepts.values(), profile=profile)
    return with_text_columns(
        graph if training_set.targets else _without_long_lookups(graph, written)
    )


def _without_long_lookups(graph: Graph, given: Collection[str]) -> Graph:
    """The graph in which a rule that lists many texts is a dependency, and its column an input."""
    fields, dependencies = graph.fields, {}

    def most_texts(concept: Concept) -> int:
        shown = shown_texts(concept)
        columns = (fields[name] for name in (concept.name, *concept.parents))
        return max(len(shown.intersection(field.labels)) for field in columns)

    for name, concept in graph.concepts.items():
        if name not in given and (most := most_texts(concept)) > MOST_TEXTS:
            dependencies[name] = Dependency(concept.parents, most)
    return graph.changed(
        inputs=[*graph.inputs.values(), *(fields[name] for name in dependencies)],
        concepts=(c for name, c in graph.concepts.items() if name not in dependencies),
        profile=replace(graph.profile, dependencies=dependencies),
    )

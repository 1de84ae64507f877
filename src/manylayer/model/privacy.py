"""A graph that holds no text of its table but what its printed rules show."""

from dataclasses import replace

from manylayer.language.labels import texts
from manylayer.model.concept import Concept
from manylayer.model.graph import Graph
from manylayer.tables.column import Field, Kind


def shown_texts(concept: Concept) -> set[str]:
    """The labels in a concept's rule, and in the remarks that are printed under it."""
    fills = (fill for fill in concept.fills.values() if isinstance(fill, str))
    unsure = texts(concept.unsure) if concept.unsure else ()
    return texts(concept.rule).union(fills, unsure, *concept.other_labels.values())


def without_hidden_labels(graph: Graph) -> Graph:
    """The graph less the labels that no rule shows.

    A statistical unit keeps its classes, since it has a probability for each. They are printed.
    """
    concepts = [_with_shown_classes(concept) for concept in graph.concepts.values()]
    shown: dict[str, set[object]] = {name: set() for name in graph.fields}
    for concept in concepts:
        labels = {*shown_texts(concept), *concept.classes}
        for name in (concept.name, *concept.parents):
            shown[name] |= labels

    def narrowed(field: Field) -> Field:
        labels = () if field.kind is Kind.TEXT else field.labels
        kept = (label for label in labels if label in shown[field.name])
        return replace(field, labels=tuple(kept))

    return graph.changed(
        inputs=map(narrowed, graph.inputs.values()),
        concepts=(replace(concept, field=narrowed(concept.field)) for concept in concepts),
    )


def _with_shown_classes(concept: Concept) -> Concept:
    if concept.odds or not concept.is_rule or not concept.field.is_textual:
        return concept
    shown = texts(concept.rule)
    return replace(concept, classes=tuple(one for one in concept.classes if one in shown))

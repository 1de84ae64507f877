"""Which of a graph's columns are text, and so are read exactly as they were typed.

A category takes `West` and `WEST` for one label. That would hide a wrong cell from `upper`, and
show `concat` one that is not there, so a column is text if a text operator reads or gives it.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from manylayer.language.nodes import Expr, Op, Ref, walk
from manylayer.language.operators import OPERATORS
from manylayer.language.operators.operator import ALIKE, TEXT, Type
from manylayer.model.concept import Concept
from manylayer.model.graph import Graph
from manylayer.model.prediction import needed_inputs
from manylayer.tables.column import IDENTIFIER, Field, Kind


def text_columns(rules: Mapping[str, Expr]) -> set[str]:
    """The columns that a text operator in one of these rules reads or gives."""
    operations = (node for rule in rules.values() for node in walk(rule) if isinstance(node, Op))
    read = (source for node in operations for arg in _args(node, TEXT) for source in _sources(arg))
    made = {name for name, rule in rules.items() if _gives_text(rule)}
    return made | {source.name for source in read if isinstance(source, Ref)}


def unread_text(graph: Graph) -> list[str]:
    """The inputs that are text, and that no rule reads."""
    read = needed_inputs(graph)
    return [n for n, field in graph.inputs.items() if field.kind is Kind.TEXT and n not in read]


def with_text_columns(graph: Graph) -> Graph:
    """The graph in which those columns are text, and any text that no rule reads is skipped."""
    texts = text_columns({name: concept.rule for name, concept in graph.concepts.items()})
    unread = unread_text(graph)

    def settled(field: Field) -> Field:
        is_text = field.kind is Kind.TEXT or (field.is_textual and field.name in texts)
        return Field(field.name, Kind.TEXT) if is_text else field

    def with_field(concept: Concept) -> Concept:
        if (field := settled(concept.field)).kind is not Kind.TEXT:
            return concept
        classes = () if _gives_text(concept.rule) else concept.classes
        return replace(concept, field=field, classes=classes)

    return graph.changed(
        inputs=(settled(field) for name, field in graph.inputs.items() if name not in unread),
        concepts=map(with_field, graph.concepts.values()),
        skipped=dict.fromkeys(unread, IDENTIFIER.reason) | graph.skipped,
    )


def _gives_text(rule: Expr) -> bool:
    return any(isinstance(e, Op) and OPERATORS[e.operator].gives is TEXT for e in _sources(rule))


def _sources(expr: Expr) -> Iterator[Expr]:
    """The expression, or for an `if` or a `fill`, those whose values it passes on."""
    if isinstance(expr, Op) and OPERATORS[expr.operator].gives is ALIKE:
        for arg in _args(expr, ALIKE):
            yield from _sources(arg)
    else:
        yield expr


def _args(node: Op, wanted: Type) -> Iterator[Expr]:
    """The arguments that an operation takes as this type."""
    signature = OPERATORS[node.operator].signature(len(node.args))
    return (arg for arg, taken in zip(node.args, signature, strict=True) if taken is wanted)

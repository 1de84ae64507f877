"""How one fault shows on several rows, said in the rules' own grammar so that exports agree."""

from collections.abc import Iterator

from manylayer.language.hidden import outermost
from manylayer.language.nodes import Across, Expr, op, weighted
from manylayer.language.operators.across import ROW_FUNCTIONS
from manylayer.model.concept import Concept
from manylayer.model.graph import Graph
from manylayer.tables.column import Kind

LOOK_BACK = 3
"""A cell is sound if it follows from one up to so many rows back, past wrong ones."""


def laps(graph: Graph, stage: list[str]) -> int:
    """How often a stage's cells are judged. In a recurrence, each lap looks one row further."""
    return LOOK_BACK if stage[0] in graph.recurrences and not _is_dependency(graph, stage) else 1


def carried_slips(concept: Concept, expected: Expr, actual: Expr, breaks: Expr) -> Iterator[Expr]:
    """For a running total or the like, how far off the last few rows were, the nearest first.

    A slip carries on down such a column, so a cell that is off by as much is not a new fault.
    """
    running = (n for n in outermost(concept.rule) if ROW_FUNCTIONS[n.function].is_running)
    node = next(running, None)
    if node and not concept.field.is_textual and concept.field.kind is not Kind.FLAG:
        slip = weighted([(1, actual), (-1, expected)])
        by = (*node.by, op("is blank", slip))  # so that rows which state nothing are passed over
        for _ in range(LOOK_BACK):
            yield (earlier := Across("previous", (slip,), by=by, order=node.order))
            slip = op("if", breaks, earlier, None)


def repetition(concept: Concept, expected: Expr, actual: Expr) -> Expr | None:
    """For a group's total or the like, whether a cell only repeats what its group says."""
    grouped = (n for n in outermost(concept.rule) if n.function.startswith("group_") and not n.on)
    if not (node := next(grouped, None)):
        return None
    is_usual = op("==", actual, Across("usual", (actual,), by=node.by))
    is_later = op(">", Across("row_number", by=(*node.by, actual, expected)), 1.0)
    is_constant = op("==", expected, Across("usual", (expected,), by=node.by))
    return op("fill", op("and", is_usual, is_constant, is_later), False)


def _is_dependency(graph: Graph, stage: list[str]) -> bool:
    return all(graph.concepts[name].is_dependency for name in stage)

"""What one row's rules read of the other rows, for its explanation. Those count as recorded."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from manylayer.language.evaluation import Scope
from manylayer.language.frame import Frame
from manylayer.language.nodes import Across, Value
from manylayer.language.operators.across import ROW_FUNCTIONS
from manylayer.language.operators.operator import TEXT
from manylayer.language.types import type_of
from manylayer.model.graph import Graph
from manylayer.model.prediction import as_column, cells, hidden_columns, predict
from manylayer.model.values import values_of
from manylayer.tables.column import Column, Part, Places

MOST_SHOWN = 6


class Sources(NamedTuple):
    """The rows that a function across rows reads."""

    rows: int
    shown: list[tuple[int, Value]]
    """The nearest of them, counted from 1, each with its value of the function's argument."""


class OtherRows(NamedTuple):
    """One row's cells of the hidden columns, and by the same names, where they came from."""

    hidden: Part = Part(1, {})
    sources: Mapping[str, Sources] = {}


def other_rows(graph: Graph, whole: Part, at: int, changes: Mapping[str, Column]) -> OtherRows:
    """The row at a position is computed from its inputs, with the changes."""
    scope, fields, columns = Scope(whole.rows), graph.fields, dict(whole.columns)
    computed = [name for name, concept in graph.concepts.items() if not concept.is_dependency]
    is_own, garbled = np.arange(whole.rows) == at, dict(whole.garbled)
    for name in fields.keys() & {*computed, *changes}:
        own = cells(scope, fields[name], changes)[:1]
        values = np.where(is_own, own, cells(scope, fields[name], columns))
        columns[name] = as_column(fields[name], values, scope)
        garbled[name] = garbled.get(name, False) & ~is_own
    found = predict(graph, whole.rows, columns, given=True, garbled=garbled)
    sources = {
        name: _sources(node, found.scope, at, labelled=_is_text(node, graph))
        for name, node in graph.hidden.items()
        if not node.on
    }
    return OtherRows(Part(1, {}).beside(hidden_columns(graph, found), at), sources)


def _is_text(node: Across, graph: Graph) -> bool:
    return bool(node.args) and type_of(node.args[0], graph.fields) is TEXT


def _sources(node: Across, scope: Scope, at: int, *, labelled: bool) -> Sources:
    rows = _read_by(node, scope, at)
    if not node.args:
        return Sources(len(rows), [])
    is_ordered = ROW_FUNCTIONS[node.function].is_ordered
    shown = rows if is_ordered else rows[np.argsort(-np.abs(rows - at), kind="stable")]
    shown = shown[-MOST_SHOWN:] if is_ordered else np.sort(shown[-MOST_SHOWN:])
    values = values_of(scope, scope.evaluate(node.args[0])[shown], labelled=labelled)
    return Sources(len(rows), list(zip((shown + 1).tolist(), values, strict=True)))


def _read_by(node: Across, scope: Scope, at: int) -> Places:
    """The positions of the rows that a function reads for one row, in its own order."""
    frame = Frame(scope.rows, *([*map(scope.evaluate, keys)] for keys in (node.by, node.order)))
    group = frame.rows[np.isin(frame.groups, frame.groups[frame.rows == at])]
    behind = np.count_nonzero(np.cumsum(group == at) == 0) - np.arange(len(group))
    is_read = {
        "previous": behind == node.span,
        "next": behind == -node.span,
        "moving_sum": (behind >= 0) & (behind < node.span),
        "running_max": behind >= 0,
    }
    return np.asarray(group[is_read.get(ROW_FUNCTIONS[node.function].reach, slice(None))])

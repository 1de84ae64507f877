"""Small graphs and columns, written by hand."""

import numpy as np

from manylayer.language.parser import parse_rule
from manylayer.model.checking.inspection import Inspection
from manylayer.model.concept import Concept, Evidence, Status
from manylayer.model.graph import Graph
from manylayer.tables.column import Column, Field, Kind


def column(name, *cells):
    """A column whose kind follows from its cells. None is a blank."""
    labels = tuple(sorted({cell for cell in cells if isinstance(cell, str)}))
    if labels:
        field = Field(name, Kind.CATEGORY, labels)
        cells = [None if cell is None else labels.index(cell) for cell in cells]
    elif any(isinstance(cell, bool) for cell in cells):
        field = Field(name, Kind.FLAG, spelling=(False, True))
    else:
        field = Field(name, Kind.NUMBER)
    return Column(field, np.array(cells, dtype=np.float64))


def columns(**cells):
    return {name: column(name, *values) for name, values in cells.items()}


def cells_of(column):
    """The inverse of `column`."""
    labels = column.field.labels
    return [None if v != v else labels[int(v)] if labels else v for v in column.values.tolist()]


def concept(name, rule, classes=(), *, rows=98, exceptions=0, from_inputs=1.0, **rest):
    """A concept whose kind follows from its classes, and its status from its odds and errors."""
    status = Status.STATISTICAL if "odds" in rest else Status.NEAR if exceptions else Status.EXACT
    evidence = Evidence(rows, exceptions, 1 - exceptions / rows, from_inputs, baseline=0.5)
    expr = parse_rule(rule) if isinstance(rule, str) else rule
    return Concept(column(name, *classes).field, expr, status, evidence, classes, **rest)


def graph_over(table, *concepts):
    """A graph whose inputs are the table's other columns."""
    learned = {concept.name for concept in concepts}
    return Graph([one.field for name, one in table.items() if name not in learned], concepts)


def faults_in(graph, rows, table, tolerance=0.0):
    batches = Inspection(graph, rows, table, tolerance=tolerance).faults()
    return [fault for batch in batches for fault in batch]

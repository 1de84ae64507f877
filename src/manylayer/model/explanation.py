"""The rules behind one row, as a tree of steps with their values.

Values are those that `predict` gives, from the inputs alone and from other rows as they are
recorded. A column's rule is unfolded where the column first appears, and a helper is a step like
any other.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple, TypeAlias

import numpy as np

from manylayer.language.branches import branch
from manylayer.language.evaluation import Scope
from manylayer.language.hidden import hidden_name, within_row
from manylayer.language.nodes import (
    Across,
    Call,
    Choice,
    Const,
    Expr,
    Op,
    Ref,
    Sum,
    Value,
    needs,
)
from manylayer.language.operators.operator import Type
from manylayer.language.printing import function_text, name_text, rule_text, value_text
from manylayer.language.types import type_of
from manylayer.model.concept import Concept, filled
from manylayer.model.graph import Graph
from manylayer.model.other_rows import OtherRows
from manylayer.model.prediction import cells, new_labels, predict
from manylayer.model.values import agree, cell_text, values_of
from manylayer.tables.column import Column, Field, Floats, Kind
from manylayer.words import counted

_NUMBER = Field("", Kind.NUMBER)
_WRITTEN_AS: dict[Type | None, Field] = {
    Type.FLAG: Field("", Kind.FLAG, spelling=("false", "true")),
    Type.DATE: Field("", Kind.DATE),
    Type.TIME: Field("", Kind.DURATION),
    Type.TEXT: Field("", Kind.TEXT),
}


class Step(NamedTuple):
    """A column, a helper or a term. Values are written as cells are, so a blank is empty."""

    depth: int
    """The steps that this one reads follow it, one level deeper."""
    step: str
    kind: str
    """`input`, `helper`, `term`, `row` for a value on some other row, or a concept's status."""
    value: str
    share: float | None = None
    """For a term of a statistical unit, its part of the sizes of all the terms in its sum."""
    before: str | None = None
    """The value without the changes, where they made a difference."""
    recorded: str | None = None
    """The table's cell, where it is not what the rules give."""
    rule: str | None = None
    note: str | None = None


class _Read(NamedTuple):
    """Stands for a column's steps until its turn comes, so that layers do not deepen the stack."""

    name: str
    depth: int
    fill: Value = None


_Part: TypeAlias = Step | _Read
_NO_OTHERS = OtherRows(), OtherRows()


def explain(
    graph: Graph,
    row: Mapping[str, Column],
    targets: Iterable[str],
    changes: Mapping[str, Column],
    garbled: Collection[str] = (),
    others: tuple[OtherRows, OtherRows] = _NO_OTHERS,
) -> list[Step]:
    """The tree of each target, for columns of one cell.

    `changes` replace inputs or concepts. The `garbled` columns' cells could not be read.
    `others` is what the row reads of other rows, without the changes and with them.
    """
    tree = _Tree(graph, row, changes, garbled, others)
    steps: list[Step] = []
    waiting: list[_Part] = [_Read(name, 0) for name in reversed([*targets])]
    while waiting:
        if isinstance(part := waiting.pop(), _Read):
            part, below = tree.column(part)
            waiting += reversed(below)
        steps.append(part)
    return steps


def final_concepts(graph: Graph) -> list[str]:
    """The concepts that no other reads. Between them, their trees hold every concept."""
    read = {parent for concept in graph.concepts.values() for parent in needs(concept.rule)}
    return [name for name in reversed(graph.concepts) if name not in read]


class _Tree:
    """One row as it is recorded, as it is computed, and as it is computed with the changes."""

    def __init__(
        self,
        graph: Graph,
        row: Mapping[str, Column],
        changes: Mapping[str, Column],
        garbled: Collection[str],
        others: tuple[OtherRows, OtherRows],
    ) -> None:
        self._graph, self._fields, self._changes = graph, graph.fields, changes
        (old, _), (new, self._sources) = others
        kept = {*graph.inputs, *(name for name, one in graph.concepts.items() if one.is_dependency)}
        inputs = {name: column for name, column in row.items() if name in kept}
        unread = {name: np.ones(1, np.bool_) for name in garbled if name in inputs}
        lost = {**unread, **old.garbled}
        self._before = predict(graph, 1, {**inputs, **old.columns}, garbled=lost).scope
        lost = {name: mask for name, mask in unread.items() if name not in changes} | {
            **new.garbled
        }
        now = predict(graph, 1, {**inputs, **new.columns, **changes}, given=True, garbled=lost)
        self._now = now.scope
        self._garbled = {name for name, rows in now.garbled.items() if rows.any()}
        for scope, own in ((self._before, inputs), (self._now, inputs | dict(changes))):
            # Some inputs are read only by the hidden columns.
            scope.values |= {n: cells(scope, graph.inputs[n], own) for n in graph.inputs}
        stated = {name: cells(self._before, field, row) for name, field in self._fields.items()}
        absent = {name: v for name, v in self._before.values.items() if name not in row}
        self._recorded = self._before.holding(1, stated | absent)
        self._unfolded: set[str] = set()

    def column(self, read: _Read) -> tuple[Step, list[_Part]]:
        """A column's step, and the first time, the parts of its rule."""
        name, depth, fill = read
        concept, parts = self._graph.concepts.get(name), list[_Part]()
        kind = concept.status.value if concept else "input"
        step = self._step(depth, name_text(name), kind, Ref(name))
        if name in self._changes:
            step = step._replace(note="set")
        elif name in self._unfolded:
            step = step._replace(note="see above")
        elif concept:
            self._unfolded.add(name)
            recorded, remark = self._difference(concept)
            applied, parts = self._unfold(concept, concept.printed, depth + 1)
            if new := self._new_labels(concept):
                applied = f"no value for the new label of {', '.join(map(name_text, new))}"
            if name in self._garbled:
                applied = "no value, since it rests on a cell that cannot be read"
            note = "; ".join(filter(None, [applied, remark])) or None
            step = step._replace(recorded=recorded, rule=rule_text(concept.printed), note=note)
        if name in self._garbled:
            step = step if concept else step._replace(note="cannot be read")
        elif not step.value and fill is not None:
            step = step._replace(note=f"read as {cell_text(self._fields[name], fill)}")
        return step, parts

    def _new_labels(self, concept: Concept) -> list[str]:
        new = new_labels(concept.within_row(), self._now)
        return [name for name, rows in new.items() if rows.any()]

    def _difference(self, concept: Concept) -> tuple[str | None, str | None]:
        """The recorded cell if it differs, and a remark if that is not its own rule's doing."""
        cell, computed = self._recorded.values[concept.name], self._before.values[concept.name]
        if np.isnan(cell).all() or agree(cell, computed, concept.allowance).all():
            return None, None
        by_rule = self._recorded.evaluate(concept.within_row().formula)
        follows = concept.is_rule and agree(cell, by_rule, concept.allowance).all()
        remark = "the recorded cell follows from its recorded parents" if follows else None
        return _text(self._recorded, concept.field, cell), remark

    def _unfold(self, concept: Concept, expr: Expr, depth: int) -> tuple[str | None, list[_Part]]:
        """Which of an expression's branches applied, and the steps that it reads."""
        match expr:
            case Ref():
                return None, list(self._part(concept, expr, depth))
            case Call(function):
                applied, inside = self._unfold(concept, expr.body, depth)
                return "; ".join(filter(None, [function_text(function), applied])), inside
            case Sum():
                return None, list(self._terms(concept, expr, depth))
            case Op("*" | "/" as operator, (Sum((term,), 0), other)):
                # `1.5*a * b` reads as one product, so its weight is no step of its own.
                return self._unfold(concept, Op(operator, (term.of, other)), depth)
            case Across():
                return self._across(concept, expr, depth)
            case Choice(options):
                steps = [
                    step
                    for value, score in options
                    for step in self._helper(concept, score, depth, f"score of {value_text(value)}")
                ]
                return None, steps
        applied, read = branch(expr, lambda e: _value(self._now, filled(e, concept.fills)))
        parts = dict.fromkeys(read)
        return applied, [step for part in parts for step in self._part(concept, part, depth)]

    def _across(self, concept: Concept, node: Across, depth: int) -> tuple[str | None, list[_Part]]:
        """How many rows a function reads, its argument on the nearest, and this row's own cells."""
        own: list[_Part] = [_Read(name, depth) for name in needs(node) if not node.on]
        if not (sources := self._sources.get(hidden_name(filled(node, concept.fills)))):
            return "reads another table", own
        rows: list[_Part] = [
            Step(depth, f"{rule_text(arg)} in row {row}", "row", cell_text(self._field(arg), value))
            for arg in node.args[:1]
            for row, value in sources.shown
        ]
        if not sources.rows:
            return "there is no such row", own
        is_cut = len(rows) < sources.rows
        return f"reads {counted(sources.rows, 'row')}" if is_cut else None, rows + own

    def _part(self, concept: Concept, expr: Expr, depth: int) -> Iterator[_Part]:
        if isinstance(expr, Ref):
            yield _Read(expr.name, depth, concept.fills.get(expr.name))
        elif not isinstance(expr, Const):
            yield from self._helper(concept, expr, depth, rule_text(expr))

    def _helper(self, concept: Concept, expr: Expr, depth: int, text: str) -> Iterator[_Part]:
        applied, parts = self._unfold(concept, expr, depth + 1)
        step = self._step(depth, text, "helper", filled(expr, concept.fills))
        yield from (step._replace(note=applied), *parts)

    def _terms(self, concept: Concept, expr: Sum, depth: int) -> Iterator[_Part]:
        """A rule's sum reads its parts. A statistical unit's has terms, the largest first."""
        if concept.is_rule:
            yield from (step for _, of in expr.terms for step in self._part(concept, of, depth))
            return
        terms: list[Expr] = [Sum((term,)) for term in expr.terms]
        terms += [Const(expr.bias)] if expr.bias else []
        formulas = [filled(term, concept.fills) for term in terms]
        sizes = np.abs([_value(self._now, formula)[0] for formula in formulas])
        for k in np.argsort(-sizes, kind="stable"):
            term, share = terms[k], float(sizes[k] / sizes.sum()) if sizes.sum() > 0 else None
            text = rule_text(term) if isinstance(term, Sum) else "constant"
            applied, parts = None, list[_Part]()
            if isinstance(term, Sum):
                applied, parts = self._unfold(concept, term.terms[0].of, depth + 1)
            step = self._step(depth, text, "term", formulas[k])
            yield from (step._replace(share=share, note=applied), *parts)

    def _step(self, depth: int, text: str, kind: str, formula: Expr) -> Step:
        field = self._field(formula)
        now, before = (_text(s, field, _value(s, formula)) for s in (self._now, self._before))
        return Step(depth, text, kind, now, before=None if before == now else before)

    def _field(self, expr: Expr) -> Field:
        """How an expression's values are written."""
        match expr:
            case Ref(name):
                return self._fields[name]
            case Op("fill", (of, _)) | Op("if", (_, of, *_)) if of != Const(None):
                return self._field(of)
            case Op("if", (*_, otherwise)):
                return self._field(otherwise)
            case Across():
                return self._graph.within_row.inputs[hidden_name(expr)]
        return _WRITTEN_AS.get(type_of(expr, self._fields), _NUMBER)


def _value(scope: Scope, expr: Expr) -> Floats:
    return scope.evaluate(within_row(expr))


def _text(scope: Scope, field: Field, cell: Floats) -> str:
    [value] = values_of(scope, cell, labelled=field.is_textual)
    return cell_text(field, value)

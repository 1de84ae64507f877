"""What exported code computes, whatever its language: named expressions, in order.

Predicting is a definition for each concept. Checking is `checking.blame` said in the rules' own
grammar, so that SQL and Python need no account of their own. A test holds the two together.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from manylayer.errors import InputError
from manylayer.language.canonical import canonical
from manylayer.language.nodes import Expr, Op, Ref, op, rebound, weighted
from manylayer.language.printing import name_text, rule_text
from manylayer.model.concept import Concept
from manylayer.model.graph import Graph
from manylayer.model.prediction import needed_inputs
from manylayer.model.scoring import metric
from manylayer.tables.column import Field, Kind


class Definition(NamedTuple):
    """A value that is computed for each row, from its cells and earlier definitions."""

    name: str
    expr: Expr
    layer: int
    note: str = ""


class Verdict(NamedTuple):
    """The definitions that say whether a column's cell is wrong, and what it should be."""

    column: str
    is_wrong: str
    expected: str


@dataclass(frozen=True, slots=True)
class Program:
    reads: dict[str, Field]
    definitions: list[Definition]
    verdicts: list[Verdict]
    """Empty unless the program checks."""


def predicting(graph: Graph) -> Program:
    """Every concept from the inputs."""
    if not graph.concepts:
        raise InputError("The model has no rules to export. Learn one with a target: -t COLUMN.")
    definitions = [
        Definition(name, canonical(concept.formula), graph.layers[name], _note(concept))
        for name, concept in graph.concepts.items()
    ]
    return Program(needed_inputs(graph), definitions, [])


def checking(graph: Graph) -> Program:
    """A verdict on every cell that has an exact or near rule."""
    rules = [concept for concept in graph.concepts.values() if concept.is_rule]
    if not rules:
        raise InputError("The model has no exact or near rule to check. Export it without checks.")
    audit = _Audit(graph)
    verdicts = list(map(audit.judge, rules))
    read = {name for concept in rules for name in (concept.name, *concept.parents)}
    fields = {name: field for name, field in graph.fields.items() if name in read}
    return Program(fields, list(audit.definitions.values()), verdicts)


def _note(concept: Concept) -> str:
    evidence = concept.evidence
    if not concept.is_rule:
        detail = f"{metric(concept).replace('r2', 'R2')} {evidence.score:.3f}"
    elif evidence.exceptions:
        detail = f"held on {evidence.rows - evidence.exceptions:,} of {evidence.rows:,} rows"
    else:
        detail = f"held on all {evidence.rows:,} rows"
    # Exported code spells these two out, which hides what they are.
    is_spelled_out = isinstance(concept.rule, Op) and concept.rule.operator in ("round", "mod")
    rule = f" = {rule_text(concept.rule)}" if is_spelled_out else ""
    return f"{name_text(concept.name)}{rule}: {concept.status}, {detail}"


class _Audit:
    """Blames a cell that follows neither from its parents as recorded nor from them mended."""

    def __init__(self, graph: Graph) -> None:
        self.definitions: dict[str, Definition] = {}
        self._graph = graph
        self._mended: dict[str, Expr] = {}
        self._slack: dict[str, Expr] = {}  # how far rounding may put a mended cell from the truth

    def judge(self, concept: Concept) -> Verdict:
        name, actual, formula = concept.name, Ref(concept.name), concept.formula
        expected = self._define(concept, "by_rule", rebound(formula, self._mended), _note(concept))
        nudged = list(self._nudged(concept))
        spread = self._spread(concept, expected, nudged)
        unexcused = [_differs(concept, actual, end, []) for ends in nudged for end in ends]
        if self._mended.keys() & concept.parents:
            unmended = self._define(concept, "unmended", formula)
            unexcused.append(_differs(concept, actual, unmended, spread))
        differs = _differs(concept, actual, expected, spread)
        breaks = self._define(concept, "breaks", op("fill", differs, False))
        written = op("if", breaks, self._as_written(concept, expected), actual)
        self._mended[name] = mended = self._define(concept, "mended", written)
        if concept.tolerance or spread:
            slack = weighted([(1, part) for part in spread], concept.tolerance)
            self._slack[name] = self._define(concept, "slack", op("if", breaks, slack, 0.0))
        if unexcused:
            tests = (op("fill", test, True) for test in unexcused)
            breaks = self._define(concept, "is_wrong", op("and", breaks, *tests))
        return Verdict(name, breaks.name, mended.name)

    def _nudged(self, concept: Concept) -> Iterator[list[Ref]]:
        """For each parent that has slack, the rule's values at both ends of it."""
        for name in filter(self._slack.__contains__, concept.parents):
            ends = (weighted([(1, self._mended[name]), (s, self._slack[name])]) for s in (-1, 1))
            rules = (rebound(concept.formula, self._mended | {name: end}) for end in ends)
            yield [self._define(concept, "nudged", rule) for rule in rules]

    def _spread(self, concept: Concept, expected: Ref, nudged: list[list[Ref]]) -> list[Expr]:
        """How far each parent's slack can move a quantity. Nothing lies between two classes."""
        if concept.is_classed:
            return []
        moves = ([op("fill", _gap(end, expected), 0.0) for end in ends] for ends in nudged)
        return [self._define(concept, "spread", op("max", *both)) for both in moves]

    def _as_written(self, concept: Concept, value: Ref) -> Ref:
        """The value, rounded as the concept's cells are wherever the rule allows that."""
        scale = 10.0 ** min(concept.field.decimals, sys.float_info.max_10_exp)
        if concept.tolerance:
            tidy = op("round", value, float(concept.field.decimals))
        elif concept.is_classed:
            return value
        else:
            # Only float noise is to go, so there are no halves to round with care.
            tidy = op("floor", weighted([(scale, value)], 0.5))
            tidy = op("/", tidy, scale) if concept.field.decimals else tidy
        rounded = self._define(concept, "rounded", tidy)
        written = op("if", _differs(concept, rounded, value, []), value, rounded)
        return self._define(concept, "expected", written)

    def _define(self, concept: Concept, role: str, expr: Expr, note: str = "") -> Ref:
        name = f"{concept.name}_{role}"
        while name in self.definitions or name in self._graph.layers:
            name += "_"
        layer = self._graph.layers[concept.name]
        self.definitions[name] = Definition(name, canonical(expr), layer, note)
        return Ref(name)


def _differs(concept: Concept, actual: Expr, expected: Expr, spread: list[Expr]) -> Expr:
    """`concept.disagree`, except that it is blank where either side is."""
    if concept.field.kind in (Kind.CATEGORY, Kind.FLAG):
        return op("!=", actual, expected)
    terms = [(concept.allowance.relative, op("abs", actual)), *((1.0, part) for part in spread)]
    allowed = weighted(terms, float(f"{concept.allowance.absolute * (1 + 1e-6):.15g}"))
    return op(">", _gap(actual, expected), allowed)


def _gap(a: Expr, b: Expr) -> Expr:
    return op("abs", weighted([(1, a), (-1, b)]))

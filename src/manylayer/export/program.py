"""What exported code computes, whatever its language: named expressions, in order.

`model.prediction` and `model.checking` are said here in the rules' own grammar, so that SQL and
Python need no account of their own. Tests hold the two together.
"""

import sys
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from manylayer.errors import InputError
from manylayer.language.blanks import blanking
from manylayer.language.canonical import canonical
from manylayer.language.nodes import (
    Expr,
    Op,
    Ref,
    op,
    rebound,
    weighted,
)
from manylayer.language.operators.dates import FIRST_DAY, LAST_DAY
from manylayer.language.printing import name_text, rule_text
from manylayer.model.concept import Concept
from manylayer.model.graph import Graph
from manylayer.model.prediction import needed_inputs
from manylayer.model.scoring import metric
from manylayer.tables.column import MILLISECONDS_A_DAY, Field, Kind, Resolution

LONGEST_RULE = 80
"""A comment repeats a rule of up to so many characters, since code spells it out at length."""


class Definition(NamedTuple):
    """A value that is computed for each row, from its cells and earlier definitions."""

    name: str
    expr: Expr
    layer: int
    note: str = ""


class Verdict(NamedTuple):
    """The values that say whether a column's cell is wrong, and what it should be if a rule can."""

    column: str
    is_wrong: str
    expected: str | None


class Program:
    """What is read from a row, and what is computed from that.

    Attributes:
        garbled: For some of the columns that it reads, the name of a flag that says whether the
            cell holds something which cannot be read.
        verdicts: Empty unless the program checks.
    """

    def __init__(self, graph: Graph, reads: dict[str, Field]) -> None:
        self.reads, self.garbled = reads, dict[str, str]()
        self.definitions: list[Definition] = []
        self.verdicts: list[Verdict] = []
        self._graph, self._taken = graph, set(graph.layers)

    def define(
        self, name: str, role: str, expr: Expr, note: str = "", layer: int | None = None
    ) -> Ref:
        """A value that belongs to a column. With no role, it is the column itself."""
        own = self._fresh(f"{name}_{role}") if role else name
        layer = self._graph.layers[name] if layer is None else layer
        self.definitions.append(Definition(own, canonical(expr), layer, note))
        return Ref(own)

    def is_garbled(self, name: str) -> Ref:
        if name not in self.garbled:
            self.garbled[name] = self._fresh(f"{name}_is_garbled")
        return Ref(self.garbled[name])

    def _fresh(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name


def predicting(graph: Graph) -> Program:
    """Every concept from the inputs. Whatever rests on a garbled cell is blank."""
    if not graph.concepts:
        raise InputError("The model has no rules to export. Learn one with a target: -t COLUMN.")
    program, fields = Program(graph, needed_inputs(graph)), graph.fields
    inputs = {name: {name} for name in graph.inputs}
    for name, concept in graph.concepts.items():
        formula, field, note = concept.formula, concept.field, _note(concept)
        inputs[name] = {root for parent in concept.parents for root in inputs[parent]}
        unguarded = inputs[name].difference(*(inputs[parent] for parent in blanking(formula)))
        rule = _unless([program.is_garbled(n) for n in program.reads if n in unguarded], formula)
        if field.is_temporal:
            rule = _to_resolution(program, field, program.define(name, "by_rule", rule, note))
        elif field.kind is Kind.NUMBER and any(fields[n].is_temporal for n in concept.parents):
            value = program.define(name, "by_rule", rule, note)
            tidy = program.define(name, "rounded", op("round", value, float(field.decimals)))
            is_noise = op("<=", _gap(tidy, value), concept.noise)
            rule = op("if", op("fill", is_noise, False), tidy, value)
        else:
            program.define(name, "", rule, note)
            continue
        program.define(name, "", rule)
    return program


def checking(graph: Graph) -> Program:
    """A verdict on every cell that has an exact or near rule, or that such a rule reads."""
    rules = {name: one.for_checking() for name, one in graph.concepts.items() if one.is_rule}
    if not rules:
        raise InputError("The model has no exact or near rule to check. Export it without checks.")
    read = {name for concept in rules.values() for name in (concept.name, *concept.parents)}
    program = Program(graph, {name: field for name, field in graph.fields.items() if name in read})
    audit = _Audit(program, set(graph.profile.complete))
    program.verdicts += [audit.read(name) for name in program.reads if name not in rules]
    program.verdicts += map(audit.judge, rules.values())
    return program


def _note(concept: Concept) -> str:
    evidence = concept.evidence
    if not concept.is_rule:
        detail = f"{metric(concept).replace('r2', 'R2')} {evidence.score:.3f}"
    elif evidence.exceptions:
        detail = f"held on {evidence.rows - evidence.exceptions:,} of {evidence.rows:,} rows"
    else:
        detail = f"held on all {evidence.rows:,} rows"
    rule = f" = {text}" if len(text := rule_text(concept.rule)) <= LONGEST_RULE else ""
    return f"{name_text(concept.name)}{rule}: {concept.status}, {detail}"


def _unless(tests: list[Ref], expr: Expr) -> Expr:
    return op("if", _any(tests), None, expr) if tests else expr


def _any(tests: Iterable[Expr]) -> Expr:
    first, *rest = tests
    return op("or", first, *rest) if rest else first


def _to_resolution(program: Program, field: Field, days: Ref) -> Expr:
    """`values.to_resolution`."""
    if field.kind is Kind.DATE and field.resolution is Resolution.DAY:
        return op("date_of", days)
    fits = op("and", op(">=", days, FIRST_DAY), op("<", days, LAST_DAY + 1))
    exact = op("if", fits, op("floor", weighted([(MILLISECONDS_A_DAY, days)], 0.5)), None)
    cut: Expr = program.define(field.name, "milliseconds", exact)
    if field.tick > 1:
        ticks = op("/", cut, field.tick)
        ticks = op("floor", ticks) if field.kind is Kind.DATE else _truncated(cut, ticks)
        cut = weighted([(field.tick, ticks)])
    return op("/", cut, MILLISECONDS_A_DAY)


def _truncated(sign: Expr, number: Expr) -> Op:
    return op("if", op("<", sign, 0), op("ceil", number), op("floor", number))


class _Audit:
    """Blames a cell that follows neither from its parents as recorded nor from them mended.

    A cell is *lost* if it is garbled, or blank in a column that is `complete`. It is wrong, and no
    rule that reads it is checked on its row.
    """

    def __init__(self, program: Program, complete: set[str]) -> None:
        self._program, self._complete = program, complete
        self._lost: dict[str, Ref] = {}
        self._mended: dict[str, Expr] = {}
        self._slack: dict[str, Expr] = {}  # how far rounding may put a mended cell from the truth

    def read(self, name: str) -> Verdict:
        """The verdict on a cell that has no rule."""
        if name in self._complete:
            is_blank = op("is blank", Ref(name))
            self._lost[name] = self._program.define(name, "is_lost", is_blank, layer=0)
        else:
            self._lost[name] = self._program.is_garbled(name)
        return Verdict(name, self._lost[name].name, None)

    def judge(self, concept: Concept) -> Verdict:
        name, actual, formula = concept.name, Ref(concept.name), concept.formula
        needs = blanking(formula)
        unchecked = [self._lost[parent] for parent in concept.parents if parent not in needs]
        rule = _unless(unchecked, rebound(formula, self._mended))
        unmended = expected = self._program.define(name, "by_rule", rule, _note(concept))
        nudged = list(self._nudged(concept))
        spread = self._spread(concept, expected, nudged)
        spread += [self._define(concept, "hidden", rebound(e, self._mended)) for e in concept.slack]
        unexcused = [_differs(concept, actual, end, []) for ends in nudged for end in ends]
        if self._mended.keys() & concept.parents:
            unmended = self._define(concept, "unmended", formula)
            unexcused.append(_differs(concept, actual, unmended, spread))
        differs = _differs(concept, actual, expected, spread)
        breaks = self._define(concept, "breaks", op("fill", differs, False))
        written = self._as_written(concept, expected)
        self._mended[name] = self._define(concept, "mended", op("if", breaks, written, actual))
        if concept.tolerance or spread:
            slack = weighted([(1, part) for part in spread], concept.tolerance)
            self._slack[name] = self._define(concept, "slack", op("if", breaks, slack, 0.0))
        tests = [op("fill", test, True) for test in unexcused]
        is_blamed = op("and", breaks, *tests) if tests else breaks
        self._lost[name] = self._is_lost(concept, unmended)
        is_wrong = self._define(concept, "is_wrong", op("or", self._lost[name], is_blamed))
        return Verdict(name, is_wrong.name, written.name)

    def _is_lost(self, concept: Concept, value: Ref) -> Ref:
        """A blank is right where the rule gives one."""
        is_garbled = self._program.is_garbled(concept.name)
        if concept.name not in self._complete:
            return is_garbled
        reasons = (
            is_garbled,
            op("not", op("is blank", value)),
            *map(self._lost.get, concept.parents),
        )
        is_lost = op("and", op("is blank", Ref(concept.name)), op("or", *reasons))
        return self._define(concept, "is_lost", is_lost)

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
        field = concept.field
        if field.is_temporal:
            cut = _to_resolution(self._program, field, value)
            return self._define(concept, "expected", op("fill", cut, value))
        if concept.tolerance and not field.is_textual:
            tidy = op("round", value, float(field.decimals))
        elif concept.is_classed:
            return value
        else:
            # Only float noise is to go, so there are no halves to round with care.
            scale = 10.0 ** min(field.decimals, sys.float_info.max_10_exp)
            tidy = op("/", op("floor", weighted([(scale, value)], 0.5)), scale)
        rounded = self._define(concept, "rounded", tidy)
        is_too_far = op("fill", _differs(concept, rounded, value, []), True)
        return self._define(concept, "expected", op("if", is_too_far, value, rounded))

    def _define(self, concept: Concept, role: str, expr: Expr) -> Ref:
        return self._program.define(concept.name, role, expr)


def _differs(concept: Concept, actual: Expr, expected: Expr, spread: list[Expr]) -> Expr:
    """`concept.disagree`, except that it is blank where either side is."""
    if concept.field.is_textual or concept.field.kind is Kind.FLAG:
        return op("!=", actual, expected)
    terms = [(concept.allowance.relative, op("abs", actual)), *((1.0, part) for part in spread)]
    allowed = weighted(terms, float(f"{concept.allowance.absolute * (1 + 1e-6):.15g}"))
    return op(">", _gap(actual, expected), allowed)


def _gap(a: Expr, b: Expr) -> Expr:
    return op("abs", weighted([(1, a), (-1, b)]))

"""What exported code computes, whatever its language: named expressions, in order.

`model.prediction` is said here in the rules' own grammar, so that SQL and Python need no account
of their own. Tests hold the two together.
"""

from collections.abc import Iterable
from typing import NamedTuple

from manylayer.errors import InputError
from manylayer.language.blanks import blanking
from manylayer.language.canonical import canonical
from manylayer.language.hidden import either, reach
from manylayer.language.nodes import (
    Across,
    Expr,
    Op,
    Ref,
    op,
    parents,
    rebuilt,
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
    """A value that is computed for each row, from its cells and earlier definitions.

    A function across rows is always a whole definition, whose arguments and keys are plain names.
    """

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
        self._across: dict[Expr, Ref] = {}

    def define(
        self, name: str, role: str, expr: Expr, note: str = "", layer: int | None = None
    ) -> Ref:
        """A value that belongs to a column. With no role, it is the column itself."""
        return self._add(name, role, self._flattened(name, canonical(expr)), note, layer)

    def _add(
        self, name: str, role: str, expr: Expr, note: str = "", layer: int | None = None
    ) -> Ref:
        own = self._fresh(f"{name}_{role}") if role else name
        # A recurrence comes back to lower layers.
        reached = self.definitions[-1].layer if self.definitions else 0
        layer = max(self._graph.layers[name], reached) if layer is None else layer
        self.definitions.append(Definition(own, expr, layer, note))
        return Ref(own)

    def _flattened(self, name: str, expr: Expr) -> Expr:
        """The expression, once its functions across rows and what they read have definitions."""
        if not isinstance(expr, Across):
            return rebuilt(expr, lambda child: self._flattened(name, child))
        if expr not in self._across:
            node = rebuilt(expr, lambda child: self._named(name, child))
            self._across[expr] = self._add(name, expr.function, node)
        return self._across[expr]

    def _named(self, name: str, expr: Expr) -> Ref:
        if not isinstance(flat := self._flattened(name, expr), Ref):
            self._across[flat] = self._across.get(flat) or self._add(name, "part", flat)
            return self._across[flat]
        return flat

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
    if looping := [name for name in graph.recurrences if not graph.concepts[name].is_dependency]:
        raise InputError(
            f"The rule for {min(looping)!r} rests on its own cells in other rows, which exported "
            "code can check but not compute. Export with --checks, or use predict --given."
        )
    # A dependency keeps its cells, so it is read like an input.
    kept = {
        name: graph.concepts[name].field for name in graph.concepts if name in graph.recurrences
    }
    program, fields = Program(graph, needed_inputs(graph) | kept), graph.fields
    inputs = {name: {name} for name in (*graph.inputs, *kept)}
    flags: dict[str, Ref] = {}  # where a hidden column rests on a garbled cell

    def garbled(roots: set[str]) -> list[Ref]:
        own = [program.is_garbled(name) for name in program.reads if name in roots]
        return own + [flag for name, flag in flags.items() if name in roots]

    for name, concept in graph.concepts.items():
        local, field, note = concept.within_row(), concept.field, note_on(concept)
        for hidden, node in concept.hidden.items():
            inputs[hidden] = {hidden}
            # What another table lacks is no blank, which a sum would leave out.
            lacking = {n: op("is blank", Ref(n)) for n in graph.profile.complete if node.on}
            tests = {n: either([*garbled(inputs[n]), lacking.get(n)]) for n in parents(node)}
            marks = {n: test for n, test in tests.items() if test}
            if hidden not in flags and (test := reach(node, marks)):
                flags[hidden] = program.define(name, "reads_garbled", test)
        if name in kept:
            program.define(
                name, "", op("fill", Ref(name), unless(garbled({name}), concept.formula)), note
            )
            continue
        inputs[name] = {root for parent in local.parents for root in inputs[parent]}
        needs = blanking(local.formula) - concept.hidden.keys()
        unguarded = inputs[name].difference(*(inputs[parent] for parent in needs))
        rule = unless(garbled(unguarded), concept.formula)
        is_noisy = concept.hidden or any(fields[n].is_temporal for n in concept.parents)
        if field.is_temporal:
            rule = cut_to_resolution(program, field, program.define(name, "by_rule", rule, note))
        elif field.kind is Kind.NUMBER and is_noisy:
            value = program.define(name, "by_rule", rule, note)
            tidy = program.define(name, "rounded", op("round", value, float(field.decimals)))
            is_noise = op("<=", gap(tidy, value), local.noise)
            rule = op("if", op("fill", is_noise, False), tidy, value)
        else:
            program.define(name, "", rule, note)
            continue
        program.define(name, "", rule)
    return program


def note_on(concept: Concept) -> str:
    evidence = concept.evidence
    if not concept.is_rule:
        detail = f"{metric(concept).replace('r2', 'R2')} {evidence.score:.3f}"
    elif evidence.exceptions:
        detail = f"held on {evidence.rows - evidence.exceptions:,} of {evidence.rows:,} rows"
    else:
        detail = f"held on all {evidence.rows:,} rows"
    rule = f" = {text}" if len(text := rule_text(concept.rule)) <= LONGEST_RULE else ""
    return f"{name_text(concept.name)}{rule}: {concept.status}, {detail}"


def unless(tests: list[Ref], expr: Expr) -> Expr:
    return op("if", _any(tests), None, expr) if tests else expr


def _any(tests: Iterable[Expr]) -> Expr:
    first, *rest = tests
    return op("or", first, *rest) if rest else first


def cut_to_resolution(program: Program, field: Field, days: Ref) -> Expr:
    """Days cut to the unit that their column shows, as `values.to_resolution` cuts them."""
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


def gap(a: Expr, b: Expr) -> Expr:
    return op("abs", weighted([(1, a), (-1, b)]))

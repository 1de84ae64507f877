"""What exported checks compute: `model.checking`, said in the rules' own grammar."""

import sys
from collections.abc import Iterator, Sequence
from itertools import pairwise

from manylayer.errors import InputError
from manylayer.export.program import Program, Verdict, cut_to_resolution, gap, note_on, unless
from manylayer.language.blanks import blanking
from manylayer.language.hidden import reach
from manylayer.language.nodes import (
    Across,
    Const,
    Expr,
    Ref,
    op,
    rebound,
    weighted,
)
from manylayer.model.checking.carrying import carried_slips, laps, repetition
from manylayer.model.concept import Concept
from manylayer.model.graph import Graph
from manylayer.model.linked.splitting import matches
from manylayer.tables.column import Kind
from manylayer.tables.links import ForeignKey


def checking(graph: Graph) -> Program:
    """A verdict on every cell that has an exact or near rule, or that such a rule reads."""
    rules = {name: one.for_checking() for name, one in graph.concepts.items() if one.is_rule}
    if not (rules or graph.profile.foreign_keys):
        raise InputError("The model has no exact or near rule to check. Export it without checks.")
    read = {name for concept in rules.values() for name in (concept.name, *concept.parents)}
    read |= {name for key in graph.profile.foreign_keys for name in (*key.columns, *key.key)}
    program = Program(graph, {name: field for name, field in graph.fields.items() if name in read})
    audit = _Audit(program, set(graph.profile.complete))
    program.verdicts += [audit.read(name) for name in program.reads if name not in rules]
    for stage in graph.stages():
        concepts = [rules[name] for name in stage if name in rules]
        program.verdicts += audit.judge(concepts, laps(graph, stage))
    _check_keys(program, graph.profile.foreign_keys)
    return program


def _check_keys(program: Program, keys: Sequence[ForeignKey]) -> None:
    """A foreign key is wrong too where it points nowhere, and its target where it repeats."""
    tests = [(key.columns[0], op("==", matches(key), 0.0)) for key in keys]
    for names in dict.fromkeys(key.key for key in keys):
        tests.append((names[0], op(">", Across("row_number", by=tuple(map(Ref, names))), 1.0)))
    places = {verdict.column: k for k, verdict in enumerate(program.verdicts)}
    for name, test in tests:
        verdict = program.verdicts[places[name]]
        is_wrong = op("or", Ref(verdict.is_wrong), op("fill", test, False))
        own = program.define(name, "is_wrong_key", is_wrong)
        program.verdicts[places[name]] = verdict._replace(is_wrong=own.name)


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
        self._lost[name] = self._is_absent(name, layer=0)
        return Verdict(name, self._lost[name].name, None)

    def judge(self, stage: list[Concept], laps: int) -> list[Verdict]:
        """The verdicts on one rule's cells, or on a recurrence's: `checking.across` says how."""
        names = [concept.name for concept in stage]
        for name in (name for name in names if any(name in one.parents for one in stage)):
            self._lost[name] = self._is_absent(name)
        blamed, written = dict[str, Expr](), dict[str, Ref]()
        for lap in range(laps):
            for concept in stage if lap else ():
                self._mend_only(concept, blamed[concept.name])
            for name, concept in zip(names, stage, strict=True):
                test, written[name] = self._blame(concept, is_first=not lap)
                test = op("and", test, blamed[name]) if lap else test
                blamed[name] = self._define(concept, "is_blamed", test) if laps > 1 else test
        tests = (op("or", self._lost[name], blamed[name]) for name in names)
        return [
            Verdict(one.name, self._define(one, "is_wrong", test).name, written[one.name].name)
            for one, test in zip(stage, tests, strict=True)
        ]

    def _is_absent(self, name: str, layer: int | None = None) -> Ref:
        if name in self._complete:
            return self._program.define(name, "is_lost", op("is blank", Ref(name)), layer=layer)
        return self._program.is_garbled(name)

    def _mend_only(self, concept: Concept, test: Expr) -> None:
        name = concept.name
        self._mended[name] = self._define(
            concept, "mended", op("if", test, self._mended[name], Ref(name))
        )
        if name in self._slack:
            self._slack[name] = self._define(
                concept, "slack", op("if", test, self._slack[name], 0.0)
            )

    def _blame(self, concept: Concept, *, is_first: bool) -> tuple[Expr, Ref]:
        """Whether a cell is blamed, and what it should hold. Later rules read it as mended."""
        name, actual, formula = concept.name, Ref(concept.name), concept.formula
        for hidden, node in concept.hidden.items():
            if hidden not in self._lost and (test := reach(node, self._lost)):
                self._lost[hidden] = self._define(concept, "reads_lost", test)
        needs = blanking(concept.within_row().formula) - concept.hidden.keys()
        unchecked = [test for parent, test in self._reads_lost(concept) if parent not in needs]
        rule = unless(unchecked, rebound(formula, self._mended))
        note = note_on(concept) if is_first else ""
        unmended = expected = self._program.define(name, "by_rule", rule, note)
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
        tests: list[Expr] = [op("fill", test, True) for test in unexcused]
        if is_first:
            self._lost[name] = self._is_lost(concept, unmended)
        if concept.hidden:
            is_new, written = self._without_echoes(concept, written, unmended)
            tests += is_new
        return op("and", breaks, *tests) if tests else breaks, written

    def _without_echoes(
        self, concept: Concept, written: Ref, unmended: Ref
    ) -> tuple[list[Expr], Ref]:
        """Tests that a cell neither carries on nor repeats a fault, and what it should hold."""
        actual, tests = Ref(concept.name), list[Expr]()

        def carried(value: Ref) -> Iterator[Ref]:
            breaks = op("fill", _differs(concept, actual, value, []), False)
            for slip in carried_slips(concept, value, actual, breaks):
                yield self._define(concept, "carried", weighted([(1, value), (1, slip)]))

        if repeats := repetition(concept, written, actual):
            tests.append(op("not", repeats))
        if values := list(carried(written)):
            spread: list[Expr] = [Const(concept.tolerance + concept.noise)]
            for value in (*values, next(carried(unmended))):
                tests.append(op("fill", _differs(concept, actual, value, spread), True))
            for nearer, further in reversed([*pairwise(values)]):
                is_apart = op("fill", _differs(concept, nearer, further, []), True)
                value = self._as_written(concept, nearer)
                written = self._define(concept, "expected", op("if", is_apart, written, value))
        return tests, written

    def _reads_lost(self, concept: Concept) -> list[tuple[str, Ref]]:
        return [(n, self._lost[n]) for n in concept.within_row().parents if n in self._lost]

    def _is_lost(self, concept: Concept, value: Ref) -> Ref:
        """A blank is right where the rule gives one."""
        is_garbled = self._program.is_garbled(concept.name)
        if concept.name not in self._complete:
            return is_garbled
        if concept.is_dependency:
            return self._lost[concept.name]
        lost = (test for _, test in self._reads_lost(concept))
        reasons: list[Expr] = [is_garbled, op("not", op("is blank", value)), *lost]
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
        moves = ([op("fill", gap(end, expected), 0.0) for end in ends] for ends in nudged)
        return [self._define(concept, "spread", op("max", *both)) for both in moves]

    def _as_written(self, concept: Concept, value: Ref) -> Ref:
        """The value, rounded as the concept's cells are wherever the rule allows that."""
        field = concept.field
        if field.is_temporal:
            cut = cut_to_resolution(self._program, field, value)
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
    return op(">", gap(actual, expected), allowed)

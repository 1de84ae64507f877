"""The first part of a builder: literals, conversions, tests, branches and blanks."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial, reduce

from sqlglot import exp

from manylayer.errors import InputError
from manylayer.export.sql.engine import Engine
from manylayer.export.sql.terms import UNIT, Operand, Sort, Span, SqlTerm, Trees
from manylayer.export.sql.trees import Tree, binary, case, cast, digits
from manylayer.language.evaluation import Scope
from manylayer.language.nodes import Value, op
from manylayer.language.operators import OPERATORS
from manylayer.language.operators.operator import ALIKE, FLAG, TEXT

LARGEST_INTEGER = 2**31 - 1

_COMPARISONS = {"==": exp.EQ, "!=": exp.NEQ, "<": exp.LT, "<=": exp.LTE, ">": exp.GT, ">=": exp.GTE}


class Logic(Engine):
    """Whatever a method builds is blank where an operand is, unless it says otherwise."""

    def __call__(self, name: str, *operands: Operand) -> SqlTerm:
        """An operator of the rule language, as its record spells it."""
        operator, args = OPERATORS[name], list(map(self._unguarded, operands))
        if all(arg.is_literal for arg in args):
            return self.literal(_evaluated(name, [arg.value for arg in args]))
        if not operator.sees_blanks and not all(map(_is_set, args)):
            return self.literal(None)
        try:
            result = self._unguarded(operator.sql(self, *args))
        except NotImplementedError:
            raise InputError(
                f"{self.title}'s SQL cannot express {name}. Export the model to Python, or to "
                "another dialect."
            ) from None
        if operator.sees_blanks:
            return result
        passes_overflow_on = result.span.most == math.inf
        return self.blank_with(result, *(a if passes_overflow_on else a.finite for a in args))

    def term(self, operand: Operand) -> SqlTerm:
        return self._unguarded(operand).finite

    def _unguarded(self, operand: Operand) -> SqlTerm:
        return operand if isinstance(operand, SqlTerm) else self.literal(operand)

    def literal(self, value: Value) -> SqlTerm:
        match value:
            case None:
                return SqlTerm(self, exp.Null(), Sort.NULL)
            case bool():
                return SqlTerm(self, self.truth_tree(value), Sort.TRUTH, value=value)
            case str():
                return SqlTerm(self, self.text_tree(value), Sort.TEXT, value=value)
        number = float(value) + 0.0
        span = Span(abs(number), abs(number), number.is_integer()) if number else UNIT
        return SqlTerm(self, self.number_tree(number), self.literal_sort, span, value=number)

    def derived(self, tree: Tree, sort: Sort, *parts: SqlTerm, span: Span = UNIT) -> SqlTerm:
        """A term whose tree is NULL just where one of its parts is."""
        if any(part.sort is Sort.NULL for part in parts):
            return self.literal(None)
        causes, needs = _union(p.causes for p in parts), _union(p.needs for p in parts)
        return SqlTerm(self, tree, sort, span, causes, needs)

    # Conversions

    def double(self, operand: Operand) -> SqlTerm:
        term = self.number(operand)
        return term if term.sort is Sort.DOUBLE else self._cast(term, Sort.DOUBLE, "DOUBLE")

    def number(self, operand: Operand) -> SqlTerm:
        """Yes and no as 1 and 0. An overflow is left in."""
        term = self._unguarded(operand)
        if term.sort is not Sort.TRUTH:
            return term
        return self.integer(term) if term.value is None else self.literal(float(term.value))

    def integer(self, operand: Operand) -> SqlTerm:
        """A whole number that is known to be small."""
        if (term := self.term(operand)).value is not None:
            return replace(term, tree=digits(int(term.value)), sort=Sort.INTEGER)
        return term if term.sort is Sort.INTEGER else self._cast(term, Sort.INTEGER, "INT")

    def truth(self, operand: Operand) -> SqlTerm:
        term = self.term(operand)
        return term if term.sort is Sort.TRUTH else self("!=", term, 0)

    def _cast(self, term: SqlTerm, sort: Sort, type_name: str) -> SqlTerm:
        return self.derived(cast(term.tree, type_name), sort, term, span=term.span)

    def alike(self, operands: Iterable[Operand]) -> tuple[list[SqlTerm], Sort, Span]:
        """The terms in one type, that type, and a span that covers them."""
        terms = list(map(self.term, operands))
        span, sorts = Span.covering(t.span for t in terms), {t.sort for t in terms} - {Sort.NULL}
        if len(sorts) < 2:
            return terms, next(iter(sorts), Sort.NULL), span
        if are_integers(terms := list(map(self.number, terms))):
            return list(map(self.integer, terms)), Sort.INTEGER, span
        terms = [term if term.is_literal else self.double(term) for term in terms]
        is_double = any(term.sort is Sort.DOUBLE for term in terms)
        return terms, Sort.DOUBLE if is_double else Sort.DECIMAL, span

    # Tests

    def compare(self, sign: str, left: Operand, right: Operand) -> SqlTerm:
        a, b = self.term(left), self.term(right)
        if Sort.TRUTH in (a.sort, b.sort) or not (a.is_literal or b.is_literal):
            (a, b), _, _ = self.alike([a, b])
        return self.derived(binary(_COMPARISONS[sign], a.tree, b.tree), Sort.TRUTH, a, b)

    def among(self, operand: Operand, options: Sequence[Operand]) -> SqlTerm:
        if len(options) == 1:
            return self("==", operand, options[0])
        (of, *others), _, _ = self.alike([operand, *options])
        tree = exp.In(this=of.tree, expressions=[other.tree for other in others])
        return self.blank_with(self.derived(tree, Sort.TRUTH, of), *others)

    def connected(self, word: str, operands: Sequence[Operand]) -> SqlTerm:
        """The operands joined by `and` or `or`."""
        self.check_chain(operands)
        tests, decisive = list(map(self.truth, operands)), word == "or"
        if any(test.value is decisive for test in tests):
            return self.literal(decisive)
        if len(tests := [test for test in tests if test.value is None]) < 2:
            return tests[0] if tests else self.literal(not decisive)
        tree = reduce(partial(binary, exp.Or if decisive else exp.And), (t.tree for t in tests))
        return self.blank_with(SqlTerm(self, tree, Sort.TRUTH), *tests)

    def both(self, *operands: Operand) -> SqlTerm:
        return self.connected("and", operands)

    def either(self, *operands: Operand) -> SqlTerm:
        return self.connected("or", operands)

    def opposite(self, operand: Operand) -> SqlTerm:
        test = self.truth(operand)
        return self.derived(exp.Not(this=test.tree), Sort.TRUTH, test)

    # Branches

    def when(self, *arms: tuple[Operand, Operand], otherwise: Operand = None) -> SqlTerm:
        """A plain CASE, which passes over a NULL test, and drops whatever its operands owe."""
        kept = []
        for operand, value in arms:
            if (test := self.truth(operand)).value:
                otherwise = value
                break
            kept += [(test, value)] * (not test.is_literal)
        (*values, last), sort, span = self.alike([*(value for _, value in kept), otherwise])
        if not kept or sort is Sort.NULL:
            return last
        pairs = [(test, value) for (test, _), value in zip(kept, values, strict=True)]
        tree = case(((t.tree, v.tree) for t, v in pairs), last.tree if _is_set(last) else None)
        ways = [test.needs | value.needs for test, value in pairs if _is_set(value)]
        first, *rest = ways + [last.needs] * _is_set(last)
        needs = {key: need for key, need in first.items() if all(key in way for way in rest)}
        term = SqlTerm(self, tree, sort, span, needs=needs)
        return term.unsure() if any(v.causes or not _is_set(v) for v in (*values, last)) else term

    def only(self, operand: Operand, test: Operand) -> SqlTerm:
        """The operand where a test holds, and elsewhere a blank."""
        return self.blank_with(self.when((test, operand)), self.term(operand))

    def branch(self, arms: Iterable[tuple[Operand, Operand]], otherwise: Operand) -> SqlTerm:
        """The value of the first arm whose test holds. A blank test ends the search in a blank."""
        cases: list[tuple[Operand, Operand]] = []
        tested: Trees = {}
        for operand, value in arms:
            if not _is_set(test := self.truth(operand)):
                return self.when(*cases)
            if new := [tree for key, tree in test.causes.items() if key not in tested]:
                cases.append((self._any_null(new), None))
                tested |= test.causes
            cases.append((test, self.settled(value, tested)))
        return self.when(*cases, otherwise=self.settled(otherwise, tested))

    def in_place(self, term: SqlTerm) -> SqlTerm:
        """A term that must stay in its arm of a CASE, since elsewhere it might fail or be slow."""
        term.tree.meta["stays"] = True
        return term

    def apart(self, term: SqlTerm, name: str = "") -> SqlTerm:
        """A term that is to have a column of its own."""
        term.tree.meta["name"] = name
        return term

    # Blanks

    def blank_with(self, term: SqlTerm, *parts: SqlTerm) -> SqlTerm:
        """The term, made blank wherever one of the parts is."""
        if not all(map(_is_set, (term, *parts))):
            return self.literal(None)
        causes = _union(part.causes for part in parts)
        owed = {key: tree for key, tree in causes.items() if key not in term.needs}
        return replace(term, causes=term.causes | owed, value=None) if owed else term

    def settled(self, operand: Operand, tested: Iterable[int] = ()) -> SqlTerm:
        """The term with its guard, which leaves out what is known not to be NULL."""
        term, known = self.term(operand), set(tested)
        if not (owed := {key: tree for key, tree in term.owed.items() if key not in known}):
            return term
        tree = case([(self._any_null(owed.values()).tree, exp.Null())], term.tree)
        if isinstance(term.tree, exp.Case):
            arms = tree.args["ifs"] + term.tree.args["ifs"]
            tree = exp.Case(ifs=arms, default=term.tree.args.get("default"))
        return SqlTerm(self, tree, term.sort, term.span, needs=term.needs | owed).unsure()

    def is_blank(self, operand: Operand) -> SqlTerm:
        term = self.settled(operand)
        return self._any_null([term.tree]) if _is_set(term) else self.literal(True)

    def coalesce(self, *operands: Operand) -> SqlTerm:
        """The first operand that is not blank."""
        terms = [term for term in map(self.settled, operands) if _is_set(term)]
        if len(terms) < 2 or not terms[0].causes:
            return terms[0] if terms else self.literal(None)
        terms, sort, span = self.alike(terms)
        term = SqlTerm(self, self.call("coalesce", *(term.tree for term in terms)), sort, span)
        return term.unsure() if all(term.causes for term in terms) else term

    def nullif(self, operand: Operand, value: Value) -> SqlTerm:
        """The operand, blank where it has this value."""
        if (term := self.term(operand)).is_literal:
            return self.literal(None) if term.value == value else term
        tree = self.call("nullif", term.tree, self.literal(value).tree)
        return self.derived(tree, term.sort, term, span=term.span).unsure()

    def _any_null(self, trees: Iterable[Tree]) -> SqlTerm:
        tests = (binary(exp.Is, tree, exp.Null()) for tree in trees)
        return SqlTerm(self, reduce(partial(binary, exp.Or), tests), Sort.TRUTH)


def are_integers(terms: Iterable[SqlTerm]) -> bool:
    """Whether each is an integer, or a literal that can be written as one."""
    return all(
        term.sort is Sort.INTEGER
        or (term.is_literal and term.span.is_whole and term.span.most <= LARGEST_INTEGER)
        for term in terms
    )


def _evaluated(name: str, values: list[Value]) -> Value:
    scope, gives = Scope(1), OPERATORS[name].gives
    if math.isnan(number := float(scope.evaluate(op(name, *values))[0])):
        return None
    if gives is TEXT or (gives is ALIKE and any(isinstance(value, str) for value in values)):
        return scope.text(number)
    return bool(number) if gives is FLAG else number


def _is_set(term: SqlTerm) -> bool:
    return term.sort is not Sort.NULL


def _union(groups: Iterable[Trees]) -> Trees:
    return {key: tree for group in groups for key, tree in group.items()}

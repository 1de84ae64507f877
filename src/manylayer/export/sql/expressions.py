"""An expression as a term that has its value on every row, blanks included."""

from collections.abc import Mapping, Sequence

from manylayer.export.sql.builder import Builder
from manylayer.export.sql.terms import SqlTerm
from manylayer.language.nodes import (
    Across,
    Bands,
    Call,
    Choice,
    Const,
    Expr,
    Lookup,
    Op,
    Ref,
    Sum,
    Value,
    children,
)


def term_of(expr: Expr, q: Builder, columns: Mapping[str, SqlTerm]) -> SqlTerm:
    parts = [term_of(child, q, columns) for child in children(expr)]
    match expr:
        case Call():
            return term_of(expr.body, q, columns)
        case Ref(name):
            return columns[name]
        case Const(value):
            return q.literal(value)
        case Op(operator):
            return q(operator, *parts)
        case Sum(terms, bias):
            total = q.total([(term.weight, part) for term, part in zip(terms, parts, strict=True)])
            return q.operate("-" if bias < 0 else "+", total, abs(bias))
        case Bands(_, bands, top):
            of = parts[0].finite
            arms = ((q("<=" if inclusive else "<", of, cut), v) for v, cut, inclusive in bands)
            return q.blank_with(q.when(*arms, otherwise=top), of)
        case Lookup():
            return _lookup(expr, q, parts)
        case Across():
            raise AssertionError("A program gives it a definition of its own.")
        case Choice():
            return _choice(expr, q, [score.finite for score in parts])


def _lookup(expr: Lookup, q: Builder, keys: list[SqlTerm]) -> SqlTerm:
    keys = [q.settled(key) if expr.takes_blank(k) else key.finite for k, key in enumerate(keys)]

    def matches(key: SqlTerm, pattern: Sequence[Value]) -> SqlTerm:
        values = [value for value in pattern if value is not None]
        tests = [q("in", key, *values)] if values else []
        tests += [q("is blank", key)] if None in pattern else []
        # A test that is always blank would make a blank of the other.
        return q.either(*(bool(test.value) if test.is_literal else test for test in tests))

    arms = [
        (q.both(*(matches(k, p) for k, p in zip(keys, patterns, strict=True) if p)), value)
        for patterns, value in expr.cases
    ]
    strict = (key for k, key in enumerate(keys) if not expr.takes_blank(k))
    return q.blank_with(q.when(*arms, otherwise=expr.default), *strict)


def _choice(expr: Choice, q: Builder, scores: list[SqlTerm]) -> SqlTerm:
    """An option wins if no later one beats it, once no earlier one has won."""
    *rivals, last = (option.value for option in expr.options)
    arms = ((scores[k] >= q("max", *scores[k + 1 :]), value) for k, value in enumerate(rivals))
    return q.blank_with(q.when(*arms, otherwise=last), *scores)

"""Bands, lookups and choices as formulas. A short one is a chain of IFs, as people write it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import product
from typing import TYPE_CHECKING

from manylayer.export.excel.layout import LOOKUPS, Fragment
from manylayer.export.excel.text import BLANK, can_fail, constant, filled, joined
from manylayer.language.nodes import Bands, Choice, Const, Day, Lookup, Value
from manylayer.language.operators.operator import DATE, FLAG, NUMBER, TEXT, Type
from manylayer.language.printing import rule_text
from manylayer.tables.column import SHEET_EPOCH
from manylayer.tables.writing.workbook import Cell

if TYPE_CHECKING:
    from manylayer.export.excel.builder import ExcelBuilder

FEW = 8
"""The most cases that a chain of IFs is asked to hold."""

WILDCARD = re.compile(r"[*?~]")


def nested(arms: Sequence[tuple[str, str]], otherwise: str) -> str:
    return "".join(f"IF({test},{value}," for test, value in arms) + otherwise + ")" * len(arms)


def bands(q: ExcelBuilder, expr: Bands) -> str:
    of = q.of(expr.of, DATE if (is_date := q.type(expr.of) is DATE) else NUMBER).text
    answers = [*(band.value for band in expr.bands), expr.top]
    *values, top = (q.of(Const(value), q.type(expr)).text for value in answers)
    cuts = [Day(band.cut) if is_date else float(band.cut) for band in expr.bands]
    if len(cuts) <= FEW:
        signs = ("<=" if band.inclusive else "<" for band in expr.bands)
        tests = (joined(sign, [of, constant(cut)]) for sign, cut in zip(signs, cuts, strict=True))
        return nested(list(zip(tests, values, strict=True)), top)
    passed = ["1"]
    for sign, inclusive in ((">=", False), (">", True)):
        own = [
            band.cut + SHEET_EPOCH * is_date for band in expr.bands if band.inclusive == inclusive
        ]
        array = "{" + ",".join(map(constant, own)) + "}"
        passed += [f"SUMPRODUCT(--({joined(sign, [of, array])}))"] * bool(own)
    return f"CHOOSE({'+'.join(passed)},{','.join(values)},{top})"


def highest(q: ExcelBuilder, expr: Choice) -> str:
    scores = [q.of(option.score, NUMBER) for option in expr.options]
    *values, last = (q.of(Const(option.value), q.type(expr)).text for option in expr.options)
    texts = [score.text for score in scores]
    tests = (joined(">=", [one, f"MAX({','.join(texts[k:])})"]) for k, one in enumerate(texts, 1))
    return (
        nested(list(zip(tests, values, strict=False)), last)
        if values
        else q.unless_blank(scores, last)
    )


def lookup(q: ExcelBuilder, expr: Lookup) -> str:
    types = [
        q.common([key, *(Const(one) for case in expr.cases for one in case.patterns[k])])
        for k, key in enumerate(expr.keys)
    ]
    keys = list(map(q.of, expr.keys, types))
    strict = [key for k, key in enumerate(keys) if not expr.takes_blank(k)]
    size = sum(max(1, *map(len, case.patterns)) for case in expr.cases)
    if size > FEW and len(strict) == len(keys):
        return q.unless_blank(strict, _on_sheet(q, expr, keys, types))
    arms = []
    for patterns, value in expr.cases:
        tests = [_matches(q, *own) for own in zip(keys, patterns, types, strict=True) if own[1]]
        test = f"AND({','.join(tests)})" if tests[1:] else tests[0] if tests else "TRUE"
        arms.append((test, q.of(Const(value), q.type(expr)).text))
    return q.unless_blank(strict, nested(arms, q.of(Const(expr.default), q.type(expr)).text))


def _matches(q: ExcelBuilder, key: Fragment, pattern: Sequence[Value], alike: Type) -> str:
    if not (values := [q.of(Const(one), alike) for one in pattern if one is not None]):
        return q.is_blank(key)
    test = q.among(key, values)
    return f"IFERROR({test},{constant(None in pattern)})" if can_fail(key.text) else test


def _on_sheet(q: ExcelBuilder, expr: Lookup, keys: list[Fragment], types: list[Type]) -> str:
    """A row for each case, where it can be read and changed. An empty key there means any."""
    found: dict[tuple[Value, ...], Value] = {}
    for patterns, value in expr.cases:
        for combination in product(*(pattern or [None] for pattern in patterns)):
            found.setdefault(combination, value)
    [key, *others], gives = keys, q.type(expr)
    labels = [one for (one, *_) in found if isinstance(one, str)]
    is_plain = not others and (None,) not in found
    if is_plain and key.type is TEXT:
        texts = [*labels, *q.layout.labels(expr.keys[0])]
        is_wild = any(WILDCARD.search(text) or len(text) > 255 for text in texts)
        is_plain = not is_wild and q.are_caseless(key.expr, *map(Const, labels))
    # The general form takes the last row that matches.
    rows = (
        [*found.items()]
        if is_plain
        else [((None,) * len(keys), expr.default), *reversed(found.items())]
    )
    columns: list[list[object]] = [
        [rule_text(one), *(_cell(combination[k], types[k]) for combination, _ in rows)]
        for k, one in enumerate(expr.keys)
    ]
    values = [Cell("#N/A", BLANK) if v is None else _cell(v, gives) for _, v in rows]
    *letters, last = q.layout.block(expr, [*columns, ["gives", *values]])

    def cells(left: str, right: str) -> str:
        return f"{LOOKUPS}!${left}$2:${right}${len(rows) + 1}"

    if is_plain:
        text = f"VLOOKUP({key.text},{cells(letters[0], last)},2,FALSE)"
        if expr.default is None:
            return text
        is_listed = f"ISNUMBER(MATCH({key.text},{cells(letters[0], letters[0])},0))"
        return nested([(is_listed, text)], q.of(Const(expr.default), gives).text)
    tests = [
        filled(f"(ISBLANK({{0}})+({test})>0)", cells(own, own), one.text)
        for one, own in zip(keys, letters, strict=True)
        for test in ["EXACT({0},{1})" if one.type is TEXT else "{0}={1}"]
    ]
    place = f"SUMPRODUCT(MAX({'*'.join(tests)}*ROW({cells(last, last)})))-1"
    return f"INDEX({cells(last, last)},{place})"


def _cell(value: Value, held: Type | None) -> object:
    if value is None or isinstance(value, str):
        return value
    if held is DATE:
        return Cell(value + SHEET_EPOCH, form="yyyy-mm-dd")
    return bool(value) if held is FLAG else float(value)

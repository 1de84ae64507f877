"""Features that the operator table makes of dates, times and text.

An operator takes part by its signature alone, so a new one reaches every solver with no code here.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations

import numpy as np

from manylayer.language.nodes import Day, Expr, Op, op, parents, uses, weighted
from manylayer.language.operators import OPERATORS
from manylayer.language.operators.operator import DATE, NUMBER, TEXT, TIME, Type
from manylayer.learning.spelling import spelling_bits
from manylayer.learning.variable import Variable
from manylayer.tables.column import Kind

MOST_COLUMNS = 6
"""Of each type."""

LEAST_DEFINED = 0.8
"""Of the rows on which a feature's columns have values."""

FEW_LABELS = 8
"""So few codes are labels, even if they are spelled in digits."""

USUALLY = 0.6
"""A part of a date comes from whatever it equals on this share of the rows."""

PROBES = 20
NUMERAL = re.compile(r"\d+(\.\d+)?")

DAYS_A_MONTH = 365.25 / 12


def typed_features(
    columns: Sequence[Variable], feature: Callable[[Expr], Variable]
) -> list[Variable]:
    """The features that vary and mostly have values, less those that repeat a cheaper one."""
    kept: dict[tuple[tuple[str, ...], bytes], Variable] = {}
    for expr, rows in sorted(_candidates(columns), key=lambda pair: spelling_bits(pair[0])):
        made = feature(expr)
        if made.varies and made.size >= LEAST_DEFINED * rows:
            kept.setdefault((parents(expr), made.values.tobytes()), made)
    for column in columns:
        kept.pop(((column.name,), column.values.tobytes()), None)
    return list(kept.values())


def guided_features(target: Variable, columns: Sequence[Variable]) -> Iterator[Expr]:
    """Calendar features whose constant is found from the target, through the operator's inverse."""
    dates = [column for column in columns if column.field.kind is Kind.DATE][:MOST_COLUMNS]
    if target.field.kind is Kind.NUMBER and not target.field.decimals:
        for start in dates:
            for unit, length in (("years", 12), ("months", 1)):
                rough = start.values + DAYS_A_MONTH * length * target.values
                if not _lie_within(rough, 31 * length + 7):  # which is far quicker to tell
                    continue
                reached = OPERATORS["add_months"].apply(start.values, length * target.values)
                if _lie_within(reached, 31 * length):
                    ends = reached[~np.isnan(reached)]
                    yield op(unit, start.ref, Day(np.quantile(ends, 0.99, method="higher")))
    if target.field.kind is not Kind.DATE:
        return
    wholes = [c for c in columns if c.field.kind is Kind.NUMBER and not c.field.decimals]
    for start in dates:
        months = (target.values - start.values) / DAYS_A_MONTH
        typical = np.nan_to_num(np.nanmedian(months)) if np.isfinite(months).any() else 0.0
        counts: list[Expr | float] = [*dict.fromkeys([np.floor(typical), np.rint(typical)])]
        counts += [
            weighted([(scale, whole.ref)])
            for whole in wholes
            for scale in (1, 12)
            if np.mean(np.abs(months - scale * whole.values) < 1.5) > 0.3
        ]
        for moved in (op("add_months", start.ref, count) for count in counts if count):
            yield from (moved, op("month_end", moved), op("month_start", moved))
    parts = [OPERATORS[part].apply(target.values) for part in ("year", "month", "day")]
    year, month, day = (_equal_to(part, wholes) for part in parts)
    for start in dates:  # the same day of the year in which another date falls, or of the next
        since = np.array([parts[0] - OPERATORS["year"].apply(start.values), *parts[1:]])
        if len(known := since[:, target.known & start.known].T):
            usual = np.median(known, axis=0)
            if (known == usual).all(axis=1).mean() > USUALLY:
                later, *fixed = usual.tolist()
                yield op("date", weighted([(1, op("year", start.ref))], later), *fixed)
    if year:
        yield op("date", year, month or 1.0, day or 1.0)
        yield op("month_end", op("date", year, month or 12.0, 1.0))


def is_calendar_part(expr: Expr) -> bool:
    """Whether it is a date's month, weekday or the like, which comes round again."""
    operator = (
        OPERATORS[expr.operator] if isinstance(expr, Op) and expr.operator != "year" else None
    )
    return bool(operator and (operator.takes, operator.gives) == ((DATE,), NUMBER))


def _lie_within(dates: np.ndarray, days: float) -> bool:
    """Whether most of the dates that are known fall in a span of so many days."""
    known = dates[np.isfinite(dates)]
    return bool(len(known) and np.subtract(*np.quantile(known, [0.9, 0.1])) < days)


def is_numeral(expr: Expr) -> bool:
    """Whether it is a number cut out of a text, and so perhaps only a name, as in `zone 7`."""
    return uses(expr, "number") and uses(expr, "before", "after_last")


def _equal_to(values: np.ndarray, columns: Sequence[Variable]) -> Expr | None:
    known = int(np.count_nonzero(~np.isnan(values)))
    return next((c.ref for c in columns if (c.values == values).sum() > USUALLY * known), None)


def _candidates(columns: Sequence[Variable]) -> Iterator[tuple[Expr, int]]:
    """Each feature, with the number of rows on which it could have a value."""

    def of_kinds(*kinds: Kind) -> list[Variable]:
        return [column for column in columns if column.field.kind in kinds][:MOST_COLUMNS]

    dates = of_kinds(Kind.DATE)
    timed = [*of_kinds(Kind.TIME, Kind.DURATION), *(d for d in dates if np.nansum(d.values % 1))]
    for takes, own in ((DATE, dates), (TIME, timed), (TEXT, of_kinds(Kind.TEXT))):
        for column in own:
            yield from ((op(name, column.ref), column.size) for name in _taking(takes))
    for column in dates:
        yield op("weekday", weighted([(1, column.ref)], 1)), column.size  # from Sunday
    for column in columns:
        if (
            column.field.kind is Kind.CATEGORY
            and len(column.levels) > FEW_LABELS
            and min(column.field.labels, default="")[:1].isdigit()
        ):
            yield op("number", column.ref), column.size
    for column in [v for v in columns if v.field.is_textual and len(v.levels) > 2][:MOST_COLUMNS]:
        yield from ((op("number", piece), column.size) for piece in _numerals(column))
    for pair in [*combinations(dates, 2), *combinations(of_kinds(Kind.TIME), 2)]:
        start, end = pair[::-1] if np.nansum(np.sign(pair[1].values - pair[0].values)) < 0 else pair
        names = ["days", *_taking(DATE, DATE)] if start.field.kind is Kind.DATE else []
        rows = int(np.count_nonzero(start.known & end.known))
        yield from ((op(name, start.ref, end.ref), rows) for name in names)
        if names:  # the months of the calendar, whatever the days
            yield op("months", op("month_start", start.ref), op("month_start", end.ref)), rows
        else:  # which may lie on either side of midnight
            yield op("time_of", weighted([(1, end.ref), (-1, start.ref)])), rows


def _numerals(column: Variable) -> Iterator[Expr]:
    """The pieces between a text's marks that are numbers, as in `12 kg` or `AB-1250-X`."""
    texts = [str(column.value(level)) for level in range(min(len(column.levels), PROBES))]
    for mark in sorted({letter for letter in texts[0] if not letter.isdigit()} - {"."}):
        first, rest = op("before", column.ref, mark), op("after", column.ref, mark)
        pieces = {0: first, 1: op("before", rest, mark), -1: op("after_last", column.ref, mark)}
        for at, piece in pieces.items():
            if all(mark in text and NUMERAL.fullmatch(text.split(mark)[at]) for text in texts):
                yield piece


def _taking(*types: Type) -> list[str]:
    """The operators that make a number or a date of just these types."""
    made = (NUMBER, DATE, TIME)
    return [name for name, one in OPERATORS.items() if one.takes == types and one.gives in made]

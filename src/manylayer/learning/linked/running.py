"""Running totals of what a table reads through a one-to-one key, as a standing adds up results.

Such a total is known by its changes from row to row. The rows may be grouped and ordered by their
own columns or by those of a parent, as a result is by the season and the date of its match.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import product

import numpy as np

from manylayer.language.frame import Frame
from manylayer.language.nodes import Across, Expr, Ref, op
from manylayer.learning.linked.columns import Columns
from manylayer.learning.linked.keys import Grounds, Relation
from manylayer.learning.linked.lookups import Offer
from manylayer.tables.column import Floats, Kind

MOST_DATES, MOST_PERIODS = 2, 4
PROBES, LEAST_CHANGES = 2000, 20
LEAST_SHARE = 0.97
"""Of the rows on which the total changes or should, so many must agree."""


def running_totals(
    columns: Columns, relations: Sequence[Relation], table: str, targets: Collection[str]
) -> list[Offer]:
    own = [one for one in relations if one.child == table and one.grounds]
    paired = [one for one in own if one.is_one_to_one and one.key.columns[1:]]
    wanted = [name for name in targets if columns.fields[name].kind is Kind.NUMBER]
    if not paired or not wanted:
        return []
    rows = columns.sample(table, PROBES)
    terms = [term for one in paired for term in _terms(columns, one)]
    bank = np.nan_to_num([columns.values(term)[rows] for term in terms])
    best: dict[str, tuple[float, Across]] = {}
    for by, order in _framings(columns, own, paired) if terms else ():
        frame = Frame(
            columns.tables[table].size, [*map(columns.values, by)], [columns.values(order)]
        )
        for name in wanted:
            y = columns.values(Ref(name))[frame.rows]
            changes = frame.restored(y - np.nan_to_num(frame.shifted(y, 1)))[rows]
            shares = _agreement(changes, bank)
            if shares.max() > best.get(name, (LEAST_SHARE,))[0]:
                total = Across(
                    "running_sum", (op("fill", terms[shares.argmax()], 0.0),), 1, by, (order,)
                )
                best[name] = shares.max(), total
    return [Offer(total, frozenset([name]), is_exact=True) for name, (_, total) in best.items()]


def _terms(columns: Columns, relation: Relation) -> Iterator[Expr]:
    """Each number of the paired row, and for a place or a count, whether it is 1."""
    for name, field in columns.usable(relation.parent).items():
        if name not in relation.key.key and field.kind in (Kind.NUMBER, Kind.FLAG):
            yield relation.up(Ref(name))
            if field.kind is Kind.NUMBER and np.nanmin(columns.values(Ref(name))) == 1:
                yield relation.up(op("==", Ref(name), 1.0))


def _framings(
    columns: Columns, own: Sequence[Relation], paired: Sequence[Relation]
) -> Iterator[tuple[tuple[Expr, ...], Expr]]:
    """One part of a paired key, or its parent's date, tells the time. The other parts group."""
    for key in dict.fromkeys(one.key.columns for one in paired):
        for name in key:
            rest = tuple(Ref(other) for other in key if other != name)
            dates: list[Expr] = []
            periods: list[tuple[Expr, ...]] = [()]
            for one in (r for r in own if r.key.columns == (name,) and r.grounds > Grounds.LIKELY):
                fields = columns.usable(one.parent).items()
                dates += [one.up(Ref(n)) for n, f in fields if f.kind is Kind.DATE]
                periods += [
                    (one.up(Ref(n)),)
                    for n, f in fields
                    if f.kind in (Kind.NUMBER, Kind.CATEGORY) and n not in one.key.key
                ]
            orders = [*dates[:MOST_DATES], Ref(name)][
                : len(dates) + (not columns.fields[name].is_textual)
            ]
            for period, order in product(periods[: 1 + MOST_PERIODS], orders):
                yield (*rest, *period), order


def _agreement(changes: Floats, bank: Floats) -> Floats:
    matters = ~np.isnan(changes) & ((changes != 0) | (bank != 0))
    hits = (matters & np.isclose(changes, bank)).sum(axis=1)
    return np.where(hits >= LEAST_CHANGES, hits / np.maximum(matters.sum(axis=1), 1), 0.0)

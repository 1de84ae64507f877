"""What a table may read of the rows that its keys point to."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from manylayer.language.nodes import Across, Expr, Ref
from manylayer.learning.linked.columns import Columns
from manylayer.learning.linked.keys import Grounds, Relation, key_columns
from manylayer.tables.column import Field, Floats, Kind

MOST_HOPS, MOST_PATHS = 3, 40
MOST_OFFERED = 16
"""So many of the nearest columns are offered to every target. Others must match one."""
PROBES = 500
COPY_GAIN = 0.7
"""A copy is right on so many of the rows on which the commonest value would be wrong."""


class Offer(NamedTuple):
    """A function that reads other tables, and the targets that may read it."""

    expr: Across
    serves: frozenset[str]
    is_exact: bool = False
    """It gives those targets with little help, so what it reads is not computed from them."""
    is_last_resort: bool = False
    """It passes a one-to-one key, through which either table could be the other's copy."""
    is_filled: bool = False
    """It is to be read as 0 where there are no rows to add up."""


def lookups(
    columns: Columns, relations: Sequence[Relation], table: str, targets: Collection[str]
) -> list[Offer]:
    """The columns that likely keys lead to, and through any key, those that a target copies."""
    rows, offers, spare = columns.sample(table, PROBES), [], [MOST_OFFERED, MOST_OFFERED]
    own = {n: columns.values(Ref(n))[rows] for n in columns.usable(table) if n in targets}
    keys = key_columns(relations)
    for path in list(paths(relations, table))[:MOST_PATHS]:
        places, is_paired = rows, any(step.is_one_to_one for step in path)
        for step in path:
            places = _followed(columns, step, places)
        served = {*targets} - {*path[0].key.columns}
        for name, field in columns.usable(path[-1].parent).items():
            if name in path[-1].key.key:
                continue
            values = np.where(places < 0, np.nan, columns.values(Ref(name))[places])
            alike = (
                n for n in own if n in served and n != name and _fits(columns.fields[n], field)
            )
            copies = frozenset(other for other in alike if _is_copy(own[other], values))
            is_free = all(step.grounds for step in path) and _is_informative(field, values)
            if is_free and spare[is_paired] and name not in keys:
                spare[is_paired] -= 1
                serves = frozenset(served - keys - {name}) | copies
                offers.append(Offer(through(path, Ref(name)), serves, is_last_resort=is_paired))
            elif copies:
                offers.append(Offer(through(path, Ref(name)), copies, is_last_resort=is_paired))
    return offers


def paths(relations: Sequence[Relation], table: str) -> Iterator[tuple[Relation, ...]]:
    """The ways up from a table, the shortest first. Only likely keys make up the longer ones."""
    level: list[tuple[Relation, ...]] = [(one,) for one in relations if one.child == table]
    for _ in range(MOST_HOPS):
        yield from level
        level = [
            (*path, one)
            for path in level
            if path[-1].grounds > Grounds.POSSIBLE and not path[-1].is_one_to_one
            for one in relations
            if one.grounds > Grounds.POSSIBLE and one.child == path[-1].parent
            if one.parent not in (table, *(step.parent for step in path))
        ]


def through(path: Sequence[Relation], value: Expr) -> Across:
    first, *rest = path
    return first.up(through(rest, value) if rest else value)


def _followed(columns: Columns, relation: Relation, places: np.ndarray) -> np.ndarray:
    """The parent's row for each of some rows of the child, or -1."""
    link = relation.up(Ref(""))
    index = columns.index(link.by)
    rows = np.full(index.size + 1, -1)
    rows[index.groups] = np.arange(len(index.groups))
    found = index.find([columns.values(key)[places] for key in link.on])
    return np.where((places < 0) | (found < 0), -1, rows[found])


def _fits(target: Field, source: Field) -> bool:
    return (target.is_textual, target.is_temporal) == (source.is_textual, source.is_temporal)


def _is_informative(field: Field, values: Floats) -> bool:
    known = values[~np.isnan(values)]
    return field.kind is not Kind.TEXT and 2 * len(known) > len(values) and bool(np.ptp(known))


def _is_copy(target: Floats, values: Floats) -> bool:
    known = ~np.isnan(target)
    if not (hits := np.count_nonzero(target == values)):
        return False
    commonest = np.unique(target[known], return_counts=True)[1].max()
    return bool(hits - commonest > COPY_GAIN * (known.sum() - commonest))

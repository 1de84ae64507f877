"""A table with its links' values beside its own columns.

The table that a link reads goes by a part at a time, and leaves a tally for each key. So what is
held grows with the keys, and not with the rows that point to them.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
import polars as pl

from manylayer.errors import InputError, quietly
from manylayer.language.evaluation import Scope
from manylayer.language.hidden import as_joined, hidden_name, mended_name, outermost
from manylayer.language.nodes import Across, Const, Expr, parents
from manylayer.language.operators.across import ROW_FUNCTIONS
from manylayer.model.linked.grouping import Groups, KeyIndex, Tally
from manylayer.model.linked.splitting import SplitGraph, plain_field, sides
from manylayer.model.passes import named_for, parts_of
from manylayer.model.prediction import as_column, cells
from manylayer.tables.cells.casting import as_text
from manylayer.tables.column import Column, Floats, Kind, Mask
from manylayer.tables.database import Database
from manylayer.tables.stored import Stored
from manylayer.tables.table import LazyTable, Table, read_table
from manylayer.tables.typed.spelling import spell

LOST = "#N/A"
"""What a link holds where it rests on a cell that is garbled or missing."""


class Summary(NamedTuple):
    """A link's value for each key, and last for a key that no row has."""

    keys: KeyIndex
    recorded: Floats
    mended: Floats | None
    """The value once the wrong cells that it reads are mended, if there are any."""
    is_lost: Mask


class Joiner(ABC):
    """The links of one database. Each is worked out once, when it is first needed."""

    def __init__(self, split: SplitGraph, database: Database) -> None:
        self.split, self.database, self._scope = split, database, Scope(0)
        self._summaries: dict[Across, Summary] = {}

    def joined(self, table: str, links: Collection[Across]) -> LazyTable:
        """The table with these links as columns."""
        if not links:
            source, local = self.database.table(table), self.split.local(table)
            return LazyTable(lambda size: (named_for(local, one) for one in source.parts(size)))
        self._summarise(links)
        keyed = self.holding(table, [key for link in links for key in link.on])
        join = partial(self._with_links, table, dict.fromkeys(links))
        return LazyTable(lambda size: map(join, keyed.parts(size)))

    @abstractmethod
    def holding(self, table: str, exprs: Sequence[Expr]) -> LazyTable:
        """The table with all that these expressions read."""

    def mending(self, table: str, exprs: Sequence[Expr]) -> LazyTable:
        """As `holding`, with mended copies of those columns too if wrong cells are sought."""
        return self.holding(table, exprs)

    def causes(self, table: str, name: str) -> Collection[str]:
        """The columns whose garbled cells leave this one blank."""
        return ()

    def _summarise(self, links: Iterable[Across]) -> None:
        """Links that read one table by the same keys share a pass."""
        passes = defaultdict(list)
        for link in dict.fromkeys(links):
            passes[sides(link, self.split.owner)[1], link.by].append(link)
        for (table, by), own in passes.items():
            if own := [link for link in own if link not in self._summaries]:
                with quietly():  # What is odd about a cell is said when its own table has its turn.
                    self._summaries |= self._summaries_of(table, by, own)

    def _summaries_of(
        self, table: str, by: Sequence[Expr], links: Sequence[Across]
    ) -> dict[Across, Summary]:
        exprs = [*by, *(arg for link in links for arg in link.args)]
        source, local = self.mending(table, exprs), [*map(as_joined, exprs)]
        groups, lost_keys = Groups[tuple[Across, bool]](), defaultdict(list)
        is_across = any(any(outermost(expr)) for expr in local)
        for part in [read_table(source)] if is_across else parts_of(source):
            scope, lost = self._read(table, part, local)
            keys, tallies = [*map(scope.evaluate, local[: len(by)])], {}
            mends = self._mends(part, scope)
            for link in links:
                value = as_joined(link.args[0]) if link.args else Const(1.0)
                tallies[link, False] = Tally.of(link.function, scope.evaluate(value))
                if mends.keys() & parents(value):
                    mended = scope.holding(part.rows, scope.values | mends)
                    tallies[link, True] = Tally.of(link.function, mended.evaluate(value))
                losses = np.flatnonzero(_any(lost, link.args, part.rows))
                lost_keys[link].append([key[losses] for key in keys])
            groups.add(keys, tallies)
        index, tallies = groups.merged()
        summaries = {}
        for link in links:
            none, is_lost = ROW_FUNCTIONS[link.function].if_none, np.zeros(index.size + 1, np.bool_)
            is_lost[index.find([*np.hstack(lost_keys[link])])] = True
            is_lost[-1] = False
            recorded = np.append(tallies[link, False].values(), none)
            right = np.append(tallies.get((link, True), tallies[link, False]).values(), none)
            is_same = np.array_equal(recorded, right, equal_nan=True)
            summaries[link] = Summary(index, recorded, None if is_same else right, is_lost)
        return summaries

    def _read(
        self, table: str, part: Table, exprs: Iterable[Expr]
    ) -> tuple[Scope, dict[str, Mask]]:
        """The columns that some expressions read, and their cells that are garbled or missing."""
        fields, complete = self.split.fields, self.split.graph.profile.complete
        scope, lost = self._scope.holding(part.rows, {}), {}
        for name in dict.fromkeys(name for expr in exprs for name in parents(expr)):
            if name not in part.names:
                raise InputError(
                    f"The table {table!r} has no column {name!r}, through which the model joins "
                    "its tables. Add it, or check the header's spelling."
                )
            column = part.read_as(fields[name])
            scope.values[name] = cells(scope, fields[name], {name: column})
            lost[name] = ~column.known
            if name not in complete and lost[name].any():
                others = (part.read_as(fields[cause]) for cause in self.causes(table, name))
                lost[name] &= np.any([*part.garbled([column, *others]).values()], axis=0)
        return scope, lost

    def _mends(self, part: Table, scope: Scope) -> dict[str, Floats]:
        """Those of a scope's columns that the part also holds as mended."""
        twins = {n: twin for n in scope.values if (twin := mended_name(n)) in part.names}
        fields = {n: replace(plain_field(self.split.fields[n]), name=twins[n]) for n in twins}
        return {name: scope.encode(part.read_as(field)) for name, field in fields.items()}

    def _with_links(self, table: str, links: Iterable[Across], part: Table) -> Table:
        links = [link for link in links if hidden_name(link) not in part.names]
        keys = {link: [*map(as_joined, link.on)] for link in links}
        with quietly():
            scope, lost = self._read(table, part, (key for own in keys.values() for key in own))
        added, found = [], {}
        for link in links:
            index, recorded, mended, is_lost = self._summaries[link]
            on = [scope.evaluate(key) for key in keys[link]]
            if (index, link.on) not in found:
                found[index, link.on] = index.find(on)
            at, is_blank = found[index, link.on], np.isnan(on).any(axis=0)
            name, gone = hidden_name(link), is_lost[at] | _any(lost, link.on, part.rows)
            field, versions = self.split.fields[name], {name: recorded}
            if mended is not None:
                versions[mended_name(name)] = mended
            for version, values in versions.items():
                own = np.where(is_blank, np.nan, values[at])
                added.append(stored_values(version, as_column(field, own, self._scope), gone))
        return part.updated(Table(added))


def stored_values(name: str, column: Column, is_lost: Mask | None = None) -> Stored:
    """A hidden column, whose values read back as they are."""
    if column.field.kind is Kind.NUMBER:
        written = pl.Series(column.values, nan_to_null=True)
    else:
        written = spell(Column(plain_field(column.field), column.values))
    if is_lost is not None and is_lost.any():
        written = as_text(written).set(pl.Series(is_lost), LOST)
    return Stored(name, name, written)


def _any(lost: Mapping[str, Mask], exprs: Iterable[Expr], rows: int) -> Mask:
    """The rows on which some expression reads a lost cell."""
    masks = (lost[name] for expr in exprs for name in parents(as_joined(expr)))
    return reduce(np.logical_or, masks, np.zeros(rows, np.bool_))

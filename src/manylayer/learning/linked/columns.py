"""Whole columns of several tables, fetched when they are needed and dropped to make room."""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from manylayer.language.evaluation import Scope
from manylayer.language.hidden import as_joined, hidden_name, links
from manylayer.language.nodes import Across, Const, Expr, Ref, parents
from manylayer.language.operators.across import ROW_FUNCTIONS
from manylayer.model.linked.grouping import KeyIndex, Tally
from manylayer.model.linked.splitting import link_field
from manylayer.model.prediction import as_column, cells
from manylayer.tables.cells.numbers import precision
from manylayer.tables.column import Column, Field, Floats, Kind, Part, Places
from manylayer.tables.links import owner_among

HELD_CELLS = 30_000_000
LONGEST_CODE = 48
"""Longer texts are prose, which is neither a key nor worth copying through one."""
MOST_DECIMALS = 8


class Rows(NamedTuple):
    """One table."""

    size: int
    fields: Mapping[str, Field]
    parts: Callable[[], Iterable[Part]]
    keys: tuple[tuple[str, ...], ...]


class Columns:
    """The same text has the same code in every table."""

    def __init__(self, tables: Mapping[str, Rows], seed: int) -> None:
        self.tables, self.owner, self._seed = tables, owner_among(tables), seed
        self.fields = {name: f for rows in tables.values() for name, f in rows.fields.items()}
        self._scope, self._held = Scope(0), dict[Expr, Floats]()
        self.index = lru_cache(maxsize=8)(self._index)

    def usable(self, table: str) -> dict[str, Field]:
        """Its columns, but for prose."""
        fields = self.tables[table].fields.items()
        return {n: f for n, f in fields if max(map(len, f.labels[:50]), default=0) <= LONGEST_CODE}

    def sample(self, table: str, size: int) -> Places:
        count = self.tables[table].size
        return np.random.default_rng(self._seed).choice(count, min(size, count), replace=False)

    def label(self, code: float) -> str:
        return self._scope.text(code)

    def values(self, expr: Expr) -> Floats:
        """An expression's value on every row of its table."""
        if (values := self._held.pop(expr, None)) is None:
            values = self._fetched(expr)
        self._held[expr] = values
        while len(self._held) > 1 and sum(map(len, self._held.values())) > HELD_CELLS:
            del self._held[next(iter(self._held))]
        return values

    def scope(self, exprs: Iterable[Expr], rows: Places | slice = slice(None)) -> Scope:
        """Some rows of the columns and links that these expressions read, under joined names."""
        reads: dict[str, Expr] = {}
        for expr in exprs:
            reads |= {name: Ref(name) for name in parents(as_joined(expr))}
            reads |= {hidden_name(link): link for link in links(expr)}
        values = {name: self.values(read)[rows] for name, read in reads.items()}
        return self._scope.holding(len(next(iter(values.values()), ())), values)

    def column(self, link: Across, *, is_filled: bool) -> Column:
        """A link as an input of its table."""
        field, values = link_field(link, self.fields), self.values(link)
        if field.kind is not Kind.NUMBER or link.function == "linked":
            return as_column(field, values, self._scope)
        values = np.nan_to_num(values) if is_filled else values
        noise = 1e-12 * np.nanmax(np.abs(values), initial=0)  # which adding up has left
        tidied = (values.round(decimals) for decimals in range(MOST_DECIMALS))
        values = next((one for one in tidied if not (np.abs(one - values) > noise).any()), values)
        decimals, digits = precision(np.append(values[~np.isnan(values)], 0.0))
        return Column(Field(field.name, Kind.NUMBER, decimals=decimals, digits=digits), values)

    def _index(self, keys: tuple[Expr, ...]) -> KeyIndex:
        return KeyIndex([*map(self.values, keys)])

    def _fetched(self, expr: Expr) -> Floats:
        match expr:
            case Ref(name):
                parts, field = self.tables[self.owner(name)].parts(), self.fields[name]
                scopes = ((self._scope.holding(part.rows, {}), part) for part in parts)
                return np.concatenate([cells(scope, field, part.columns) for scope, part in scopes])
            case Across(function, args, by=by, on=on) if on:
                index, [value] = self.index(by), args or [Const(1.0)]
                own = self.scope([value, *by]).evaluate(as_joined(value))
                found = Tally.of(function, own).grouped(index.groups, index.size).values()
                keys = [*map(self.values, on)]
                found = np.append(found, ROW_FUNCTIONS[function].if_none)[index.find(keys)]
                return np.where(np.isnan(keys).any(axis=0), np.nan, found)
        return self.scope([expr]).evaluate(as_joined(expr))

"""The one gate through which tables come in and go out.

A `Table` keeps its cells as they came and types a column only when asked, so a column that nobody
reads costs nothing, raises nothing, and is written back unchanged.
"""

import os
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from contextlib import closing, suppress
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from manylayer.errors import InputError, check_fork, quietly, warn
from manylayer.files import StrPath
from manylayer.tables import names
from manylayer.tables.catalogs.opening import only_table, open_catalog
from manylayer.tables.cells.casting import as_text, merge, with_commas
from manylayer.tables.cells.dates import in_zone
from manylayer.tables.cells.notation import UNSETTLED, Notation
from manylayer.tables.cells.texts import is_garbled
from manylayer.tables.column import Column, Field, Kind, Mask, Places, Skipped
from manylayer.tables.formats.reading import read_file
from manylayer.tables.frames.reading import are_tables, read_frame
from manylayer.tables.stored import Restore, Stored, cells_of, store
from manylayer.tables.table_file import as_file
from manylayer.tables.typed import inference, reading
from manylayer.tables.typed.origin import Origin
from manylayer.tables.typed.spelling import spell
from manylayer.tables.writing.files import check_writable, write_file
from manylayer.tables.writing.natural import to_polars

__all__ = [
    "LazyTable",
    "Table",
    "check_writable",
    "read_parts",
    "read_table",
    "tables_of",
    "write_parts",
]

PART_CELLS = 4_000_000


class Table:
    """Named columns of equal length. It never changes, and nor does its source."""

    def __init__(
        self,
        columns: Iterable[Stored],
        restore: Restore | None = None,
        origin: Origin | None = None,
    ) -> None:
        self._columns = {column.name: column for column in columns}
        self._restore = restore
        self._expected: dict[str, Field] = {}
        self.names: tuple[str, ...] = tuple(self._columns)
        self.rows: int = len(self._columns[self.names[0]].cells) if self.names else 0
        self._origin = origin or Origin()

    @property
    def places(self) -> Places:
        """Where each row stands in the file or frame that it came from, from 0."""
        return np.arange(self.rows) if self._origin.places is None else self._origin.places

    @property
    def offset(self) -> int:
        """How many rows of its source come before the first."""
        return int(self.places[0]) if self.rows else 0

    @classmethod
    def of(cls, columns: Iterable[Column]) -> "Table":
        """A table of typed columns, each spelled as its field says."""
        given = list(columns)
        return cls(store((column.name for column in given), map(spell, given)))

    @staticmethod
    def join(tables: Iterable["Table"]) -> "Table":
        """One or more tables of one source, end to end. Their rows keep their numbers."""
        first, *rest = given = list(tables)
        if not rest:
            return first
        columns = [Stored.join([table._columns[name] for table in given]) for name in first.names]
        places = np.concatenate([table.places for table in given])
        return first._like(columns, replace(first._origin, places=places, warned={}))

    def take(self, rows: ArrayLike) -> "Table":
        """A copy of some rows, picked by position from 0 or by a mask. They keep their numbers."""
        picks = np.asarray(rows)
        picks = np.flatnonzero(picks) if picks.dtype == bool else picks.astype(np.intp)
        columns = (column.take(picks) for column in self._columns.values())
        return self._like(columns, replace(self._origin, places=self.places[picks], is_whole=False))

    def narrowed(self, names: Container[str]) -> "Table":
        """A table of only these columns. If there are none, the first stays, to count the rows."""
        kept = [name for name in self.names if name in names] or self.names[:1]
        return self._like(map(self.stored, kept), self._origin)

    def updated(self, other: "Table") -> "Table":
        """The same rows, with another table's columns in place of their namesakes, or appended."""
        return self._like((self._columns | other._columns).values(), self._origin)

    def expecting(self, fields: Iterable[Field]) -> "Table":
        """The same table, in which `infer` starts from these fields instead of guessing."""
        table = copy(self)
        table._expected = self._expected | {field.name: field for field in fields}
        return table

    def verbatim(self, names: Container[str]) -> "Table":
        """The same table, in which these columns' text stays text in every output."""
        columns = self._columns.values()
        kept = (replace(one, untyped=False) if one.name in names else one for one in columns)
        return self._like(kept, self._origin)

    def respelled(self, known: Iterable[str]) -> "Table":
        """The same table, in which a header such as `Unit Price` goes by the known `unit_price`."""
        if not (new := names.respelled(known, self.names)):
            return self
        columns = (replace(c, name=new.get(c.name, c.name)) for c in self._columns.values())
        return self._like(columns, self._origin)

    def prefixed(self, prefix: str) -> "Table":
        """The same table, with a prefix to each name. Its headers stay."""
        columns = (
            replace(one, name=prefix + one.name, notation=replace(one.notation, prefix=prefix))
            for one in self._columns.values()
        )
        return Table(columns, self._restore, self._origin)

    def unprefixed(self, prefix: str) -> "Table":
        """The inverse of `prefixed`. A column that was added since loses it from its header too."""

        def plain(one: Stored) -> Stored:
            name = one.name.replace(prefix, "", 1)
            return replace(one, name=name, header=name if one.header == one.name else one.header)

        return Table(map(plain, self._columns.values()), self._restore, self._origin)

    def find(self, name: object) -> str:
        """The column with this name, after trimming, or else with this name spelled another way."""
        return names.find(self._own(name), self.names)

    def match(self, patterns: Iterable[object]) -> list[str]:
        """The columns that these names or globs pick, in the table's order."""
        given = [patterns] if isinstance(patterns, str) else patterns
        return names.match(map(self._own, given), self.names)

    def infer(self, name: str, *, keep: bool = False, text: bool = False) -> Column | Skipped:
        """Read a column as what it seems to be.

        An identifier or free text is skipped, unless it is a category by `keep`, or else `text`.
        """
        column = self.stored(name)
        origin = self._origin_of(column)
        if field := self._expected.get(column.name, column.field):
            result = inference.widen(replace(field, name=column.name), column.cells, origin)
        else:
            result = inference.infer(column.name, column.cells, origin, keep=keep, text=text)
        return result if isinstance(result, Skipped) else self._with_warnings(result)

    def glance(self, name: str, *, text: bool = False) -> Column | None:
        """Infer a column that nobody asked for. It warns of nothing, and if unusable is None."""
        with quietly(), suppress(InputError):
            if isinstance(column := self.infer(name, text=text), Column):
                return column
        return None

    def read_as(self, field: Field) -> Column:
        """Read a column as a model's field says, whatever its spelling or type is here.

        Labels that the field lacks are appended to the result's. A cell that cannot be read is
        blank, and is warned about.
        """
        column = self.stored(field.name)
        return self._with_warnings(reading.read_as(field, column.cells, self._origin_of(column)))

    def garbled(self, columns: Iterable[Column]) -> dict[str, Mask]:
        """Where these readings are blank though the cell holds something, if anywhere.

        That is a typing slip, a failed formula, an infinity or an amount in another unit. A mark
        for no value, such as `NA` or `-`, is a plain blank.
        """
        masks = {}
        for column in columns:
            if (mask := ~column.known).any():
                mask[mask.copy()] = is_garbled(self.stored(column.name).cells.filter(mask))
            if mask.any():
                masks[column.name] = mask
        return masks

    def with_columns(
        self, columns: Iterable[Column], keep: Mapping[str, Mask] | None = None
    ) -> "Table":
        """Replace columns in place or append them. Cells where `keep[name]` is true stay."""
        result = dict(self._columns)
        notation = next((column.notation for column in result.values()), UNSETTLED)
        for column in columns:
            name, cells = column.name, spell(column)
            old = result.get(name)
            header, kept = old.header if old else name, (keep or {}).get(name)
            if old is None or kept is None or not kept.any():
                result[name] = Stored(name, header, cells, edited=True, notation=notation)
            elif not kept.all():
                if column.field.kind is Kind.NUMBER and old.cells.dtype == pl.String:
                    cells = _written_like(old, column)
                elif column.field.is_local and (zone := getattr(old.cells.dtype, "time_zone", "")):
                    cells = in_zone(cells, zone)
                result[name] = replace(old, cells=merge(old.cells, cells, kept), edited=True)
        return Table(result.values(), self._restore, self._origin)

    def to_native(self) -> Any:
        """The kind of thing that came in: a Polars frame for a path or dict, a frame for a series.

        An array, nested list or sparse matrix gives a two-dimensional NumPy array.
        """
        columns = list(self._columns.values())
        return self._restore(columns, self.places) if self._restore else to_polars(columns)

    def write(self, path: StrPath | None) -> None:
        """Write atomically, in the extension's format. `None` is CSV on standard output."""
        write_parts([self], path)

    def stored(self, name: str) -> Stored:
        """A column as it came."""
        return self._columns.get(name) or self._columns[self.find(name)]

    def _own(self, name: object) -> str:
        wanted = str(name).strip()
        if wanted in self._columns:
            return wanted
        return next(iter(names.respelled([wanted], self.names)), wanted)

    def _origin_of(self, column: Stored) -> Origin:
        if column.refusal:
            raise InputError(column.refusal)
        has_durations = column.field is not None and column.field.kind is Kind.DURATION
        return replace(self._origin, notation=column.notation, has_durations=has_durations)

    def _like(self, columns: Iterable[Stored], origin: Origin) -> "Table":
        return Table(columns, self._restore, origin).expecting(self._expected.values())

    def _with_warnings(self, result: reading.Reading) -> Column:
        is_hidden = result.column.name.startswith(" ")  # Its cells are not the user's.
        for warning in () if is_hidden else result.warnings:
            topic = result.column.name, warning.topic
            if self._origin.warned.setdefault(topic, self.offset) == self.offset:
                warn(warning.text)
        return result.column


@dataclass(frozen=True, slots=True)
class LazyTable:
    """A table that is not held, but can be read any number of times."""

    parts: Callable[[int], Iterator[Table]]
    """Starts a pass, in parts of about so many cells."""


def read_table(source: object) -> Table:
    """Open a file, dataframe, series, dict of columns, array, nested list or sparse matrix."""
    check_fork()
    if isinstance(source, Table):
        return source
    if isinstance(source, LazyTable):
        return Table.join(source.parts(PART_CELLS))
    if are_tables(source):
        if len(source) > 1:
            raise InputError(
                f"The dict holds the tables {names.quoted([*map(str, source)])}, and one is needed "
                "here. Give that one."
            )
        return read_table(*source.values())
    if isinstance(source, str | os.PathLike):
        table = Table.join(_file_parts(source, PART_CELLS, is_held=True))
        table._origin = replace(table._origin, is_whole=True)
        return table
    columns, restore = read_frame(source)
    if not columns:
        raise InputError("The table has no columns. Give at least one.")
    notation = Notation().open(cells_of(columns))
    return Table((replace(column, notation=notation) for column in columns), restore)


def read_parts(source: object, cells: int = PART_CELLS) -> Iterator[Table]:
    """A table's rows in order, about so many cells at a time. There is at least one part.

    A warning about a column is given in the first part that calls for it, and in no other.
    """
    check_fork()
    if isinstance(source, str | os.PathLike):
        yield from _file_parts(source, cells, is_held=False)
    elif isinstance(source, LazyTable):
        yield from source.parts(cells)
    else:
        yield from _slices(read_table(source), cells)


def write_parts(parts: Iterable[Table], path: StrPath | None) -> None:
    """Write one or more tables of the same columns as one, as `Table.write` does."""
    write_file((list(part._columns.values()) for part in parts), path)


def _written_like(old: Stored, column: Column) -> pl.Series:
    """Numbers to go among a column's texts, with its percent sign and its decimal mark."""
    cells = spell(column)
    if old.cells.str.contains(r"\d ?%").any():
        cells = as_text(spell(Column(column.field, 100 * column.values))) + "%"
    return with_commas(cells) if old.notation.has_commas(old.name) else cells


def _file_parts(path: StrPath, cells: int, *, is_held: bool) -> Iterator[Table]:
    if not (catalog := open_catalog(file := as_file(path))):
        parts, is_whole = read_file(file, cells, is_held=is_held)
        yield from tables_of(parts, is_whole=is_whole)
        return
    with closing(catalog):
        parts, is_whole = catalog.read(only_table(catalog), cells, is_held=is_held)
        yield from tables_of(parts, is_whole=is_whole)


def tables_of(parts: Iterable[list[Stored]], *, is_whole: bool) -> Iterator[Table]:
    """The parts of one source as tables, whose rows are numbered on from one to the next."""
    origin, offset = Origin(is_whole=is_whole), 0
    for columns in parts:
        places = np.arange(offset, offset := offset + len(columns[0].cells))
        yield Table(columns, origin=replace(origin, places=places))


def _slices(table: Table, cells: int) -> Iterator[Table]:
    step = max(1, cells // max(1, len(table.names)))
    if table.rows <= step:
        yield table
        return
    origin = replace(table._origin, is_whole=False, warned={})
    for start in range(0, table.rows, step):
        span = slice(start, start + step)
        columns = (column.slice(start, step) for column in table._columns.values())
        yield table._like(columns, replace(origin, places=table.places[span]))

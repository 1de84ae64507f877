"""One pass over a long table, which types every cell, draws the sample and settles the fields.

Kinds are guessed from the first rows. The pass keeps the sample and the rows that speak against a
guess, and if those give a column another kind, it is made again. The typed cells are spooled, so
that later passes parse nothing. Text may differ on every row, so it is spooled as it came, and is
typed a part at a time, and only if a rule reads it.
"""

import warnings
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from manylayer.errors import InputError, quietly
from manylayer.model.passes import Parts
from manylayer.progress import Progress
from manylayer.tables.cells.texts import is_error, is_stated
from manylayer.tables.column import Column, Field, Floats, Kind, Mask, Part, Places
from manylayer.tables.keys import Key, KeyWatch, find_keys
from manylayer.tables.limits import MOST_LABELS
from manylayer.tables.reservoir import Reservoir
from manylayer.tables.spool import Spool
from manylayer.tables.table import Table
from manylayer.tables.typed.inference import is_supported, joined, with_labels
from manylayer.tables.typed.reading import read_as
from manylayer.training.refinement import sample
from manylayer.training.refinement.sample import FairDraw, Population

MOST_PASSES = 3

ODD_TEXTS = 20
"""A row is kept for each of the first so many texts that a column's guessed kind reads as blank."""

Packed: TypeAlias = tuple[int, list[tuple[Field, NDArray[np.floating[Any]]]], dict[str, pl.Series]]
"""A part's count of rows, its typed columns, and the cells of those that may be text."""


class TableSurvey(NamedTuple):
    """What one pass over a long table found."""

    table: Table
    """The sample, and the rows that speak against a guessed kind, to be read under `fields`."""
    is_fair: Mask
    """Which rows of `table` are the sample."""
    fields: dict[str, Field]
    """The fields that suit all the rows. A column that has none cannot be learned from."""
    population: Population
    keys: tuple[Key, ...]
    garbled: Counter[str]
    """How many cells of all the rows are garbled in each column."""


def first_rows(parts: Parts) -> Table:
    """All the rows of a short table, or enough of a long one to show that it is long."""
    pieces, wanted = [], sample.ROWS + 1
    with warnings.catch_warnings(record=True, action="always") as caught:
        for part in parts:
            pieces.append(part if part.rows < wanted else part.take(np.arange(wanted)))
            if (wanted := wanted - part.rows) <= 0:
                break
    for warning in caught if wanted > 0 else ():  # a long table's come up again in the survey
        warnings.warn_explicit(warning.message, warning.category, warning.filename, warning.lineno)
    return Table.join(pieces)


def survey(
    parts: Parts,
    head: Table,
    names: Sequence[str],
    told: Sequence[Field],
    *,
    seed: int,
    spool: Spool[Packed],
    progress: Progress,
) -> TableSurvey:
    """Go through the columns with these names. `head` is the first rows."""
    columns = _inferred(head.expecting(told), names)
    guesses = {column.name: column.field for column in columns}
    watch = KeyWatch(find_keys(head, columns))
    for number in range(MOST_PASSES):
        walk = _Pass(names, guesses, seed, spool)
        with quietly() if number else nullcontext():  # what is odd about the file is said once
            for part in parts:
                walk.take(part)
                if not number:
                    watch.see(part)
                progress("Reading", walk.rows, 0)
        table = walk.kept.table().expecting(told)
        found = _inferred(table, names)
        if not (amended := {c.name: c.field for c in found if not _bears_out(c, table, guesses)}):
            break
        guesses = guesses | amended
    # A joined table has warned of nothing yet, whatever its parts have.
    table = Table.join([table, table.take([])])
    for column in found:
        table.infer(column.name)  # once its kind is expected, a guess raises no warnings
    fields = {c.name: walk.field(c.name) for c in found if c.name in walk.fields}
    untyped = (name for name in names if name not in fields)
    overfull = guesses.keys() - walk.fields.keys()  # categories with too many labels
    texts = [name for name in untyped if name in overfull or _is_text(table, name)]
    fields |= {name: Field(name, Kind.TEXT) for name in texts}
    is_fair = walk.fair.holds(table.places)
    population = Population(partial(_unpacked, spool, texts), walk.rows, table.places[is_fair])
    return TableSurvey(
        table.expecting(fields.values()), is_fair, fields, population, watch.keys, walk.garbled
    )


class _Pass:
    """One pass over the parts. Its `fields` are the guesses, widened to hold the cells so far."""

    def __init__(
        self, names: Sequence[str], guesses: dict[str, Field], seed: int, spool: Spool[Packed]
    ) -> None:
        spool.clear()
        self._names, self._guesses, self._spool = names, guesses, spool
        self.rows, self.fields = 0, dict(guesses)
        self._labels = {name: set(field.labels) for name, field in guesses.items()}
        self._untyped = [name for name in names if name not in guesses]
        self.fair, self._unsure = FairDraw(list(guesses), seed), FairDraw(self._untyped, seed)
        self._odd: dict[str, dict[str | None, int]] = {name: {} for name in guesses}
        self.garbled: Counter[str] = Counter()
        self.kept = Reservoir(self._is_kept)

    def take(self, part: Table) -> None:
        columns = [_typed(part, self._guesses[name]) for name in self.fields]
        known = {column.name: column.known for column in columns}
        others = {name: part.stored(name).cells for name in self._names if name not in known}
        texts = {name: cells for name, cells in others.items() if is_supported(cells)}
        stated = {name: is_stated(part.stored(name).cells) for name in self._untyped}
        keep = self.fair.offer(part.places, known) | self._unsure.offer(part.places, stated)
        for column in columns:
            keep[self._new_oddities(part, column.name, ~known[column.name])] = True
            self._widen(column.field)
        self.garbled.update({name: int(at.sum()) for name, at in part.garbled(columns).items()})
        self.garbled.update({name: int(is_error(cells).sum()) for name, cells in texts.items()})
        self.kept.add(part, keep)
        self._spool.add((part.rows, [(c.field, _narrowest(c.values)) for c in columns], texts))
        self.rows += part.rows

    def field(self, name: str) -> Field:
        return with_labels(self.fields[name], sorted(self._labels[name]))

    def _widen(self, seen: Field) -> None:
        self.fields[seen.name] = joined(self.fields[seen.name], seen)
        self._labels[seen.name].update(seen.labels)
        if len(self._labels[seen.name]) > MOST_LABELS:
            del self.fields[seen.name], self._labels[seen.name]

    def _new_oddities(self, part: Table, name: str, blank: Mask) -> list[int]:
        """The rows whose text was read as blank, and has not been before."""
        cells, odd, new = part.stored(name).cells, self._odd[name], []
        if cells.dtype == pl.String and len(odd) < ODD_TEXTS and blank.any():
            at = np.flatnonzero(blank)
            for row in at[cells.gather(at).arg_unique().head(2 * ODD_TEXTS)].tolist():
                if cells[row] and cells[row] not in odd and len(odd) < ODD_TEXTS:
                    odd[cells[row]] = int(part.places[row])
                    new.append(row)
        return new

    def _is_kept(self, places: Places) -> Mask:
        odd = [place for texts in self._odd.values() for place in texts.values()]
        return self.fair.holds(places) | self._unsure.holds(places) | np.isin(places, odd)


class _LazyColumns(Mapping[str, Column]):
    """Typed columns, and cells that become a column of text when they are first asked for."""

    def __init__(self, columns: Mapping[str, Column | pl.Series]) -> None:
        self._columns = dict(columns)

    def __getitem__(self, name: str) -> Column:
        if isinstance(column := self._columns[name], pl.Series):
            column = self._columns[name] = read_as(Field(name, Kind.TEXT), column).column
        return column

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)


def _unpacked(spool: Spool[Packed], texts: Collection[str]) -> Iterator[Part]:
    for rows, columns, cells in spool:
        typed = {f.name: Column(f, values.astype(np.float64)) for f, values in columns}
        yield Part(rows, _LazyColumns({**typed, **{n: cells[n] for n in texts if n in cells}}))


def _is_text(table: Table, name: str) -> bool:
    column = table.glance(name, text=True)
    return column is not None and column.field.kind is Kind.TEXT


def _inferred(table: Table, names: Sequence[str]) -> list[Column]:
    """The columns that can be typed from these rows, but for text."""
    columns = filter(None, map(table.glance, names))
    return [column for column in columns if column.field.kind is not Kind.TEXT]


def _bears_out(column: Column, table: Table, guesses: dict[str, Field]) -> bool:
    """Whether the guess reads these rows as they read when nothing is guessed."""
    if not (guess := guesses.get(column.name)):
        return False
    guessed = _typed(table, guess)
    if Kind.CATEGORY in (guess.kind, column.field.kind):
        return guess.kind is column.field.kind and np.array_equal(guessed.known, column.known)
    return np.array_equal(guessed.values, column.values, equal_nan=True)


def _typed(part: Table, guess: Field) -> Column:
    """The column under a field that has room for its cells.

    A row is kept for each odd cell, which is warned of when the survey ends.
    """
    with quietly():
        try:
            if isinstance(column := part.expecting([guess]).infer(guess.name), Column):
                return column
        except InputError:
            # One part may have no cell that suits, and too many labels only end the column.
            if (column := part.read_as(guess)).known.any() and guess.kind is not Kind.CATEGORY:
                raise
            return column
    return Column(guess, np.full(part.rows, np.nan))


@np.errstate(over="ignore")
def _narrowest(values: Floats) -> NDArray[np.floating[Any]]:
    """The values as float32, if that loses nothing."""
    narrow = values.astype(np.float32)
    return values if ((narrow < values) | (narrow > values)).any() else narrow

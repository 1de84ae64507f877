"""Which of today's faults an earlier check already listed.

A fault is the same one if its place, its column and its wrong value are. Its place is its keys,
which survive rows being added or reordered, or without keys its row. An earlier line excuses one
fault only, so a second copy of a wrong row is new.
"""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal
from functools import cache
from hashlib import blake2b
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from manylayer.errors import InputError, quietly, warn
from manylayer.model.passes import parts_of
from manylayer.tables.formats.reading import NoRows
from manylayer.tables.names import quoted
from manylayer.tables.stored import Stored
from manylayer.tables.table import Table, read_table
from manylayer.tables.table_file import PlainFile, TableFile
from manylayer.tables.writing.formulas import guarded

_LONGEST_HEADER = 1 << 20
_EXACT = Context(prec=MAX_PREC, Emin=MIN_EMIN, Emax=MAX_EMAX)


def is_clean_output(source: object) -> bool:
    """Whether it is the file of a check that found nothing: a header alone, which is no table."""
    if not isinstance(source, str | os.PathLike):
        return False
    if not Path(source).is_file() or Path(source).stat().st_size > _LONGEST_HEADER:
        return False
    try:
        with quietly():
            read_table(source)
    except NoRows as error:
        # JSON has no header to go by.
        return {"column", "actual"} <= set(error.names) or ".json" in Path(source).name.lower()
    return False


class Accepted:
    """The lines of an earlier check that have not yet excused a fault.

    There may be millions, so each is kept as a 64-bit digest.
    """

    def __init__(self, source: object, keys: Sequence[str]) -> None:
        self._names = (*(keys or ["row"]), "column", "actual")
        digests, before = [np.empty(0, np.uint64)], tuple[str, ...]()
        if isinstance(source, str | os.PathLike) and not isinstance(source, TableFile):
            source = PlainFile(source)
        for part in () if is_clean_output(source) else parts_of(source):
            digests.append(_digests([_same(name, part) for name in self._names]))
            before = part.names[1 : part.names.index("column")]
        self._known, self._left = np.unique(np.concatenate(digests), return_counts=True)
        if before and not keys:
            warn(f"The accepted cells are matched by row. Give the keys {quoted(before)} again.")

    def among(self, lines: Mapping[str, Stored]) -> list[bool]:
        """For each of the next lines, whether an earlier one excuses it."""
        digests = _digests([lines[name] for name in self._names])
        places = np.searchsorted(self._known, digests)
        accepted = [False] * len(digests)
        for line in np.flatnonzero(places < np.searchsorted(self._known, digests, "right")):
            accepted[line] = bool(self._left[places[line]] > 0)
            self._left[places[line]] -= 1
        return accepted


def _same(name: str, earlier: Table) -> Stored:
    for spelling in (name, guarded(pl.Series([name])).item()):
        if spelling in earlier.names:
            return earlier.stored(spelling)
    raise InputError(
        f"The accepted cells have no column {name!r}. "
        "Give the output of an earlier check with the same keys."
    )


def _digests(columns: Sequence[Stored]) -> NDArray[np.uint64]:
    meaning = cache(_meaning)
    lines = zip(*(map(meaning, guarded(column.cells)) for column in columns), strict=True)
    digests = (blake2b(repr(line).encode(), digest_size=8).digest() for line in lines)
    return np.frombuffer(b"".join(digests), np.uint64)


def _meaning(cell: str | None) -> str:
    """What survives a trip through a spreadsheet or a dataframe, where 1.50 becomes 1.5."""
    text = (cell or "").strip()
    with suppress(ArithmeticError):
        if (number := Decimal(text)).is_finite() and "_" not in text:
            return str(number.normalize(_EXACT) or 0)
    return text.lower() if text.lower() in ("false", "true") else text

"""What one cell cannot tell: whether `1,250` has decimals, and whether `01/02/2024` is in January.

Each is a question with two answers, and a cell that can be read under only one is a vote for it.
A column's own cells vote first, wherever in the file they are, and then the other columns'. The
answer is kept, so that every part of a file is read alike.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, Self, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from manylayer.tables.cells.amounts import HAS_MARK, parse_numbers
from manylayer.tables.cells.dates import VERSION, YEAR_LAST, parse_dates
from manylayer.tables.column import Floats, Mask
from manylayer.tables.table_file import TableFile, option

Columns: TypeAlias = Mapping[str, pl.Series]

_GLANCED_CELLS, _GLANCED_COLUMNS = 50_000, 100
_MOST_VOTERS = 2_000
_NOT_PLAIN = r",|\..*\.|\.\d{3}\s?(?:€|EUR|kr)|(?:€|EUR|kr\.?|R\$)\s?-?\d+\.\d{3}$"
"""Commas, two points, or three digits after a point in a currency whose users group with it."""
_ROUND_THOUSANDS = r"^-?[1-9][0-9]{0,2}\.[0-9]{2}0$"


class Question(NamedTuple):
    parse: Callable[[pl.Series, bool], Floats]
    pattern: str
    """Matches the texts to which the answer can matter."""
    option: str
    rewriting: str
    """The cure where there is no option to give."""
    value: str | None = None
    """The option's value, if only one can be the cure."""


COMMA = Question(parse_numbers, HAS_MARK, "decimal", "write its numbers like 1234.5", ",")
DAY_FIRST = Question(parse_dates, YEAR_LAST, "day_first", "write them as 2024-12-31")


class Parsed(NamedTuple):
    values: Floats
    unsure: Mask
    """Which texts have another reading that nothing rules out."""


@dataclass(eq=False)
class Notation:
    """How one source writes numbers and dates."""

    file: TableFile | None = None
    separator: str = ""
    """What stands between its fields. Semicolons are the habit where commas mark decimals."""
    has_true_numbers: bool = False
    """Its format writes numbers with a point, as JSON does, whatever its texts do."""
    parts: Callable[[], Iterable[Columns]] | None = None
    """Goes through it from the start. A stream has none."""
    _starts_plain: bool = True
    _answers: dict[tuple[str, Question], bool | None] = field(default_factory=dict)
    _units: dict[str, str] = field(default_factory=dict)

    def open(self, first: Columns, parts: Callable[[], Iterable[Columns]] | None = None) -> Self:
        """Take in the source's first part, and the way to go through all of it if there is one."""
        self.parts = parts or partial(iter, [first])
        columns = [cells for cells in first.values() if cells.dtype == pl.String]
        if not (columns := columns[:: len(columns) // _GLANCED_COLUMNS + 1]):
            return self
        texts = _texts(cells.slice(0, _GLANCED_CELLS // len(columns)) for cells in columns)
        has_commas = _votes(texts.filter(texts.str.contains(r"[0-9],[0-9]")), COMMA)[1]
        is_hinted = self.separator.startswith(";") or _seem_grouped(texts, columns)
        is_doubted = has_commas or (is_hinted and _vote(texts, COMMA) is None)
        self._starts_plain = not is_doubted
        return self

    def among(self, rows: Columns) -> Self:
        """A copy for some rows of a stream, in which only a column's own cells can settle it."""
        notation = replace(self, _answers={}, _units={}).open(rows)
        notation.parts = None
        return notation

    def has_commas(self, name: str) -> bool:
        """Whether commas are known to mark a column's decimals."""
        return bool(self.given(COMMA) or self._answers.get((name, COMMA)))

    def is_plain(self, name: str) -> bool:
        """Whether a column's `1.250` may be read as Python would, with no more ado."""
        if self.has_true_numbers:
            return True
        if (given := self.given(COMMA)) is not None:
            return not given
        return self._starts_plain and not self._answers.get((name, COMMA))

    def numbers(self, name: str, texts: pl.Series) -> Parsed:
        marked = texts.filter(texts.str.contains("[.,]"))
        if self.is_plain(name) and not marked.str.contains(_NOT_PLAIN).any():
            return Parsed(parse_numbers(texts), np.zeros(len(texts), bool))
        return self._parse(name, texts, COMMA)

    def dates(self, name: str, texts: pl.Series) -> Parsed:
        """A date that may be either is NaN, unless it has dots, which go with days first."""
        if self.parts is None and self.given(DAY_FIRST) is None:
            # Each block of a stream would vote anew, so none does.
            days, unsure = parse_dates(texts, True), texts.str.contains(YEAR_LAST).to_numpy()
            unsure = unsure & ~(np.isnan(days) & np.isnan(parse_dates(texts)))
        else:
            days, unsure = self._parse(name, texts, DAY_FIRST)
        if unsure.any() and texts.filter(unsure).str.contains(r"^\D*\d+\.").all():
            return Parsed(parse_dates(texts, True), np.zeros(len(texts), bool))
        return Parsed(np.where(unsure, np.nan, days), unsure)

    def unit(self, name: str, usual: str) -> str:
        """A column's unit, which is the usual one in the first part that has any."""
        if self.parts and usual:
            return self._units.setdefault(name, usual)
        return self._units.get(name, usual)

    def cure(self, question: Question) -> str:
        if not self.file:
            return question.rewriting
        return f"give {option(self.file, question.option, question.value)}"

    def given(self, question: Question) -> bool | None:
        given = getattr(self.file, question.option, None)
        return None if given is None else given in (",", True)

    def _parse(self, name: str, texts: pl.Series, question: Question) -> Parsed:
        sure = np.zeros(len(texts), bool)
        answer = self.given(question)
        if answer is None:
            answer = self._answers.get((name, question))
        if answer is not None or not texts.str.contains(question.pattern).any():
            return Parsed(question.parse(texts, bool(answer)), sure)
        no, yes = question.parse(texts, False), question.parse(texts, True)
        differ = (no != yes) & ~np.isnan(no) & ~np.isnan(yes)
        answer = _winner(_tally(no, yes))
        if answer is None and differ.any() and (name, question) not in self._answers:
            answer = self._search(name, question)
        if self.parts and (answer is not None or differ.any()):
            self._answers[name, question] = answer
        return Parsed(yes if answer else no, differ if answer is None else sure)

    def _search(self, name: str, question: Question) -> bool | None:
        """The answer from the rest of the column, else from the others if they do not disagree."""
        others = np.zeros(2, np.intp)
        for part in self.parts() if self.parts else ():
            if name in part and (own := _vote(_texts([part[name]]), question)) is not None:
                return own
            if not others.any():
                others += sum(_votes(_texts([cells]), question) for cells in part.values())
        return None if others.all() else _winner(others)


UNSETTLED = Notation()
"""For cells that come on their own, as a stream's do. It keeps no answers."""


def _texts(columns: Iterable[pl.Series]) -> pl.Series:
    texts = [cells for cells in columns if cells.dtype == pl.String]
    return pl.concat([pl.Series(dtype=pl.String), *texts]).drop_nulls()


def _seem_grouped(texts: pl.Series, columns: Iterable[pl.Series]) -> bool:
    """Whether a column has `980` beside `12.000`: one who kept those zeros would write `980.000`.

    The texts are a glance at the columns, which clears nearly every table.
    """
    if texts.str.contains(r"\.[0-9]{1,2}$").any() or not texts.str.contains(_ROUND_THOUSANDS).any():
        return False
    return any(
        cells.str.contains(r"^-?[1-9][0-9]{0,2}$").any()
        and cells.str.contains(_ROUND_THOUSANDS).any()
        for cells in (column.head(_GLANCED_CELLS) for column in columns)
    )


def _vote(texts: pl.Series, question: Question) -> bool | None:
    return _winner(_votes(texts, question))


def _votes(texts: pl.Series, question: Question) -> NDArray[np.intp]:
    """How many texts can be read only if the answer is no, and how many only if it is yes."""
    if texts.is_empty():
        return np.zeros(2, np.intp)
    texts = texts.unique().str.strip_chars()
    voters = texts.filter(texts.str.contains(question.pattern))
    if (voters := voters.filter(~voters.str.contains(VERSION)).sort()).is_empty():
        return np.zeros(2, np.intp)
    voters = voters.gather_every(len(voters) // _MOST_VOTERS + 1)
    return _tally(question.parse(voters, False), question.parse(voters, True))


def _tally(no: Floats, yes: Floats) -> NDArray[np.intp]:
    return np.array([(np.isnan(yes) & ~np.isnan(no)).sum(), (np.isnan(no) & ~np.isnan(yes)).sum()])


def _winner(votes: NDArray[np.intp]) -> bool | None:
    return bool(votes[1] > votes[0]) if votes.any() else None

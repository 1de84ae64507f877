"""What one cell cannot tell: whether `1,250` has decimals, and whether `01/02/2024` is in January.

Each is a question with two answers, and a cell that can be read under only one is a vote for it.
A column's own cells vote first, wherever in the file they are, and then the other columns'. The
answer is kept, so that every part of a file is read alike. Where no cell votes, a model's field
gives the answer that held when it was learned.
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
from manylayer.tables.column import Field, Floats, Kind, Mask
from manylayer.tables.table_file import TableFile, option

Columns: TypeAlias = Mapping[str, pl.Series]

THOUSAND = 1000
"""The ratio between the two readings of a number whose mark is in doubt."""

_GLANCED_CELLS, _GLANCED_COLUMNS = 50_000, 100
_MOST_VOTERS = 2_000
_GROUPED_MONEY = r"[.,]\d{3}\s?(?:€|EUR|kr)|(?:€|EUR|kr\.?|R\$)\s?-?\d+\.\d{3}$"
"""Three digits after a mark, in a currency whose users group with a point."""
_NOT_PLAIN = rf",|\..*\.|{_GROUPED_MONEY}"
_GROUP_DIGITS = 3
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
    """The source's format writes numbers with a point, as JSON does, whatever its texts do."""
    parts: Callable[[], Iterable[Columns]] | None = None
    """Goes through it from the start. A stream has none."""
    prefix: str = ""
    """What has been put before its columns' names since it was opened."""
    _starts_plain: bool = True
    _starts_with_commas: bool | None = None
    """What a glance at all its columns tells, unless commas or nothing separate its fields."""
    _known: Field | None = None
    """What a model remembers of the column that is being read."""
    _recalled: set[bool] = field(default_factory=set)
    """The decimal marks that were taken from a model, for want of any here."""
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
        if has_commas or self.separator.startswith(";") or _seem_grouped(texts, columns):
            votes = _votes(texts, COMMA)
            # Between commas, a `1,2` beside true decimal points is a list or a slip.
            self._starts_plain = bool(votes[0]) and (self.separator == "," or not votes[1])
            if self.separator not in ("", ",") and not votes.all():
                self._starts_with_commas = _winner(votes)
        return self

    def among(self, rows: Columns) -> Self:
        """A copy for some rows of a stream, in which only a column's own cells can settle it."""
        notation = replace(self, _answers={}, _units={}).open(rows)
        notation.parts = None
        return notation

    def recalling(self, known: Field) -> Self:
        """The same notation, which falls back on how this column was read when it was learned."""
        if self.parts is None or (known.decimal_comma is None and known.day_first is None):
            return self
        if known.decimal_comma is not None and self.separator.startswith(";"):
            self._recalled.add(known.decimal_comma)
        return replace(self, _known=known)

    def noted(self, read: Field) -> Field:
        """The field of a column that has been read, with whatever was settled about it here."""
        if read.kind is Kind.DATE:
            day_first = _first(self._settled(read.name, DAY_FIRST), read.day_first)
            return replace(read, day_first=day_first)
        if read.kind is Kind.NUMBER:
            comma = _first(self._settled(read.name, COMMA), self._starts_with_commas)
            if comma is not None:
                return replace(read, decimal_comma=comma, is_mark_assumed=False)
        return read

    def has_commas(self, name: str = "") -> bool:
        """Whether commas are known to mark a column's decimals, or else those of the others."""
        answers = {one for (_, asked), one in self._answers.items() if asked is COMMA} - {None}
        others = (True in marks if marks else None for marks in (answers, self._recalled))
        return bool(_first(self._settled(name, COMMA), self._starts_with_commas, *others))

    def is_told(self, question: Question) -> bool:
        """Whether an option or a model gives an answer."""
        return self.given(question) is not None or self._remembered(question) is not None

    def is_contested(self, unsure: pl.Series) -> bool:
        """Whether anything speaks against reading these numbers with a decimal point.

        Semicolons do, as do decimal commas in other cells and currencies that are written with
        them. A comma groups thousands by default only where commas also separate the fields, or
        where there are no fields to separate.
        """
        commas = unsure.str.contains("[,\uff0c]")
        if commas.any() and (self.separator not in ("", ",") or not commas.all()):
            return True
        return not self._starts_plain or bool(unsure.str.contains(_GROUPED_MONEY).any())

    def suggests_commas(self, texts: pl.Series) -> bool:
        """Whether these numbers are what a file with semicolons would make of three decimals."""
        return self.separator.startswith(";") and bool(texts.str.contains(r"\d,\d").all())

    def is_plain(self, name: str) -> bool:
        """Whether a column's `1.250` may be read as Python would, with no more ado."""
        if self.has_true_numbers:
            return True
        if (given := self.given(COMMA)) is not None:
            return not given
        # A workbook's true numbers come with a point, whatever a model has met before.
        is_text = bool(self.separator or not self.file)
        was_grouped = is_text and self._remembered(COMMA, ".")
        return self._starts_plain and not (was_grouped or self._answers.get((name, COMMA)))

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

    def _settled(self, name: str, question: Question) -> bool | None:
        return _first(self.given(question), self._answers.get((name, question)))

    def _remembered(self, question: Question, mark: str = "") -> bool | None:
        """The model's answer, unless it would make thousands of what may be its three decimals."""
        if not (known := self._known):
            return None
        if question is DAY_FIRST:
            return known.day_first
        if mark == ("." if known.decimal_comma else ",") and known.decimals >= _GROUP_DIGITS:
            return None
        return known.decimal_comma

    def _parse(self, name: str, texts: pl.Series, question: Question) -> Parsed:
        sure = np.zeros(len(texts), bool)
        answer = self._settled(name, question)
        if answer is not None or not texts.str.contains(question.pattern).any():
            return Parsed(question.parse(texts, bool(answer)), sure)
        no, yes = question.parse(texts, False), question.parse(texts, True)
        differ = (no != yes) & ~np.isnan(no) & ~np.isnan(yes)
        answer = _winner(_tally(no, yes))
        if answer is None and differ.any() and (name, question) not in self._answers:
            answer = self._search(name, question)
        if self.parts and (answer is not None or differ.any()):
            self._answers[name, question] = answer
        if answer is None and differ.any():
            mark = "," if texts.filter(differ).str.contains(",").any() else "."
            if (answer := self._remembered(question, mark)) is not None and question is COMMA:
                self._recalled.add(answer)
        return Parsed(yes if answer else no, differ if answer is None else sure)

    def _search(self, name: str, question: Question) -> bool | None:
        """The answer from the rest of the column, else from the others if they do not disagree."""
        name, others = name.removeprefix(self.prefix), np.zeros(2, np.intp)
        for part in self.parts() if self.parts else ():
            if name in part and (own := _vote(_texts([part[name]]), question)) is not None:
                return own
            if not others.any():
                others += sum(_votes(_texts([cells]), question) for cells in part.values())
        return None if others.all() else _winner(others)


UNSETTLED = Notation()
"""For cells that come on their own, as a stream's do. It keeps no answers."""


def _first(*answers: bool | None) -> bool | None:
    return next((answer for answer in answers if answer is not None), None)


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
        cells.str.contains(r"^-?[1-9][0-9]{2}$").any()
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

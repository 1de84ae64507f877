"""Rows within a table that are labelled as totals, and add up the rows of a group.

A group starts at the top of the table or after another such row, so totals may be nested to any
depth. A total may also stand above its group.
"""

import re

import numpy as np
import polars as pl

from manylayer.tables.cells.notation import UNSETTLED
from manylayer.tables.column import Floats, Mask

TOTAL_WORDS = (
    r"(?:grand |sub[- ]?|sous[- ])?(?:totals?|totale|totaal|sum|suma)|(?:zwischen|gesamt)?summe"
    r"|gesamt|(?:teil|gesamt)?ergebnis|razem|итого|[合小総][計计]|总计"
)
COLUMNS_ADDED = 12

_LABEL = rf"(?i)\b(?:{TOTAL_WORDS})\b"
_BARE_LABEL = re.compile(rf"\W*(?:{TOTAL_WORDS})\W*", re.IGNORECASE)
_GRAND_LABEL = re.compile(r"grand|total|gesamt|sum", re.IGNORECASE)
_LABEL_COLUMNS = 8
_LONGEST_LABEL = 80
_GLANCED_ROWS = 200
_MOST_STARTS = 1000
_MOST_MISSES, _LAST_MISS = 3, 50
"""By how many the labelled rows that add up to nothing may outnumber the others. Past the first
limit, one that does add up is taken for chance, and past the second, no more are tried."""


def numbers_in(cells: pl.Series) -> Floats:
    """The cells as numbers, with NaN for the others."""
    return UNSETTLED.numbers("", cells.fill_null("").str.strip_chars()).values


class Subtotals:
    """Finds them in a table's parts, which it must be shown in order."""

    def __init__(self) -> None:
        self._columns: list[str] = []
        self._unadded: pl.DataFrame | None = None
        """The latest part, if it had no label: a table in one part is then never added up."""
        self._sums = np.zeros((2, 0))
        """The sum and the count of each column's figures so far."""
        self._starts: list[Floats] = []
        """The sums and counts at each place where an open group may have begun."""
        self._misses = 0
        self.is_closed = False
        """Whether the latest total was one of the whole table."""

    def find(self, frame: pl.DataFrame) -> Mask:
        """Which rows of the next part are totals."""
        found = np.zeros(frame.height, bool)
        if frame.width == 1 or frame.is_empty() or self._misses > _LAST_MISS:
            return found
        if not self._columns:
            self._columns = _figure_columns(frame.head(_GLANCED_ROWS))
            self._sums = np.zeros((2, len(self._columns)))
            self._starts = [self._sums]
        if not self._columns:
            return found
        if self._unadded is not None:
            self._sums = self._sums + _terms(self._values(self._unadded)).sum(axis=0)
        labels = _labels(frame)
        self._unadded = None if labels.count() else frame
        if self._unadded is None:
            with np.errstate(over="ignore", invalid="ignore"):
                self._mark(found, labels, self._values(frame))
        return found

    def _values(self, frame: pl.DataFrame) -> Floats:
        return np.column_stack([numbers_in(frame[name]) for name in self._columns])

    def _mark(self, found: Mask, labels: pl.Series, values: Floats) -> None:
        rows, terms = np.flatnonzero(labels.is_not_null().to_numpy()), _terms(values)
        plain = terms.copy()
        plain[rows] = 0
        running = np.cumsum(plain, axis=0)
        ends = running[np.append(rows[1:], -1)]
        for number, (row, label) in enumerate(zip(rows, labels.drop_nulls(), strict=True)):
            if self._misses > _LAST_MISS:
                return
            is_bare, here = bool(_BARE_LABEL.fullmatch(label)), self._sums + running[row]
            start = self._group_start(values[row], here, is_bare)
            # One figure easily adds up by chance, so it is given fewer chances.
            has_several = np.count_nonzero(np.nan_to_num(values[row])) > 1
            nearest = ends[number : number + (_MOST_STARTS if has_several else 1)]
            below = np.vstack([nearest, ends[-1:]]) - running[row]
            adds_up = start is not None or _fit(values[row], below, is_bare).any()
            found[row] = adds_up and self._misses < (_MOST_MISSES if has_several else 1)
            self._misses += -1 if found[row] else 1
            if found[row]:
                is_grand = len(self._starts) > 1 or bool(_GRAND_LABEL.match(label))
                self.is_closed = start == 0 and is_grand
            elif not is_bare:  # such as `Total Recall`, which is a row of its group
                self._sums = self._sums + terms[row]
                continue
            # The groups within this one are over, and the oldest others are given up.
            kept = self._starts if start is None else self._starts[: start + 1]
            self._starts = [kept[0], *kept[1:][-_MOST_STARTS:], here]
        self._sums = self._sums + running[-1]

    def _group_start(self, figures: Floats, here: Floats, is_bare: bool) -> int | None:
        """Which of the starts is the nearest from which the rows add up to these figures."""
        for count in (1, len(self._starts)):
            fits = _fit(figures, here - np.array(self._starts[-count:]), is_bare)
            if fits.any():
                return len(self._starts) - 1 - int(fits[::-1].argmax())
        return None


def _figure_columns(frame: pl.DataFrame) -> list[str]:
    """The first few columns in which most cells are numbers."""
    names = []
    for cells in frame[:, : 10 * COLUMNS_ADDED].iter_columns():
        if 2 * np.isfinite(numbers_in(cells)).sum() > cells.str.contains(r"\w").sum():
            names.append(cells.name)
        if len(names) == COLUMNS_ADDED:
            break
    return names


def _labels(frame: pl.DataFrame) -> pl.Series:
    """Each row's first short cell that has a word for totals, if any has."""
    cells = (pl.col(name) for name in frame.columns[:_LABEL_COLUMNS])
    labels = (
        pl.when(one.str.contains(_LABEL) & (one.str.len_bytes() <= _LONGEST_LABEL)).then(one)
        for one in cells
    )
    return frame.select(pl.coalesce(labels)).to_series()


def _terms(values: Floats) -> Floats:
    """What each row adds to the sums and to the counts, shaped `(rows, 2, columns)`."""
    is_figure = np.isfinite(values)
    return np.stack([np.where(is_figure, values, 0), is_figure], axis=1)


def _fit(figures: Floats, groups: Floats, is_bare: bool) -> Mask:
    """Which groups, each given as its sums and counts, have these figures as their totals.

    Most must be sums or means, and one a sum. Half will do under a label that is just the word.
    A group of one row takes two sums, or that label.
    """
    stated = np.isfinite(figures) & (figures != 0)
    figures, sums, counts = figures[stated], groups[:, 0, stated], groups[:, 1, stated]
    is_whole = figures == np.rint(figures)
    # Figures that are shown rounded add up only nearly.
    leeway = np.where(is_whole, 0, 0.01) + np.minimum(1e-3 * np.abs(figures), 0.5 * counts**0.5)
    is_sum = (np.abs(sums - figures) <= leeway) & (counts > 0)
    is_mean = np.abs(sums / np.maximum(counts, 1) - figures) <= np.where(is_whole, 0, 0.05)
    agreeing = (is_sum | is_mean).sum(axis=1)
    is_telling = (is_sum & ((counts > 1) | is_bare)).any(axis=1) | (is_sum.sum(axis=1) > 1)
    fits: Mask = is_telling & (2 * agreeing + is_bare > len(figures))
    return fits

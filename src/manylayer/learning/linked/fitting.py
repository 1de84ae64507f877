"""How much of a target each of many candidate columns would explain."""

from collections.abc import Sequence

import numpy as np

from manylayer.tables.column import Floats, Mask

LEAST_ROWS = 8
KEPT_SHARE = 0.95
"""A fit goes by so many of the rows, those that it suits best, so that wrong cells have no say."""
MOST_PICKS, HINT = 3, 0.1
"""A pursuit takes up to so many columns, each of which saves so many bits a row."""
BINS, FIRST_PICKS = 12, 6
PAIR_GAIN = 0.8
"""A second column must leave at most this share of the first one's mistakes."""
LEFT_OVER = 0.4
"""Columns separate a target's classes if they leave this share of a constant's mistakes."""


class Remainder:
    """A target, less the weighted sum of some columns that comes closest. A blank counts as 0.

    Attributes:
        bits: About what each of the target's cells costs beside that sum.
        hits: The share of its cells that the sum gives, to the `step` that they are written in.
        is_exact: Whether that is nearly all.
        is_open: Whether there is something left to explain, and rows enough to tell.
    """

    def __init__(self, y: Floats, columns: Sequence[Floats], step: float) -> None:
        self._y, self._columns, self._step = y, columns, step
        self._rows: Mask = ~np.isnan(y)
        self.bits, self.hits, self.is_exact, self.is_open = 0.0, 0.0, False, False
        if (count := np.count_nonzero(known := self._rows)) < LEAST_ROWS + len(columns):
            return
        design = np.nan_to_num(np.array([np.ones(len(y)), *columns]).T)
        design /= np.abs(design).max(axis=0) + 1e-300
        for _ in range(3):
            misses = y - design @ np.linalg.lstsq(design[self._rows], y[self._rows])[0]
            most = np.sort(np.abs(misses[known]))[int(KEPT_SHARE * count)]
            self._rows = np.abs(misses) <= max(2 * most, step)
        self._basis = np.linalg.svd(design[self._rows], full_matrices=False)
        self._left = self._without_columns(y[None, self._rows])[0]
        self.bits = float(self._bits(self._left))
        self.hits = float(np.mean(np.abs(misses[known]) < 0.55 * step))
        self.is_exact = self.hits >= KEPT_SHARE and bool(columns)
        self.is_open = not self.is_exact and bool(np.abs(self._left).max() > step / 10)

    def given(self, column: Floats) -> "Remainder":
        return Remainder(self._y, [*self._columns, column], self._step)

    def trusting(self, column: Floats) -> "Remainder":
        """The same fit, without the rows that one more column would leave far off."""
        fit = Remainder(
            np.where(self.given(column)._rows, self._y, np.nan), self._columns, self._step
        )
        return fit if fit.is_open else self

    def pursued(self, bank: Floats) -> tuple[list[int], "Remainder"]:
        """The candidates that a matching pursuit takes, and the fit with them."""
        picks, fit = list[int](), self
        while len(picks) < MOST_PICKS and fit.is_open and (gains := fit.gains(bank)).max() >= HINT:
            picks.append(int(gains.round(2).argmax()))
            fit = fit.given(bank[picks[-1]])
        return picks, fit

    def gains(self, bank: Floats) -> Floats:
        """The bits a row that each candidate saves. The bank is shaped `(candidates, rows)`."""
        own = np.nan_to_num(bank[:, self._rows])
        bank = self._without_columns(own)
        spreads = (bank**2).sum(axis=1)
        slopes = bank @ self._left / np.maximum(spreads, 1e-300)
        gains = self.bits - self._bits(self._left - slopes[:, None] * bank)
        return np.where(spreads > 1e-18 * (own**2).sum(axis=1), np.nan_to_num(gains), 0.0)

    def _without_columns(self, values: Floats) -> Floats:
        basis = self._basis.U[:, 1e-10 * self._basis.S[0] < self._basis.S]
        return np.asarray(values - values @ basis @ basis.T)

    def _bits(self, misses: Floats) -> Floats:
        return np.asarray(np.log2(np.abs(misses).mean(axis=-1) + self._step / 50))


def separating(y: Floats, bank: Floats) -> list[int]:
    """One or two candidates whose ranges tell a target's few values apart, if any do."""
    known = ~np.isnan(y)
    if known.sum() < 2 * LEAST_ROWS or not len(bank):
        return []
    classes = np.unique(y[known], return_inverse=True)[1]
    kinds = classes.max() + 1

    def mistakes(cells: np.ndarray) -> int:
        counts = np.bincount(cells * kinds + classes, minlength=(cells.max() + 1) * kinds)
        counts = counts.reshape(-1, kinds)
        # A cell's first row is guessed by nothing.
        return int(len(cells) - np.maximum(counts.max(axis=1) - 1, 0).sum())

    binned = [_binned(one, bins) for bins in (1, BINS) for one in bank[:, known]]
    alone = [mistakes(one) for one in binned]
    tries: dict[tuple[int, ...], float] = {}
    for first in np.argsort(alone, kind="stable")[:FIRST_PICKS].tolist():
        pairs = [mistakes(binned[first] * (BINS + 2) + one) for one in binned]
        tries |= {(first,): alone[first], (first, int(np.argmin(pairs))): min(pairs) / PAIR_GAIN}
    best = min(tries, key=tries.__getitem__)
    is_enough = tries[best] <= LEFT_OVER * mistakes(np.zeros_like(classes))
    return [k % len(bank) for k in best] if is_enough else []


def _binned(values: Floats, bins: int) -> np.ndarray:
    """Quantiles, in which the least value and the blanks each stand alone."""
    if not len(known := np.sort(values[~np.isnan(values)])):
        return np.zeros(len(values), np.intp)
    cuts = known[len(known) * np.arange(bins) // bins]
    return np.where(np.isnan(values), BINS + 1, np.searchsorted(cuts, values))

"""Which rows are held out together, so that a score is one that fresh rows would get."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from manylayer.learning.arrays import Floats, Ints, Mask

FOLDS = 5

TELLING_COLUMNS = 3
"""Rows that agree in so many columns which otherwise hardly repeat are copies of one row."""


class Split(NamedTuple):
    """Rows with equal keys stay together. A time is predicted only from earlier times."""

    keys: Floats
    is_time: bool


class Folds(NamedTuple):
    """The fit of `trains[k]` is tested on `tests[k]`. Both are shaped `(folds, rows)`."""

    trains: Mask
    tests: Mask

    @property
    def scored(self) -> Mask:
        """The rows that some fold tests: all, or all but the earliest."""
        return np.asarray(self.tests.any(axis=0))


def weighed_folds(
    shuffled: Ints,
    columns: Sequence[Floats],
    strata: Sequence[Ints],
    split: Split | None,
    weights: Floats | None,
) -> tuple[Folds, Floats]:
    """The folds, and the rows' weights, which are 1 on average.

    Copies of a row, as in a bootstrap sample, give it their weight and are held out with it.
    """
    folds, rows = deal(shuffled, strata, split), len(shuffled)
    weights = np.ones(rows) if weights is None else weights / weights.max()
    if split is None and (firsts := originals(columns)) is not None:
        folds = Folds(folds.trains[:, firsts], folds.tests[:, firsts])
        weights = np.bincount(firsts, weights, rows).astype(float)
    return folds, weights / weights[weights > 0].mean()


def originals(columns: Sequence[Floats]) -> Ints | None:
    """The first of each row's copies, if there are rows that chance would not make so alike."""
    rows = len(columns[0])
    which, counts = np.zeros(rows, np.intp), []
    for column in columns:
        levels, codes = np.unique(column, return_inverse=True)
        _, first, which = np.unique(which * rows + codes, return_index=True, return_inverse=True)
        if len(first) == rows:
            return None
        counts.append(len(levels))
    is_telling = sum(count > 0.9 * len(first) for count in counts) >= TELLING_COLUMNS
    return first[which] if is_telling else None


def deal(shuffled: Ints, strata: Sequence[Ints], split: Split | None = None) -> Folds:
    """Folds by the split, or else such that each gets its share of every stratum's codes."""
    if split is None:
        numbers = np.empty(len(shuffled), dtype=np.intp)
        rarest_last = sorted(strata, key=lambda codes: -np.bincount(codes).min())
        order = np.lexsort([np.argsort(shuffled), *rarest_last])
        numbers[order] = np.arange(len(order)) % FOLDS
    elif split.is_time:
        # A row without a time is never tested, since it could lie in any fold's past.
        numbers = _blocks(np.where(np.isnan(split.keys), -np.inf, split.keys), FOLDS + 1)
        later = np.unique(numbers)[1:, None]
        return Folds(numbers < later, numbers == later)
    else:
        _, first, groups = np.unique(split.keys[shuffled], return_index=True, return_inverse=True)
        numbers = _blocks(first[groups], FOLDS)[np.argsort(shuffled)]
    tests = numbers == np.unique(numbers)[:, None]
    return Folds(~tests, tests)


def _blocks(keys: Floats | Ints, count: int) -> Ints:
    """Runs of keys, in rising order, with about equal numbers of rows."""
    _, places, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    middles = np.cumsum(sizes) - sizes / 2
    blocks: Ints = (middles * count / len(keys)).astype(np.intp)[places]
    return blocks

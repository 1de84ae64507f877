"""Which rows are held out together, so that a score is one that fresh rows would get."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from manylayer.learning.arrays import Floats, Ints, Mask

FOLDS = 5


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

"""Find the few discrete columns whose combinations tell most about a class.

Sets of keys are grown by beam search. A set's score is the bits that name it, and those of the
rows' classes in its cells.
"""

from math import prod
from typing import NamedTuple

import numpy as np

from manylayer.learning.arrays import Floats, Ints, Mask, highest
from manylayer.learning.screens.cells import Codes, Prior, split_bits

IMPURITY = 0.2
MOST_CELLS = 4096
"""The most combinations of several keys. A single key may have any number of values."""

KEPT = 12
"""Of the sets that one more key can make."""

Keys = tuple[int, ...]


class Candidates(NamedTuple):
    """The keys to choose from, each named by its place here."""

    codes: Codes  # (rows, keys)
    levels: Ints  # (keys,) how many codes each has
    usable: Mask
    loners: Mask
    """Keys whose combinations with others would only list the rows."""
    price: float
    """The bits that name one."""


class KeySearch:
    """Scores sets of keys on some `rows`, which come sorted by their `classes`."""

    def __init__(self, keys: Candidates, rows: Ints, classes: Ints, surprise: Floats) -> None:
        self._keys, self._rows, self._classes = keys, rows, classes
        self._starts = np.append(0, np.cumsum(keys.levels))
        self._prior = Prior.of(surprise, len(rows), IMPURITY)
        self._columns: dict[int, Codes] = {}
        self.scores: dict[Keys, float] = {}
        self.grown: dict[Keys, list[Keys]] = {}
        """For each set that was grown, the best sets with one key more."""

    def run(self, without: float, width: int, most: int) -> list[Keys]:
        """The sets that were scored, cheapest first. `without` is the score of having no key."""
        self.scores[()] = without
        beam: list[Keys] = [()]
        for size in range(1, most + 1):
            grown = dict.fromkeys(larger for keys in beam for larger in self._grow(keys))
            beam = sorted(grown, key=self.scores.__getitem__)[:width]
            # Go one step past the last gain, since two keys may tell nothing apart.
            if not beam or len(self.leader()) < size - 1:
                break
        self._swap_keys()
        return sorted(self.scores, key=self.scores.__getitem__)

    def leader(self) -> Keys:
        return min(self.scores, key=self.scores.__getitem__)

    def _swap_keys(self) -> None:
        """Try the best set without each key, and with another in its place, until none helps."""
        settled = None
        while (leader := self.leader()) != settled:
            settled = leader
            for dropped in leader:
                rest = tuple(key for key in leader if key != dropped)
                self._grow(rest)
                self._grow(rest[:-1])  # which scores `rest` itself

    def _grow(self, keys: Keys) -> list[Keys]:
        """Score every set that has one key more, and return the most promising."""
        if keys not in self.grown:
            _, levels, usable, loners, price = self._keys
            allowed = usable.copy()
            if keys:
                room = MOST_CELLS // prod(levels[list(keys)].tolist())
                allowed &= (levels <= room) & ~loners & ~loners[keys[0]]
                allowed[list(keys)] = False
            bits = self._bits(keys).round(9) if allowed.any() else np.zeros(len(allowed))
            best = highest(np.where(allowed, -bits, -np.inf), KEPT)
            self.grown[keys] = [tuple(sorted((*keys, key))) for key in best.tolist()]
            scores = bits[best] + price * (len(keys) + 1)
            self.scores.update(zip(self.grown[keys], scores.tolist(), strict=True))
        return self.grown[keys]

    def _bits(self, keys: Keys) -> Floats:
        codes, cells = self._keys.codes, np.zeros(len(self._rows), dtype=np.uint16)
        for key in keys:
            if key not in self._columns:
                self._columns[key] = codes[:, key][self._rows]
            cells = cells * np.uint16(self._keys.levels[key]) + self._columns[key]
        order = np.argsort(cells, kind="stable")
        sorted_rows = self._rows[order], cells[order], self._classes[order]
        return split_bits(codes, self._starts, *sorted_rows, self._prior)

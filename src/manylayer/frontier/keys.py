"""Find the few discrete columns whose combinations tell most about a class.

Sets of keys are grown by beam search. A set's score is the bits that name it, and those of the
rows' classes in its cells.
"""

from math import prod

import numpy as np

from manylayer.frontier.arrays import Floats, Ints, Mask, highest
from manylayer.frontier.cells import Codes, Prior, split_bits

IMPURITY = 0.2
MOST_CELLS = 4096
"""The most combinations of several keys. A single key may have any number of values."""

KEPT = 12
"""Of the sets that one more key can make."""

Keys = tuple[int, ...]


class KeySearch:
    """Scores sets of keys, named by their places in `codes`, and remembers the better scores.

    `codes` is shaped `(rows, keys)`, and `rows` come sorted by their `classes`.
    """

    def __init__(
        self, codes: Codes, levels: Ints, rows: Ints, classes: Ints, surprise: Floats
    ) -> None:
        self.codes, self.levels, self.rows, self.classes = codes, levels, rows, classes
        self.starts = np.append(0, np.cumsum(levels))
        self.prior = Prior.of(surprise, len(rows), IMPURITY)
        self.usable: Mask = np.ones(len(levels), dtype=bool)
        self.loners: Mask = ~self.usable
        """Keys whose combinations with others would only list the rows."""
        self.scores: dict[Keys, float] = {}
        self.grown: dict[Keys, list[Keys]] = {}
        self._columns: dict[int, Codes] = {}

    def run(self, without: float, key_bits: float, width: int, most: int) -> list[Keys]:
        """The sets that were scored, cheapest first. `without` is the score of having no key."""
        self.scores[()], self._key_bits = without, key_bits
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
            allowed = self.usable.copy()
            if keys:
                room = MOST_CELLS // prod(self.levels[list(keys)].tolist())
                allowed &= (self.levels <= room) & ~self.loners & ~self.loners[keys[0]]
                allowed[list(keys)] = False
            bits = self._bits(keys) if allowed.any() else np.zeros(len(allowed))
            best = highest(np.where(allowed, -bits.round(9), -np.inf), KEPT)
            self.grown[keys] = [tuple(sorted((*keys, key))) for key in best.tolist()]
            scores = bits[best].round(9) + self._key_bits * (len(keys) + 1)
            self.scores.update(zip(self.grown[keys], scores.tolist(), strict=True))
        return self.grown[keys]

    def _bits(self, keys: Keys) -> Floats:
        cells = np.zeros(len(self.rows), dtype=np.uint16)
        for key in keys:
            if key not in self._columns:
                self._columns[key] = self.codes[:, key][self.rows]
            cells = cells * np.uint16(self.levels[key]) + self._columns[key]
        order = np.argsort(cells, kind="stable")
        sorted_rows = self.rows[order], cells[order], self.classes[order]
        return split_bits(self.codes, self.starts, *sorted_rows, self.prior)

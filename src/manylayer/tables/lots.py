"""Seeded samples of rows that come a part at a time.

Each row draws a lot from its number and the seed, and a sample is the rows with the lowest lots.
So it does not depend on where the parts end, and a smaller sample lies within a larger one.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from manylayer.tables.column import Mask

Lots = NDArray[np.uint64]


def lots_of(numbers: NDArray[np.integer[Any]], seed: int) -> Lots:
    """SplitMix64's outputs, which need no state and differ for any two rows."""
    lots: Lots = numbers.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(
        int(seed) % 2**64
    )
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        lots = (lots ^ (lots >> np.uint64(shift))) * np.uint64(factor)
    lots ^= lots >> np.uint64(31)
    return lots


class Draw:
    """The lowest lots so far among some group of rows."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._bar = np.uint64(2**64 - 1)
        self.lots: Lots = np.empty(0, np.uint64)

    def offer(self, lots: Lots, group: Mask | bool = True) -> Mask:
        """Take the group's rows of one more part, and say which are in the sample for now."""
        self.lots = np.concatenate([self.lots, lots[group & (lots <= self._bar)]])
        if len(self.lots) > self._size:
            self.lots = np.partition(self.lots, self._size - 1)[: self._size]
            self._bar = self.lots[-1]
        return group & (lots <= self._bar)

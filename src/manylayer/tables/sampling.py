"""Seeded samples of rows that come a part at a time.

This is bottom-k sampling: each row's number is hashed with the seed into a priority, and a sample
is the rows with the lowest. So it does not depend on where the parts end, and a smaller sample lies
within a larger one.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from manylayer.tables.column import Mask

Priorities = NDArray[np.uint64]


def priorities_of(numbers: NDArray[np.integer[Any]], seed: int) -> Priorities:
    """SplitMix64's outputs, which need no state and differ for any two rows."""
    priorities: Priorities = numbers.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(
        int(seed) % 2**64
    )
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        priorities = (priorities ^ (priorities >> np.uint64(shift))) * np.uint64(factor)
    priorities ^= priorities >> np.uint64(31)
    return priorities


class Draw:
    """The lowest priorities so far among some group of rows."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._bar = np.uint64(2**64 - 1)
        self.priorities: Priorities = np.empty(0, np.uint64)

    def offer(self, priorities: Priorities, group: Mask | bool = True) -> Mask:
        """Take the group's rows of one more part, and say which are in the sample for now."""
        self.priorities = np.concatenate(
            [self.priorities, priorities[group & (priorities <= self._bar)]]
        )
        if len(self.priorities) > self._size:
            self.priorities = np.partition(self.priorities, self._size - 1)[: self._size]
            self._bar = self.priorities[-1]
        return group & (priorities <= self._bar)

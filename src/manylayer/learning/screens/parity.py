"""Find three flags whose parity gives a fourth, though no two of them tell anything about it.

On a few rows each flag is one machine word, and two of the three with the target spell the third.
A wrong cell spoils only its own block of rows, so several blocks are tried.
"""

import numpy as np

from manylayer.learning.arrays import Ints, Mask

BLOCK, BLOCKS = 32, 6
MOST_FLAGS, MOST_CHECKED = 1500, 64

LEAST_SHARE = 0.15
"""With a flag that is more one-sided than this, the other two would show as a pair."""

MOST_MISSED = 0.1


def parity(y: Mask, flags: Mask) -> Ints:
    """The three among `flags`, shaped `(flags, rows)`; or none."""
    even = np.flatnonzero(_is_even(flags))[:MOST_FLAGS]
    flags, pairs = flags[even], np.array(np.triu_indices(len(even), k=1))
    for block in range(min(BLOCKS, len(y) // BLOCK) if _is_even(y) and pairs.size else 0):
        rows = slice(block * BLOCK, (block + 1) * BLOCK)
        words, (goal,) = _words(flags[:, rows]), _words(y[None, rows])
        thirds = words[pairs[0]] ^ words[pairs[1]] ^ goal
        for hit in np.flatnonzero(np.isin(thirds, words))[:MOST_CHECKED]:
            triple = np.append(pairs[:, hit], (words == thirds[hit]).argmax())
            missed = np.mean(np.logical_xor.reduce(flags[triple]) != y)
            if min(missed, 1 - missed) <= MOST_MISSED:
                return np.asarray(even[triple])
    return even[:0]


def _is_even(flags: Mask) -> Mask:
    return np.asarray(np.abs(flags.mean(axis=-1) - 0.5) <= 0.5 - LEAST_SHARE)


def _words(flags: Mask) -> Ints:
    """Each flag's rows as a number, which is the same for its opposite."""
    return np.asarray((flags ^ flags[:, :1]) @ (1 << np.arange(BLOCK, dtype=np.int64)))

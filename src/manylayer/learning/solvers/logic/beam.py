"""The compiled part of the search for a clause. Each loop has a slow, obvious twin in the tests."""

from typing import NamedTuple

import numpy as np

from manylayer.compiling import kernel
from manylayer.learning.arrays import Floats, Ints
from manylayer.learning.packing import Words, ones, overlaps

BEAM = 6
MOST_CONDITIONS = 8
NONE = -1
THRIFTIEST = 0


class Prices(NamedTuple):
    """In bits: a wanted row that is left out, another row that is let in, and a condition."""

    missed: float
    intruder: float
    condition: float


@kernel
def grow_clauses(conditions: Words, rows: Words, prices: Prices, logs: Floats) -> Ints:
    """Beam search led by information gain, for an `and` of some of the conditions.

    `rows` holds the wanted rows and the unwanted ones, and `logs[n]` is `log2(n)`. The result has
    the thriftiest clause and the most informative, as conditions' places padded with `NONE`.
    """
    words, count = conditions.shape
    # Each step reads the beam on one side and writes the next on the other.
    beam = np.zeros((2, BEAM, 2, words), np.uint64)
    chosen = np.zeros((2, BEAM, MOST_CONDITIONS), np.intp)
    hits, misses = np.zeros((BEAM, count), np.intp), np.zeros((BEAM, count), np.intp)
    leaders, records = np.full((2, MOST_CONDITIONS), NONE), np.full(2, -np.inf)
    gains, places = np.zeros(4 * BEAM), np.zeros(4 * BEAM, np.intp)
    for j in range(words):
        beam[0, 0, 0, j], beam[0, 0, 1, j] = rows[0, j], rows[1, j]
    prior = logs[_size(rows[0])] - logs[_size(rows[0]) + _size(rows[1])]
    width = 1
    for step in range(MOST_CONDITIONS):
        old, new, price = step % 2, 1 - step % 2, (step + 1) * prices.condition
        for state in range(width):
            overlaps(conditions, beam[old, state, 0], hits[state])
            overlaps(conditions, beam[old, state, 1], misses[state])
            intruders = _size(beam[old, state, 1])
            for i in range(count):
                hit, miss = hits[state, i], misses[state, i]
                # A condition must keep a wanted row and shut out an unwanted one.
                if hit == 0 or miss == intruders:
                    hits[state, i] = 0
                    continue
                saving = hit * prices.missed - miss * prices.intruder
                gain = hit * (logs[hit] - logs[hit + miss] - prior)
                for k, score in enumerate((saving - price, gain - price)):
                    if score > records[k]:
                        records[k] = score
                        _extend(chosen[old, state], step, i, leaders[k])
        # Only an impure clause that could still overtake the best is worth growing.
        least = (max(records[THRIFTIEST], 0.0) + price + prices.condition) / prices.missed
        found = width * 0  # a literal would have the helper compiled twice
        for state in range(width):
            for i in range(count):
                hit, miss = hits[state, i], misses[state, i]
                if hit > least and miss:
                    gain = hit * (logs[hit] - logs[hit + miss] - prior)
                    if found < len(gains) or gain > gains[-1]:
                        found = _insert(gain, state * count + i, gains, places, found)
        width *= 0
        for at in range(found):
            state, i = divmod(places[at], count)
            if width < BEAM and _narrow(beam[old, state], conditions, i, beam[new], width):
                _extend(chosen[old, state], step, i, chosen[new, width])
                width += 1
    return leaders


@kernel
def best_gap(
    values: Floats, order: Ints, rows: Words, prices: Prices, is_upper: bool
) -> tuple[float, float, float]:
    """The two values between which a cut lets in the rows that are worth most, and the least value.

    Only the wanted and the unwanted `rows` have a say. If those are all equal, so are the two.
    """
    below, record, low, high, least, last = 0.0, np.inf, 0.0, 0.0, np.inf, np.inf
    for row in order:
        word, bit = row >> 6, np.uint64(1) << np.uint64(row & 63)
        if (rows[0, word] | rows[1, word]) & bit:
            if values[row] > last and below < record - 1e-9:
                record, low, high = below, last, values[row]
            worth = prices.missed if rows[0, word] & bit else -prices.intruder
            below += worth if is_upper else -worth
            last, least = values[row], min(least, values[row])
    return low, high, least


@kernel
def _size(rows: Words) -> int:
    size = 0
    for word in rows:
        size += ones(word)
    return size


@kernel
def _extend(clause: Ints, length: int, added: int, longer: Ints) -> None:
    for at in range(length):
        longer[at] = clause[at]
    longer[length] = added


@kernel
def _insert(gain: float, place: int, gains: Floats, places: Ints, found: int) -> int:
    """Keep the highest gains in order, the earlier first among equals. Gives how many there are."""
    at = min(found, len(gains) - 1)
    while at and gains[at - 1] < gain:
        gains[at], places[at] = gains[at - 1], places[at - 1]
        at -= 1
    gains[at], places[at] = gain, place
    return min(found + 1, len(gains))


@kernel
def _narrow(rows: Words, conditions: Words, added: int, beam: Words, slot: int) -> bool:
    """Put the rows that pass a condition in a slot, and tell if no earlier slot has just those."""
    for j in range(rows.shape[1]):
        beam[slot, 0, j] = rows[0, j] & conditions[j, added]
        beam[slot, 1, j] = rows[1, j] & conditions[j, added]
    for other in range(slot):
        apart = np.uint64(0)
        for j in range(rows.shape[1]):
            apart |= beam[slot, 0, j] ^ beam[other, 0, j] | beam[slot, 1, j] ^ beam[other, 1, j]
        if not apart:
            return False
    return True

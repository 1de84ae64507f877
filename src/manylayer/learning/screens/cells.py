"""What it costs to state each row's class, once other columns have parted the rows into cells.

Each cell learns its own odds from a prior that expects it to be pure. A row costs
`log2(n + impurity) - log2(m + impurity / classes)`, where `n` earlier rows share its cell and `m`
of them its class. The first of its class in a cell pays its `surprise` in place of the second part.
The total does not depend on the order of the rows, so counts are enough.
"""

from math import log2
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from manylayer.compiling import kernel
from manylayer.learning.arrays import Floats, Ints

Codes = NDArray[np.uint16]
Counts = NDArray[np.uint32]
MOST_LEVELS = 2**16 - 1


class Prior(NamedTuple):
    """The parts of the total, by how many rows a cell or a class in a cell has."""

    cell: Floats
    repeats: Floats
    first: Floats  # (classes,)

    @classmethod
    def of(cls, surprise: Floats, rows: int, impurity: float) -> "Prior":
        """`impurity` is the prior's weight in rows: the less, the dearer a cell of two classes."""
        cell = np.cumsum(np.log2(np.arange(rows) + impurity))
        repeats = -np.cumsum(np.log2(np.arange(1, rows) + impurity / len(surprise)))
        return cls(np.append(0, cell), np.append([0, 0], repeats), surprise - log2(impurity))


@kernel
def split_bits(
    codes: Codes, starts: Ints, rows: Ints, cells: Codes, classes: Ints, prior: Prior
) -> Floats:
    """For each key, the bits of the rows' classes once every cell is split by that key.

    `codes` is shaped `(rows, keys)`, and key `k` has `starts[k + 1] - starts[k]` levels. `rows`,
    with their `cells` and `classes`, come sorted by cell and then by class.
    """
    keys, levels = len(starts) - 1, starts[-1]
    in_class, in_cell = np.zeros(levels, np.uint32), np.zeros(levels, np.uint32)
    bits = np.zeros(keys)
    cell_start = class_start = 0
    for i in range(len(rows)):
        line = codes[rows[i]]
        for k in range(keys):
            in_class[np.uintp(starts[k] + line[k])] += 1
        ends_cell = i + 1 == len(rows) or cells[i + 1] != cells[i]
        if ends_cell or classes[i + 1] != classes[i]:
            run, first = rows[class_start : i + 1], prior.first[classes[i]]
            _settle(codes, starts, run, in_class, in_cell, prior.repeats, first, bits)
            class_start = i + 1
        if ends_cell:
            run = rows[cell_start : i + 1]
            _settle(codes, starts, run, in_cell, in_cell, prior.cell, 0.0, bits)
            cell_start = i + 1
    return bits


@kernel
def _settle(
    codes: Codes,
    starts: Ints,
    rows: Ints,
    counts: Counts,
    totals: Counts,
    prices: Floats,
    first: float,
    bits: Floats,
) -> None:
    """Charge each key for the counts of a run of rows, pass them on to `totals`, and clear them."""
    for k in range(len(bits)):
        levels, total = starts[k + 1] - starts[k], 0.0
        is_short = len(rows) < levels  # then the rows tell soonest which counts are not zero
        for j in range(len(rows) if is_short else levels):
            at = np.uintp(starts[k] + (codes[rows[j], k] if is_short else j))
            count = counts[at]
            total += prices[count] + first * (count > 0)
            totals[at] += count
            counts[at] = 0
        bits[k] += total


@kernel
def ranked_bits(values: Floats, orders: Ints, classes: Ints, bins: int, prior: Prior) -> Floats:
    """For each of some numbers, the bits with a cell for each bin, and with one for each value.

    `values` and their `orders` are shaped `(numbers, rows)`. The bins hold equal shares of the
    rows, as far as equal values allow. Blanks come last, and count as one value.
    """
    count, rows = values.shape
    bits = np.zeros((2, count))
    in_class = np.zeros((2, len(prior.first)), np.intp)
    for k in range(count):
        in_bin = value_start = 0
        for i in range(rows):
            value, label = values[k, orders[k, i]], classes[orders[k, i]]
            in_class[0, label] += 1
            in_class[1, label] += 1
            if i + 1 < rows and (values[k, orders[k, i + 1]] == value or np.isnan(value)):
                continue
            if i == value_start:
                bits[1, k] += prior.cell[1] + prior.first[label]
                in_class[1, label] = 0
            else:
                bits[1, k] += _emptied(in_class[1], prior)
            value_start = i + 1
            if (i + 1) * bins >= (in_bin + 1) * rows:
                bits[0, k] += _emptied(in_class[0], prior)
                in_bin = (i + 1) * bins // rows
    return bits


@kernel
def _emptied(counts: Ints, prior: Prior) -> float:
    """The bits of one cell, whose classes' counts are then cleared."""
    bits, rows = 0.0, 0
    for label in range(len(counts)):
        if counts[label]:
            bits += prior.first[label] + prior.repeats[counts[label]]
            rows += counts[label]
            counts[label] = 0
    return float(bits + prior.cell[rows])

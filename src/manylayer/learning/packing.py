"""Sets of rows as bits, and the compiled loops that count them 64 at a time.

In Python a set of rows is an `int`, so `a & ~b` and `a.bit_count()` need no array. A kernel takes
it as `Words`. Many sets side by side are shaped `(words, sets)`: a loop over the sets then runs in
vector registers, and skips at once the 64 rows of a word in which nobody is interested.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from manylayer.compiling import kernel
from manylayer.learning.arrays import Ints, Mask

Rows = int
Words = NDArray[np.uint64]


def pack(mask: Mask) -> Rows:
    return int.from_bytes(np.packbits(mask, bitorder="little").tobytes(), "little")


def words_of(sets: Iterable[Rows], rows: int) -> Words:
    """Sets of a table's rows, shaped `(sets, words)`."""
    count = -(-rows // 64)
    content = bytearray().join(one.to_bytes(8 * count, "little") for one in sets)
    return np.frombuffer(content, "<u8").reshape(-1, count)


@kernel
def overlaps(sets: Words, rows: Words, counts: Ints) -> None:
    """Fill `counts` with how many of the `rows` each of the `sets` holds."""
    for i in range(len(counts)):
        counts[i] = 0
    for j in range(len(rows)):
        word, line = rows[j], sets[j]
        if word:
            for i in range(len(counts)):
                counts[i] += ones(line[i] & word)


@kernel
def ones(word: np.uint64) -> int:
    """The set bits of a word, in the form that the compiler turns into one instruction."""
    word = word - ((word >> np.uint64(1)) & np.uint64(0x5555555555555555))
    pairs = np.uint64(0x3333333333333333)
    word = (word & pairs) + ((word >> np.uint64(2)) & pairs)
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return int(np.intp((word * np.uint64(0x0101010101010101)) >> np.uint64(56)))

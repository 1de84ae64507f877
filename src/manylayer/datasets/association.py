"""Auto-association of N-tuples: give back each of N values, through a code of k units a value.

There are k^N tuples, so no training set covers more than a sliver of them. The inputs are always
in the local code; the outputs may be in the block code, which a narrow network learns far sooner.
"""

from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from manylayer.datasets.dataset import Dataset, require_at_least, side_by_side
from manylayer.errors import InputError

Code: TypeAlias = Literal["local", "block"]


def tuples(
    rows: int = 1000, *, order: int = 4, values: int = 10, code: Code = "block", seed: int = 0
) -> Dataset:
    """Tuples, with `in_i_v` on where position `i` holds `v`, and the same coded as `out_i_v`.

    From Phillips and Wiles, "Exponential Generalizations from a Polynomial Number of Examples in a
    Combinatorial Domain" (1993). Tuples are drawn uniformly, with replacement.

    Args:
        rows: How many tuples to draw.
        order: How many positions a tuple has; the paper's N.
        values: How many values a position may hold; the paper's k.
        code: How the outputs show a value. `local` turns on its own unit. `block` turns on half of
            the position's units, from that one onwards and wrapping around.
        seed: Fixes the draw.

    >>> single = tuples(rows=1, order=1, values=6)
    >>> single.X.row(0), single.y.row(0)
    ((0, 0, 0, 0, 0, 1), (1, 1, 0, 0, 0, 1))
    """
    require_at_least(1, rows=rows, order=order)
    require_at_least(2, values=values)
    require_at_least(0, seed=seed)
    if code not in ("local", "block"):
        raise InputError(f"The value of code must be 'local' or 'block', not {code!r}.")
    drawn = np.random.default_rng(seed).integers(values, size=(rows, order))
    units = [(i, v) for i in range(order) for v in range(values)]
    book = _code_book(values, code)
    reads = {f"out_{i}_{u}": [f"in_{i}_{v}" for v in np.flatnonzero(book[:, u])] for i, u in units}
    return side_by_side(
        dict(zip((f"in_{i}_{v}" for i, v in units), encode(drawn, values).T, strict=True)),
        dict(zip(reads, encode(drawn, values, code).T, strict=True)),
        [reads],
    )


def encode(drawn: ArrayLike, values: int, code: Code = "local") -> NDArray[np.bool_]:
    """From tuples shaped `(rows, order)` to patterns shaped `(rows, order * values)`."""
    units: NDArray[np.bool_] = _code_book(values, code)[np.asarray(drawn)]
    return units.reshape(len(units), -1)


def _code_book(values: int, code: Code) -> NDArray[np.bool_]:
    """`book[value, unit]` says whether the value turns the unit on."""
    ahead = (np.arange(values) - np.arange(values)[:, None]) % values
    return ahead < (values // 2 if code == "block" else 1)

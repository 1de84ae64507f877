"""Two or more clumps: does a ring of bits hold at least two separate runs of ones?

Fair coin flips would nearly always say yes. So each gap between neighbours is instead a boundary
with one small probability, given that the ring closes, which takes an even number of boundaries.
The probability is the one that gives the paper's mean of 1.5 clumps.
"""

import numpy as np
from numpy.typing import NDArray

from manylayer.datasets.dataset import Dataset, require_at_least, side_by_side

MEAN_CLUMPS = 1.5


def clumps(rows: int = 600, *, bits: int = 25, seed: int = 0) -> Dataset:
    """Rings of bits, with an `edge_i` wherever `bit_i` is on and the next is off, and `two_clumps`.

    From Utgoff and Stracuzzi, "Many-Layered Learning" (2002), section 7. Clumps are counted by
    their edges, so a ring of all ones has none.

    Args:
        rows: How many rings to draw. Together they hold 1.5 clumps a ring.
        bits: The length of a ring; two clumps need at least 4.
        seed: Fixes the draw.

    >>> rings = clumps(rows=100, bits=4)
    >>> rings.targets
    ('edge_0', 'edge_1', 'edge_2', 'edge_3', 'two_clumps')
    >>> int(rings.y.drop("two_clumps").to_numpy().sum())
    150
    """
    require_at_least(1, rows=rows)
    require_at_least(4, bits=bits)
    require_at_least(0, seed=seed)
    rng = np.random.default_rng(seed)
    counts = _draw_counts(rng, rows, bits)
    boundaries = rng.permuted(np.arange(bits) < 2 * counts[:, None], axis=1)
    on = (boundaries.cumsum(axis=1) + rng.integers(2, size=(rows, 1))) % 2 == 1
    edges = on & ~np.roll(on, -1, axis=1)
    reads = {f"edge_{i}": [f"bit_{i}", f"bit_{(i + 1) % bits}"] for i in range(bits)}
    return side_by_side(
        {f"bit_{i}": on[:, i] for i in range(bits)},
        {**{f"edge_{i}": edges[:, i] for i in range(bits)}, "two_clumps": edges.sum(axis=1) >= 2},
        [reads, {"two_clumps": list(reads)}],
    )


def _draw_counts(rng: np.random.Generator, rows: int, bits: int) -> NDArray[np.int64]:
    """Each ring's number of clumps, redrawn until the whole set has the stated mean."""
    from scipy.optimize import brentq
    from scipy.stats import binom

    possible = np.arange(bits // 2 + 1)

    def shares(boundary: float) -> NDArray[np.float64]:
        weights = binom.pmf(2 * possible, bits, boundary)
        return np.asarray(weights / weights.sum())

    def excess(boundary: float) -> float:
        return float(shares(boundary) @ possible) - MEAN_CLUMPS

    chances = shares(brentq(excess, 0, 0.99))
    while True:
        tally = rng.multinomial(rows, chances)
        if tally @ possible == round(MEAN_CLUMPS * rows):
            return rng.permutation(np.repeat(possible, tally))

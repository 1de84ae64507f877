"""One threshold unit that errs little on patterns which no threshold unit may separate.

Frean's thermal perceptron (1992) shrinks the correction for a pattern that is far on the wrong
side, ever more as a temperature falls to 0. Gallant's pocket keeps the best weights so far. Both
follow summaries, because the original papers were not at hand.
"""

import numpy as np
from numpy.typing import NDArray

from manylayer.compiling import kernel
from manylayer.tables.column import Floats, Mask

HOTTEST = 0.3
"""The first temperature, in units of what one full correction adds to its pattern's sum.

Of 0.03, 0.1, 0.3, 1 and 3, this grows the smallest networks on two-clumps.
"""


def train(
    patterns: Floats, labels: Mask, pocket: Floats, epochs: int, rng: np.random.Generator
) -> Floats:
    """The weights that erred least at the end of any epoch, or `pocket` if none beat it."""
    weights, signs = np.zeros(patterns.shape[1]), np.where(labels, 1.0, -1.0)
    fewest = np.count_nonzero((patterns @ pocket > 0) != labels)
    for heat in np.linspace(1, 0, epochs, endpoint=False):
        if not fewest:
            break
        _epoch(weights, patterns, signs, rng.permutation(len(labels)), heat)
        if (errors := np.count_nonzero((patterns @ weights > 0) != labels)) < fewest:
            pocket, fewest = weights.copy(), errors
    return pocket


def isolating(pattern: Floats) -> Floats:
    """Weights that fire on this corner of the cube and on no other."""
    return np.concatenate([[2 - len(pattern)], pattern[1:]])


def better_than_constant(patterns: Floats, labels: Mask) -> Floats:
    """Weights that give the commoner label to all but one pattern, which has the rarer, if any."""
    rarer = labels.mean() <= 0.5
    exceptions = patterns[labels == rarer]
    weights = isolating(exceptions[0]) if len(exceptions) else -np.eye(patterns.shape[1])[0]
    return weights if rarer else -weights


@kernel
def _epoch(
    weights: Floats, patterns: Floats, signs: Floats, order: NDArray[np.int64], heat: float
) -> None:
    """On a mistake, w += heat * exp(-|w.x| / T) * sign * x, where T falls with `heat`."""
    temperature = heat * HOTTEST * len(weights)
    for row in order:
        total = 0.0
        for k in range(len(weights)):
            total += weights[k] * patterns[row, k]
        if total * signs[row] <= 0:
            step = heat * np.exp(-abs(total) / temperature) * signs[row]
            for k in range(len(weights)):
                weights[k] += step * patterns[row, k]

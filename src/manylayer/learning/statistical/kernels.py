"""The inner loops of the additive unit.

`slopes` and `curvatures` are the first and second derivatives of each row's log likelihood by its
score. Adding a column `c` that is orthogonal to the model saves `(c @ slopes)**2 / (2 * c**2 @
curvatures)` nats, which is called its gain.
"""

import numpy as np
from numpy.typing import NDArray

from manylayer.compiling import kernel
from manylayer.learning.arrays import Floats, Ints, Mask

Bins = NDArray[np.uint8]

MOST_BINS = 48

LINE, ABOVE, BELOW, RISE, FALL = range(5)
"""The shapes that `shape_gains` tries: x, x >= cut, x < cut, max(x - cut, 0), max(cut - x, 0)."""

LEAST_ROWS = 8
"""A step or a hinge has so many rows on each side."""


@kernel
def split_gains(partners: Floats, bins: Bins, slopes: Floats, curvatures: Floats) -> Floats:
    """For each partner and feature, the gain of weighing the partner anew on each side of a cut."""
    gains = np.zeros((len(partners), len(bins)))
    for p in range(len(partners)):
        pulls, masses = partners[p] * slopes, partners[p] * partners[p] * curvatures
        pull, mass = pulls.sum(), masses.sum()
        for f in range(len(bins)):
            sums, own = np.zeros((MOST_BINS, 2)), bins[f]
            for row in range(len(own)):
                sums[own[row], 0] += pulls[row]
                sums[own[row], 1] += masses[row]
            low_pull = low_mass = 0.0
            for b in range(MOST_BINS):
                low_pull += sums[b, 0]
                low_mass += sums[b, 1]
                low, high = low_mass + mass / 200 + 1e-9, mass - low_mass + mass / 200 + 1e-9
                gain = (low_pull**2 / low + (pull - low_pull) ** 2 / high) / 2
                gains[p, f] = max(gains[p, f], gain)
    return gains


@kernel
def shape_gains(
    partner: Floats,
    x: Floats,
    bins: Bins,
    cuts: Floats,
    slopes: Floats,
    curvatures: Floats,
    model: Floats,
) -> Floats:
    """The gain of `partner * shape(x)` for every shape and cut, shaped `(shapes, cuts)`.

    `model` is `(rows, terms)`, such that `c @ model` is what the present terms span of a column.
    Every candidate is `partner * (a + b*x)` on one side of a cut, so sums by bin serve them all.
    """
    count, terms = len(cuts) + 1, model.shape[1]
    sums, flat, sloped = np.zeros((count, 6)), np.zeros((count, terms)), np.zeros((count, terms))
    for row in range(len(x)):
        p, at = partner[row], bins[row]
        if p != 0 and curvatures[row] != 0:
            px, own, to_flat, to_sloped = p * x[row], model[row], flat[at], sloped[at]
            sums[at, 0] += 1
            sums[at, 1] += p * slopes[row]
            sums[at, 2] += px * slopes[row]
            sums[at, 3] += p * p * curvatures[row]
            sums[at, 4] += p * px * curvatures[row]
            sums[at, 5] += px * px * curvatures[row]
            for k in range(terms):
                to_flat[k] += p * own[k]
                to_sloped[k] += px * own[k]
    for table in (sums, flat, sloped):
        for at in range(1, count):
            for k in range(table.shape[1]):
                table[at, k] += table[at - 1, k]
    gains, last = np.zeros((5, len(cuts))), count - 1
    for at in range(len(cuts)):
        for shape in range(5):
            if shape != LINE and min(sums[at, 0], sums[last, 0] - sums[at, 0]) < LEAST_ROWS:
                continue
            b = 0.0 if shape in (ABOVE, BELOW) else 1.0
            a = 0.0 if shape == LINE else -cuts[at] if b else 1.0
            # The rows of a shape are `whole` times all of them, plus `low` times those below.
            whole = 0.0 if shape in (BELOW, FALL) else 1.0
            low = 0.0 if shape == LINE else 1 - 2 * whole
            pull = mass = spanned = 0.0
            for share, end in ((whole, last), (low, at)):
                pull += share * (a * sums[end, 1] + b * sums[end, 2])
                mass += share * (a * a * sums[end, 3] + 2 * a * b * sums[end, 4] + b * sums[end, 5])
            for k in range(terms):
                total = a * flat[last, k] + b * sloped[last, k]
                spanned += (whole * total + low * (a * flat[at, k] + b * sloped[at, k])) ** 2
            gains[shape, at] = pull**2 / (2 * max(mass - spanned, 0.0) + 2e-4 * abs(mass) + 1e-9)
    return gains


@kernel
def shrunk_effects(
    codes: Ints, effects: Floats, slopes: Floats, curvatures: Floats, widest: float
) -> tuple[Floats, Floats, float, float]:
    """The next effects of a key's levels, under the normal prior that makes the rows likeliest.

    Also gives each effect's precision, the prior's precision, and the nats by which so much freedom
    flatters the fit. A level with one row gets no effect.
    """
    pulls, masses, rows = np.zeros(len(effects)), np.zeros(len(effects)), np.zeros(len(effects))
    for row in range(len(codes)):
        level = codes[row]
        pulls[level] += slopes[row] + curvatures[row] * effects[level]
        masses[level] += curvatures[row]
        rows[level] += curvatures[row] > 0
    best, ridge, flattery = -np.inf, 1.0, 0.0
    for step in range(14):
        tried, gain, price = 2.5**step / widest**2, 0.0, 0.0
        for level in range(len(effects)):
            if rows[level] < 2:
                pulls[level] = masses[level] = 0.0
            gain += pulls[level] ** 2 / (masses[level] + tried) / 2
            price += np.log1p(masses[level] / tried) / 2
        if gain - price > best:
            best, ridge, flattery = gain - price, tried, price
    return pulls / (masses + ridge), masses + ridge, ridge, flattery


@kernel
def stepwise(system: Floats, prices: Floats, sizes: Floats, threshold: float, kept: Mask) -> None:
    """Add and drop terms in `kept`, until just those that gain `price + threshold*size` are in.

    `system` holds the normal equations, with their right side as a last row and column. It is swept
    in place, so that a term's gain can be read off whether it is in or out. The first term stays.
    """
    last = len(kept)
    for term in range(last):
        if kept[term]:
            _sweep(system, term)
    for _ in range(4 * last):
        worst, best, lowest, highest = 0, 0, 0.999 * threshold, threshold
        for term in range(1, last):
            gain = system[term, last] ** 2 / (2 * abs(system[term, term]) + 1e-300)
            merit = (gain - prices[term]) / sizes[term]
            if kept[term] and merit < lowest:
                worst, lowest = term, merit
            elif not kept[term] and merit > highest:
                best, highest = term, merit
        if not (term := worst or best):
            return
        _sweep(system, term)
        kept[term] = not kept[term]


@kernel
def _sweep(system: Floats, term: int) -> None:
    """Goodnight's symmetric sweep: it brings a term into the fit, or takes it out again."""
    pivot, line = system[term, term], system[term].copy()
    for i in range(len(line)):
        factor = line[i] / pivot
        for j in range(len(line)):
            system[i, j] -= factor * line[j]
    for i in range(len(line)):
        system[i, term] = system[term, i] = line[i] / abs(pivot)
    system[term, term] = -1 / pivot

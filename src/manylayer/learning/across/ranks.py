"""A column that numbers the rows of each group: by their place, or by some values."""

from collections.abc import Iterator, Sequence

import numpy as np

from manylayer.language.frame import Frame
from manylayer.language.nodes import Across, Expr, weighted
from manylayer.learning.across.framing import Framing
from manylayer.learning.variable import Variable

LEAST_SHARE = 0.85
MOST_VALUES = 3


def rankings(target: Variable, grouping: Framing, numbers: Sequence[Variable]) -> Iterator[Expr]:
    """If the target counts from 1 in each group, the ways to rank rows that agree with it."""
    frame, by = grouping.frame, grouping.call("rank").by
    y = target.values[frame.rows]
    if target.field.decimals or target.levels[-1] > frame.sizes.max() or target.levels[0] < 0:
        return
    known = ~np.isnan(y) & (frame.sizes > 1)
    starts = frame.reduced(y, np.fmin)[known] <= 1
    if not known.any() or min(starts.mean(), np.mean((y <= frame.sizes)[known])) < LEAST_SHARE:
        return
    pairs = Frame(len(target.values), [key.values for key in grouping.by], [target.values])
    if np.mean(pairs.ranks == pairs.places) < 0.5:
        return
    values = _ranked_by(pairs, [number for number in numbers if number is not target])
    if values:
        yield Across("rank", tuple(values), by=by)
    backwards = (weighted([(-1, Across("row_number"))]),)
    for places, order in ((frame.places + 1, ()), (frame.sizes - frame.places, backwards)):
        if by and np.mean((y == places)[known]) > LEAST_SHARE:
            yield Across("row_number", by=by, order=order)


def _ranked_by(ranked: Frame, numbers: Sequence[Variable]) -> list[Expr]:
    """The number that falls from each rank to the next, then those that break its ties."""
    numbers = [number for number in numbers if not number.is_identifier]
    is_next = (ranked.places == ranked.ranks)[1:] & (ranked.places[1:] > 0)
    steps = np.array([np.diff(number.values[ranked.rows])[is_next] for number in numbers], ndmin=2)
    chosen, spare = list[Expr](), (1 - LEAST_SHARE) * is_next.sum() / 3
    while steps.size and steps.shape[1] > 3 and len(chosen) < MOST_VALUES:
        falls, rises = (steps < 0).sum(axis=1), (steps > 0).sum(axis=1)
        against = np.minimum(falls, rises)
        best = int((np.abs(falls - rises) - 3 * against).argmax())
        if against[best] > min(spare, (falls + rises)[best] / 5) or falls[best] == rises[best]:
            break
        chosen.append(weighted([(1 if falls[best] > rises[best] else -1, numbers[best].ref)]))
        steps = steps[:, steps[best] == 0]
    return chosen
